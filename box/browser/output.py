"""The output: the workspace's page, in the playground's frame."""

import asyncio

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame

from .errors import Ending, NotReadyError
from .playground import Playground
from .scripts import Scripts
from .stage import Ready, Stage, origin_of
from .target import Target

# No eval can leave a route that never gets ready, so after this many tries we leave it ourselves.
_TRIES_AT_A_ROUTE = 2
# How long a loaded document may wait for the modules that it imports as it starts.
_PATIENCE_SECONDS = 2


class Output(Stage):
    name = "output"

    def __init__(self, url: str, playground: Playground, tasks: asyncio.TaskGroup) -> None:
        super().__init__(url, tasks)
        self._playground = playground
        self._version: str | None = None
        self._frame: Frame | None = None
        self._route = url
        self._scripts = Scripts()

    def show(self, version: str) -> None:
        if version != self._version:
            self._version = version
            self._failed_starts = self._unasked_restarts = 0
            self._end(Ending.NEW_VERSION)
            self._start()

    async def _load(self) -> Target:
        url = self._route if self._failed_starts < _TRIES_AT_A_ROUTE else self.url
        tab = await self._playground.open()
        tab.on("framenavigated", self._on_navigated)  # Adding it twice adds it once.
        self._scripts.follow(tab)
        self._frame = frame = await self._playground.insert_frame(url)
        try:
            session = await tab.context.new_cdp_session(frame)
        except PlaywrightError as error:
            # Chromium's error pages stay in the playground's process, and have no session.
            raise NotReadyError(f"{url} could not be loaded in a frame") from error
        return Target(session)

    async def _unload(self) -> None:
        await self._playground.remove_frame()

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

    def _on_navigated(self, frame: Frame) -> None:
        # Followed as it changes, because a page that spins or has crashed cannot be asked.
        if frame is self._frame and isinstance(self._state, Ready):
            self._remember_route()

    def _remember_route(self) -> None:
        if self._frame is not None and origin_of(self._frame.url) == self._origin:
            self._route = self._frame.url
