"""A real store in a real file, with short words for what tests ask of it."""

import contextlib
import json
import sqlite3

import pytest

from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import GB
from orchestrator.engine import values
from orchestrator.engine.store import Store

ADA, BOB, ADMIN = Caller("ada"), Caller("bob"), Caller("cy", ("admin",))
PROJECT_LINE = 999


def column(kind):
    return lambda **options: {"type": kind, **options}


text, number, boolean, time, anything = map(column, ("text", "number", "boolean", "time", "json"))


def table(*, was=None, owned=None, **columns):
    return {"columns": columns, "was": was, "owned": owned}


def project(*, removed=(), **tables):
    """The tables are on lines 100, 200 and so on, and each one's columns on the lines after."""

    def at(line):
        return {"where": {"file": "tent.ts", "line": line, "column": 1}}

    placed = {}
    for place, (name, one) in enumerate(tables.items(), start=1):
        columns = enumerate(one["columns"].items(), start=100 * place + 1)
        placed[name] = one | at(100 * place) | {"columns": {n: c | at(i) for i, (n, c) in columns}}
    described = {"tables": placed, "removed": removed} | at(PROJECT_LINE)
    return Definitions.model_validate_json(json.dumps(described))


def ask(op, table="notes", **parts):
    return values.parse(json.dumps({"op": op, "table": table, **parts}).encode(), "The ask")


@contextlib.contextmanager
def refused(code, *words):
    with pytest.raises(TentError) as caught:
        yield caught
    error = caught.value
    assert error.code == code, error
    assert error.fix
    assert [word for word in words if word not in f"{error.message} {error.fix}"] == [], error


class Shelf:
    def __init__(self, folder):
        self.path = folder / "data" / "store.db"
        self.changes = []
        self.disk_error = None
        self.on_check_space = lambda: None
        self.view = None
        self._open(GB)

    def _open(self, size):
        self.store = Store(self.path, size, self._check_space, self.changes.append)

    def _check_space(self):
        self.on_check_space()
        if self.disk_error:
            raise self.disk_error

    async def restart(self, size=GB):
        await self.store.close()
        self._open(size)

    async def apply(self, **tables):
        self.view = await self.store.apply(project(**tables))
        return self.view

    async def problems(self, **tables):
        """Of a change that is refused alike by `would_change` and `apply`, and leaves no trace."""
        before, found = self.dump(), []
        for attempt in (self.store.would_change, self.store.apply):
            with pytest.raises(TentError) as caught:
                await attempt(project(**tables))
            assert caught.value.code == caught.value.findings[0].code
            found.append(caught.value.findings)
        assert found[0] == found[1]
        assert self.dump() == before
        return found[0]

    def transaction(self, view=None):
        return self.store.transaction(view or self.view)

    async def do(self, op, table="notes", *, by=None, view=None, **parts):
        if op in ("get", "list", "count"):
            return json.loads(await self.store.read(view or self.view, ask(op, table, **parts), by))
        async with self.transaction(view) as transaction:
            return json.loads(await transaction.run(ask(op, table, **parts), by))

    async def add(self, table="notes", *, by=None, view=None, **given):
        return await self.do("add", table, by=by, view=view, values=given)

    async def column(self, name, table="notes", **parts):
        return [row[name] for row in await self.do("list", table, **parts)]

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            return connection.execute(statement).fetchall()

    def dump(self):
        if not self.path.exists():
            return None
        with contextlib.closing(sqlite3.connect(self.path)) as connection:
            return list(connection.iterdump())
