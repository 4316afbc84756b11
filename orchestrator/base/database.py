"""`tentbox.db`: SQLite in WAL mode, versioned, and kept off the event loop."""

import contextlib
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import trio

from orchestrator.base.errors import Code, TentError, later_format

# Step n leads from format n to format n + 1. A released step is never edited.
MIGRATIONS = (
    """
    CREATE TABLE workspaces (
        id TEXT PRIMARY KEY,
        owner TEXT,
        roles TEXT NOT NULL,                 -- the owner's, as a JSON list
        created TEXT NOT NULL,
        folder BLOB,                         -- the project's path, if it is served in place
        whole INTEGER NOT NULL DEFAULT 0,    -- 0 while it is being made or removed
        shared INTEGER NOT NULL DEFAULT 0,
        version TEXT,                        -- what the test side serves
        sources TEXT,                        -- the digest of what was last built
        findings TEXT NOT NULL DEFAULT '[]'  -- of that build, as JSON
    );
    """,
    """
    CREATE TABLE boxes (
        id TEXT PRIMARY KEY,                 -- as in its label and its folder's name
        kind TEXT NOT NULL,
        workspace TEXT NOT NULL
    );
    """,
    """
    ALTER TABLE workspaces ADD COLUMN signing_key BLOB;               -- for its signed links
    ALTER TABLE workspaces ADD COLUMN usage TEXT NOT NULL DEFAULT '{}';  -- by side, as JSON
    UPDATE workspaces SET signing_key = randomblob(48);
    CREATE TABLE spent_links (
        id TEXT PRIMARY KEY,
        expires INTEGER NOT NULL             -- in seconds since 1970
    );
    CREATE INDEX spent_links_by_expiry ON spent_links (expires);
    """,
    """
    ALTER TABLE workspaces ADD COLUMN title TEXT;                     -- unless it is the id
    ALTER TABLE workspaces ADD COLUMN allows_publish INTEGER NOT NULL DEFAULT 0;  -- its share does
    ALTER TABLE workspaces ADD COLUMN open_file TEXT;                 -- for `io` evals, as JSON
    """,
    """
    ALTER TABLE workspaces ADD COLUMN test_env BLOB;                  -- values by name, as JSON
    ALTER TABLE workspaces ADD COLUMN live_env BLOB;
    ALTER TABLE workspaces ADD COLUMN allowed_hosts TEXT NOT NULL DEFAULT '[]';  -- its own, as JSON
    """,
    """
    CREATE TABLE secrets (
        workspace TEXT NOT NULL,
        side TEXT NOT NULL,
        name TEXT NOT NULL,
        value TEXT NOT NULL,
        host TEXT,                           -- the only one that it may be sent to
        PRIMARY KEY (workspace, side, name)
    );
    CREATE TRIGGER secrets_go_with_their_workspace AFTER DELETE ON workspaces BEGIN
        DELETE FROM secrets WHERE workspace = OLD.id;
    END;
    """,
    """
    CREATE TABLE points (
        workspace TEXT NOT NULL,
        id INTEGER NOT NULL,
        time TEXT NOT NULL,
        why TEXT NOT NULL,
        name TEXT,
        turn TEXT,
        tree TEXT NOT NULL,                  -- its files, in the workspace's archive
        PRIMARY KEY (workspace, id)
    );
    CREATE TABLE turns (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        workspace TEXT NOT NULL,
        state TEXT NOT NULL,
        row TEXT NOT NULL                    -- all of it, as JSON
    );
    CREATE INDEX turns_by_workspace ON turns (workspace, number);
    CREATE INDEX working_turns ON turns (workspace) WHERE state = 'working';
    CREATE TABLE steps (
        turn TEXT NOT NULL,
        round INTEGER NOT NULL,
        number INTEGER NOT NULL,
        digest TEXT NOT NULL,
        row TEXT NOT NULL,                   -- what people see, as JSON
        note TEXT NOT NULL,                  -- these two serve a replay, and go when the turn ends
        outcome TEXT NOT NULL,
        PRIMARY KEY (turn, round, number)
    );
    CREATE TABLE outings (                   -- what left the workspace during or after a turn
        turn TEXT NOT NULL,
        words TEXT NOT NULL,
        PRIMARY KEY (turn, words)
    );
    CREATE TABLE returns (                   -- an undo or a `back` that is under way
        workspace TEXT PRIMARY KEY,
        row TEXT NOT NULL
    );
    CREATE TRIGGER runs_go_with_their_turn AFTER DELETE ON turns BEGIN
        DELETE FROM steps WHERE turn = OLD.id;
        DELETE FROM outings WHERE turn = OLD.id;
    END;
    CREATE TRIGGER history_goes_with_its_workspace AFTER DELETE ON workspaces BEGIN
        DELETE FROM points WHERE workspace = OLD.id;
        DELETE FROM turns WHERE workspace = OLD.id;
        DELETE FROM returns WHERE workspace = OLD.id;
    END;
    """,
    """
    ALTER TABLE workspaces ADD COLUMN receives INTEGER NOT NULL DEFAULT 0;  -- others' bundles
    ALTER TABLE workspaces ADD COLUMN sender TEXT;  -- JSON: their owner where they come from
    CREATE TABLE releases (
        workspace TEXT NOT NULL,
        number INTEGER NOT NULL,
        state TEXT NOT NULL,                 -- pending, live, earlier or past
        version TEXT NOT NULL,
        time TEXT NOT NULL,
        point INTEGER,
        message TEXT,
        caller TEXT,
        returns_to INTEGER,                  -- the release that it went back to
        PRIMARY KEY (workspace, number)
    );
    CREATE TRIGGER releases_go_with_their_workspace AFTER DELETE ON workspaces BEGIN
        DELETE FROM releases WHERE workspace = OLD.id;
    END;
    """,
)
LOCK_TIMEOUT = 5.0

Value = str | bytes | int | None
Statement = tuple[str, Sequence[Value]]
T = TypeVar("T")


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path = path
        self._connection = connection
        self._one_at_a_time = trio.CapacityLimiter(1)

    async def run(self, statement: str, *values: Value) -> list[sqlite3.Row]:
        """Run one statement as a transaction of its own."""
        return await self._in_turn(lambda: self._connection.execute(statement, values).fetchall())

    async def change(self, statement: str, rows: Sequence[Sequence[Value]]) -> int:
        """Run one statement for each of `rows` in one transaction, and count what it changed."""

        def execute() -> int:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                return self._connection.executemany(statement, rows).rowcount

        return await self._in_turn(execute)

    async def together(self, *statements: Statement) -> None:
        """Run them in one transaction."""

        def execute() -> None:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                for statement, values in statements:
                    self._connection.execute(statement, values)

        await self._in_turn(execute)

    async def erase_deleted(self) -> None:
        """Empty the write-ahead log, which keeps earlier states of rows, if SQLite can just now."""
        with contextlib.suppress(TentError):
            await self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    async def _in_turn(self, work: Callable[[], T]) -> T:
        with _translated(self._path):
            return await trio.to_thread.run_sync(work, limiter=self._one_at_a_time)


@contextlib.asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    with _translated(path):
        os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite's other files take their mode from it
        connection = sqlite3.connect(
            path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
    with contextlib.closing(connection):
        connection.row_factory = sqlite3.Row
        with _translated(path):
            await trio.to_thread.run_sync(_migrate, path, connection)
        yield Database(path, connection)


def _migrate(path: Path, connection: sqlite3.Connection) -> None:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > len(MIGRATIONS):
        raise later_format(path, found, len(MIGRATIONS))
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA secure_delete = ON")
    for reached, step in enumerate(MIGRATIONS[found:], start=found + 1):
        connection.executescript(f"BEGIN; {step} PRAGMA user_version = {reached}; COMMIT;")


@contextlib.contextmanager
def _translated(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise TentError(
            Code.DISK, f"{path} cannot be used: {error}.", "Check the file and the disk's space."
        ) from error
