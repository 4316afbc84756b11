"""The store's file: its format, its quota, and what SQLite's failures mean."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.errors import Code, TentError, later_format
from orchestrator.base.quantities import KB, MB, format_size

FORMAT = 1
OLDEST_SQLITE = (3, 32)
MAX_ANSWER = 4 * MB
MAX_LOG = 16 * MB

_PAGE = 4 * KB
_ALL_PAGES = 2**30 - 1
_LOCK_TIMEOUT_MS = 5000
_CHECK_THE_DISK = "Check the file and the disk's space."


class Connection(sqlite3.Connection):
    unwanted = False
    """Set from the event loop when nobody waits for the work in hand any more."""

    def first(self, statement: str, *values: object) -> tuple[object, ...] | None:
        rows = self.execute(statement, values).fetchall()
        return rows[0] if rows else None

    def number(self, statement: str, *values: object) -> int:
        """Of a statement that gives one whole number; 0 if it gives no row."""
        rows = self.execute(statement, values).fetchall()
        return int(rows[0][0]) if rows else 0

    def end_reading(self) -> None:
        """An interrupt that is meant for the work can hit its ROLLBACK instead."""
        while self.in_transaction:
            try:
                self.rollback()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                    raise

    def give_up_if_unwanted(self) -> None:
        """For work of many statements, since an interrupt between two of them is lost."""
        if self.unwanted:
            raise TentError(Code.OUT_OF_TIME, "The store's work was stopped.", "Try again.")


@dataclass(frozen=True, slots=True)
class StoreFile:
    """Every method blocks."""

    path: Path
    size: int
    check_space: Callable[[], None]

    def exists(self) -> bool:
        try:
            return self.path.stat().st_size > 0
        except FileNotFoundError:
            return False

    def create(self) -> None:
        self.check_space()
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        # SQLite's other files take their mode from this one.
        os.close(os.open(self.path, os.O_CREAT, 0o600))

    def connect(self, *, writing: bool) -> Connection:
        return _connect(self.path, "mode=rw", writing=writing)

    def hold_to_quota(self, connection: Connection) -> None:
        self.check_space()
        connection.first(f"PRAGMA max_page_count = {min(max(self.size // _PAGE, 1), _ALL_PAGES)}")

    def lift_quota(self, connection: Connection) -> None:
        """For our own records, and for removing: even that can split a page of an index."""
        connection.first(f"PRAGMA max_page_count = {_ALL_PAGES}")

    def begin(self, connection: Connection) -> None:
        """Readers that never all pause would let the log grow for ever, so wait them out."""
        if self._size_of_log() > MAX_LOG:
            connection.first("PRAGMA busy_timeout = 20")  # an interrupt does not end this wait
            try:
                while connection.number("PRAGMA wal_checkpoint(TRUNCATE)"):
                    connection.give_up_if_unwanted()
            finally:
                connection.first(f"PRAGMA busy_timeout = {_LOCK_TIMEOUT_MS}")
        connection.execute("BEGIN IMMEDIATE")

    def explained(self, error: sqlite3.Error | OSError, *, writing: bool) -> Exception:
        """No path is named, since a visitor may be told."""
        if isinstance(error, OSError):
            message = f"The store cannot be used: {error.strerror}."
            return TentError(Code.DISK, message, _CHECK_THE_DISK)
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_MISUSE) & 0xFF:
            case sqlite3.SQLITE_TOOBIG:
                message = f"The rows are over {format_size(MAX_ANSWER)} together."
                return TentError(Code.TOO_LARGE, message, "Ask for fewer, with a lower limit.")
            case sqlite3.SQLITE_FULL if writing and self._disk_has_room():
                message = f"The store is full: it may hold {format_size(self.size)}."
                return TentError(Code.OVER_LIMIT, message, "Remove rows, or raise store.size.")
            case sqlite3.SQLITE_BUSY:
                message = "Another program holds the store's lock."
                return TentError(Code.IN_USE, message, "Close it, and try again.")
            case sqlite3.SQLITE_INTERRUPT:
                return TentError(Code.OUT_OF_TIME, "The store's work was stopped.", "Try again.")
            case sqlite3.SQLITE_ERROR if str(error).startswith(("no such col", "no such table")):
                return outdated("its tables are gone")
            case sqlite3.SQLITE_ERROR | sqlite3.SQLITE_MISUSE:
                return error  # a fault of ours
        return TentError(Code.DISK, f"The store cannot be used: {error}.", _CHECK_THE_DISK)

    def _size_of_log(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return os.stat(f"{self.path}-wal").st_size
        return 0

    def _disk_has_room(self) -> bool:
        """SQLite has one code for a full disk and for a file at its quota."""
        with contextlib.suppress(OSError):
            return shutil.disk_usage(self.path.parent).free > MB
        return False


def open_snapshot(path: Path) -> Connection:
    if not path.exists():
        message = "That snapshot of the data is no longer kept."
        raise TentError(Code.NOT_FOUND, message, "Go on with the data as it is.")
    return _connect(path, "mode=ro&immutable=1", writing=False)


def outdated(why: str) -> TentError:
    message = f"A newer version of the project has changed the tables, and {why}."
    return TentError(Code.CHANGED_MEANWHILE, message, "Try again, or build the project again.")


def _connect(path: Path, options: str, *, writing: bool) -> Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        message = f"Tables need SQLite 3.32 or later, and Python has {sqlite3.sqlite_version}."
        raise TentError(Code.NOT_RUNNING, message, "Run Tentbox on a newer Python or system.")
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        timeout=_LOCK_TIMEOUT_MS / 1000,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
        cached_statements=64,
        uri=True,
    )
    try:
        _set_up(connection, writing)
    except BaseException:
        connection.close()
        raise
    return connection


def _set_up(connection: Connection, writing: bool) -> None:
    found = connection.number("PRAGMA user_version")
    if found > FORMAT:
        raise later_format("The store", found, FORMAT)
    # SQLite then refuses an answer as it passes the limit, and never holds more.
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ANSWER)
    if not writing:
        connection.execute("PRAGMA query_only = ON")
        return
    if not found:
        connection.execute(f"PRAGMA page_size = {_PAGE}")
        # The file shrinks as rows go. If not, its free pages would outlast a lowered quota.
        connection.execute("PRAGMA auto_vacuum = FULL")
    connection.first("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.first(f"PRAGMA journal_size_limit = {MAX_LOG // 2}")
