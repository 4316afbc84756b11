"""Work that goes on in the background, whoever waits for it or gives up."""

import contextlib
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Generic, TypeVar

import trio

from orchestrator.base.errors import Code, TentError, internal_error

logger = logging.getLogger(__name__)
T = TypeVar("T")


@contextlib.asynccontextmanager
async def open_nursery() -> AsyncIterator[trio.Nursery]:
    """A nursery whose tasks end with the block, and that leaves a lone exception unwrapped."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        (lone,) = group.exceptions
    else:
        return
    raise lone


@contextlib.contextmanager
def one_round(of_what: str) -> Iterator[None]:
    """For the body of a loop that must outlive any failure, or the orchestrator would end."""
    try:
        yield
    except Exception:
        logger.exception("A round of %s failed", of_what)


async def called(outcome: T | Awaitable[T]) -> T:
    """A hook may be a plain function or an async one."""
    return await outcome if inspect.isawaitable(outcome) else outcome


def _closed() -> TentError:
    return TentError(
        Code.NOT_FOUND,
        "The workspace was removed, or the orchestrator is stopping.",
        "`tentbox ls` shows what is there.",
    )


class Job(Generic[T]):
    """Any number of callers may wait for it. Its failure is theirs, and ends nothing else."""

    def __init__(self) -> None:
        self._outcome: tuple[T] | TentError = _closed()
        self._scope = trio.CancelScope()
        self.done = trio.Event()

    async def result(self) -> T:
        await self.done.wait()
        if isinstance(self._outcome, TentError):
            raise self._outcome.copy()
        return self._outcome[0]

    async def cancel(self) -> None:
        self._scope.cancel()
        await self.done.wait()

    async def run(self, work: Callable[[], Awaitable[T]]) -> None:
        try:
            with self._scope:
                self._outcome = (await work(),)
        except TentError as error:
            self._outcome = error.copy()
        except Exception:
            logger.exception("%s failed", work)
            self._outcome = internal_error()
        finally:
            self.done.set()


class Background:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery

    def check_open(self) -> None:
        if self._nursery.cancel_scope.cancel_called:
            raise _closed()

    def start(self, work: Callable[[], Awaitable[T]]) -> Job[T]:
        self.check_open()
        job = Job[T]()
        self._nursery.start_soon(job.run, work)
        return job
