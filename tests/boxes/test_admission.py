"""A host that is full."""

import contextlib
import resource
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crowd import multiply
from tests.support.orchestrator import Orchestrator, containers_of, eventually, tar_of
from tests.support.projects import JSON, SERVER, building_with


@pytest.fixture(scope="module")
def stored_home(images, tmp_path_factory):
    home = tmp_path_factory.mktemp("stored") / "home"
    with Orchestrator(home, config="boxes.warm = 0") as tentbox:
        tentbox.create(SERVER, id="app")
    return home


@pytest.fixture
def four_sleepers(stored_home, start_tentbox, tmp_path):
    def start(config):
        ids = multiply(shutil.copytree(stored_home, tmp_path / "home"), "app", 4)
        tentbox = start_tentbox(config=f"[boxes]\n{config}")
        return tentbox, [tentbox.workspace(id) for id in ids]

    return start


@pytest.mark.parametrize(
    "limit",
    [pytest.param('total_memory = "3.5GB"', marks=pytest.mark.slow), 'min_free_memory = "1000TB"'],
    ids=["total memory", "the host's memory"],
)
def test_warm_boxes_give_way_first_and_then_the_longest_idle(four_sleepers, limit):
    tentbox, apps = four_sleepers(limit)
    for n in (0, 1, 2, 0, 3):
        assert apps[n].get().status_code == 200
    assert [app.info["state"] for app in apps] == ["awake", "asleep", "awake", "awake"]
    assert len(containers_of(tentbox.home)) == 3


@pytest.mark.slow
def test_no_stream_is_cut_for_a_newcomer_who_waits_and_is_refused_in_the_end(four_sleepers):
    tentbox, (*busy, late) = four_sleepers('max_boxes = 3\nqueue_timeout = "5s"\nwarm = 0')
    with contextlib.ExitStack() as streams, ThreadPoolExecutor() as visitors:
        ticks = [streams.enter_context(app.stream("/ticks")) for app in busy]
        refused = late.get(headers=JSON)
        assert (refused.status_code, refused.json()["error"]["code"]) == (429, "T7102")
        assert "boxes.max_boxes" in refused.json()["error"]["fix"]
        assert [next(lines) for lines in ticks] == ["0"] * 3
        assert {app.info["state"] for app in busy} == {"awake"}

        held = visitors.submit(late.get)
        eventually(lambda: tentbox.metric('tentbox_waiting{queue="admission"}') == 1)
        streams.close()
        assert held.result().status_code == 200


def test_one_owners_endless_builds_leave_a_slot_for_another(start_tentbox):
    tentbox = start_tentbox(config="boxes.parallel_builds = 2")
    endless = tar_of(building_with("await new Promise(() => setInterval(() => {}, 1000))"))
    with ThreadPoolExecutor() as threads:
        for n in range(3):
            threads.submit(tentbox.api, "PUT", f"/workspaces/g{n}?owner=greedy", content=endless)
        try:
            eventually(lambda: tentbox.metric('tentbox_waiting{queue="builds"}') == 2)
            assert tentbox.create({"index.html": ""}).version
            assert tentbox.metric('tentbox_waiting{queue="builds"}') == 2
        finally:
            tentbox.stop()


@pytest.mark.slow
def test_evals_at_once_on_a_full_host_do_not_wait_for_each_other(four_sleepers):
    _, apps = four_sleepers("max_boxes = 3\nwarm = 0")
    with ThreadPoolExecutor() as agents:
        results = agents.map(lambda app: app.eval("(await fetch('/')).ok"), apps[:3])
        assert list(results) == ["true"] * 3


def test_a_flood_of_connections_that_takes_every_descriptor_passes(four_sleepers):
    tentbox, apps = four_sleepers("warm = 0")
    born = [app.get().text for app in apps]
    resource.prlimit(tentbox.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    with contextlib.ExitStack() as flood:
        for _ in range(150):
            flood.enter_context(socket.create_connection(("127.0.0.1", tentbox.port)))
        eventually(lambda: "Too many open files" in tentbox.output)
        time.sleep(1)  # so that the pool does its rounds too
    assert [app.get().text for app in apps] == born
