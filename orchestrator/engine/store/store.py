"""One side's store: one writer at a time, and a few readers beside it."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import trio

from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.data import Rows
from orchestrator.base.shapes.publishing import Effect
from orchestrator.engine.store import asks, catalog, snapshots
from orchestrator.engine.store.batches import Batches, Read
from orchestrator.engine.store.catalog import Catalog, KeptTable, digest_of
from orchestrator.engine.store.changes import Change, Fill
from orchestrator.engine.store.file import Connection, StoreFile
from orchestrator.engine.store.impact import impact_of
from orchestrator.engine.store.problems import contradictions
from orchestrator.engine.store.reading import every_owners, read
from orchestrator.engine.store.schema import conform
from orchestrator.engine.store.transactions import Transaction
from orchestrator.engine.store.views import View, view_of
from orchestrator.engine.store.worker import Worker, closed

READERS = 4

T = TypeVar("T")


class Changing(NamedTuple):
    """How a publish changes tables."""

    setting_aside: bool = False
    """For going back: all that is gone is set aside, as if `removed` named it."""
    vet: Callable[[Sequence[Effect]], None] | None = None
    """Is given the impact once no other write can come between, in a thread. It may refuse."""


_PLAINLY = Changing()


class Store:
    __slots__ = (
        "_batches",
        "_closed",
        "_current",
        "_file",
        "_idle",
        "_on_change",
        "_readers",
        "_reading",
        "_writer",
        "_writing",
    )

    def __init__(
        self,
        path: Path,
        size: int,
        check_space: Callable[[], None],
        on_change: Callable[[frozenset[str]], None],
    ) -> None:
        self._file = StoreFile(path, size, check_space)
        self._on_change = on_change
        self._writer = Worker(self._file, writing=True)
        self._writing = trio.Semaphore(1)  # first come, first served, and any task may release it
        self._readers: list[Worker] = []
        self._idle: list[Worker] = []
        self._reading = trio.Semaphore(READERS)
        self._batches = Batches(self._on_a_reader)
        self._current: Mapping[int, KeptTable] | None = None  # only the writer's thread fills it
        self._closed = False

    async def would_change(self, definitions: Definitions | None) -> bool:
        """Raises as `apply` would, but for lack of space."""
        wanted = definitions or Definitions()
        return await self._read_if_made(lambda it: _planned(it, wanted)[1] is not None)

    async def impact(
        self, definitions: Definitions | None, *, setting_aside: bool = False
    ) -> tuple[Effect, ...] | None:
        """None if `apply` would do nothing. Raises as `would_change` does."""

        def work(connection: Connection | None) -> tuple[Effect, ...] | None:
            planned, fills = _planned(connection, definitions or Definitions(), setting_aside)
            if fills is None:
                return None
            return impact_of(connection, _catalog(connection), planned, setting_aside)

        return await self._read_if_made(work)

    async def is_at(self, definitions: Definitions | None) -> bool:
        """Whether these are the tables that were applied last."""
        digest = digest_of(definitions.tables if definitions else {})
        return await self._read_if_made(lambda connection: _catalog(connection).is_at(digest))

    async def apply(self, definitions: Definitions | None, how: Changing = _PLAINLY) -> View:
        wanted, writer = definitions or Definitions(), self._writer
        async with self._writing:
            if not await writer.on_file(lambda: self._make_file_for(wanted)):
                return View()
            try:
                view = await writer.run(lambda connection: self._change(connection, wanted, how))
                await trio.lowlevel.checkpoint_if_cancelled()
                await writer.finish(Connection.commit)
            except BaseException:
                await writer.roll_back()
                raise
            return view

    async def view(self, definitions: Definitions) -> View:
        """Of a version that was applied before. If the store does not know it, it is applied."""

        def find(connection: Connection | None) -> View | None:
            known = _catalog(connection)
            layout = known.layout(digest_of(definitions.tables))
            return view_of(definitions.tables, known, layout) if layout else None

        if not definitions.tables:
            return View()
        return await self._read_if_made(find) or await self.apply(definitions)

    async def read(self, view: View, ask: Mapping[str, object], caller: Caller | None) -> bytes:
        return await self._on_a_reader(_read_for(view, ask, caller))

    async def glance(
        self, view: View, ask: Mapping[str, object], caller: Caller | None
    ) -> bytes | None:
        """`read` at a fraction of the cost, or None for what only `read` can answer."""
        if ask.get("op") == "count":  # SQLite counts a whole table in one step.
            return None
        return await self._batches.attempt(_read_for(view, ask, caller))

    @contextlib.asynccontextmanager
    async def transaction(self, view: View) -> AsyncIterator[Transaction]:
        """Commits on a clean exit. If the exit raises nothing, all of it is on the disk."""
        async with self._writing:
            if self._closed:
                raise closed()
            transaction = Transaction(view, self._writer, self._file, self._current_tables)
            async with transaction.held(self._on_change):
                yield transaction

    async def rows(self, view: View, table: str, *, limit: int, after: str | None) -> Rows:
        found = view.table(table, Code.NOT_FOUND)
        limit = asks.whole(limit, "limit", asks.DEFAULT_LIMIT, asks.MAX_LIMIT)
        return await self._on_a_reader(
            _at_one_moment(lambda it: every_owners(it, found, limit, after))
        )

    async def count_of_changes(self) -> int:
        return await self._read_if_made(catalog.count_of_changes)

    async def snapshot(self, path: Path, like: Path | None = None) -> int:
        """Copies the store as it is at one moment, and gives that moment's count of changes.

        If nothing has changed since the snapshot `like`, the two share one file.
        """
        return await self._read_if_made(lambda it: snapshots.take(it, self._file, path, like))

    async def restore(self, path: Path) -> None:
        """Puts a snapshot's tables and rows in place of all others. The count of changes stays."""
        file, writer = self._file, self._writer
        async with self._writing:
            now = await self._read_if_made(snapshots.state_of)
            try:
                tables = await writer.run_on(
                    path, lambda it: snapshots.prepare(it, path, file, now)
                )
                if tables is None:
                    return
                async with self._without_readers():
                    self._current = None
                    with trio.CancelScope(shield=True):
                        await writer.on_file(lambda: snapshots.put_in_place(file))
            except BaseException:
                # In a closed store, the draft waits for the next restore.
                with trio.CancelScope(shield=True), contextlib.suppress(TentError):
                    await writer.on_file(lambda: snapshots.discard_draft(file.path))
                raise
        self._on_change(tables)

    async def rest(self) -> None:
        """Closes the idle connections. The next use opens them again."""
        for worker in (*self._readers, self._writer):
            await worker.rest()
        if self._writing.value:
            self._current = None

    async def close(self) -> None:
        """For good. Afterwards no thread touches the folder."""
        self._closed = True
        workers = (*self._readers, self._writer)
        for worker in workers:
            worker.refuse_more()
        for worker in workers:
            await worker.close()

    async def _on_a_reader(self, work: Callable[[Connection], T]) -> T:
        reader = await self._take_reader()
        try:
            return await reader.run(work)
        finally:
            self._give_back(reader)

    async def _take_reader(self) -> Worker:
        if self._reading.value:  # spares the hot path a turn of the event loop
            self._reading.acquire_nowait()
        else:
            await self._reading.acquire()
        if self._idle:
            return self._idle.pop()
        reader = Worker(self._file, writing=False)
        self._readers.append(reader)
        if self._closed:
            reader.refuse_more()
        return reader

    def _give_back(self, reader: Worker) -> None:
        self._idle.append(reader)
        self._reading.release()

    @contextlib.asynccontextmanager
    async def _without_readers(self) -> AsyncIterator[None]:
        """Reads that are under way finish first, and new ones wait."""
        async with contextlib.AsyncExitStack() as taken:
            for _ in range(READERS):
                await taken.enter_async_context(self._reading)
            for reader in self._readers:
                await reader.disconnect()
            yield

    async def _read_if_made(self, work: Callable[[Connection | None], T]) -> T:
        reader = await self._take_reader()
        try:
            if await reader.on_file(self._file.exists):
                return await reader.run(_at_one_moment(work))
            return await reader.on_file(lambda: work(None))
        finally:
            self._give_back(reader)

    def _make_file_for(self, definitions: Definitions) -> bool:
        if self._file.exists():
            return True
        if _planned(None, definitions)[1] is None:
            return False
        self._file.create()
        return True

    def _change(self, connection: Connection, definitions: Definitions, how: Changing) -> View:
        self._file.begin(connection)
        self._current = None
        planned, fills = _planned(connection, definitions, how.setting_aside)
        if fills is not None:
            if how.vet:
                how.vet(impact_of(connection, _catalog(connection), planned, how.setting_aside))
            conform(connection, self._file, planned, fills)
            catalog.save(connection, planned)
        if not definitions.tables:
            return View()
        return view_of(definitions.tables, planned, planned.layouts[0])

    def _current_tables(self, connection: Connection) -> Mapping[int, KeptTable]:
        if self._current is None:
            tables = catalog.load(connection).tables
            self._current = {table.number: table for table in tables if table.state == "used"}
        return self._current


def _catalog(connection: Connection | None) -> Catalog:
    return catalog.load(connection) if connection else Catalog()


def _planned(
    connection: Connection | None, definitions: Definitions, setting_aside: bool = False
) -> tuple[Catalog, list[Fill] | None]:
    """The catalog as it would be, and the defaults to fill in: None if nothing changes."""
    problems = contradictions(definitions)
    planned, digest = _catalog(connection), digest_of(definitions.tables)
    if planned.is_at(digest):
        problems.raise_any()
        return planned, None
    change = Change(connection, planned, problems, setting_aside)
    change.plan(definitions)
    problems.raise_any()
    planned.add_layout(digest)
    planned.forget_dropped()
    return planned, change.fills


def _read_for(view: View, ask: Mapping[str, object], caller: Caller | None) -> Read:
    op, table = asks.operation(ask), view.table(ask.get("table"))
    if op in asks.WRITES:
        message = f"A query only reads, so it cannot {op} a row."
        raise TentError(Code.FORBIDDEN, message, "Declare the function with change(…).")

    def work(connection: Connection) -> bytes:
        return read(connection, table, op, ask, caller)

    is_one_statement = not ask.get("where") and not ask.get("after")
    return work if is_one_statement else _at_one_moment(work)


def _at_one_moment(work: Callable[[Connection], T]) -> Callable[[Connection], T]:
    def run(connection: Connection) -> T:
        try:
            connection.execute("BEGIN")
            return work(connection)
        finally:
            connection.end_reading()

    return run
