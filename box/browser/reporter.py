"""Fills the journal with what happens in the output.

It listens on Playwright's sessions, and not on ours: they are there before a page's first script
runs, and their events go on after a crash.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable
from typing import Any, get_args

from playwright.async_api import ConsoleMessage, JSHandle, Page, Request, Response
from playwright.async_api import Error as PlaywrightError

from . import kit
from .journal import Journal, Kind, Level
from .proxy import FAILURE, Proxy

_LEVELS: dict[str, Level] = {"debug": "debug", "info": "info", "warning": "warn", "error": "error"}
# Chromium's words for what has an entry already, or is only true of a page in a frame.
_NOISE = ("Failed to load resource", "Blocked autofocusing")
_CANCELLED = "net::ERR_ABORTED"
_MOST_FRAMES_TEXT = 4000
_MOST_CALLERS = 1000
_CAUSES_SECONDS, _MOST_CAUSES = 60, 20
# The kit paces what a document logs. Nothing can pace a worker, or Chromium's own complaints.
# Those share Playwright's pipe with every eval, and it carries about 500 messages a second.
_FLOOD_MILLISECONDS, _FLOOD_MESSAGES, _FLOOD_CHARACTERS = 2000, 500, 16 * 2**20


class Reporter:
    def __init__(
        self, journal: Journal, proxy: Proxy, on_flood: Callable[[], None], tasks: asyncio.TaskGroup
    ) -> None:
        self._journal = journal
        self._proxy = proxy
        self._on_flood = on_flood
        self._tasks = tasks
        self._heard: Page | None = None
        self._callers: dict[str, str] = {}
        self._causes_told: set[str] = set()
        self._causes_period: object = None
        self._counted_since = 0.0
        self._messages = self._characters = 0

    def hear_console(self, tab: Page) -> None:
        if tab is not self._heard:
            self._heard = tab
            tab.on("console", self._on_message)

    def follow_requests(self, tab: Page) -> None:
        tab.on("response", self._on_response)
        tab.on("requestfailed", self._on_failure)

    def _on_message(self, message: ConsoleMessage) -> None:
        if message.args:
            self._tasks.create_task(_release(message.args))
        if message.location["url"] == kit.NAME and message.args:
            self._take_batch(message.text)
            return
        place, text = message.location, message.text
        is_ours = place["url"].removeprefix("blob:").startswith(f"{self._journal.sources.origin}/")
        if not is_ours or (not message.worker and text.startswith(_NOISE)):
            return
        if message.worker:
            frame = f"    at {place['url']}:{place['line'] + 1}:{place['column'] + 1}"
            self._journal.add("console", _LEVELS.get(message.type, "log"), text, frame)
        elif message.type == "error":
            self._journal.add("console", "error", text)
        if self._is_flood(message):
            self._stop_hearing()
            self._on_flood()

    def _take_batch(self, batch: str) -> None:
        """From page/reports.js and page/callers.js, or from a page that poses as them."""
        entries: Any = None
        with contextlib.suppress(ValueError, RecursionError):
            entries = json.loads(batch)
        for entry in entries if isinstance(entries, list) else ():
            match entry:
                case [int(milliseconds), kind, level, str(text), str(frames)] if (
                    kind in get_args(Kind) and level in get_args(Level) and 0 < milliseconds < 1e14
                ):
                    frames = frames[:_MOST_FRAMES_TEXT]
                    self._journal.add(kind, level, text, frames, milliseconds / 1000)
                case ["caller", str(request), str(frames)] if len(request) <= _MOST_FRAMES_TEXT:
                    self._callers.pop(request, None)
                    self._callers[request] = frames[:_MOST_FRAMES_TEXT]
                    if len(self._callers) > _MOST_CALLERS:
                        del self._callers[next(iter(self._callers))]

    def _is_flood(self, message: ConsoleMessage) -> bool:
        """By the times at which messages were made, as in a flood they arrive ever later."""
        if abs(message.timestamp - self._counted_since) > _FLOOD_MILLISECONDS:
            self._counted_since, self._messages, self._characters = message.timestamp, 0, 0
        self._messages += 1
        self._characters += len(message.text)
        return self._messages > _FLOOD_MESSAGES or self._characters > _FLOOD_CHARACTERS

    def _stop_hearing(self) -> None:
        """Until the next `hear_console`, so that Playwright drops what has piled up."""
        self._counted_since = 0
        if self._heard is not None:
            self._heard.remove_listener("console", self._on_message)
            self._heard = None

    def _on_response(self, response: Response) -> None:
        request = response.request
        if response.status >= 400:
            self._add_failure(request, str(response.status))
        elif request.resource_type in ("script", "document"):
            is_page = request.resource_type == "document"
            self._journal.sources.note(request.url, response.headers.get("etag"), is_page=is_page)

    def _on_failure(self, request: Request) -> None:
        response = request.existing_response
        if request.failure == FAILURE and (cause := self._proxy.cause_of_failure(request.url)):
            if self._is_news(cause):
                self._add_failure(request, cause)
        elif request.failure != _CANCELLED and not (response and response.status >= 400):
            self._add_failure(request, request.failure or "failed")

    def _is_news(self, cause: str) -> bool:
        """A gallery from a host that is refused must not push all else out of the journal."""
        period = self._journal.sources.version, time.monotonic() // _CAUSES_SECONDS
        if period != self._causes_period:
            self._causes_period, self._causes_told = period, set()
        if cause in self._causes_told or len(self._causes_told) >= _MOST_CAUSES:
            return False
        self._causes_told.add(cause)
        return True

    def _add_failure(self, request: Request, outcome: str) -> None:
        with contextlib.suppress(PlaywrightError):  # A pop-up's first request has no frame.
            if request.frame.parent_frame is not None:
                origin, url = self._journal.sources.origin, request.url
                address = url.removeprefix(origin) if url.startswith(f"{origin}/") else url
                text = f"{request.method} {address:.1000}: {outcome}"
                frames = self._callers.get(f"{request.method} {url}", "")
                self._journal.add("request", "error", text, frames)


async def _release(handles: list[JSHandle]) -> None:
    """Or Playwright would keep the last 100,000."""
    for handle in handles:
        with contextlib.suppress(PlaywrightError):
            await handle.dispose()
