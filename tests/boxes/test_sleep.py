"""Pausing, sleeping and waking, through the door."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crowd import multiply, resident_bytes
from tests.support.orchestrator import Orchestrator, containers_of, eventually
from tests.support.projects import JSON, SERVER, building_with

DROWSY = 'pause_after = "300ms"\nsleep_after = "3s"\nboxes.warm = 0'


@pytest.fixture(scope="module")
def drowsy(images, tmp_path_factory):
    with Orchestrator(tmp_path_factory.mktemp("drowsy") / "home", config=DROWSY) as orchestrator:
        yield orchestrator


def rooms_started(events):
    """Reads a workspace's events to their end, which its removal is."""
    return len({e["data"]["box"] for e in events if e["data"].get("kind") == "room"})


def test_an_idle_room_is_paused_then_removed_and_a_request_undoes_either(drowsy):
    app = drowsy.create(SERVER)
    born = app.get().text
    eventually(lambda: app.states().get("room") == "paused")
    (room,) = app.boxes("room")
    assert (room["id"], "paused") in {(c["Id"], c["State"]) for c in containers_of(drowsy.home)}
    assert app.get().text == born

    with app.stream("/_t/builds"):
        eventually(lambda: app.get("/_t/health").json()["ok"] and not app.boxes(), pause=0.1)
        assert (app.info["state"], containers_of(drowsy.home)) == ("asleep", [])
    woken = app.get()
    assert (woken.status_code, woken.text != born) == (200, True)


def test_a_stream_that_outlasts_sleep_after_is_not_cut(drowsy):
    app = drowsy.create(SERVER)
    with app.stream("/ticks?n=50") as lines:
        assert list(lines) == [str(n) for n in range(50)]
    assert app.boxes("build") == []


def test_an_eval_keeps_all_awake_and_paused_boxes_take_up_their_work(drowsy):
    app = drowsy.create({**SERVER, "index.html": "<title>One</title>"})
    ask = "await (await fetch('/born')).text()"
    wait = "await new Promise((resolve) => setTimeout(resolve, 3500))"
    app.eval(ask)  # An eval keeps them for twice `sleep_after`, and their starts would count.
    assert app.eval(f"window.born = {ask}; {wait}; born === {ask}") == "true"
    eventually(lambda: app.states().get("browser") == "paused")
    assert app.eval("'born' in window") == "true"
    app.save({"index.html": "<title>Two</title>"})
    assert app.exec("true").exit == 0
    eventually(lambda: app.states().get("build") == "paused")
    assert app.exec("echo", "resumed").stdout == "resumed\n"
    assert app.eval("document.title") == '"Two"'


def test_200_requests_at_once_to_a_sleeping_workspace_start_one_room(tentbox):
    app = tentbox.create(SERVER)
    app.get()
    assert app.sleep()["value"]["state"] == "asleep"
    together = threading.Barrier(200)

    def visit(_):
        together.wait()
        answer = app.get()
        return answer.status_code, answer.text

    with tentbox.follow(f"/events?workspace={app.id}") as events:
        with ThreadPoolExecutor(200) as visitors:
            ((status, _),) = set(visitors.map(visit, range(200)))
        app.rm()
        assert (status, rooms_started(events)) == (200, 1)


def test_a_request_that_meets_a_sleep_while_its_room_starts_is_answered(tentbox):
    slow = "console.log('starting'); await new Promise((resolve) => setTimeout(resolve, 2000));"
    app = tentbox.create({"server.js": slow + SERVER["server.js"]})
    with ThreadPoolExecutor() as visitors:
        held = visitors.submit(app.get)
        eventually(lambda: "starting" in app.log)
        app.sleep()
        assert held.result().status_code == 200
    assert app.log.count("starting") == 2


def test_a_first_build_that_a_sleep_cut_short_is_done_for_the_next_visitor(tentbox):
    slow = building_with("await new Promise((resolve) => setTimeout(resolve, 1500))")
    with ThreadPoolExecutor() as threads:
        creating = threads.submit(tentbox.create, slow, id="cut")
        eventually(lambda: tentbox.api("POST", "/workspaces/cut/sleep") and creating.done())
    app = creating.result()
    assert (app.findings[0]["code"], app.info["state"]) == ("T0016", "asleep")
    assert "Hi" in app.get().text


def test_a_build_that_fails_by_its_own_fault_is_not_done_again_unasked(tentbox):
    app = tentbox.create(SERVER)
    app.save({"server.js": "throw new Error('at once')"})
    assert app.build()["error"]["code"] == "T0016"
    assert app.get().status_code == 200
    assert (app.info["state"], app.log.count("The build failed")) == ("awake", 1)


@pytest.mark.slow
def test_a_failure_that_waiting_does_not_mend_is_retried_only_a_few_times(drowsy):
    app = drowsy.create({"index.html": ""})
    shutil.rmtree(app.project)
    assert app.build()["error"]["code"] == "T0022"
    eventually(lambda: app.log.count("The build failed") == 5, pause=0.1)
    time.sleep(5)  # the next would come after 4 s
    assert app.log.count("The build failed") == 5


def test_rm_ends_the_reload_channels_of_open_previews(tentbox):
    app = tentbox.create({"index.html": ""})
    with app.stream("/_t/builds") as lines:
        app.rm()
        assert len(list(lines)) == 3


def test_a_room_that_closes_its_link_is_not_joined_by_more(tentbox):
    hang_up = """setTimeout(() => {
      const control = process._getActiveHandles().find((one) => one.listenerCount('data'))
      control.removeAllListeners('close').destroy()
      setTimeout(() => process.exit(4), 3000)
    }, 500);"""
    app = tentbox.create({"server.js": hang_up + SERVER["server.js"]})
    app.get()
    eventually(lambda: app.states()["room"] == "stopping")
    app.get()
    assert "exit code 4" in app.log


@pytest.mark.slow
def test_a_room_that_keeps_dying_is_started_less_and_less_often(tentbox):
    app = tentbox.create(SERVER)
    with tentbox.follow(f"/events?workspace={app.id}") as events:
        errors = [app.get("/exit", headers=JSON).json()["error"] for _ in range(30)]
        assert all("exit code 3" in error["message"] for error in errors)
        assert "next start is in" in errors[-1]["fix"]
        assert app.wake()["ok"]
        assert app.get().status_code == 200
        app.rm()
        assert rooms_started(events) <= 9


def test_a_warm_box_serves_the_first_workspace_that_needs_it_and_no_other(start_tentbox):
    tentbox = start_tentbox(config="boxes.warm = 2")

    def warm():
        boxes = tentbox.api("GET", "/boxes?all=true").json()["value"]
        return {box["id"] for box in boxes if box["workspace"] is None}

    first = eventually(lambda: len(ids := warm()) == 4 and ids)
    assert tentbox.api("GET", "/boxes").json()["value"] == []
    app = tentbox.create(SERVER)
    app.get()
    taken = {box["id"] for box in app.boxes()}
    assert (len(taken), taken < first) == (2, True)
    app.sleep()
    eventually(lambda: len(warm()) == 4)
    assert taken.isdisjoint(row["Id"] for row in containers_of(tentbox.home))


def test_the_log_outlasts_a_sleep_and_a_restart(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create(building_with("console.log('before the sleep')"))
    app.sleep()
    app.save(building_with("console.log('after it')"))
    app.build()
    said = app.log
    assert (said.count("before the sleep"), said.count("after it")) == (1, 1)
    tentbox.stop()
    tentbox.start()
    assert app.log == said


def test_a_thousand_sleeping_workspaces_hold_no_box_and_little_memory(start_tentbox):
    tentbox = start_tentbox()
    tentbox.create(template="react", id="app")
    alone = resident_bytes(tentbox.process)
    tentbox.stop()
    ids = multiply(tentbox.home, "app", 1000)
    tentbox.start()
    for id in ids[::50]:
        assert tentbox.workspace(id).get().status_code == 200
    infos = tentbox.api("GET", "/workspaces").json()["value"]
    assert (len(infos), {info["state"] for info in infos}) == (1001, {"asleep"})
    assert containers_of(tentbox.home) == []
    assert resident_bytes(tentbox.process) - alone < 1000 * 100_000
