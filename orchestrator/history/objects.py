"""The archive's format: pieces of files, lists of pieces and listings of folders, in SQLite.

Each is stored once, under a key that is a letter for its kind and the SHA-256 of its bytes. A key
is only ever worked out from the very bytes that are stored, so no race can make the two differ.
"""

import contextlib
import hashlib
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from orchestrator.base.errors import Code, TentError, later_format
from orchestrator.base.quantities import KB, MB

FORMAT = 1
PIECE_SIZE = 256 * KB

PIECE = b"p"
"""A part of a file, or all of a small one."""
PIECES = b"l"
"""A larger file: the keys of its pieces."""
FOLDER = b"f"
"""For each entry, in the order of their names: its key, its name in UTF-8, and a zero."""

_KEY = re.compile(rb".{33}", re.DOTALL)
_ENTRY = re.compile(rb"(.{33})([^\0]+)\0", re.DOTALL)
_COMMIT_EVERY = 8 * MB
_DROPPED_AT_ONCE = 500
_LOCK_TIMEOUT = 60


class Objects:
    def __init__(self, connection: sqlite3.Connection, check_space: Callable[[], None]) -> None:
        self._connection = connection
        self._check_space = check_space
        self._uncommitted = 0

    def add_file(self, pieces: Iterable[bytes]) -> bytes:
        keys = [self._add(PIECE, piece) for piece in pieces] or [self._add(PIECE, b"")]
        return keys[0] if len(keys) == 1 else self._add(PIECES, b"".join(keys))

    def add_folder(self, entries: Mapping[str, bytes]) -> bytes:
        listing = [b"%s%s\0" % (entries[name], name.encode()) for name in sorted(entries)]
        return self._add(FOLDER, b"".join(listing))

    def file(self, key: bytes) -> Iterator[bytes]:
        return map(self._read, self._parts(key) if key.startswith(PIECES) else [key])

    def folder(self, key: bytes) -> dict[str, bytes]:
        return {name.decode(): inner for inner, name in _ENTRY.findall(self._read(key))}

    def keep_only(self, tops: Iterable[bytes]) -> None:
        needed = set(filter(self._has, tops))
        waiting = list(needed)
        while waiting:
            found = set(self._parts(waiting.pop())) - needed
            needed |= found
            waiting += (key for key in found if not key.startswith(PIECE))
        stored = self._connection.execute("SELECT key FROM objects")
        dropped = [row for row in stored if row[0] not in needed]
        # In steps, since the journal of one large step might not fit on a full disk.
        for start in range(0, len(dropped), _DROPPED_AT_ONCE):
            step = dropped[start : start + _DROPPED_AT_ONCE]
            self._connection.executemany("DELETE FROM objects WHERE key = ?", step)
            self._connection.commit()

    def _parts(self, key: bytes) -> list[bytes]:
        if key.startswith(PIECES):
            return _KEY.findall(self._read(key))
        return [inner for inner, _ in _ENTRY.findall(self._read(key))]

    def _has(self, key: bytes) -> bool:
        found = self._connection.execute("SELECT 1 FROM objects WHERE key = ?", (key,))
        return bool(found.fetchall())

    def _add(self, kind: bytes, content: bytes) -> bytes:
        key = kind + hashlib.sha256(content).digest()
        if self._has(key):
            return key
        if not self._uncommitted:
            self._check_space()
        # A listing is mostly hashes, which do not shrink.
        packed = zlib.compress(content, 1 if kind == PIECE else 0)
        self._connection.execute("INSERT INTO objects VALUES (?, ?)", (key, packed))
        self._uncommitted += len(packed)
        if self._uncommitted > _COMMIT_EVERY:
            self._connection.commit()
            self._uncommitted = 0
        return key

    def _read(self, key: bytes) -> bytes:
        found = self._connection.execute("SELECT packed FROM objects WHERE key = ?", (key,))
        if not (rows := found.fetchall()):
            raise not_kept()
        return zlib.decompress(rows[0][0])


@contextlib.contextmanager
def opened(path: Path, check_space: Callable[[], None]) -> Iterator[Objects]:
    """All that was added is on the disk after a clean exit."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT)
        with contextlib.closing(connection):
            _set_up(connection)
            yield Objects(connection, check_space)
            connection.commit()
    except (sqlite3.Error, zlib.error) as error:
        message = f"The project's history cannot be used: {error}."
        raise TentError(Code.DISK, message, f"Check the disk's space, and {path.name}.") from error


def not_kept() -> TentError:
    message = "The files of that point are not in the project's history."
    return TentError(Code.NOT_FOUND, message, "Name a point that `tentbox history` lists.")


def _set_up(connection: sqlite3.Connection) -> None:
    [(found,)] = connection.execute("PRAGMA user_version")
    if found > FORMAT:
        raise later_format("The history", found, FORMAT)
    connection.execute("PRAGMA cache_spill = OFF")  # A save then bars readers only as it commits.
    if not found:
        connection.executescript(f"""
            PRAGMA auto_vacuum = FULL;
            BEGIN IMMEDIATE;
            CREATE TABLE IF NOT EXISTS objects (key BLOB PRIMARY KEY, packed BLOB NOT NULL);
            PRAGMA user_version = {FORMAT};
            COMMIT;
        """)
