"""add, update and remove. A write meets its own version's definitions, and the current ones."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import format_size
from orchestrator.engine.store import asks
from orchestrator.engine.store.catalog import KeptTable
from orchestrator.engine.store.cells import MAX_ROW, Cell, cells
from orchestrator.engine.store.file import Connection, StoreFile, outdated
from orchestrator.engine.store.ids import new_id
from orchestrator.engine.store.reading import row_at
from orchestrator.engine.store.views import TableView, reads_all, writes_all
from orchestrator.engine.values import MisfitError, fitted, fitted_fields, spelled_time

NOTHING_REMOVED = b"false"


@dataclass(frozen=True, slots=True)
class Write:
    connection: Connection
    file: StoreFile
    table: TableView
    current: KeptTable
    caller: Caller | None

    def run(self, op: str, ask: Mapping[str, object]) -> bytes:
        if op == "add":
            return self._add(ask.get("values", {}))
        row_id = asks.row_id(ask.get("id"))
        return self._remove(row_id) if op == "remove" else self._update(row_id, ask.get("values"))

    def _add(self, given: object) -> bytes:
        table, connection = self.table, self.connection
        if not self.caller and table.owned:
            message = f"Each row of {table.name} has an owner, and nobody is signed in."
            raise TentError(Code.FORBIDDEN, message, "Sign in first.")
        if not self.caller and self.current.owned:
            raise outdated(f"each row of {table.name} now needs an owner")
        row = self._cells(given, adding=True)
        position = (
            connection.number("SELECT seq FROM sqlite_sequence WHERE name = ?", table.sql) + 1
        )
        # Even if the clock is set back, since the order of `createdAt` is that of adding.
        latest = connection.first(f"SELECT created FROM {table.sql} ORDER BY n DESC LIMIT 1")
        now = max(_now(), str(latest[0]) if latest else "")
        row |= {"n": position, "id": new_id(table.id_key, position), "created": now, "updated": now}
        row["owner"] = self.caller.id if self.caller else None
        statement = (
            f"INSERT INTO {table.sql} ({', '.join(row)}) VALUES ({','.join('?' * len(row))})"
        )
        return self._keep(statement, list(row.values()), position)

    def _update(self, row_id: str, given: object) -> bytes:
        row = self._cells(given, adding=False)
        position = self._position(row_id)
        if not position:
            message = f"{self.table.name} has no row {row_id!r}."
            raise TentError(Code.NOT_FOUND, message, "Give the id of a row that exists.")
        changes = "".join(f"{name} = ?, " for name in row)
        statement = f"UPDATE {self.table.sql} SET {changes}updated = max(updated, ?) WHERE n = ?"
        return self._keep(statement, [*row.values(), _now(), position], position)

    def _remove(self, row_id: str) -> bytes:
        position = self._position(row_id)
        if not position:
            return NOTHING_REMOVED
        self.file.lift_quota(self.connection)
        self.connection.execute(f"DELETE FROM {self.table.sql} WHERE n = ?", (position,))
        return b"true"

    def _position(self, row_id: str) -> int | None:
        """Of a row that the caller may write."""
        table, caller = self.table, self.caller
        statement = f"SELECT n, owner FROM {table.sql} WHERE id = ?"
        for position, owner in self.connection.execute(statement, (row_id,)).fetchall():
            if not caller or owner != caller.id:
                if not reads_all(table.owned, caller):
                    return None
                if not writes_all(table.owned, caller):
                    message = f"The row {row_id!r} of {table.name} belongs to somebody else."
                    fix = "Act as its owner, or admit the caller with othersWrite."
                    raise TentError(Code.FORBIDDEN, message, fix)
                if not writes_all(self.current.owned, caller):
                    raise outdated(f"this row of {table.name} is now only its owner's to write")
            return int(position)
        return None

    def _cells(self, given: object, *, adding: bool) -> dict[str, Cell]:
        table = self.table
        what = f"{'The row for' if adding else 'The change to'} {table.name}"
        fields = fitted_fields(table.columns, given, what, partly=not adding)
        names = {table.numbers[name]: name for name in fields}
        row: dict[str, Cell] = {}
        for column in self.current.columns:
            name, shape = names.pop(column.number, None), column.declared
            value = fields[name] if name else None
            if column.state == "used" and (name or adding):
                if not name or shape != table.columns[name]:
                    is_unsaid = value is None and not (isinstance(given, dict) and name in given)
                    try:
                        value = fitted(shape, shape.default if is_unsaid else value)
                    except MisfitError as misfit:
                        raise outdated(f"{column.name} now {misfit}") from None
            elif column.state == "dropped" and value is not None:
                raise outdated(f"{table.name}.{name} is gone")
            elif value is None and not name:
                continue
            row |= cells(column.number, shape, value)
        if names:
            raise outdated(f"{table.name}.{names.popitem()[1]} is gone")
        return row

    def _keep(self, statement: str, values: list[Cell], position: int) -> bytes:
        """The row as it is afterwards. Only then is its size known."""
        connection = self.connection
        self.file.hold_to_quota(connection)
        connection.execute("SAVEPOINT write")
        refusal = None
        try:
            connection.execute(statement, values)
            row = row_at(connection, self.table, position)
            if len(row) > MAX_ROW:
                refusal = self._too_large()
        except sqlite3.IntegrityError as error:
            refusal = self._clash(str(error))
        except sqlite3.DataError:
            refusal = self._too_large()
        if refusal:
            connection.execute("ROLLBACK TO write")
        connection.execute("RELEASE write")
        if refusal:
            raise refusal
        return row

    def _clash(self, said: str) -> TentError:
        names = {f"c{column.number}": column.name for column in self.current.columns}
        names |= {field.sql: name for name, field in self.table.fields.items()}
        name = names.get(said.rpartition(".")[2], "value")
        message = f"Another row of {self.table.name} has this {name}, which is unique."
        return TentError(Code.ALREADY_EXISTS, message, f"Give another {name}, or update that row.")

    def _too_large(self) -> TentError:
        message = f"The row for {self.table.name} is over {format_size(MAX_ROW)} as JSON."
        return TentError(Code.TOO_LARGE, message, "Spread it over several rows.")


def _now() -> str:
    return spelled_time(datetime.now(UTC))
