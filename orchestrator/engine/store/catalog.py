"""What the store knows of its tables. Names live here, and SQL sees only their numbers."""

import contextlib
import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from orchestrator.base.definitions import Column, Owned, Table
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import GB
from orchestrator.engine.store.file import FORMAT, Connection

LAYOUTS_KEPT = 5
FORMER_NAMES_KEPT = 20


class Kept(BaseModel):
    """A dropped one is empty, and stays only while an older layout may still be read."""

    number: int
    name: str
    former: list[str] = []
    state: Literal["used", "aside", "dropped"] = "used"

    def use_as(self, name: str, was: str | None) -> None:
        names = dict.fromkeys([self.name, was or name, *self.former])
        self.former = [one for one in names if one != name][:FORMER_NAMES_KEPT]
        self.name, self.state = name, "used"


class KeptColumn(Kept):
    declared: Column


class KeptTable(Kept):
    owned: Owned | None = None
    columns: list[KeptColumn] = []


class Layout(BaseModel):
    """Where one version's names lead: a table's number, and its columns' numbers."""

    digest: str
    numbers: dict[str, tuple[int, dict[str, int]]]


class Catalog(BaseModel):
    id_key: str = Field(default_factory=lambda: secrets.token_hex(16))
    stamp: str = ""  # new whenever the catalog is saved
    last_number: int = 0
    tables: list[KeptTable] = []
    layouts: list[Layout] = []  # the current one first

    def next_number(self) -> int:
        """None is used twice, so an outdated view never meets another column's values."""
        self.last_number += 1
        return self.last_number

    def is_at(self, digest: str) -> bool:
        return (self.layouts[0].digest if self.layouts else digest_of({})) == digest

    def layout(self, digest: str) -> Layout | None:
        return next((layout for layout in self.layouts if layout.digest == digest), None)

    def add_layout(self, digest: str) -> None:
        numbers = {
            table.name: (
                table.number,
                {c.name: c.number for c in table.columns if c.state == "used"},
            )
            for table in self.tables
            if table.state == "used"
        }
        older = [layout for layout in self.layouts if layout.digest != digest]
        self.layouts = [Layout(digest=digest, numbers=numbers), *older][:LAYOUTS_KEPT]

    def forget_dropped(self) -> None:
        needed = {
            number
            for layout in self.layouts
            for table, columns in layout.numbers.values()
            for number in (table, *columns.values())
        }
        self.tables = [t for t in self.tables if t.state != "dropped" or t.number in needed]
        for table in self.tables:
            table.columns = [c for c in table.columns if c.state != "dropped" or c.number in needed]


def bare(column: Column) -> Column:
    return column.model_copy(update={"where": None, "was": None})


def digest_of(tables: Mapping[str, Table]) -> str:
    """Without places, and without defaults of ours, so that a field added later changes none."""
    places = {"where": True, "columns": {"__all__": {"where"}}}
    described = {
        name: table.model_dump(by_alias=True, exclude=places, exclude_defaults=True)  # type: ignore[arg-type]
        for name, table in tables.items()
    }
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def load(connection: Connection) -> Catalog:
    if not connection.number("PRAGMA user_version"):
        return Catalog()
    with _any_length(connection):
        found = connection.execute("SELECT json FROM catalog").fetchall()
    try:
        # Not strictly, and not by pydantic's parser: a default may hold half of a character.
        return Catalog.model_validate(json.loads(found[0][0]), strict=False)
    except (IndexError, ValueError, ValidationError) as error:
        message = "The store's catalog of tables is damaged."
        raise TentError(Code.DISK, message, "Put back a copy of store.db.") from error


def count_of_changes(connection: Connection | None) -> int:
    if not connection or not connection.number("PRAGMA user_version"):
        return 0
    return connection.number("SELECT count FROM changes")


def save(connection: Connection, catalog: Catalog) -> None:
    if not connection.number("PRAGMA user_version"):
        connection.execute("CREATE TABLE catalog (json TEXT NOT NULL)")
        connection.execute("CREATE TABLE changes (count INTEGER NOT NULL)")
        connection.execute("INSERT INTO changes VALUES (0)")
        connection.execute(f"PRAGMA user_version = {FORMAT}")
    catalog.stamp = secrets.token_hex(16)
    text = json.dumps(catalog.model_dump(by_alias=True))
    with _any_length(connection):
        connection.execute("REPLACE INTO catalog (rowid, json) VALUES (1, ?)", (text,))


@contextlib.contextmanager
def _any_length(connection: Connection) -> Iterator[None]:
    before = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, GB)
    try:
        yield
    finally:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, before)
