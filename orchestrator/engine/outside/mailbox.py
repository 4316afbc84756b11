"""One side's `mail.db`: the letters that it keeps, and when it wrote each."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from orchestrator.base.errors import Code, TentError, later_format
from orchestrator.base.quantities import MB
from orchestrator.base.shapes.data import Letter

FORMAT = 1
MAX_LETTERS = 500
MAX_SIZE = 20 * MB
HOUR = 3600

_SCHEMA = (
    """CREATE TABLE letters (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        sent INTEGER NOT NULL DEFAULT 0,
        size INTEGER NOT NULL,
        fields TEXT NOT NULL                 -- the others, as JSON
    )""",
    "CREATE TABLE attempts (time REAL NOT NULL)  -- to really send, in seconds since 1970",
    f"PRAGMA user_version = {FORMAT}",
)
_DROP_THE_OLDEST = """
    DELETE FROM letters WHERE number IN (
        SELECT number FROM (
            SELECT number, count(*) OVER newer AS letters, sum(size) OVER newer AS bytes
            FROM letters WINDOW newer AS (ORDER BY number DESC)
        ) WHERE letters > ? OR bytes > ?
    )
"""


class Mailbox:
    """Its methods block, and are called one at a time."""

    __slots__ = ("_path",)

    def __init__(self, folder: Path) -> None:
        self._path = folder / "mail.db"

    def count_attempt(self, per_hour: int) -> None:
        """Raises T7102 if there have been as many. A restart forgets none."""
        now = time.time()
        with self._transaction() as database:
            # Those of the future are from before the clock was set back.
            database.execute("DELETE FROM attempts WHERE abs(time - ?) >= ?", (now, HOUR))
            count, first = database.execute("SELECT count(*), min(time) FROM attempts").fetchone()
            if count >= per_hour:
                minutes = int(first + HOUR - now) // 60 + 1
                raise TentError(
                    Code.OVER_LIMIT,
                    f"A side may send {per_hour:,} letters an hour.",
                    f"Try again in {minutes} min, or raise smtp.per_hour.",
                )
            database.execute("INSERT INTO attempts VALUES (?)", (now,))

    def keep(self, letter: Letter) -> None:
        others = {key: value for key, value in asdict(letter).items() if key not in ("id", "sent")}
        fields = json.dumps(others, ensure_ascii=False)
        with self._transaction() as database:
            statement = "INSERT INTO letters (id, size, fields) VALUES (?, ?, ?)"
            database.execute(statement, (letter.id, len(fields.encode()), fields))
            database.execute(_DROP_THE_OLDEST, (MAX_LETTERS, MAX_SIZE))

    def mark_sent(self, letter: Letter) -> None:
        with self._transaction() as database:
            database.execute("UPDATE letters SET sent = 1 WHERE id = ?", (letter.id,))

    def newest(self, limit: int) -> list[Letter]:
        if not os.path.exists(self._path):
            return []
        with self._transaction() as database:
            statement = "SELECT id, sent, fields FROM letters ORDER BY number DESC LIMIT ?"
            rows = database.execute(statement, (max(0, min(limit, MAX_LETTERS)),))
            return [_letter(*row) for row in rows]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            # Not its parents: the folder of a workspace that was removed must not come back.
            self._path.parent.mkdir(0o700, exist_ok=True)
            os.close(os.open(self._path, os.O_CREAT, 0o600))
            database = sqlite3.connect(self._path, isolation_level=None)
            with contextlib.closing(database), database:
                database.execute("BEGIN IMMEDIATE")
                _prepare(database)
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            fix = "Check the disk's space. If the side's mail.db is damaged, delete it."
            raise TentError(Code.DISK, f"The mailbox cannot be used: {cause}.", fix) from error


def _prepare(database: sqlite3.Connection) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise later_format("The mailbox", found, FORMAT)
    if not found:
        for statement in _SCHEMA:
            database.execute(statement)


def _letter(id: str, sent: int, text: str) -> Letter:
    fields = json.loads(text)
    fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
    return Letter(id=id, sent=bool(sent), **fields)
