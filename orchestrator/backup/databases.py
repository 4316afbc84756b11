"""Copies of SQLite's files, which others go on writing to.

Only SQLite may open them: closing any other descriptor would drop all of this process's locks.
"""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator.base.database import MIGRATIONS
from orchestrator.base.errors import Code, TentError, later_format

LOCK_TIMEOUT = 60
_PAGES_AT_ONCE = 1024
_NOT_KEPT = {"boxes"}


def copy_database(source: Path, target: Path, go_on: Callable[[], None]) -> None:
    target.touch(0o600)
    with _errors(source), _connected(source) as original, _scratch(target) as copy:
        # Outside a transaction, each write would start the copy afresh.
        original.execute("BEGIN")
        if original.execute("PRAGMA page_count").fetchone()[0]:
            original.backup(copy, pages=_PAGES_AT_ONCE, progress=lambda *_: go_on())


def workspaces_in(database: Path, *, whole_only: bool = True) -> dict[str, bool]:
    """By id, whether it is served in place. Refuses a format that is too new."""
    with _errors(database), _connected(database) as connection:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found > len(MIGRATIONS):
            raise later_format(database.name, found, len(MIGRATIONS))
        statement = "SELECT id, folder IS NOT NULL FROM workspaces WHERE whole >= ? ORDER BY id"
        return {id: bool(place) for id, place in connection.execute(statement, (whole_only,))}


class RecordsCopy:
    """A new `tentbox.db`, into which each workspace's rows are copied at a moment of its own.

    It goes by the tables that it finds, so an older home is copied in its own format.
    """

    def __init__(self, source: Path, path: Path) -> None:
        self._source = source
        self._path = path
        self._own: list[str] = []
        self._shared: list[str] = []
        path.touch(0o600)
        with self._transaction() as copy:
            (found,) = copy.execute("PRAGMA home.user_version").fetchone()
            copy.execute(f"PRAGMA main.user_version = {found}")
            parts = "SELECT type, name, sql FROM home.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
            for kind, name, definition in copy.execute(f"{parts} ORDER BY rowid").fetchall():
                copy.execute(definition)
                if kind == "table" and name not in _NOT_KEPT:
                    self._plan(copy, name)

    def add(self, workspace: str) -> None:
        with self._transaction() as copy:
            for statement in self._own:
                copy.execute(statement, (workspace,))

    def remove(self, workspace: str) -> None:
        """Its other rows go by the schema's own triggers."""
        with self._transaction() as copy:
            copy.execute("PRAGMA main.secure_delete = ON")
            copy.execute("DELETE FROM main.workspaces WHERE id = ?", (workspace,))

    def finish(self) -> None:
        with self._transaction() as copy:
            for statement in self._shared:
                copy.execute(statement)

    def _plan(self, copy: sqlite3.Connection, table: str) -> None:
        found = copy.execute("SELECT name FROM pragma_table_info(?, 'main')", (table,))
        columns = [name for (name,) in found]
        if table == "turns":
            # It only gives their order, and a removed workspace's numbers are used again.
            columns.remove("number")
        listed = ", ".join(f'"{column}"' for column in columns)
        statement = f'INSERT INTO main."{table}" ({listed}) SELECT {listed} FROM home."{table}"'
        if whose := _whose(table, columns):
            self._own.append(f"{statement} WHERE {whose} ORDER BY rowid")
        else:
            self._shared.append(statement)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _errors(self._source), _scratch(self._path) as copy:
            copy.execute("ATTACH ? AS home", (_address(self._source),))
            copy.execute("BEGIN")
            yield copy
            copy.execute("COMMIT")


def _whose(table: str, columns: list[str]) -> str | None:
    if table == "workspaces":
        return "id = ?"
    if "workspace" in columns:
        return "workspace = ?"
    return "turn IN (SELECT id FROM home.turns WHERE workspace = ?)" if "turn" in columns else None


def _address(path: Path) -> str:
    # Not read-only: after a crash, the first to open a file has to mend it.
    return f"{path.absolute().as_uri()}?mode=rw"


def _connected(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(
        sqlite3.connect(_address(path), timeout=LOCK_TIMEOUT, isolation_level=None, uri=True)
    )


@contextlib.contextmanager
def _scratch(path: Path) -> Iterator[sqlite3.Connection]:
    with _connected(path) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        yield connection


@contextlib.contextmanager
def _errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        message = f"{path} cannot be copied: {error}."
        raise TentError(Code.DISK, message, "Check the file and the disk's space.") from error
