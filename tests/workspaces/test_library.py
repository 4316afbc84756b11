import contextlib
import gc
import io
import os
import threading

import httpx
import pytest
import trio
import trio.testing

import orchestrator
from orchestrator import Caller, Code, TentError
from orchestrator.workspaces.parts.live_parts import LiveParts
from tests.support.orchestrator import containers_of, tar_of, write_files

WHO = "export default { fetch: (request) => Response.json(request.headers.get('tent-caller')) }"
SPARING = {"port": 0, "boxes": {"warm": 0}}


async def visit(workspaces, host, **headers):
    async with httpx.AsyncClient(verify=False, trust_env=False, timeout=60) as client:
        listening = (await workspaces.status()).listening
        return await client.get(listening, headers={"host": host, **headers})


async def refusal(operation):
    with pytest.raises(TentError) as caught:
        await operation
    return caught.value.code


def identify(request):
    user = (request.header("cookie") or "").removeprefix("tent_user=")
    return Caller(user) if user else None


async def test_a_product_runs_the_main_job_in_its_own_process(images, tmp_path):
    umask = os.umask(0o077)
    try:
        async with orchestrator.open_workspaces(tmp_path, port=0, sleep_after="10m") as workspaces:
            shop = await workspaces.create("shop", template="server", owner=Caller("u1"))
            assert (shop.owner, shop.findings) == ("u1", ())
            assert await workspaces.eval("shop", "location.origin") == f'"{shop.url}"'
            assert await refusal(workspaces.eval("shop", "throw 1")) is Code.EVAL_FAILED
            assert await workspaces.eval("shop", "(await fetch('/api/count')).ok") == "true"
    finally:
        os.umask(umask)
    assert containers_of(tmp_path) == []
    assert tmp_path.stat().st_mode & 0o777 == 0o700


async def test_the_callers_own_exception_comes_out_as_it_is(images, tmp_path):
    with pytest.raises(KeyError):
        async with orchestrator.open_workspaces(tmp_path, port=0):
            raise KeyError


async def test_a_workspace_is_its_owners_unless_may_allows_another(images, tmp_path):
    async def may(caller, workspace):
        return "staff" in caller.roles and workspace == "shop"

    async with orchestrator.open_workspaces(tmp_path, may=may, **SPARING) as workspaces:
        await workspaces.create("shop", owner=Caller("u1"))
        stranger = Caller("u2")
        names = "info url rm build check logs share unshare sleep wake box_ls box_stats"
        names += " files shot diagnose console env_ls allow_ls"
        for name in names.split():
            operation = getattr(workspaces, name)("shop", caller=stranger)
            assert await refusal(operation) is Code.FORBIDDEN
        assert await refusal(workspaces.eval("shop", "1", caller=stranger)) is Code.FORBIDDEN
        (box,) = await workspaces.box_ls("shop")
        for operation in (workspaces.box_stop, workspaces.box_restart):
            assert await refusal(operation(box.id, caller=stranger)) is Code.FORBIDDEN
        for operation in (
            workspaces.export("shop", io.BytesIO(), caller=stranger),
            workspaces.read("shop", "index.html", caller=stranger),
            workspaces.write("shop", {"index.html": None}, caller=stranger),
            workspaces.unpack("shop", io.BytesIO(), caller=stranger),
            workspaces.inspect("shop", "https://example.com", caller=stranger),
            workspaces.env_set("shop", {"A": "1"}, caller=stranger),
            workspaces.env_rm("shop", ["A"], caller=stranger),
            workspaces.allow_add("shop", ["api.example.com"], caller=stranger),
            workspaces.allow_rm("shop", ["api.example.com"], caller=stranger),
            workspaces.console(caller=Caller("u1")),
            workspaces.console(as_user=Caller("u1")),
            workspaces.console("shop", as_user=stranger, caller=Caller("u1")),
            workspaces.box_prune(caller=stranger),
            workspaces.follow_logs("shop", caller=stranger).__aenter__(),
            workspaces.events("shop", caller=stranger).__aenter__(),
            workspaces.events(caller=stranger).__aenter__(),
        ):
            assert await refusal(operation) is Code.FORBIDDEN
        assert await workspaces.box_ls(all=True, caller=stranger) == []
        running = workspaces.box_exec("shop", ["true"], None, caller=stranger)
        assert await refusal(running) is Code.FORBIDDEN
        assert (
            await workspaces.ls(caller=stranger) == await workspaces.box_ls(caller=stranger) == []
        )
        for caller in (Caller("u1"), Caller("u2", ["staff"])):
            assert (await workspaces.info("shop", caller=caller)).id == "shop"


async def test_behind_a_front_proxy_a_preview_is_private_and_knows_its_caller(images, tmp_path):
    project = write_files(tmp_path / "project", {"server.js": WHO})
    options = {"identify": identify, "front_proxies": ["127.0.0.1"], **SPARING}
    options["address"] = "https://{id}.apps.test"
    async with orchestrator.open_workspaces(tmp_path / "home", **options) as workspaces:
        shop = await workspaces.create("shop", from_dir=project, owner=Caller("u1"))
        assert shop.url == "https://shop.apps.test"
        for host in ("shop.apps.test", "play.shop.localhost"):
            assert (await visit(workspaces, host)).status_code == 403
            assert (await visit(workspaces, host, cookie="tent_user=u2")).status_code == 403
        assert (await visit(workspaces, "shop.apps.test", cookie="tent_user=u1")).json() == "u1"
        assert await workspaces.eval("shop", "(await fetch('/')).json()") == "null"


async def test_with_no_runtime_a_workspace_is_refused(tmp_path):
    async with orchestrator.open_workspaces(tmp_path, port=0, boxes={"runtime": "none"}) as opened:
        assert await refusal(opened.create("shop", template="static")) is Code.REFUSED_BY_POLICY
        assert await opened.ls() == []


async def test_rm_ends_a_build_that_is_stuck_and_tells_whoever_waits(images, tmp_path):
    stuck = write_files(tmp_path / "stuck", {"index.html": "", "vite.config.mjs": "for (;;) {}"})

    async def create():
        assert await refusal(workspaces.create("stuck", from_dir=stuck)) is Code.NOT_FOUND

    async with orchestrator.open_workspaces(tmp_path / "home", **SPARING) as workspaces:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(create)
            while not await workspaces.box_ls():  # noqa: ASYNC110
                await trio.sleep(0.05)
            await workspaces.rm("stuck")
        assert containers_of(tmp_path / "home") == []
        assert (await workspaces.create("stuck", template="static")).version


async def test_rm_waits_for_a_workspace_that_is_being_made(images, tmp_path):
    begun, go_on = threading.Event(), threading.Event()

    class SlowArchive(io.BytesIO):
        def read(self, size=-1):
            begun.set()
            go_on.wait()
            return super().read(size)

    async def create():
        with contextlib.suppress(TentError):
            await workspaces.create("half", archive=SlowArchive(tar_of({"index.html": ""})))

    async with orchestrator.open_workspaces(tmp_path, **SPARING) as workspaces:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(create)
            await trio.to_thread.run_sync(begun.wait)
            nursery.start_soon(workspaces.rm, "half")
            try:
                await trio.testing.wait_all_tasks_blocked()
            finally:
                go_on.set()
        assert await workspaces.ls() == []
    assert not (tmp_path / "half").exists()


async def test_a_new_workspace_cannot_take_a_host_that_is_in_use(images, tmp_path):
    options = {"address": "http://a{id}.test", "live": "http://{id}b.test", "boxes": {"warm": 0}}
    async with orchestrator.open_workspaces(tmp_path, port=0, **options) as workspaces:
        await workspaces.create("1b")
        await workspaces.create("a1")
        assert "T0019" in (await visit(workspaces, "a1b.test")).text
        await workspaces.rm("a1")
        assert "T0019" in (await visit(workspaces, "a1b.test")).text


async def test_an_edit_never_reaches_the_next_workspace_of_its_id(images, tmp_path):
    async def change_hands():
        await workspaces.rm("shop")
        await workspaces.create("shop", owner=Caller("u2"))

    class Slow(io.BytesIO):
        def read(self, size):
            if not self.tell():
                trio.from_thread.run(change_hands)
            return super().read(size)

    async with orchestrator.open_workspaces(tmp_path, **SPARING) as workspaces:
        await workspaces.create("shop", owner=Caller("u1"))
        with pytest.raises(TentError):
            await workspaces.unpack("shop", Slow(tar_of({"a.txt": ""})), caller=Caller("u1"))
        assert await workspaces.files("shop", caller=Caller("u2")) == []


async def test_a_workspace_pays_for_a_live_side_only_once_it_uses_one(images, tmp_path):
    def live_sides():
        return {one for one in gc.get_objects() if type(one) is LiveParts}

    others = live_sides()
    async with orchestrator.open_workspaces(tmp_path, **SPARING) as workspaces:
        await workspaces.create("shop", archive=io.BytesIO(tar_of({"index.html": "Hi"})))
        assert "Nothing is published" in (await visit(workspaces, "shop--live.localhost")).text
        await workspaces.backup(io.BytesIO())
        async with workspaces.follow_logs("shop") as lines:
            assert not live_sides() - others
            await workspaces.publish("shop")
            while (await anext(lines)).source != "live tentbox":
                pass
        assert len(live_sides() - others) == 1
