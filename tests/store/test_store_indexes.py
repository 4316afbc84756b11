"""An indexed query's work, in steps of SQLite's machine, does not grow with its table."""

import json

import pytest

from orchestrator.base.names import Caller
from orchestrator.engine.store.file import StoreFile
from tests.store.many_rows import QUERIES, fill
from tests.store.shelf import Shelf


@pytest.mark.parametrize("caller", [None, Caller("user1")], ids=["every row", "an owner's rows"])
async def test_an_indexed_query_takes_no_more_steps_in_a_larger_table(
    tmp_path, monkeypatch, caller
):
    steps, connect = [], StoreFile.connect

    def counting(self, *, writing):
        connection = connect(self, writing=writing)
        if not writing:
            connection.set_progress_handler(lambda: steps.append(1), 10)
        return connection

    monkeypatch.setattr(StoreFile, "connect", counting)
    taken = {name: [] for name in QUERIES}
    for size in (3000, 24_000):
        (tmp_path / str(size)).mkdir()
        shelf = Shelf(tmp_path / str(size))
        middle = await fill(shelf, size, owned=bool(caller))
        for name, query in QUERIES.items():
            steps.clear()
            assert json.loads(await shelf.store.read(shelf.view, query(middle), caller)), name
            taken[name].append(len(steps))
        await shelf.store.close()
    assert {name: both for name, both in taken.items() if both[1] > 1.5 * both[0] + 5} == {}
