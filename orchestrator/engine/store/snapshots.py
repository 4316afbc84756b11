"""Copies of a store, and the way back to one. All of it blocks.

A snapshot is a store's file with no log beside it, or an empty file for a store that never had a
table. It is never written to, so one file may serve as several snapshots.
"""

import contextlib
import dataclasses
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import sync_to_disk
from orchestrator.base.quantities import MB
from orchestrator.engine.store import catalog
from orchestrator.engine.store.catalog import Catalog
from orchestrator.engine.store.file import Connection, StoreFile, open_snapshot

_PAGES_AT_ONCE = 1024
_BYTES_AT_ONCE = 4 * MB


class State(NamedTuple):
    """Every write raises the count, and every other change gives the catalog a new stamp."""

    changes: int
    catalog: Catalog

    def is_like(self, other: "State") -> bool:
        mine, theirs = self.catalog, other.catalog
        # The layouts tell a store from before there were stamps from one that was never made.
        is_alike = mine.stamp == theirs.stamp and mine.layouts == theirs.layouts
        return is_alike and self.changes == other.changes


def state_of(connection: Connection | None) -> State:
    if not connection:
        return State(0, Catalog())
    return State(catalog.count_of_changes(connection), catalog.load(connection))


def take(connection: Connection | None, file: StoreFile, path: Path, like: Path | None) -> int:
    """`connection` must be in a transaction: if not, each write would start the copy afresh."""
    state = state_of(connection)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _draft_of(path) as draft:
        if not (like and _link_if_alike(like, state, draft)):
            _back_up(connection, file, draft)
        _rename(draft, path)
    return state.changes


def prepare(snapshot: Connection, path: Path, file: StoreFile, now: State) -> frozenset[str] | None:
    """Drafts the restored store, and names the tables that it bears on. None if it is `now`."""
    then = state_of(snapshot)
    if then.is_like(now):
        return None
    discard_draft(file.path)
    file.path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = _draft_path(file.path)
    draft.touch(0o600)
    # Nothing writes to a snapshot, so the kernel can copy it, which is quicker than SQLite.
    with path.open("rb") as source, draft.open("wb") as target:
        _go_on(snapshot, file)
        while os.sendfile(target.fileno(), source.fileno(), None, _BYTES_AT_ONCE):
            _go_on(snapshot, file)
    # Views that were made since the snapshot still lead to their numbers, so those stay taken.
    then.catalog.last_number = max(then.catalog.last_number, now.catalog.last_number)
    drafted = dataclasses.replace(file, path=draft).connect(writing=True)
    with contextlib.closing(drafted):
        drafted.execute("BEGIN")
        catalog.save(drafted, then.catalog)
        drafted.execute("UPDATE changes SET count = ?", (now.changes,))
        drafted.commit()
        drafted.first("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing would not tell if this fails.
    return frozenset(table.name for table in (*now.catalog.tables, *then.catalog.tables))


def put_in_place(file: StoreFile) -> None:
    """With none of our connections open. The old file's log would corrupt the new file."""
    if file.exists():
        file.connect(writing=True).close()  # The last one to close takes the log away.
        if Path(f"{file.path}-wal").exists():
            message = "Another program has the store open, so it cannot be restored."
            raise TentError(Code.IN_USE, message, "Close it, and try again.")
    _rename(_draft_path(file.path), file.path)


def discard_draft(path: Path) -> None:
    for ending in ("-wal", "-shm", "-journal", ""):
        Path(f"{_draft_path(path)}{ending}").unlink(missing_ok=True)


def _draft_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    discard_draft(path)  # what a crash left
    try:
        yield _draft_path(path)
    finally:
        discard_draft(path)


def _link_if_alike(like: Path, state: State, draft: Path) -> bool:
    with contextlib.suppress(OSError, sqlite3.Error, TentError):  # A copy will do as well.
        with contextlib.closing(open_snapshot(like)) as earlier:
            if not state.is_like(state_of(earlier)):
                return False
        os.link(like, draft)
        return True
    return False


def _back_up(source: Connection | None, file: StoreFile, draft: Path) -> None:
    draft.touch(0o600)
    if not source or not source.number("PRAGMA user_version"):
        return
    _go_on(source, file)
    with contextlib.closing(sqlite3.connect(draft)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        source.backup(target, pages=_PAGES_AT_ONCE, progress=lambda *_: _go_on(source, file))


def _go_on(connection: Connection, file: StoreFile) -> None:
    connection.give_up_if_unwanted()
    file.check_space()


def _rename(draft: Path, path: Path) -> None:
    sync_to_disk(draft)
    draft.rename(path)
    sync_to_disk(path.parent)
