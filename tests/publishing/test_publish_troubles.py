"""A database that refuses a write, a return to a snapshot, and a removal in the middle."""

import contextlib
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.publishing.notebook import (
    bodies,
    call,
    edition,
    live_boxes,
    publish,
    releases,
    rows,
    served,
    tent,
)
from tests.support.orchestrator import containers_of, eventually

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def refusing(tentbox, write):
    with contextlib.closing(sqlite3.connect(tentbox.home / "tentbox.db", timeout=60)) as database:
        database.executescript(
            f"CREATE TRIGGER full BEFORE {write} ON releases BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
        yield
        database.executescript("DROP TRIGGER full")


@pytest.mark.timeout(600)
def test_the_version_that_is_live_is_always_the_one_that_the_tables_are_at(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create(edition("old"))
    assert publish(app)["version"]
    assert call(app, "add", body="in the snapshot")["ok"]
    assert publish(app, edition("new", columns=["mood"]))["version"]
    assert call(app, "add", body="after it")["ok"]

    with refusing(tentbox, "INSERT"):
        assert publish(app, back=True)["code"] == "T0022"
    assert (served(app), rows(app)[0]["mood"], len(releases(app))) == ("new", "mood", 2)
    with refusing(tentbox, "UPDATE"):  # which comes once the tables have changed
        version = publish(app, back=True)["version"]
        assert served(app) == "old"
    tentbox.kill()
    tentbox.start()
    assert (served(app), bodies(app)) == ("old", ["in the snapshot", "after it"])
    assert (releases(app)[-1]["version"], releases(app)[-1]["is_live"]) == (version, True)

    tentbox.stop()
    folder = app.project.with_name("live")
    for file in folder.glob("store.db*"):
        file.unlink()
    shutil.copy(folder / "snapshots/2.db", folder / "store.db")
    tentbox.start()
    assert call(app, "add", body="anew")["ok"]
    assert bodies(app) == ["in the snapshot", "anew"]


def test_going_back_to_a_snapshots_version_keeps_that_snapshot(tentbox):
    app = tentbox.create({"tent.ts": tent()})
    for number in range(4):
        assert publish(app, {"index.html": str(number)})["version"]
    for _ in range(3):
        assert publish(app, back=True)["version"]
    kept = app.project.with_name("live").glob("snapshots/*")
    assert sorted(path.name for path in kept) == ["2.db", "3.db", "4.db", "7.db"]


def test_publishes_take_turns_and_end_with_their_workspace(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create({"index.html": "One"})
    with ThreadPoolExecutor() as threads:
        both = [one.result() for one in [threads.submit(publish, app) for _ in "12"]]
        assert {one["previous"] for one in both} == {None, both[0]["version"]}
        assert len(releases(app)) == 1

        endless = {"vite.config.js": "while (true) {}"}
        stuck = threads.submit(publish, app, endless)
        eventually(lambda: live_boxes(app))
        assert app.call("POST", "/files", json={"files": {"vite.config.js": None}})["ok"]
        assert app.build()["ok"]
        assert tentbox.api("GET", "/backup").status_code == 200
        assert not stuck.done(), "The backup waited for a publish's build."
        assert app.rm()["ok"]
        assert stuck.result()["code"] in ("T0001", "T0016")
    assert (containers_of(tentbox.home), app.project.parent.exists()) == ([], False)
    assert releases(tentbox.create({"index.html": "Two"}, id=app.id)) == []
