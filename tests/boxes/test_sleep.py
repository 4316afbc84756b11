"""Pausing, sleeping and waking, through the door."""

import threading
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


def test_a_build_that_a_sleep_cut_short_is_done_at_the_next_visit(tentbox):
    app = tentbox.create({"index.html": "<h1>Old</h1>"})
    app.save(building_with("await new Promise((resolve) => setTimeout(resolve, 1500))"))
    with ThreadPoolExecutor() as threads:
        building = threads.submit(app.build)
        eventually(lambda: app.sleep() and building.done(), pause=0.1)
    assert (building.result()["error"]["code"], app.info["state"]) == ("T0016", "asleep")
    eventually(lambda: "Hi" in app.get().text, pause=0.1)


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
    tentbox = start_tentbox(config="boxes.warm = 0")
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
    tentbox = start_tentbox(config="boxes.warm = 0")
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
