"""The output: the workspace's page, in the playground's frame."""

import asyncio
import contextlib

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page

from .errors import CutShortError, Ending, NotReadyError, ThrownError
from .journal import Journal
from .playground import Playground
from .proxy import Proxy
from .reporter import Reporter
from .scripts import Scripts
from .stage import Ready, Stage, Starting, origin_of
from .target import Target

# No eval can leave a route that never gets ready, so after this many tries we leave it ourselves.
_TRIES_AT_A_ROUTE = 2
# How long a loaded document may wait for the modules that it imports as it starts.
_PATIENCE_SECONDS = 2
# A document that takes longer to answer is not asked to navigate, but replaced.
_BUSY_SECONDS = 3
# The same for a new version, which nobody wants to wait for.
_RETIRING_SECONDS = 1


class Output(Stage):
    name = "output"
    ready_seconds = 10

    def __init__(
        self,
        url: str,
        playground: Playground,
        journal: Journal,
        proxy: Proxy,
        tasks: asyncio.TaskGroup,
    ) -> None:
        super().__init__(url, tasks)
        self._playground = playground
        self._version: str | None = None
        self._followed: Page | None = None
        self._frame: Frame | None = None
        self._route = url
        self._scripts = Scripts()
        self._journal = journal
        self._reporter = Reporter(journal, proxy, lambda: self._end(Ending.FLOODED), tasks)

    def show(self, version: str | None) -> None:
        if version != self._version:
            self._version = version
            self._replace(Ending.NEW_VERSION)

    async def address(self) -> str:
        """Waits for a navigation, but not for a new frame: that needs the playground."""
        deadline = asyncio.get_running_loop().time() + _BUSY_SECONDS
        with contextlib.suppress(NotReadyError):
            while isinstance(self._state, Starting) and self._target and not self._target.has_ended:
                await self._next_state(deadline)
        return self._route

    async def go(self, url: str | None) -> Target:
        """Begin to navigate, or without an address to reload."""
        self._unasked_restarts = 0
        if target := await self._answering():
            with contextlib.suppress(CutShortError):
                await self.glance("go", url)
            return target
        self._route = url or self._route
        self._replace(Ending.NAVIGATED)
        await self.settled()
        await self.glance("ping")
        return await self.wake()

    async def _answering(self) -> Target | None:
        with contextlib.suppress(TimeoutError, CutShortError, NotReadyError):
            await self.settled()
            async with asyncio.timeout(_BUSY_SECONDS):
                await self.outlast("ping")
            return await self.settled()
        return None

    def _replace(self, ending: Ending) -> None:
        self._failed_starts = self._unasked_restarts = 0
        self._end(ending)
        self._start()

    def _report(self, trouble: str) -> None:
        super()._report(trouble)
        self._journal.add("error", "error", trouble)

    async def _load(self) -> Target:
        url = self._route if self._failed_starts < _TRIES_AT_A_ROUTE else self.url
        await self._playground.resize()
        if target := await self._load_in_place(url):
            return target
        await self._clear_the_way()
        tab = await self._playground.open()
        if tab is not self._followed:
            self._follow(tab)
        self._reporter.hear_console(tab)
        self._scripts.forget()
        self._frame = frame = await self._playground.insert_frame(tab, url)
        try:
            session = await tab.context.new_cdp_session(frame)
        except PlaywrightError as error:
            # Chromium's error pages stay in the playground's process, and have no session.
            raise NotReadyError(f"{url} could not be loaded in a frame") from error
        return Target(session)

    async def _load_in_place(self, url: str) -> Target | None:
        """A new version in the old one's frame, which is quicker and needs no playground."""
        if not self._target or self._target.ending is not Ending.NEW_VERSION:
            return None
        if not (target := self._target.successor()):
            return None
        self._target = target
        with contextlib.suppress(TimeoutError, CutShortError, ThrownError):
            async with asyncio.timeout(_RETIRING_SECONDS):
                is_retired = await target.call("retire")
            if is_retired:
                self._journal.turn_to(self._version)
                self._scripts.forget()
                # Only a page that has not left can answer.
                with contextlib.suppress(CutShortError):
                    await target.call("makeWay", url)
                    target.end(Ending.NAVIGATED)
                if not target.has_ended:
                    return target
        target.end(Ending.NAVIGATED)
        return None

    async def _unload(self) -> None:
        await self._clear_the_way()
        await self._playground.remove_frame()

    async def _clear_the_way(self) -> None:
        if self._target is not None:
            await self._target.kill_if_stuck()

    async def _admit(self, target: Target) -> None:
        await super()._admit(target)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                # Admitting again lets the modules that came run, and they may ask for more.
                while await self._scripts.arrive():
                    await super()._admit(target)
        except TimeoutError:
            self._scripts.forget()
        self._remember_route()

    def _follow(self, tab: Page) -> None:
        self._followed = tab
        tab.on("frameattached", self._on_attached)
        tab.on("framenavigated", self._on_navigated)
        self._reporter.follow_requests(tab)
        self._scripts.follow(tab)

    def _on_attached(self, frame: Frame) -> None:
        # Not sooner, as the old frame may log until it is gone.
        if frame.parent_frame is frame.page.main_frame:
            self._journal.turn_to(self._version)

    def _on_navigated(self, frame: Frame) -> None:
        # Followed as it changes, because a page that spins or has crashed cannot be asked.
        if frame is self._frame and isinstance(self._state, Ready):
            self._remember_route()

    def _remember_route(self) -> None:
        if self._frame is not None and origin_of(self._frame.url) == self._origin:
            self._route = self._frame.url
