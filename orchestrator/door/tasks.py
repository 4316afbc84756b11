"""Doing two things at once, and failing with one plain exception."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def alongside(chore: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Run `chore` for no longer than the block. The first failure of either ends both.

    That failure is raised as it is. A second one only echoes it, as when both ends of a broken
    connection notice.
    """
    failures: list[Exception] = []

    async def run_chore() -> None:
        try:
            await chore()
        except Exception as failure:
            failures.append(failure)
            nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(run_chore)
        try:
            yield
        except Exception as failure:
            failures.append(failure)
        nursery.cancel_scope.cancel()
    if failures:
        raise failures[0]


def sole_cause(failure: Exception) -> Exception:
    """Unwrap the groups that nurseries put around a single exception."""
    while isinstance(failure, ExceptionGroup) and len(failure.exceptions) == 1:
        failure = failure.exceptions[0]
    return failure
