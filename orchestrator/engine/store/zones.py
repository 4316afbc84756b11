"""The least and the most value of an indexed column in each zone of 256 positions.

Where values rise with time, half of a table can be in a range and the other half before it.
Then the index and the table are both a long way to the oldest match, and the zones a short one.
Triggers keep them. A zone only widens, so it may promise a match but never hides one.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from orchestrator.base.definitions import Column
from orchestrator.engine.store.asks import Test
from orchestrator.engine.store.conditions import Sql, all_of, joined
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.views import OWNER, POSITION, Field, TableView

_BITS = 8


class Zones(NamedTuple):
    """Those of one column that may hold a match."""

    table: str
    name: str
    promising: Sql
    direction: str

    def rows(self, tests: list[Test]) -> Sql:
        """All that follows FROM. Of the indexes, only the owner's can help within a zone."""
        within = all_of([t if t.field is OWNER else t._replace(reach="any") for t in tests], OWNER)
        return Sql(
            f"{self.name} CROSS JOIN {self.table} WHERE {self.promising.text}"
            f" AND n BETWEEN {' AND '.join(_ends())} AND {within.text}"
            f" ORDER BY zone {self.direction}, n {self.direction}",
            self.promising.values + within.values,
        )


def zones_for(
    connection: Connection, table: TableView, field: Field, tests: list[Test], descending: bool
) -> Zones | None:
    name, direction = _name(table.sql, field.sql), "DESC" if descending else "ASC"
    # An outdated view may count on an index that is gone.
    if not connection.first("SELECT 1 FROM pragma_table_info(?) LIMIT 1", name):
        return None
    bounds = [bound for test in tests for bound in _bounds(test, field)]
    if not bounds:
        return None
    promising = joined(" AND ", bounds)
    statement = f"SELECT zone FROM {name} WHERE {promising.text} ORDER BY zone {direction} LIMIT 1"
    nearest = connection.number(statement, *promising.values)
    start = Sql(f"zone {'<=' if descending else '>='} ?", (nearest,))
    return Zones(table.sql, name, joined(" AND ", [start, promising]), direction)


def _bounds(test: Test, field: Field) -> list[Sql]:
    if test.reach in ("from", "to") and (test.field is field or test.field is POSITION):
        low, high = ("least", "most") if test.field is field else _ends()
        return [Sql(test.sql.format(high if test.reach == "from" else low), test.values)]
    if test.field is field and test.reach == "some" and test.values and "NULL" not in test.sql:
        among: list[Any] = list(test.values)
        return [Sql("most >= ? AND least <= ?", (min(among), max(among)))]
    return []


def _ends() -> tuple[str, str]:
    return f"(zone << {_BITS})", f"(((zone + 1) << {_BITS}) - 1)"


def _name(table: str, cell: str) -> str:
    return f"{table}_{cell}_zones"


def parts(table: str, cell: str, column: Column) -> Iterator[tuple[str, list[str]]]:
    """The name of each, and the statements that make it."""
    if column.type == "boolean":
        return
    zones = _name(table, cell)

    def widen(row: str, source: str = "") -> str:
        least = most = f"{row}.{cell}"
        if column.type == "text":
            least = f"substr({least}, 1, 64)"
            above = f"{least} || char(0x10ffff)"  # or else a blob, which follows every text
            most = f"CASE WHEN {most} < {above} THEN {above} ELSE x'' END"
        return (
            f"INSERT INTO {zones} SELECT {row}.n >> {_BITS}, {least}, {most} {source}"
            f" WHERE {row}.{cell} IS NOT NULL ON CONFLICT (zone) DO UPDATE"
            " SET least = min(least, excluded.least), most = max(most, excluded.most)"
        )

    made = f"CREATE TABLE {zones} (zone INTEGER PRIMARY KEY, least, most)"
    yield zones, [made, widen(table, f"FROM {table}")]
    is_empty = f"NOT EXISTS (SELECT 1 FROM {table} WHERE n BETWEEN {' AND '.join(_ends())})"
    for name, event, statement in (
        ("add", "INSERT", widen("new")),
        ("update", f"UPDATE OF {cell}", widen("new")),
        ("remove", "DELETE", f"DELETE FROM {zones} WHERE zone = old.n >> {_BITS} AND {is_empty}"),
    ):
        trigger = f"{zones}_{name}"
        yield trigger, [f"CREATE TRIGGER {trigger} AFTER {event} ON {table} BEGIN {statement}; END"]
