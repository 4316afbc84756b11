"""get, list and count. SQLite builds the JSON, so Python does nothing for each row."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.data import Rows
from orchestrator.engine.store import asks
from orchestrator.engine.store.asks import Key, Test
from orchestrator.engine.store.cells import Cell
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.ids import position_of
from orchestrator.engine.store.search import Search
from orchestrator.engine.store.views import OWNER, POSITION, TableView, reads_all


def read(
    connection: Connection,
    table: TableView,
    op: str,
    ask: Mapping[str, object],
    caller: Caller | None,
) -> bytes:
    reach: list[Test] = []
    if not reads_all(table.owned, caller):
        reach.append(Test(OWNER, "{0} = ?", (caller.id if caller else None,), "one"))
    if op == "get":
        found = _row(connection, table, asks.row_id(ask.get("id")), reach)
        return found or b"null"
    tests = reach + asks.tests(table, ask.get("where"))
    if op == "count":
        count = Search(connection, table, tests).count()
        return b"%d" % connection.number(count.text, *count.values)
    limit = asks.whole(ask.get("limit"), "limit", asks.DEFAULT_LIMIT, asks.MAX_LIMIT)
    offset = asks.whole(ask.get("offset"), "offset", 0, asks.MAX_OFFSET)
    keys = asks.keys(table, ask.get("order"))
    if tests:
        fixed = {test.field.sql for test in tests if test.reach == "one"}
        keys = [key for key in keys if key.field.sql not in fixed]
    search = Search(connection, table, tests, keys)
    if (after := ask.get("after")) is not None:
        search.start_after(_place_of(connection, table, after, keys, reach))
    return _page(connection, table, search, limit, offset)


def row_at(connection: Connection, table: TableView, position: int) -> bytes:
    statement = f"SELECT CAST({table.row} AS BLOB) FROM {table.sql} WHERE n = ?"
    return bytes(connection.execute(statement, (table.template, position)).fetchall()[0][0])


def every_owners(connection: Connection, table: TableView, limit: int, after: str | None) -> Rows:
    """A page that would be too large is cut short."""
    keys = [Key(POSITION, False)]
    search = Search(connection, table, [], keys)
    if after is not None:
        search.start_after(_place_of(connection, table, after, keys, []))
    while True:
        try:
            rows = json.loads(_page(connection, table, search, limit, 0))
            break
        except sqlite3.DataError:
            if limit < 2:
                raise
            limit //= 2
    last = rows[-1]["id"] if rows else None
    later = f"SELECT 1 FROM {table.sql} WHERE n > ? LIMIT 1"
    more = last and connection.first(later, position_of(table.id_key, last))
    total = connection.number(f"SELECT count(*) FROM {table.sql}")
    return Rows(list(table.fields), rows, total, last if more else None)


def _row(connection: Connection, table: TableView, row_id: str, reach: list[Test]) -> bytes | None:
    found = _of_row(connection, table, f"CAST({table.row} AS BLOB)", row_id, reach, table.template)
    return bytes(found[0]) if found else None


def _page(
    connection: Connection, table: TableView, search: Search, limit: int, offset: int
) -> bytes:
    """Positions are sorted and skipped, not whole rows. CROSS JOIN keeps their order."""
    page = search.page(limit, offset)
    statement = (
        f"SELECT CAST(group_concat({table.row}) AS BLOB)"
        f" FROM ({page.text}) CROSS JOIN {table.sql} ON n = found"
    )
    [(rows,)] = connection.execute(statement, (table.template, *page.values)).fetchall()
    return b"[%b]" % (rows or b"")


def _place_of(
    connection: Connection, table: TableView, after: object, keys: list[Key], reach: list[Test]
) -> Sequence[Cell]:
    row_id = asks.row_id(after, "after")
    if len(keys) == 1:
        if position := position_of(table.id_key, row_id):
            return [position]
    elif found := _of_row(connection, table, ", ".join(k.field.sql for k in keys), row_id, reach):
        return found
    message = f"after is {row_id!r}, and {table.name} has no such row."
    fix = "Give the id of the last row of the page before. If it was removed, start again."
    raise TentError(Code.NOT_FOUND, message, fix)


def _of_row(
    connection: Connection, table: TableView, what: str, row_id: str, reach: list[Test], *first: str
) -> tuple[Any, ...] | None:
    statement = f"SELECT {what} FROM {table.sql} WHERE id = ?{' AND +owner = ?' if reach else ''}"
    return connection.first(statement, *first, row_id, *(reach[0].values if reach else ()))
