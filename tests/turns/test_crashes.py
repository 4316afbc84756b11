"""`kill -9` after each lasting step of a turn and of an undo."""

import contextlib
import itertools
import json
from pathlib import Path

import httpx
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

MESSAGE = program(
    [
        write("main.ts", "const count: number = 'one'"),
        add("once"),
        ["rename", {"path": "main.ts", "to": "moved.ts"}],
    ],
    [["edit", {"path": "moved.ts", "old": "'one'", "new": "1 /* 'one' */"}]],
)


@pytest.fixture
def fuse(tmp_path):
    return tmp_path / "fuse"


@pytest.fixture
def mortal(start_tentbox, model, fuse):
    dying = Path(__file__).with_name("dying.py")
    return start_tentbox(f"boxes.warm = 0\n{model.toml()}", program=dying, env={"FUSE": str(fuse)})


def dies_in(work, mortal, fuse, steps):
    """False if the work has fewer steps. Otherwise the orchestrator is started again."""
    fuse.write_text(str(steps))
    with contextlib.suppress(httpx.TransportError):
        work()
        fuse.unlink()
        return False
    assert mortal.process.wait(30) == -9
    mortal.start()
    return True


def ended(app):
    return eventually(lambda: not app.info["turn"] and [turns(app)])[0]


def outcome(app, model):
    (last,) = ended(app)
    steps = app.call("GET", "/steps", params={"turn": last["id"]})["value"]
    asked = [json.dumps(request.body) for request in model.requests if request.answered]
    assert len(asked) == len(set(asked)), "A call that had finished was made again."
    return (
        {name: last[name] for name in ("state", "rounds", "used", "changes", "findings", "answer")},
        [(step["kind"], step["name"], step["failed"], step["done"]) for step in steps],
        [point["why"] for point in app.call("GET", "/history")["value"]],
        (files_of(app), bodies(app), len(asked)),
        (undo(app, last)["data"], bodies(app)),
    )


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    "moments",
    [
        [17],
        # In halves, so that `--dist load` can keep two cores at work.
        pytest.param(itertools.count(1, 2), marks=pytest.mark.slow, id="all odd"),
        pytest.param(itertools.count(2, 2), marks=pytest.mark.slow, id="all even"),
    ],
)
def test_a_turn_ends_as_it_would_have(mortal, model, fuse, moments):
    app = mortal.create(PROJECT)
    assert turn(app, MESSAGE)["state"] == "done"
    expected = outcome(app, model)
    for steps in moments:
        app.rm()
        app, model.requests = mortal.create(PROJECT), []
        if not dies_in(lambda app=app: turn(app, MESSAGE), mortal, fuse, steps):
            assert steps > 30
            break
        if not turns(app):  # It had not begun.
            turn(app, MESSAGE)
        assert outcome(app, model) == expected, steps


@pytest.mark.slow
def test_a_model_call_that_is_cut_short_is_made_again_and_one_that_a_drain_awaits_is_not(
    start_tentbox, model
):
    tentbox = start_tentbox(f"boxes.warm = 0\n{model.toml()}")
    app, script = tentbox.create({"index.html": ""}), model.script
    turn(app, program([write("a.txt", ""), "wait"]), wait=False, budget={"calls": 3})
    assert script.is_waiting.wait(60)
    tentbox.kill()
    script.is_waiting.clear()
    tentbox.start()
    assert script.is_waiting.wait(60)
    tentbox.process.terminate()
    eventually(lambda: "drain" in tentbox.output.lower())
    script.may_go_on.set()
    assert tentbox.process.wait(60) == 0
    tentbox.start()
    (last,) = ended(app)
    assert (last["state"], last["used"]["calls"]) == ("done", 3)
    assert [(one.step, one.answered) for one in model.requests] == [
        (0, True),
        (1, False),
        (1, True),
        (2, True),
    ]


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("data", "moments"),
    [
        ("back", [6]),
        pytest.param("back", itertools.count(1), marks=pytest.mark.slow, id="all, with its data"),
        pytest.param("kept", itertools.count(1), marks=pytest.mark.slow, id="all, with a hand"),
    ],
)
def test_an_undo_is_done_whole_or_not_at_all(mortal, fuse, data, moments):
    edits = {"tent.ts": tent("notes", "tags"), "index.html": "Changed", "new.txt": ""}
    seen = set()
    for steps in moments:
        app = mortal.create(PROJECT)
        made = bracketed(app, edits, ["by the turn"])
        rows = ["by the turn", *(["by hand"] if data == "kept" else [])]
        if data == "kept":
            by_hand(app, "by hand")
        if not dies_in(lambda app=app, made=made: undo(app, made), mortal, fuse, steps):
            assert seen == {"done", "undone"}
            break
        by_hand(app, "afterwards")  # It waits for an undo that is being finished.
        seen.add(state := turns(app)[0]["state"])
        if state == "undone":
            kept = rows if data == "kept" else []
            assert (files_of(app), bodies(app)) == (PROJECT, [*kept, "afterwards"]), steps
            assert "Lists" in app.get().text
        else:
            assert (files_of(app), bodies(app)) == (edits, [*rows, "afterwards"]), steps
            assert "Changed" in app.get().text
        assert app.build()["ok"]
        app.rm()
