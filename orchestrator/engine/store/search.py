"""Finds the positions of the rows that a list or a count is about, by the cheapest index.

SQLite cannot know whether a range holds ten rows or a million, and either wrong guess reads the
whole table. So where there is a choice, each way is tried for a few rows, then for more, until one
proves short.
"""

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.engine.store.asks import Key, Test
from orchestrator.engine.store.cells import Cell
from orchestrator.engine.store.conditions import Sql, all_of, beyond, by_position, joined, served
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.views import CREATED, OWNER, POSITION, Field, TableView
from orchestrator.engine.store.zones import Zones, zones_for

_FIRST_TRY = 128


class Way(NamedTuple):
    """Along the index of `field`. If that is `in_order`, it can stop once the page is full."""

    field: Field
    in_order: bool
    zones: Zones | None = None


class Search:
    __slots__ = ("_connection", "_keys", "_stretches", "_table", "_tests")

    def __init__(
        self, connection: Connection, table: TableView, tests: list[Test], keys: Sequence[Key] = ()
    ) -> None:
        self._connection = connection
        self._table = table
        self._tests = [part for test in tests for part in by_position(table, test)]
        self._keys = keys
        self._stretches: list[list[Test]] = []

    def start_after(self, values: Sequence[Cell]) -> None:
        """What follows a row: the rest of its ties, key by key, and then the other values."""
        pairs = list(zip(self._keys, values, strict=True))
        while pairs:
            key, value = pairs.pop()
            ties = [Test(tied.field, "{0} IS ?", (same,), "one") for tied, same in pairs]
            self._stretches += [[*ties, test] for test in beyond(key, value)]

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
        rows = first_try = max(_FIRST_TRY, 2 * needed)
        while len(ways) > 1:
            for way in ways:
                if self._is_short(way, rows, needed):
                    return way
            self._connection.give_up_if_unwanted()
            if rows == first_try and (by_zones := self._ways_by_zones(ways)):
                ways = by_zones + [way for way in ways if way.field is not POSITION]
            rows *= 4
        return ways[0]

    def _ways_by_zones(self, ways: list[Way]) -> list[Way]:
        if not self._keys or self._keys[0].field is not POSITION:
            return []
        tests = [*self._tests, *(test for stretch in self._stretches for test in stretch)]
        found = (
            zones_for(self._connection, self._table, way.field, tests, self._keys[0].descending)
            for way in ways
            if not way.in_order
        )
        return [Way(POSITION, True, zones) for zones in found if zones]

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
        own = served(way.field, self._tests)
        if way.in_order:
            passes = all_of(self._tests, None)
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
        if way.zones:
            start_of_page = [test for stretch in self._stretches for test in stretch]
            rows = way.zones.rows([*tests, *start_of_page])
            return Sql(f"SELECT {what} FROM {rows.text}", values + rows.values)
        start = f"SELECT {what} FROM {self._table.sql}"
        if not self._stretches:
            where = self._where(way.field, tests)
            return Sql(f"{start}{where.text}{_order(self._keys, way)}", values + where.values)
        if not way.in_order:
            either = joined(" OR ", (all_of(stretch, None) for stretch in self._stretches))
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
        return joined(" UNION ALL ", parts)

    def _where(self, along: Field, tests: list[Test]) -> Sql:
        if not tests:
            return Sql("")
        every = all_of(tests, along)
        return Sql(f" WHERE {every.text}", every.values)


def _order(keys: Sequence[Key], way: Way) -> str:
    plus = "" if way.in_order else "+"
    terms = [f"{plus}{key.field.sql}{' DESC' if key.descending else ''}" for key in keys]
    return f" ORDER BY {', '.join(terms)}"
