"""Operations that take effect together or not at all."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.engine.store import asks
from orchestrator.engine.store.catalog import KeptTable
from orchestrator.engine.store.file import Connection, StoreFile, outdated
from orchestrator.engine.store.reading import read
from orchestrator.engine.store.views import TableView, View
from orchestrator.engine.store.worker import Worker
from orchestrator.engine.store.writing import NOTHING_REMOVED, Write

CurrentTables = Callable[[Connection], Mapping[int, KeptTable]]


class Transaction:
    """Any task may call `run`, and several at once: they take turns."""

    __slots__ = (
        "_begun",
        "_changed",
        "_current",
        "_ended",
        "_file",
        "_turn",
        "_view",
        "_writer",
        "_writes",
    )

    def __init__(self, view: View, writer: Worker, file: StoreFile, current: CurrentTables) -> None:
        self._view = view
        self._writer = writer
        self._file = file
        self._current = current
        self._turn = trio.StrictFIFOLock()
        self._begun = False
        self._ended: TentError | None = None
        self._changed: set[str] = set()
        self._writes = 0

    async def run(self, ask: Mapping[str, object], caller: Caller | None) -> bytes:
        op, table = asks.operation(ask), self._view.table(ask.get("table"))
        async with self._turn:
            self._check_open()
            try:
                return await self._writer.run(lambda it: self._run(it, table, op, ask, caller))
            except trio.Cancelled:
                # Nobody can tell whether it was written.
                message = "A step of the transaction was stopped, so all of it is undone."
                self._end(TentError(Code.OUT_OF_TIME, message, "Try again, with less work."))
                raise
            except TentError as error:
                if error.__cause__ and error.code is not Code.TOO_LARGE:
                    self._end(error)  # SQLite's own failure, after which it may have rolled back
                raise
            except BaseException:
                self._end(_over())
                raise

    @contextlib.asynccontextmanager
    async def held(self, on_change: Callable[[frozenset[str]], None]) -> AsyncIterator[None]:
        """For the holder of the write lock. No checkpoint follows a commit."""
        try:
            yield
            async with self._turn:
                self._check_open()
                self._end(_over())
                if self._begun:
                    await self._writer.finish(self._commit)
        except BaseException:
            self._end(_over())
            await self._writer.roll_back()
            raise
        if self._changed:
            on_change(frozenset(self._changed))

    def _end(self, why: TentError) -> None:
        self._ended = self._ended or why.copy()

    def _check_open(self) -> None:
        if self._ended:
            raise self._ended.copy()

    def _run(
        self,
        connection: Connection,
        table: TableView,
        op: str,
        ask: Mapping[str, object],
        caller: Caller | None,
    ) -> bytes:
        self._check_open()
        if not self._begun:
            self._file.begin(connection)
            self._begun = True
        _check_not_undone(connection)
        if op not in asks.WRITES:
            return read(connection, table, op, ask, caller)
        current = self._current(connection).get(table.number)
        if not current:
            raise outdated(f"{table.name} is gone")
        answer = Write(connection, self._file, table, current, caller).run(op, ask)
        if answer != NOTHING_REMOVED:
            self._writes += 1
            self._changed.add(current.name)
        return answer

    def _commit(self, connection: Connection) -> None:
        _check_not_undone(connection)
        if self._writes:
            self._file.lift_quota(connection)
            connection.execute("UPDATE changes SET count = count + ?", (self._writes,))
        connection.execute("COMMIT" if self._writes else "ROLLBACK")


def _check_not_undone(connection: Connection) -> None:
    """Outside a transaction, each statement would commit by itself."""
    if not connection.in_transaction:
        raise TentError(Code.DISK, "The store has undone the transaction.", "Try again.")


def _over() -> TentError:
    fix = "Await every operation on db before the function returns."
    return TentError(Code.BAD_INPUT, "The transaction is over.", fix)
