"""Taking turns back, with their data or without."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually
from tests.turns.scripted import (
    PROJECT,
    add,
    bodies,
    bracketed,
    by_hand,
    files_of,
    program,
    tent,
    turn,
    turns,
    undo,
    write,
)


def test_with_no_hand_the_data_goes_back_even_from_a_table_that_the_turn_added(app, model):
    by_hand(app, "before")
    version = app.version
    made = turn(app, program([write("tent.ts", tent("notes", "tags")), add("a"), add("b", "tags")]))
    assert (bodies(app), bodies(app, "tags")) == (["before", "a"], ["b"])
    changes = [{"path": "tent.ts", "change": "changed"}]
    assert undo(app, made) == {"changes": changes, "data": "back", "kept": [], "findings": []}
    assert (files_of(app), bodies(app), app.version) == (PROJECT, ["before"], version)
    assert turns(app) == [made | {"state": "undone"}]
    assert app.call("GET", "/steps", params={"turn": made["id"]})["value"]
    assert undo(app, made)["code"] == "T0002"
    assert undo(app, {"id": "t0"})["code"] == "T0001"

    only_a_table = bracketed(app, {"tent.ts": tent("notes", "tags")})
    assert bodies(app, "tags") == []
    assert undo(app, only_a_table)["data"] == "back"
    by_hand(app, "after")
    assert app.build()["ok"]


def test_a_hand_between_turns_or_after_the_last_keeps_the_data_unless_it_is_forced(app):
    first = bracketed(app, {"1.txt": "1"}, ["first"])
    by_hand(app, "between")
    second = bracketed(app, {"2.txt": "2"}, ["second"])
    third = bracketed(app, {"3.txt": "3"}, ["third"])
    assert undo(app, second)["data"] == "back"
    assert (bodies(app), files_of(app)) == (["first", "between"], PROJECT | {"1.txt": "1"})
    assert [one["state"] for one in turns(app)] == ["done", "undone", "undone"]
    assert undo(app, third)["code"] == "T0002"
    assert undo(app, first)["data"] == "kept"
    assert (bodies(app), files_of(app)) == (["first", "between"], PROJECT)

    for options, left in (({}, ["turn", "after"]), ({"data": "back"}, ["turn", "after"])):
        last = bracketed(app, rows=["turn"])
        by_hand(app, "after")
        assert undo(app, last, **options)["data"] == options.get("data", "kept")
        assert bodies(app)[2:] == left


def test_a_change_while_the_turn_builds_and_checks_is_a_hand(app):
    slow = "await new Promise((resolve) => setTimeout(resolve, 1500)); export default {}"
    begun = app.call("POST", "/turn-begin", json={"message": "Slowly"})["value"]
    by_hand(app, "in the run")
    app.save({"vite.config.js": slow})
    with ThreadPoolExecutor() as threads:
        ending = threads.submit(app.call, "POST", "/turn-end")
        eventually(lambda: app.call("GET", "/steps", params={"turn": begun["id"]})["value"])
        by_hand(app, "in the check")
        assert not ending.done()
    assert undo(app, begun)["data"] == "kept"
    assert bodies(app) == ["in the run", "in the check"]


def test_a_working_turn_is_stopped_and_one_without_a_snapshot_is_undone_for_its_files(app, model):
    oldest, *_ = (bracketed(app, {f"{number}.txt": ""}, [str(number)]) for number in range(3))
    working = turn(app, program([write("3.txt", ""), add("3"), "wait"]), wait=False)
    assert model.script.is_waiting.wait(60)
    assert undo(app, working)["data"] == "back"
    assert (turns(app)[-1]["state"], turns(app)[-1]["stopped"]) == ("undone", "person")
    assert undo(app, oldest, data="back")["data"] == "kept"
    assert (bodies(app), files_of(app)) == (["0", "1", "2"], PROJECT)
    assert list((app.orchestrator.home / app.id / "snapshots").iterdir()) == []


@pytest.mark.parametrize(
    "still_declared", [["notes", "tags"], pytest.param(["notes"], marks=pytest.mark.slow)]
)
def test_a_table_with_rows_stays_unless_it_is_named_as_removed(app, model, still_declared):
    made = bracketed(app, {"tent.ts": tent("notes", "tags")})
    by_hand(app, "by hand", "tags")
    working = turn(app, program(["wait"]), wait=False)
    assert undo(app, made)["code"] == "T2003"
    assert [one["state"] for one in turns(app)] == ["done", "working"]
    assert app.call("POST", "/turn-stop")["value"]["id"] == working["id"]
    before = files_of(app), app.version, turns(app), app.call("GET", "/history")
    (room,) = app.boxes("room")
    assert undo(app, made)["code"] == "T2003"
    assert room["id"] in [box["id"] for box in app.boxes("room") if box["state"] == "running"]
    assert app.call("POST", "/back", json={"point": made["before"]})["error"]["code"] == "T2003"
    assert (files_of(app), app.version, turns(app), app.call("GET", "/history")) == before
    assert bodies(app, "tags") == ["by hand"]

    app.save({"tent.ts": tent(*still_declared, removed=["tags"])})
    assert undo(app, made)["data"] == "kept"
    assert (files_of(app), app.findings) == (PROJECT, [])
    app.save({"index.html": "Afterwards"})
    assert app.build()["ok"]
    assert app.call("POST", "/back", json={"point": made["after"]})["ok"]
    assert bodies(app, "tags") == ["by hand"]


def test_the_first_turn_of_a_blank_workspace_leaves_no_version_and_no_table(tentbox):
    app = tentbox.create()
    undone = undo(app, bracketed(app, PROJECT, ["gone"]))
    assert (undone["data"], undone["findings"][0]["code"]) == ("back", "T1001")
    assert (app.version, app.get().status_code) == (None, 503)
    assert app.invoke("add_notes", {"body": "late"})["error"]["code"] == "T0019"
    assert bracketed(app, {"tent.ts": tent("other")})["state"] == "done"


def test_an_undo_whose_data_cannot_go_back_leaves_the_files_and_is_not_done_later(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create(PROJECT)
    made = bracketed(app, {"new.txt": ""}, ["by the turn"])
    (in_the_way := tentbox.home / app.id / "data" / "store.db.part").mkdir()
    assert undo(app, made)["code"] == "T0022"
    in_the_way.rmdir()
    tentbox.stop()
    tentbox.start()
    assert (files_of(app), bodies(app)) == (PROJECT | {"new.txt": ""}, ["by the turn"])
    assert turns(app) == [made]


def test_kept_names_a_service_call_and_a_host_that_was_reached(app, model):
    address = f"127.0.0.1:{model.port}"
    calling = f"""import {{ action, service }} from 'tent'
    export const pay = service('pay', {{ url: 'http://{address}' }})
    export const buy = action('buy', {{ access: anyone, run: async ({{ services }}) => [
      (await services.pay.fetch('/')).status, (await fetch('http://{address}')).status] }})"""
    assert app.call("POST", "/allow/add", json={"hosts": [address]})["ok"]
    first = bracketed(app, {"tent.ts": f"{calling}\n{tent('notes')}"})
    assert app.invoke("buy")["value"] == [501, 501]
    assert undo(app, bracketed(app))["kept"] == []
    assert undo(app, first)["kept"] == [
        f"{address} was reached, and whatever it keeps is not restored.",
        f"The service pay was called, at {address}.",
    ]


def test_a_fork_has_the_files_and_the_data_and_no_secret_and_goes_its_own_way(app):
    by_hand(app, "shared")
    run = app.orchestrator.run
    run("secret", "set", app.id, "KEY=hush-hush", check=True)
    assert run("fork", app.id, "twin", "--json").json["value"]["version"] == app.version
    twin = app.orchestrator.workspace("twin")
    by_hand(twin, "own")
    assert (files_of(twin), bodies(twin), bodies(app)) == (PROJECT, ["shared", "own"], ["shared"])
    assert twin.call("GET", "/secret")["value"] == []
    assert run("fork", app.id, "twin", "--json").json["error"]["code"] == "T0005"
    twin.rm()


@pytest.mark.parametrize(
    ("seed", "moves"), [(1, 12), *(pytest.param(n, 60, marks=pytest.mark.slow) for n in (2, 3))]
)
def test_random_turns_hands_and_undos_agree_with_a_plain_model(app, seed, moves):
    chance, files, rows = random.Random(seed), dict(PROJECT), []
    standing = []  # For each turn: itself, the files and rows before it, and what has come since.
    for move in map(str, range(moves)):
        kind = chance.choice(["turn", "turn", "hand", "undo"] if standing else ["turn"])
        if kind == "turn":
            edits, added = {f"{chance.randrange(3)}.txt": move}, [move] * chance.randrange(2)
            made = bracketed(app, edits, added)
            standing.append(
                {"turn": made, "files": files, "rows": rows, "hand": False, "old": False}
            )
            for older in standing[:-3]:
                older["old"] = True
            files, rows = files | edits, rows + added
        elif kind == "hand":
            by_hand(app, move)
            rows = [*rows, move]
            for one in standing:
                one["hand"] = True
        else:
            at, forced = chance.randrange(len(standing)), chance.random() < 0.3
            chosen, standing = standing[at], standing[:at]
            goes_back = not chosen["old"] and (forced or not chosen["hand"])
            done = undo(app, chosen["turn"], **({"data": "back"} if forced else {}))
            assert done["data"] == ("back" if goes_back else "kept")
            files, rows = chosen["files"], chosen["rows"] if goes_back else rows
        assert (files_of(app), bodies(app)) == (files, rows)
        listed = [one["id"] for one in turns(app) if one["state"] == "done"]
        assert listed == [one["turn"]["id"] for one in standing]
