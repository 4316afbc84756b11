"""One frame, reached over a CDP session of our own.

Playwright's own evaluate will not do: it gives up on the whole tab once one frame has crashed.
"""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any, TypeVar

from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError

from . import kit
from .errors import CutShortError, Ending, ThrownError

_BEAT_SECONDS = 1
_SILENT_BEATS = 10
_DYING_SECONDS = 3

T = TypeVar("T")


class Target:
    """A frame from its start to its ending. It can hold one document after another."""

    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._is_gone = asyncio.Event()
        session.on("Inspector.targetCrashed", self._on_crash)
        session.on("close", self._on_close)

    @property
    def has_ended(self) -> bool:
        return self._ending.done()

    @property
    def ending(self) -> Ending | None:
        return self._ending.result() if self.has_ended else None

    def end(self, ending: Ending) -> None:
        """Cut short every call, now and later. Only the first ending counts."""
        if not self.has_ended:
            self._ending.set_result(ending)

    def successor(self) -> "Target | None":
        """Once it has ended: the same frame with a new life, unless that is gone."""
        if self._is_gone.is_set():
            return None
        self._session.remove_listener("Inspector.targetCrashed", self._on_crash)
        self._session.remove_listener("close", self._on_close)
        return Target(self._session)

    async def kill_if_stuck(self) -> None:
        """Once it has ended. A new frame would be given its process, spinning or not."""
        if self._is_gone.is_set():
            return
        if self.ending not in (Ending.SILENT, Ending.FLOODED):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_BEAT_SECONDS):
                    await self._try("Runtime.evaluate", expression="0")
                return
        killing = asyncio.create_task(self._try("Page.crash"))  # This is never answered.
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_DYING_SECONDS):
                    await self._is_gone.wait()
        finally:
            killing.cancel()

    async def _try(self, method: str, **parameters: object) -> None:
        with contextlib.suppress(PlaywrightError):
            await self._session.send(method, parameters)

    def _on_crash(self, _: object) -> None:
        self._is_gone.set()
        self.end(Ending.CRASHED)

    def _on_close(self, _: object) -> None:
        self._is_gone.set()
        self.end(Ending.NAVIGATED)

    async def call(self, function: str, *arguments: object) -> str | None:
        """Call a function of the kit, and wait for as long as it takes."""
        reply = await self.send(
            "Runtime.evaluate",
            expression=kit.call(function, *arguments),
            awaitPromise=True,
            returnByValue=True,
            allowUnsafeEvalBlockedByCSP=True,
        )
        if thrown := reply.get("exceptionDetails"):
            description = thrown.get("exception", {}).get("description", thrown["text"])
            raise ThrownError(description, thrown["lineNumber"] + 1)
        answer = reply["result"].get("value")
        return answer if isinstance(answer, str) else None

    async def watch(self) -> Ending:
        """Wait for the ending, and bring it about if the frame's event loop falls silent."""
        while not self.has_ended:
            await asyncio.wait([self._ending], timeout=_BEAT_SECONDS)
            if not await self._answers():
                self.end(Ending.SILENT)
        return self._ending.result()

    async def _answers(self) -> bool:
        async with asyncio.TaskGroup() as tasks:
            beat = tasks.create_task(self._beat())
            # Counted, not timed, so that the hours for which a box was paused are one beat.
            for _ in range(_SILENT_BEATS):
                await asyncio.wait([beat], timeout=_BEAT_SECONDS)
                if beat.done():
                    return True
            beat.cancel()
        return False

    async def _beat(self) -> None:
        try:
            await self.send("Runtime.evaluate", expression="0")
        except CutShortError:
            return  # A frame that navigates is alive, and one that has ended has its reason.

    async def send(self, method: str, **parameters: object) -> dict[str, Any]:
        try:
            return await self.unless_ended(self._session.send(method, parameters))
        except PlaywrightError as error:
            if "crashed" in error.message:
                self.end(Ending.CRASHED)
            raise CutShortError(self.ending or Ending.NAVIGATED) from error

    async def unless_ended(self, work: Coroutine[Any, Any, T]) -> T:
        """For work that a frame which spins or has crashed would never let finish."""
        if self.has_ended:
            work.close()
            raise CutShortError(self._ending.result())
        task = asyncio.create_task(work)
        either: list[asyncio.Future[Any]] = [task, self._ending]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            task.cancel()
        if not task.done():
            raise CutShortError(self._ending.result())
        return task.result()
