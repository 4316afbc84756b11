"""What the playground and the output share: keeping a document ready for calls.

    Starting ──ready──► Ready ──new document, crash, silence──► Starting
        └──────not────► Failed ──a request────────────────────► Starting

The kit answers only in a document that has been admitted, so a call into a ready stage is one
round trip, and can never slip into a document that is still loading.
"""

import asyncio
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from urllib.parse import urlsplit

from playwright.async_api import Error as PlaywrightError

from .errors import CutShortError, Ending, NotReadyError, ThrownError
from .target import Target

log = logging.getLogger(__name__)

# A page that crashes by itself is not worth restarting forever while nobody asks for it.
_MOST_UNASKED_RESTARTS = 3
# Starts an answer from a document that has begun to navigate.
_LEAVING = "leaving:"


@dataclass(frozen=True)
class Starting:
    pass


@dataclass(frozen=True)
class Ready:
    target: Target


@dataclass(frozen=True)
class Failed:
    reason: str


State = Starting | Ready | Failed


class Stage(ABC):
    name: str
    ready_seconds: int

    def __init__(self, url: str, tasks: asyncio.TaskGroup) -> None:
        self.url = url
        self._origin = origin_of(url)
        self._too_slow = f"the page was not ready after {self.ready_seconds} s"
        self._tasks = tasks
        self._state: State = Failed("it has not been started")
        self._changed = asyncio.Event()
        self._keeper: asyncio.Task[None] | None = None
        self._target: Target | None = None
        self._failed_starts = 0
        self._unasked_restarts = 0

    async def call(self, function: str, *arguments: object) -> str:
        """Call the kit, exactly once, when the document is ready; or raise NotReadyError."""
        self._unasked_restarts = 0
        return await self._call(function, arguments, retries=1)

    async def glance(self, function: str, *arguments: object) -> str:
        """The same, but as no request: a stage that has failed is left so."""
        return await self._call(function, arguments, retries=0)

    async def outlast(self, function: str, *arguments: object) -> str:
        """Glance, again in each new document, until one answers and is not about to leave."""
        deadline = asyncio.get_running_loop().time() + self.ready_seconds
        while asyncio.get_running_loop().time() < deadline:
            try:
                answer = await self.glance(function, *arguments)
            except CutShortError as error:
                if error.ending not in (Ending.NAVIGATED, Ending.NEW_VERSION):
                    raise
            else:
                if isinstance(self._state, Ready):
                    return answer
        raise NotReadyError(self._too_slow)

    async def wake(self) -> Target:
        """Count as a request, and wait until it is ready, without a call into the page."""
        self._unasked_restarts = 0
        if await self.settled() is None:
            self._start()
        target = await self.settled()
        if target is None:
            assert isinstance(self._state, Failed)
            raise NotReadyError(self._state.reason)
        return target

    async def settled(self) -> Target | None:
        """Wait until it is ready, or has failed, which gives None. This starts nothing."""
        deadline = asyncio.get_running_loop().time() + self.ready_seconds
        while True:
            match self._state:
                case Ready(target) if not target.has_ended:
                    return target
                case Failed():
                    return None
                case _:
                    await self._next_state(deadline)

    async def _call(self, function: str, arguments: tuple[object, ...], retries: int) -> str:
        deadline = asyncio.get_running_loop().time() + self.ready_seconds
        while True:
            match state := self._state:
                case Ready(target) if not target.has_ended:
                    answer = await target.call(function, *arguments)
                    if self._state is state and (answer is None or answer.startswith(_LEAVING)):
                        self._start(target)
                    if answer is not None:
                        return answer.removeprefix(_LEAVING)
                case Failed(reason):
                    if not retries:
                        raise NotReadyError(reason)
                    retries -= 1
                    self._start()
                case _:
                    await self._next_state(deadline)

    @abstractmethod
    async def _load(self) -> Target:
        """Make a new frame, in place of the last one."""

    @abstractmethod
    async def _unload(self) -> None:
        """Remove a frame that failed, which may be spinning."""

    async def _admit(self, target: Target) -> None:
        """Wait until the frame holds a ready document of ours."""
        while True:
            try:
                verdict = await target.call("admit", self._origin)
            except CutShortError:
                if target.has_ended:
                    raise
                continue  # It navigated while it loaded, so the next document is the one.
            if verdict != "ready":
                raise NotReadyError(verdict or "the page could not be loaded")
            return

    def _report(self, trouble: str) -> None:
        log.warning("%s", trouble)

    def _start(self, target: Target | None = None) -> None:
        """Get ready: in `target`, which has a new document, or else in a new frame."""
        if self._keeper is not None:
            self._keeper.cancel()
        self._enter(Starting())
        self._keeper = self._tasks.create_task(self._keep(target))

    def _end(self, ending: Ending) -> None:
        if self._target is not None:
            self._target.end(ending)

    async def _keep(self, target: Target | None) -> None:
        try:
            async with asyncio.timeout(self.ready_seconds):
                self._target = target = target or await self._load()
                await self._admit(target)
        except (TimeoutError, CutShortError, NotReadyError, ThrownError, PlaywrightError) as error:
            self._failed_starts += 1
            await self._fail(str(error).partition("\n")[0] or self._too_slow)
            return

        self._failed_starts = 0
        self._enter(Ready(target))
        ending = await target.watch()
        if ending in (Ending.CRASHED, Ending.SILENT, Ending.FLOODED):
            self._report(f"The {self.name} was lost: {ending.value}.")
        if self._unasked_restarts < _MOST_UNASKED_RESTARTS:
            self._unasked_restarts += 1
            self._start()
        else:
            await self._fail(ending.value)

    async def _fail(self, reason: str) -> None:
        self._report(f"The {self.name} is not running: {reason}.")
        self._end(Ending.NAVIGATED)
        self._enter(Failed(reason))
        await self._unload()

    def _enter(self, state: State) -> None:
        self._state = state
        self._changed.set()
        self._changed = asyncio.Event()

    async def _next_state(self, deadline: float) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                await self._changed.wait()
        except TimeoutError:
            raise NotReadyError(self._too_slow) from None


def origin_of(url: str) -> str:
    """The origin of an http: address, spelled as `location.origin` spells it."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':80')}"
