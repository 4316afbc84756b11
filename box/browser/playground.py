"""The playground: the one tab, which frames the output."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page, ViewportSize

from .chromium import Tab
from .errors import CutShortError, NotReadyError, ThrownError
from .stage import Stage
from .target import Target

Viewport = tuple[int, int]

# Closing a tab takes time from the output's first load, which is usually over by then.
_HOLDING_SECONDS = 1


class Playground(Stage):
    name = "playground"
    # The page is ours, so only a busy host can make it slow.
    ready_seconds = 45

    def __init__(self, url: str, blank: Tab, tasks: asyncio.TaskGroup) -> None:
        super().__init__(url, tasks)
        self._context = blank.page.context
        self._blank: Tab | None = blank
        self._holders = [tab for tab in self._context.pages if tab is not blank.page]
        """The blank tabs that hold a process for each page, until both have one."""
        self._tab: Page | None = None
        self.viewport: Viewport = (1280, 720)
        """The one that is asked for. `resize` applies it."""
        self._hold = asyncio.Lock()

    async def open(self) -> Page:
        """Wait until the playground is ready, and return its tab."""
        await self.call("ping")
        assert self._tab is not None
        return self._tab

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[Page]:
        """The tab, for one user at a time: a capture scales it, and then restores its size."""
        async with self._hold:
            await self.wake()
            assert self._tab is not None
            yield self._tab

    async def resize(self) -> None:
        if self._tab is None or self._tab.viewport_size != self._size():
            async with self.held() as tab:
                with contextlib.suppress(PlaywrightError):  # The next tab gets the size.
                    await tab.set_viewport_size(self._size())

    async def capture(self, zoom: float) -> str:
        """The tab as a PNG in Base64. Playwright's screenshot would not outlast a crash."""
        async with self.held() as tab:
            options: dict[str, object] = {"optimizeForSpeed": True}
            if zoom != 1:
                size = tab.viewport_size or self._size()
                options["clip"] = {"x": 0, "y": 0, **size, "scale": zoom}
            picture = await (await self.wake()).send("Page.captureScreenshot", **options)
        return str(picture["data"])

    async def furnish(self) -> None:
        """Have it load its script, ahead of the `io` eval that would."""
        with contextlib.suppress(CutShortError, NotReadyError, ThrownError):
            await self.call("furnish")

    async def insert_frame(self, tab: Page, url: str) -> Frame:
        """Replace the output's frame, and return the new one once it has a document."""
        earlier = set(tab.frames)
        arrived: asyncio.Future[Frame] = asyncio.get_running_loop().create_future()

        def on_navigated(frame: Frame) -> None:
            is_new = frame.parent_frame is tab.main_frame and frame not in earlier
            if is_new and not frame.url.startswith("about:") and not arrived.done():
                arrived.set_result(frame)

        # Playwright's own waiting refuses a tab in which any frame has ever crashed.
        tab.on("framenavigated", on_navigated)
        try:
            await self.call("insertFrame", url)
            return await arrived
        finally:
            tab.remove_listener("framenavigated", on_navigated)
            while self._holders:
                self._tasks.create_task(_close(self._holders.pop(), after=_HOLDING_SECONDS))

    async def remove_frame(self) -> None:
        # A playground that cannot answer is replaced, and the frame goes with it.
        with contextlib.suppress(CutShortError, NotReadyError, ThrownError):
            await self.call("removeFrame")

    async def _load(self) -> Target:
        blank, self._blank = self._blank, None
        if blank is None:
            await self._unload()
            blank = await Tab.open(self._context)
        self._tab = tab = blank.page
        # Playwright dismisses dialogs as long as nothing listens for them.
        tab.on("popup", self._on_popup)
        await tab.goto(self.url, wait_until="commit", timeout=0)
        return Target(blank.session)

    async def _unload(self) -> None:
        for tab in self._context.pages:
            await _close(tab)

    def _size(self) -> ViewportSize:
        return {"width": self.viewport[0], "height": self.viewport[1]}

    def _on_popup(self, popup: Page) -> None:
        self._tasks.create_task(_close(popup))


async def _close(tab: Page, after: float = 0) -> None:
    await asyncio.sleep(after)
    with contextlib.suppress(PlaywrightError):  # It may have closed itself.
        await tab.close()
