"""One owner cannot take what the others need."""

import contextlib
import io
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Agent, Caller, TentError, open_workspaces
from orchestrator.base.config_quotas import QuotasConfig
from orchestrator.base.quantities import MB
from orchestrator.boxes.accounts import DAY, Account
from tests.support.api import KEYS, api_url, over_tcp, refusal
from tests.support.orchestrator import Orchestrator, eventually, tar_of, write_files
from tests.support.projects import JSON, SERVER

OVER = (429, "T7102")
CONFIG = f"""
[api]
listen = "127.0.0.1:0"
keys.product.key = "{KEYS["product"]}"
keys.fay = {{ key = "{KEYS["bob"]}", owner = "fay" }}

[quotas]
workspaces = 2
boxes = 3
disk = "4MB"
turns = 1
requests = 6

[quotas.roles.pro]
workspaces = "unlimited"
"""
NOTES = {
    "tent.ts": """
    import { project, table, change, text, anyone } from 'tent'
    export const notes = table('notes', { columns: { body: text({ max: 100_000 }) } })
    export const add = change('add', {
      access: anyone,
      run: async ({ db }) => (await db.notes.add({ body: 'x'.repeat(100_000) })).id,
    })
    export const clear = change('clear', {
      access: anyone,
      run: async ({ db }) => {
        for (const { id } of await db.notes.list()) await db.notes.remove(id)
      },
    })
    export default project({ name: 'notes' })"""
}


@pytest.fixture(scope="module")
def limited(images, tmp_path_factory):
    with Orchestrator(tmp_path_factory.mktemp("limited") / "home", config=CONFIG) as one:
        yield one


@pytest.fixture
def acting(limited):
    def as_caller(caller, roles=None):
        return stack.enter_context(over_tcp(api_url(limited) + "/v1", caller=caller, roles=roles))

    with contextlib.ExitStack() as stack:
        yield as_caller


def make(client, id, files=None):
    return client.put(f"/workspaces/{id}", content=tar_of(files or {"index.html": "Hi"}))


def used(client, what):
    return client.get("/quotas").json()["value"][what]["used"]


def test_workspaces_and_turns_are_counted_however_many_are_asked_for_at_once(limited, acting):
    ann = acting("ann")
    assert refusal(ann.put("/workspaces/bad", content=b"no tar")) == (400, "T0002")
    with ThreadPoolExecutor(5) as threads:
        answers = list(threads.map(lambda n: make(ann, f"a{n}"), range(5)))
        assert sorted(one.status_code for one in answers) == [201, 201, 429, 429, 429]
        ids = [one["id"] for one in ann.get("/workspaces").json()["value"]]

        def begin(id):
            return ann.post(f"/workspaces/{id}/turn-begin", json={"message": "Go"})

        turns = dict(zip(ids, threads.map(begin, ids), strict=True))
    working, other = sorted(ids, key=lambda id: turns[id].status_code)
    assert (refusal(turns[other]), used(ann, "turns")) == (OVER, 1)
    assert ann.post(f"/workspaces/{working}/turn-stop").is_success
    assert begin(other).is_success

    assert refusal(ann.post(f"/workspaces/{working}/fork", json={"new": "copy"})) == OVER
    assert refusal(limited.api("POST", "/workspaces", json={"id": "a", "owner": "ann"})) == OVER
    assert ann.delete(f"/workspaces/{other}").is_success
    assert (used(ann, "workspaces"), used(ann, "turns")) == (1, 0)
    assert ann.post(f"/workspaces/{working}/fork", json={"new": "copy"}).is_success
    as_a_pro = acting("ann", "pro")
    assert as_a_pro.post(f"/workspaces/{working}/fork", json={"new": "third"}).is_success

    with contextlib.ExitStack() as streams:
        for _ in range(6):
            assert streams.enter_context(ann.stream("GET", "/events?workspace=copy")).is_success
        assert refusal(ann.get("/status")) == OVER
        assert acting("bob").get("/status").is_success
    eventually(lambda: ann.get("/status").is_success)


def test_the_disk_quota_refuses_growth_and_leaves_a_way_back(limited, acting):
    cy = acting("cy")
    assert refusal(make(cy, "large", {"a.bin": os.urandom(5 * MB)})) == OVER
    assert not (limited.home / "large").exists()
    assert make(cy, "notes", NOTES).is_success
    app = limited.workspace("notes")

    def write(files):
        return cy.post("/workspaces/notes/files", json={"files": files})

    assert write({"notes/a.txt": "a" * 2 * MB}).is_success
    assert refusal(write({"notes/b.txt": "b" * 2 * MB})) == OVER
    assert not (app.project / "notes/b.txt").exists()

    refused = eventually(lambda: app.invoke("add").get("error"), pause=0.05)
    assert (refused["code"], "quotas.disk" in refused["fix"]) == ("T7102", True)
    app.save({"notes/c.txt": "c" * 4 * MB})  # as an agent does in a shared folder
    assert used(cy, "disk") > 6 * MB
    assert refusal(cy.post("/workspaces/notes/save")) == OVER
    assert refusal(cy.post("/workspaces/notes/turn-begin", json={"message": "Go"})) == OVER
    assert refusal(make(cy, "another")) == OVER

    assert app.invoke("clear")["ok"]
    app.sleep()  # which folds the store's log into it
    assert write({"notes/a.txt": None, "notes/c.txt": "c"}).json()["value"]["findings"] == []
    eventually(lambda: app.invoke("add")["ok"])


async def test_a_tar_file_that_fits_is_not_counted_twice(images, tmp_path):
    class MeasuredMeanwhile(io.BytesIO):
        def read(self, size):
            trio.from_thread.run(workspaces.quotas, "gus")
            return super().read(size)

    options = {"port": 0, "boxes": {"warm": 0}, "quotas": {"disk": "4MB"}}
    async with open_workspaces(tmp_path, **options) as workspaces:
        await workspaces.create("a", owner=Caller("gus"))
        await workspaces.unpack("a", MeasuredMeanwhile(tar_of({"a.txt": "a" * 3 * MB})))
        assert [file.size for file in await workspaces.files("a")] == [3 * MB]


def test_an_owners_idlest_box_gives_way_and_never_another_owners(limited, acting):
    dee, another, apps = acting("dee"), limited.create({"index.html": ""}), []
    for id in ("d1", "d2"):
        assert make(dee, id, SERVER).is_success
        apps.append(limited.workspace(id))
        assert apps[-1].get().is_success
        assert used(dee, "boxes") <= 3
    assert [box["kind"] for box in apps[0].boxes()] == ["room"]
    assert another.boxes()


@pytest.mark.slow
def test_an_owner_whose_boxes_are_all_busy_waits_alone_and_is_refused(start_tentbox):
    tentbox, apps = start_tentbox(config='quotas.boxes = 3\nboxes.queue_timeout = "15s"'), []
    for id in "abcd":
        assert tentbox.api("PUT", f"/workspaces/{id}?owner=dee", content=tar_of(SERVER)).is_success
        apps.append(tentbox.workspace(id))
    *busy, late = apps
    late.sleep()
    with contextlib.ExitStack() as streams:
        ticks = [streams.enter_context(app.stream("/ticks")) for app in busy]
        refused = late.get(headers=JSON)
        assert (refusal(refused), "quotas.boxes" in refused.text) == (OVER, True)
        assert [next(lines) for lines in ticks] == ["0"] * 3
        assert tentbox.create(SERVER).get().is_success
    assert late.get().is_success


@pytest.mark.slow
def test_live_rooms_give_way_last_and_evals_do_not_wait_for_each_other(start_tentbox):
    tentbox = start_tentbox(config="quotas.boxes = 3")
    apps = []
    for id in ("shop", "b", "c"):
        assert tentbox.api("PUT", f"/workspaces/{id}?owner=eve", content=tar_of(SERVER)).is_success
        apps.append(tentbox.workspace(id))
        if id == "shop":
            assert apps[0].call("POST", "/publish")["ok"]
            born = tentbox.visit(apps[0].info["live_url"]).text
        assert apps[-1].get().is_success
    assert tentbox.visit(apps[0].info["live_url"]).text == born
    with ThreadPoolExecutor() as agents:
        results = agents.map(lambda app: app.eval("(await fetch('/')).ok"), apps)
        assert list(results) == ["true"] * 3


@pytest.mark.slow
def test_what_another_tentbox_sends_counts_as_a_workspace(limited, acting, start_tentbox):
    target = f'targets.host = {{ address = "{api_url(limited)}", key = "{KEYS["bob"]}" }}'
    app, fay = start_tentbox(config=target).create({"index.html": "Hi"}, id="sent"), acting("fay")
    assert all(make(fay, id).is_success for id in ("f1", "f2"))
    assert app.call("POST", "/publish", json={"target": "host"})["error"]["code"] == "T7102"
    assert fay.delete("/workspaces/f1").is_success
    assert app.call("POST", "/publish", json={"target": "host"})["ok"]
    assert refusal(make(fay, "f1")) == OVER


@pytest.mark.slow
def test_a_restart_and_a_lowered_quota_take_nothing_away(start_tentbox):
    tentbox = start_tentbox()
    for id in ("a", "b"):
        assert tentbox.api("POST", "/workspaces", json={"id": id, "owner": "ann"}).is_success
    assert tentbox.workspace("a").call("POST", "/turn-begin", json={"message": "Go"})["ok"]
    tentbox.kill()
    (tentbox.home / "tentbox.toml").write_text("quotas = { workspaces = 1, turns = 1 }")
    write_files(tentbox.home, {"_scratch/unpacking-cut/a.txt": ""})
    tentbox.start()
    assert not (tentbox.home / "_scratch").exists()
    quotas = tentbox.api("GET", "/quotas?owner=ann").json()["value"]
    assert quotas["workspaces"] == {"used": 2, "limit": 1}
    assert refusal(tentbox.api("POST", "/workspaces/b/turn-begin", json={"message": "Go"})) == OVER
    assert refusal(tentbox.api("POST", "/workspaces", json={"id": "c", "owner": "ann"})) == OVER


async def test_a_new_workspace_gives_an_owner_no_new_turns_for_the_day(images, tmp_path):
    async def idle(run): ...

    async def turn_in_a_new_workspace(owner):
        await workspaces.create("shop", archive=io.BytesIO(tar_of({"index.html": ""})), owner=owner)
        try:
            await workspaces.turn_begin("shop", "Costs nothing")
            await workspaces.turn_stop("shop")
            return await workspaces.turn("shop", "idle", "Go")
        finally:
            await workspaces.rm("shop")

    options = {"port": 0, "boxes": {"warm": 0}, "quotas": {"turns_per_day": 1}}
    async with open_workspaces(tmp_path, agents={"idle": Agent(idle)}, **options) as workspaces:
        assert (await turn_in_a_new_workspace(Caller("ann"))).state == "done"
        with pytest.raises(TentError, match="turns in 24 hours is 1,"):
            await turn_in_a_new_workspace(Caller("ann"))
        assert (await turn_in_a_new_workspace(Caller("bob"))).state == "done"


async def test_each_turn_counts_for_a_day(mock_clock):
    account = Account(QuotasConfig(turns_per_day=2), trio.CapacityLimiter(1))
    account.take_an_agents_turn()
    for _ in range(3):
        mock_clock.jump(DAY / 2)
        account.take_an_agents_turn()
        with pytest.raises(TentError):
            account.take_an_agents_turn()


@given(st.lists(st.sampled_from(["pro", "team", "max", "other"])))
def test_an_owner_gets_the_most_that_any_of_their_roles_allows(roles):
    by_role = {"pro": {"turns": 5}, "team": {"turns": 9, "boxes": 8}, "max": {"turns": "Unlimited"}}
    quotas = QuotasConfig.model_validate({"turns": 1, "boxes": 4, "roles": by_role}).of(roles)
    turns = None if "max" in roles else 9 if "team" in roles else 5 if "pro" in roles else 1
    assert (quotas.turns, quotas.boxes, quotas.disk) == (turns, 8 if "team" in roles else 4, None)
