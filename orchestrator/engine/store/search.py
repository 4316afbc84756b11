"""Finds the positions of the rows that a list or a count is about, by the cheapest index.

SQLite cannot know whether a range holds ten rows or a million, and either wrong guess reads the
whole table. So where there is a choice, each way is tried for a few rows, then for more, until one
proves short. A `+` before a column keeps SQLite from using that column's index.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrator.engine.store.asks import Key, Test
from orchestrator.engine.store.cells import Cell
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.views import CREATED, ID, OWNER, POSITION, Field, TableView

_FIRST_TRY = 128


class Sql(NamedTuple):
    text: str
    values: tuple[Cell, ...] = ()


class Way(NamedTuple):
    """Along the index of `field`. If that is `in_order`, it can stop once the page is full."""

    field: Field
    in_order: bool


class Search:
    __slots__ = ("_connection", "_keys", "_stretches", "_table", "_tests")

    def __init__(
        self, connection: Connection, table: TableView, tests: list[Test], keys: Sequence[Key] = ()
    ) -> None:
        self._connection = connection
        self._table = table
        self._tests = [part for test in tests for part in _by_position(table, test)]
        self._keys = keys
        self._stretches: list[list[Test]] = []

    def start_after(self, values: Sequence[Cell]) -> None:
        """What follows a row: the rest of its ties, key by key, and then the other values."""
        pairs = list(zip(self._keys, values, strict=True))
        while pairs:
            key, value = pairs.pop()
            ties = [Test(tied.field, "{0} IS ?", (same,), "one") for tied, same in pairs]
            self._stretches += [[*ties, test] for test in _beyond(key, value)]

    def count(self) -> Sql:
        where = self._where(self._choose(0).field, self._tests)
        return Sql(f"SELECT count(*) FROM {self._table.sql}{where.text}", where.values)

    def page(self, limit: int, offset: int) -> Sql:
        found = self._select(
            self._choose(limit + offset), self._tests, "n AS found", limit + offset
        )
        return Sql(f"{found.text} LIMIT {limit} OFFSET {offset}", found.values)

    def _choose(self, needed: int) -> Way:
        ways = self._ways()
        rows = max(_FIRST_TRY, 2 * needed)
        while len(ways) > 1:
            for way in ways:
                if self._is_short(way, rows, needed):
                    return way
            self._connection.give_up_if_unwanted()
            rows *= 4
        return ways[0]

    def _ways(self) -> list[Way]:
        lead = self._keys[0].field if self._keys else None
        narrowed: dict[str, Way] = {}
        for test in self._tests:
            field = test.field
            if field.has_index and field is not OWNER and test.reach != "any":
                if field.shape.unique and test.reach == "one" and test.values:
                    return [Way(field, False)]
                if field is lead or (lead is POSITION and test.reach == "one"):
                    narrowed[field.sql] = Way(field, True)
                else:
                    narrowed.setdefault(field.sql, Way(field, False))
        ways = list(narrowed.values())
        if any(way.in_order for way in ways):
            return ways
        if lead and (lead.has_index or lead is POSITION or lead is CREATED):
            return [*ways, Way(lead, True)]
        if not ways or any(test.field is POSITION for test in self._tests):
            ways.append(Way(POSITION, False))
        return ways

    def _is_short(self, way: Way, rows: int, needed: int) -> bool:
        """Whether the way ends within so many rows, or has filled the page by then."""
        own = _served(way.field, self._tests)
        if way.in_order:
            passes = _all_of(self._tests, None)
            tried = self._select(way, own, f"{passes.text} AS passes", rows, passes.values)
        else:
            where = self._where(way.field, own)
            tried = Sql(f"SELECT 0 AS passes FROM {self._table.sql}{where.text}", where.values)
        statement = f"SELECT count(*), total(passes) FROM ({tried.text} LIMIT {rows})"
        [(seen, passed)] = self._connection.execute(statement, tried.values).fetchall()
        return bool(seen < rows or (way.in_order and passed >= needed))

    def _select(
        self, way: Way, tests: list[Test], what: str, most: int, values: tuple[Cell, ...] = ()
    ) -> Sql:
        """In the order of the keys, and ready for a LIMIT of up to `most`."""
        start = f"SELECT {what} FROM {self._table.sql}"
        if not self._stretches:
            where = self._where(way.field, tests)
            return Sql(f"{start}{where.text}{_order(self._keys, way)}", values + where.values)
        if not way.in_order:
            either = _joined(" OR ", (_all_of(stretch, None) for stretch in self._stretches))
            after = Test(POSITION, f"({either.text})", either.values, "any")
            where = self._where(way.field, [*tests, after])
            return Sql(f"{start}{where.text}{_order(self._keys, way)}", values + where.values)
        # Of two bounds on one side SQLite seeks to either, and the page's start is the nearer.
        lead = self._keys[0]
        behind = "to" if lead.descending else "from"
        parts = []
        for stretch in self._stretches:
            rest = [
                test._replace(reach="any")
                if test.field is lead.field and (test.reach == behind or stretch[0].reach == "one")
                else test
                for test in tests
            ]
            where = self._where(way.field, [*stretch, *rest])
            order = _order(self._keys[sum(test.reach == "one" for test in stretch) :], way)
            text = f"SELECT * FROM ({start}{where.text}{order} LIMIT {most})"
            parts.append(Sql(text, values + where.values))
        return _joined(" UNION ALL ", parts)

    def _where(self, along: Field, tests: list[Test]) -> Sql:
        if not tests:
            return Sql("")
        every = _all_of(tests, along)
        return Sql(f" WHERE {every.text}", every.values)


def _served(along: Field, tests: list[Test]) -> list[Test]:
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


def _all_of(tests: list[Test], along: Field | None) -> Sql:
    served = {id(test) for test in _served(along, tests)} if along else ()
    texts = [test.sql.format("+" * (id(test) not in served) + test.field.sql) for test in tests]
    values = tuple(value for test in tests for value in test.values)
    return Sql(f"({' AND '.join(texts) or 1})", values)


def _joined(between: str, parts: Iterable[Sql]) -> Sql:
    listed = list(parts)
    values = tuple(value for part in listed for value in part.values)
    return Sql(between.join(part.text for part in listed), values)


def _order(keys: Sequence[Key], way: Way) -> str:
    plus = "" if way.in_order else "+"
    terms = [f"{plus}{key.field.sql}{' DESC' if key.descending else ''}" for key in keys]
    return f" ORDER BY {', '.join(terms)}"


def _beyond(key: Key, value: Cell) -> list[Test]:
    """Null comes before every value, and every value is at least minus infinity."""
    field = key.field
    if not key.descending:
        return [Test(field, "{0} > ?", (float("-inf") if value is None else value,), "from")]
    if value is None:
        return []
    lower = Test(field, "{0} < ?", (value,), "to")
    return [lower] if field is POSITION else [lower, Test(field, "{0} IS NULL", (), "one")]


def _by_position(table: TableView, test: Test) -> list[Test]:
    """`createdAt` never decreases, so a stretch of time is a stretch of positions."""
    if test.field is not CREATED or test.reach in ("any", "some") or not test.values:
        return [test]
    rows = f"SELECT n FROM {table.sql} WHERE {test.sql.format('created')} ORDER BY created"
    first = Test(POSITION, f"{{0}} >= ({rows}, n LIMIT 1)", test.values, "from")
    last = Test(POSITION, f"{{0}} <= ({rows} DESC, n DESC LIMIT 1)", test.values, "to")
    return [bound for bound in (first, last) if test.reach in ("one", bound.reach)]
