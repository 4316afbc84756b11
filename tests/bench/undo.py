"""An undo with its data, beside a rebuild and a copy of the store."""

import itertools
import os
import shutil
import tempfile
import time
from pathlib import Path

from tests.bench.calls import DEFINITIONS, filled
from tests.bench.measuring import compare, timed, until_warm
from tests.support.orchestrator import Orchestrator
from tests.turns.scripted import undo

ROUNDS = 5


def bench(tentbox, top, rows):
    app = filled(tentbox, f"rows-{rows}", rows)
    store, numbers = tentbox.home / app.id / "data" / "store.db", itertools.count()

    def edit():
        number = next(numbers)
        app.save({"index.html": f"<h1>{number}</h1>", "tent.ts": f"{DEFINITIONS}// {number}"})

    def undoing():
        begun = app.call("POST", "/turn-begin", json={"message": "Change it"})["value"]
        edit()
        assert app.build()["ok"]
        assert app.invoke("fill", {"from": 0, "to": 10, "authors": 1})["ok"]
        app.call("POST", "/turn-end")
        until_warm(tentbox)
        began = time.perf_counter()
        assert undo(app, begun)["data"] == "back"
        return time.perf_counter() - began

    def rebuild_and_copy():
        edit()
        assert app.build()["ok"]
        with shutil.copyfile(store, top / "copy.db").open("rb") as copy:
            os.fsync(copy.fileno())

    def peer():
        assert app.invoke("latest")["ok"]
        until_warm(tentbox)
        return timed(rebuild_and_copy)()

    what = f"An undo, with a store of {store.stat().st_size / 2**20:.1f} MB"
    compare(what, undoing, "A rebuild and a copy", peer, ROUNDS, must=2)
    app.rm()


def main():
    with tempfile.TemporaryDirectory() as top, Orchestrator(Path(top) / "home") as tentbox:
        for rows in (1000, 100_000):
            bench(tentbox, Path(top), rows)
