"""What a table's rows say about a change to it. Only reads."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.base.definitions import Column
from orchestrator.engine.store.cells import MAX_ROW, Cell
from orchestrator.engine.store.file import Connection
from orchestrator.engine.values import MisfitError, fitted


@dataclass(frozen=True, slots=True)
class Evidence:
    """Most methods give the id of a row, if there is one. A table yet to be made has none."""

    connection: Connection | None
    table: int

    def any_row(self) -> str | None:
        return self._first("1")

    def count(self, column: int | None = None) -> int:
        """Of all rows, or of those with a value in this column."""
        if not self.connection:
            return 0
        self.connection.give_up_if_unwanted()
        counted = f"c{column}" if column else "*"
        return self.connection.number(f"SELECT count({counted}) FROM t{self.table}")

    def without_owner(self) -> str | None:
        return self._first("owner IS NULL")

    def with_value(self, column: int) -> str | None:
        return self._first(f"c{column} IS NOT NULL")

    def without_value(self, column: int) -> str | None:
        return self._first(f"c{column} IS NULL")

    def too_large(
        self, columns: Iterable[int], defaults: Iterable[tuple[int | None, int]]
    ) -> str | None:
        """With `defaults`, each a column (None for a new one) and the bytes that fill it."""
        sizes = [f"ifnull(length(CAST(c{column} AS BLOB)), 0)" for column in columns]
        sizes += [f"(c{c} IS NULL) * {size}" if c else str(size) for c, size in defaults]
        return self._first(f"{' + '.join(sizes)} > {MAX_ROW}")

    def sharing(self, column: int | None, default: Cell) -> str | None:
        """One that has the same value as another, once `default` has filled the gaps."""
        value = f"ifnull(c{column}, ?)" if column else "?"
        rows = f"SELECT id, {value} AS value FROM t{self.table}"
        groups = "WHERE value IS NOT NULL GROUP BY value HAVING count(*) > 1 LIMIT 1"
        return self._id(f"SELECT min(id) FROM ({rows}) {groups}", default)

    def misfit(self, column: int, shape: Column) -> tuple[str, MisfitError] | None:
        """SQLite finds the suspects, and the check that every write passes has the last word."""
        doubts = _doubts(f"c{column}", shape)
        if not self.connection or not doubts:
            return None
        statement = f"SELECT id, c{column} FROM t{self.table} WHERE c{column} IS NOT NULL AND"
        statement += f" ({' OR '.join(doubts)})"
        values = [value for values in doubts.values() for value in values]
        with contextlib.closing(self.connection.execute(statement, values)) as suspects:
            for row_id, value in suspects:
                try:
                    fitted(shape, value)
                except MisfitError as misfit:
                    return row_id, misfit
        return None

    def _first(self, test: str) -> str | None:
        return self._id(f"SELECT id FROM t{self.table} WHERE {test} ORDER BY n LIMIT 1")

    def _id(self, statement: str, *values: Cell) -> str | None:
        if not self.connection:
            return None
        self.connection.give_up_if_unwanted()
        found = self.connection.first(statement, *values)
        return str(found[0]) if found else None


def _doubts(name: str, shape: Column) -> dict[str, list[Cell]]:
    doubts: dict[str, list[Cell]] = {}
    if shape.type not in ("text", "number"):
        return doubts
    measure = f"length({name})" if shape.type == "text" else name
    if shape.min is not None:
        doubts[f"{measure} < ?"] = [shape.min]
    if shape.max is not None:
        doubts[f"{measure} > ?"] = [shape.max]
        if shape.type == "text":
            doubts[f"instr({name}, char(0))"] = []  # where SQLite's length stops counting
    if shape.type == "number" and shape.integer:
        doubts[f"typeof({name}) = 'real'"] = []
    if shape.type == "text" and shape.one_of is not None:
        doubts[f"{name} NOT IN ({','.join('?' * len(shape.one_of))})"] = list(shape.one_of)
    return doubts
