"""One connection, opened when it is needed, and the thread that works on it for a task."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.engine.store.file import Connection, StoreFile, open_snapshot

if TYPE_CHECKING:
    from outcome import Outcome

_INTERRUPT_EVERY = 0.005

T = TypeVar("T")


class Worker:
    """`trio.to_thread` can only wait for a cancelled thread or abandon it. This stops it."""

    __slots__ = ("_closed", "_connection", "_done", "_file", "_may_stop", "_writing")

    def __init__(self, file: StoreFile, *, writing: bool) -> None:
        self._file = file
        self._writing = writing
        self._connection: Connection | None = None
        self._done: trio.Event | None = None  # of the work in hand
        self._may_stop = False
        self._closed = False

    async def run(self, work: Callable[[Connection], T]) -> T:
        """A cancelled caller interrupts the work, and waits until the thread has let go."""
        return await self._in_thread(lambda: work(self._connected()), may_stop=True)

    async def run_on(self, snapshot: Path, work: Callable[[Connection], T]) -> T:
        """As `run`, on a snapshot in place of the store."""

        def there() -> T:
            self._connection = open_snapshot(snapshot)
            return work(self._connection)

        await self.disconnect()
        try:
            return await self._in_thread(there, may_stop=True)
        finally:
            await self.disconnect()

    async def finish(self, work: Callable[[Connection], T]) -> T:
        """Nothing stops the work, and the caller always learns its outcome."""
        with trio.CancelScope(shield=True):
            return await self._in_thread(lambda: work(self._connected()), may_stop=False)
        raise AssertionError("nothing cancels the shield itself")

    async def on_file(self, work: Callable[[], T]) -> T:
        """For work that needs no connection."""
        return await self._in_thread(work, may_stop=False)

    async def disconnect(self) -> None:
        with trio.CancelScope(shield=True):
            await self._in_thread(self._disconnect, may_stop=False, even_if_closed=True)

    async def roll_back(self) -> None:
        with trio.CancelScope(shield=True):
            await self.stop()
            await self._in_thread(self._roll_back, may_stop=False, even_if_closed=True)

    async def stop(self) -> None:
        """SQLite forgets an interrupt that comes before its statement begins, so keep at it."""
        with trio.CancelScope(shield=True):
            done = self._done
            while done is not None and not done.is_set():
                if self._may_stop and (connection := self._connection):
                    connection.unwanted = True
                    connection.interrupt()
                with trio.move_on_after(_INTERRUPT_EVERY):
                    await done.wait()

    async def rest(self) -> None:
        if self._connection and self._done is None and not self._connection.in_transaction:
            await self._in_thread(self._disconnect, may_stop=False, even_if_closed=True)

    def refuse_more(self) -> None:
        self._closed = True

    async def close(self) -> None:
        self.refuse_more()
        with trio.CancelScope(shield=True):
            await self.stop()
            if self._connection:
                await self._in_thread(self._disconnect, may_stop=False, even_if_closed=True)

    async def _in_thread(
        self, work: Callable[[], T], *, may_stop: bool, even_if_closed: bool = False
    ) -> T:
        while self._done is not None:
            await self._done.wait()
        if self._closed and not even_if_closed:
            raise closed()
        if self._connection:
            self._connection.unwanted = False
        done = self._done = trio.Event()
        self._may_stop = may_stop
        token = trio.lowlevel.current_trio_token()
        outcomes: list[Outcome[T]] = []

        def deliver(outcome: "Outcome[T]") -> None:
            outcomes.append(outcome)
            token.run_sync_soon(self._let_go, done)

        try:
            # With no name, which trio would set and reset by a system call each time.
            trio.lowlevel.start_thread_soon(lambda: self._explaining(work), deliver)
        except BaseException:
            self._let_go(done)
            raise
        try:
            await done.wait()
        except BaseException:
            if not done.is_set():
                await self.stop()
            raise
        try:
            return outcomes.pop().unwrap()
        except TentError as error:
            if self._closed and error.code is Code.OUT_OF_TIME:
                raise closed() from None
            raise

    def _let_go(self, done: trio.Event) -> None:
        self._done = None
        done.set()

    def _explaining(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except (sqlite3.Error, OSError) as error:
            explained = self._file.explained(error, writing=self._writing)
            if explained is error:
                raise
            raise explained from error

    def _connected(self) -> Connection:
        if not self._connection:
            self._connection = self._file.connect(writing=self._writing)
        return self._connection

    def _roll_back(self) -> None:
        try:
            if self._connection:
                self._connection.rollback()
        except sqlite3.Error:
            self._disconnect()  # which frees the lock in any case

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()


def closed() -> TentError:
    message = "The store is closed, since its workspace is stopping or being removed."
    return TentError(Code.NOT_RUNNING, message, "Try again once the workspace is running.")
