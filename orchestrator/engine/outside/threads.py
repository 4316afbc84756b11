"""Threads for one kind of work, so that it never takes those that all else needs."""

from collections.abc import Callable
from typing import TypeVar

import trio

T = TypeVar("T")


class Threads:
    def __init__(self, name: str, most: int) -> None:
        self._most = most
        self._limiter = trio.lowlevel.RunVar[trio.CapacityLimiter | None](name, default=None)

    async def run(self, work: Callable[[], T], *, abandon_on_cancel: bool = False) -> T:
        if not (limiter := self._limiter.get()):
            self._limiter.set(limiter := trio.CapacityLimiter(self._most))
        return await trio.to_thread.run_sync(
            work, limiter=limiter, abandon_on_cancel=abandon_on_cancel
        )
