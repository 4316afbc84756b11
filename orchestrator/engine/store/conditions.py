"""Conditions as SQL. A `+` before a column keeps SQLite from using that column's index."""

from collections.abc import Iterable
from typing import NamedTuple

from orchestrator.engine.store.asks import Key, Test
from orchestrator.engine.store.cells import Cell
from orchestrator.engine.store.views import CREATED, ID, OWNER, POSITION, Field, TableView


class Sql(NamedTuple):
    text: str
    values: tuple[Cell, ...] = ()


def served(along: Field, tests: list[Test]) -> list[Test]:
    """Every index ends in the position, and on an owned table has a twin that starts by owner."""
    usable = [test for test in tests if test.reach != "any"]
    is_pinned = any(test.field is along and test.reach == "one" for test in usable)
    return [
        test
        for test in usable
        if test.field is along
        or (test.field is POSITION and is_pinned)
        or (test.field is OWNER and along is not ID)
    ]


def all_of(tests: list[Test], along: Field | None) -> Sql:
    usable = {id(test) for test in served(along, tests)} if along else ()
    texts = [test.sql.format("+" * (id(test) not in usable) + test.field.sql) for test in tests]
    values = tuple(value for test in tests for value in test.values)
    return Sql(f"({' AND '.join(texts) or 1})", values)


def joined(between: str, parts: Iterable[Sql]) -> Sql:
    listed = list(parts)
    values = tuple(value for part in listed for value in part.values)
    return Sql(between.join(part.text for part in listed), values)


def beyond(key: Key, value: Cell) -> list[Test]:
    """Null comes before every value, and every value is at least minus infinity."""
    field = key.field
    if not key.descending:
        return [Test(field, "{0} > ?", (float("-inf") if value is None else value,), "from")]
    if value is None:
        return []
    lower = Test(field, "{0} < ?", (value,), "to")
    return [lower] if field is POSITION else [lower, Test(field, "{0} IS NULL", (), "one")]


def by_position(table: TableView, test: Test) -> list[Test]:
    """`createdAt` never decreases, so a stretch of time is a stretch of positions."""
    if test.field is not CREATED or test.reach in ("any", "some") or not test.values:
        return [test]
    rows = f"SELECT n FROM {table.sql} WHERE {test.sql.format('created')} ORDER BY created"
    first = Test(POSITION, f"{{0}} >= ({rows}, n LIMIT 1)", test.values, "from")
    last = Test(POSITION, f"{{0}} <= ({rows} DESC, n DESC LIMIT 1)", test.values, "to")
    return [bound for bound in (first, last) if test.reach in ("one", bound.reach)]
