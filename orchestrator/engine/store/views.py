"""The tables as one version of a project sees them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.base.definitions import Column, Owned, Table
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.engine.store.catalog import Catalog, Layout, bare
from orchestrator.engine.store.cells import spelling
from orchestrator.engine.store.file import MAX_ANSWER
from orchestrator.engine.values import nearest


@dataclass(frozen=True, slots=True)
class Field:
    """A column, declared or built in, under its name in SQL."""

    sql: str
    shape: Column

    @property
    def has_index(self) -> bool:
        return self.shape.indexed or self.shape.unique


ID = Field("id", Column(type="text", unique=True))
CREATED = Field("created", Column(type="time"))
UPDATED = Field("updated", Column(type="time"))
OWNER = Field("owner", Column(type="text", indexed=True))
POSITION = Field("n", Column(type="number"))


class TableView:
    __slots__ = (
        "columns",
        "fields",
        "id_key",
        "name",
        "number",
        "numbers",
        "owned",
        "row",
        "sql",
        "template",
    )

    def __init__(
        self, name: str, table: Table, number: int, numbers: Mapping[str, int], id_key: str
    ) -> None:
        self.name = name
        self.number = number
        self.numbers = numbers
        self.sql = f"t{number}"
        self.owned = table.owned
        self.id_key = f"{id_key}{number}".encode()
        self.columns = {name: bare(column) for name, column in table.columns.items()}
        self.fields = {"id": ID, "createdAt": CREATED, "updatedAt": UPDATED}
        if table.owned:
            self.fields["owner"] = OWNER
        self.fields |= {name: Field(f"c{numbers[name]}", c) for name, c in self.columns.items()}
        keys = (json.dumps(name).replace("%", "%%") for name in self.fields)
        self.template = "{" + ",".join(f"{key}:%s" for key in keys) + "}"
        # A row as JSON, given `template`. Past the limit printf gives NULL, where zeroblob fails.
        values = ", ".join(spelling(field.sql, field.shape) for field in self.fields.values())
        self.row = f"ifnull(printf(?, {values}), zeroblob({MAX_ANSWER} + n))"


class View:
    __slots__ = ("_tables",)

    def __init__(self, tables: Mapping[str, TableView] | None = None) -> None:
        self._tables = tables or {}

    def is_owned(self, table: str) -> bool:
        found = self._tables.get(table)
        return found is not None and found.owned is not None

    def table(self, name: object, code: Code = Code.BAD_INPUT) -> TableView:
        if not isinstance(name, str):
            raise TentError(code, "No table is named.", "Name one, as in db.notes.list().")
        if found := self._tables.get(name):
            return found
        message = f"The table {name[:80]!r} is not declared{nearest(name, self._tables)}."
        known = ", ".join(list(self._tables)[:20])
        fix = f"Use one of {known}." if known else "Declare it in tent.ts with table(…)."
        raise TentError(code, message, fix)


def view_of(tables: Mapping[str, Table], catalog: Catalog, layout: Layout) -> View:
    return View(
        {
            name: TableView(name, table, *layout.numbers[name], catalog.id_key)
            for name, table in tables.items()
        }
    )


def writes_all(owned: Owned | None, caller: Caller | None) -> bool:
    return owned is None or owned.others_write.admits(caller)


def reads_all(owned: Owned | None, caller: Caller | None) -> bool:
    return owned is None or owned.others_read.admits(caller) or owned.others_write.admits(caller)
