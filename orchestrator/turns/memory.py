"""An agent's threads as rows of a SQLite table, in a file of its own or in the product's."""

import contextlib
import dataclasses
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, get_args

import trio

from orchestrator.base.database import LOCK_TIMEOUT
from orchestrator.base.errors import Code, TentError, later_format
from orchestrator.turns.agent import Message, Role

FORMAT = 1
MAX_LISTED = 1000

_COLUMNS = tuple(field.name for field in dataclasses.fields(Message))
_LISTED = ", ".join(_COLUMNS)
_DEFINITION = """
    id TEXT PRIMARY KEY NOT NULL, thread TEXT NOT NULL, agent TEXT NOT NULL,
    workspace TEXT NOT NULL, owner TEXT, turn TEXT NOT NULL, role TEXT NOT NULL,
    text TEXT NOT NULL, time TEXT NOT NULL
"""
# Not `user_version`, which is the product's to count with if it moves in later.
_FORMAT_TABLE = "tentbox_memory_format"

T = TypeVar("T")


class MemoryTable:
    """Makes the file and the table if they are missing. It holds the file only during a call."""

    def __init__(self, path: str | os.PathLike[str], table: str = "messages") -> None:
        if not table.isprintable() or not table or table.lower().startswith("sqlite_"):
            raise TentError(
                Code.BAD_INPUT,
                f"{table[:80]!r} cannot name a table.",
                'Give a name such as "messages". Those that start with sqlite_ are taken.',
            )
        self._path = Path(path).absolute()
        self._table = table
        self._one_at_a_time = trio.CapacityLimiter(1)

    async def add(self, message: Message, /) -> None:
        values = [_storable(getattr(message, column)) for column in _COLUMNS]
        table = _quoted(self._table)
        statement = (
            f"INSERT INTO {table} ({_LISTED}) SELECT {', '.join('?' * len(values))}"
            f" WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE id = ?1)"
        )
        await self._use(lambda database: database.execute(statement, values).rowcount)

    async def list(self, thread: str, /) -> Sequence[Message]:
        """The latest `MAX_LISTED`, in the order of adding."""
        statement = (
            f"SELECT {_LISTED} FROM {_quoted(self._table)} WHERE thread = ?"
            f" ORDER BY _rowid_ DESC LIMIT {MAX_LISTED}"
        )

        def read(database: sqlite3.Connection) -> Sequence[Message]:
            rows = database.execute(statement, [_storable(thread)]).fetchall()
            return [self._checked(Message(*row)) for row in reversed(rows)]

        return await self._use(read)

    async def close(self) -> None:
        """Waits for the calls under way."""
        async with self._one_at_a_time:
            pass

    async def _use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            is_new = _create(self._path)
            database = sqlite3.connect(self._path, timeout=LOCK_TIMEOUT, isolation_level=None)
            with contextlib.closing(database):
                self._prepare(database, is_new)
                return work(database)

        try:
            return await trio.to_thread.run_sync(run, limiter=self._one_at_a_time)
        except sqlite3.IntegrityError as error:
            raise self._wrong(f"it refuses a message ({error})") from error
        except (sqlite3.DatabaseError, OSError) as error:
            raise TentError(
                Code.DISK,
                f"The memory file {self._path} cannot be used: {error}.",
                "Check its folder, its permissions, the disk's space, and that it is SQLite's.",
            ) from error

    def _prepare(self, database: sqlite3.Connection, is_new: bool) -> None:
        if is_new:
            database.execute(f"CREATE TABLE {_FORMAT_TABLE} AS SELECT {FORMAT} AS version")
        elif database.execute("SELECT 1 FROM pragma_table_info(?)", [_FORMAT_TABLE]).fetchone():
            newer = f"SELECT version FROM {_FORMAT_TABLE} WHERE version > {FORMAT}"
            for (found,) in database.execute(newer).fetchall():
                raise later_format(self._path, found, FORMAT)
        table = _quoted(self._table)
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({_DEFINITION})")
        if faults := [*_faults(database, self._table)]:
            raise self._wrong("; ".join(faults))
        for column in {"id", "thread"} - _indexed(database, self._table):
            index = _quoted(f"{self._table}_by_{column}")
            database.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {table} ({column})")

    def _checked(self, message: Message) -> Message:
        """The product may write rows too."""
        if message.role not in get_args(Role) or not isinstance(message.text, str):
            raise self._wrong(
                f"the row {message.id!r:.80} has no text, or no role among person, agent and check"
            )
        return message

    def _wrong(self, cause: str) -> TentError:
        return TentError(
            Code.WRONG_MEMORY,
            f"The table {self._table!r} in {self._path} cannot be an agent's memory: {cause}.",
            f"Give it the text columns {_LISTED}, and let owner and any others be null."
            " Or name a table that does not exist yet.",
        )


def _create(path: Path) -> bool:
    """Whether it was missing. One that is there is not opened, as closing drops SQLite's locks."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    return True


def _faults(database: sqlite3.Connection, table: str) -> Iterator[str]:
    columns = database.execute(
        'SELECT lower(name), upper(type), "notnull", dflt_value, pk FROM pragma_table_info(?)',
        [table],
    ).fetchall()
    if missing := [name for name in _COLUMNS if name not in {column[0] for column in columns}]:
        yield f"it lacks {', '.join(missing)}"
    for name, type, not_null, default, is_key in columns:
        keeps_text = not type or any(word in type for word in ("TEXT", "CHAR", "CLOB"))
        if name in _COLUMNS and name != "time" and not keeps_text:  # no time reads as a number
            yield f"{name} is {type}, not TEXT"
        fills_itself = default is not None or (is_key and type == "INTEGER")
        if not_null and (name == "owner" or (name not in _COLUMNS and not fills_itself)):
            yield f"{name} is NOT NULL"
    try:
        database.execute(f"SELECT _rowid_ FROM {_quoted(table)} LIMIT 0")
    except sqlite3.OperationalError:
        yield "it has no rowid to keep the order by"


def _indexed(database: sqlite3.Connection, table: str) -> set[str]:
    """The columns that an index starts with."""
    statement = """
        SELECT lower(part.name) FROM pragma_index_list(?) whole, pragma_index_info(whole.name) part
        WHERE part.seqno = 0 AND NOT whole.partial
    """
    return {name for (name,) in database.execute(statement, [table])}


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _storable(text: str | None) -> str | None:
    """Half of a surrogate pair has no UTF-8."""
    return text and text.encode(errors="replace").decode()
