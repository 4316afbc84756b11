"""What each side has used, as the hook, `info` and the metrics tell it."""

from collections import Counter
from dataclasses import asdict

import httpx
import pytest
import trio

import orchestrator
from orchestrator import Caller, Code, Counts, TentError
from tests.support.orchestrator import write_files

ECHO = {
    "server.js": "export default { fetch: async (request) => new Response(await request.blob()) }"
}
FIELDS = list(asdict(Counts()))


async def post(workspaces, host, path="/", content=b""):
    async with httpx.AsyncClient(verify=False, trust_env=False, timeout=60) as client:
        url = (await workspaces.status()).listening + path
        return await client.post(url, headers={"host": f"{host}.localhost"}, content=content)


def summed(told, side):
    total = Counter()
    for one in told:
        if one.side == side:
            total.update({name: getattr(one, name) for name in FIELDS})
    return total


async def test_the_hook_info_and_the_metrics_agree_and_a_restart_loses_nothing(images, tmp_path):
    told, failures, heard = [], [ConnectionError()], trio.Event()

    async def counting(usage):
        if failures:
            raise failures.pop()
        told.append(usage)
        heard.set()

    project = write_files(tmp_path / "project", ECHO)
    options = {"port": 0, "boxes": {"warm": 0}, "counting": counting, "pause_after": "200ms"}
    async with orchestrator.open_workspaces(tmp_path / "home", **options) as workspaces:
        await workspaces.create("shop", from_dir=project, owner=Caller("u1"))
        await post(workspaces, "shop", content=bytes(100_000))
        await post(workspaces, "shop", "/_t/call/add")
        await post(workspaces, "shop--live")
        await post(workspaces, "nobody")
        await heard.wait()

        while {box.state for box in await workspaces.box_ls()} != {"paused"}:  # noqa: ASYNC110
            await trio.sleep(0.05)
        usage = (await workspaces.info("shop")).usage
        test, live = usage["test"], usage["live"]
        assert (test.requests, test.calls, live.requests, live.calls) == (2, 1, 1, 0)
        assert 100_000 < test.bytes_in < 101_000
        assert 100_000 < test.bytes_out < 102_000
        assert test.build_seconds > 0
        assert test.box_seconds > 0.4
        assert live.box_seconds == live.build_seconds == 0

        metrics = await workspaces.metrics()
        for name in FIELDS:
            series = f'tentbox_usage_{name}_total{{side="test",workspace="shop"}}'
            assert f"{series} {float(getattr(test, name))}\n" in metrics
        assert 'tentbox_door_responses_total{status="404"} 3.0' in metrics

    assert {(one.workspace, one.owner) for one in told} == {("shop", "u1")}
    for side in usage:
        assert summed(told, side) == pytest.approx(asdict(usage[side]), abs=1e-4)

    told.clear()
    async with orchestrator.open_workspaces(tmp_path / "home", **options) as workspaces:
        assert (await workspaces.info("shop")).usage == usage
        await post(workspaces, "shop--live")
        assert (await workspaces.info("shop")).usage["live"].requests == 2
        await workspaces.rm("shop")
    assert [(one.side, one.requests) for one in told] == [("live", 1)]


async def test_the_doors_settings_hold_for_each_workspace_and_side_by_itself(images, tmp_path):
    options = {"port": 0, "boxes": {"warm": 0}, "rate": 1, "max_body": "1MB", "access_log": False}
    async with orchestrator.open_workspaces(tmp_path, **options) as workspaces:
        for id in ("busy", "calm"):
            await workspaces.create(id, owner=Caller("u1"))
        while (got := await post(workspaces, "busy", "/_t/health")).status_code != 429:
            assert (await workspaces.info("busy")).usage["test"].requests < 20
        assert "T7102" in got.text
        assert (await post(workspaces, "busy--live")).status_code == 404
        assert (await post(workspaces, "calm", content=bytes(2**20 + 1))).status_code == 413
        assert (await post(workspaces, "calm", "/_t/reload.js")).status_code == 200

        own = Caller("u1", ["editor"])
        assert "/_t/enter?" in await workspaces.url("calm", as_user=own, caller=own)
        for user in (Caller("u2"), Caller("u1", ["admin"])):
            with pytest.raises(TentError) as caught:
                await workspaces.url("calm", as_user=user, caller=own)
            assert caught.value.code is Code.FORBIDDEN
    assert not (tmp_path / "access.log").exists()
