"""Runs evals in a workspace's browser box, acts on its output, and takes pictures of that."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import trio

from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.events import Listeners
from orchestrator.base.names import Caller
from orchestrator.base.quantities import format_size
from orchestrator.base.text import clipped
from orchestrator.boxes.lifecycle import State
from orchestrator.boxes.view import Boxes
from orchestrator.evals.browser import Browser, Pages
from orchestrator.evals.output_console import OutputConsole
from orchestrator.evals.results import MAX_REQUEST, Channel, Result
from orchestrator.evals.subject import Subject

MAX_RUNNING = 64
# For what an honest box answers within its own, shorter limits.
ANSWER_TIMEOUT = 60.0

_PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True, slots=True)
class View:
    viewport: tuple[int, int] = (1280, 720)
    zoom: float = 1.0


class Evaluator:
    def __init__(
        self, boxes: Boxes, pages: Callable[[], Pages], subject: Subject, use_for: float
    ) -> None:
        """An eval that awaits counts as use for `use_for` seconds."""
        self.console = OutputConsole()
        self.repaints = Listeners[()]()
        """Told when the output may look different."""
        self.view = View()
        self._boxes = boxes
        self._pages = pages
        self._subject = subject
        self._use_for = use_for
        self._browser: Browser | None = None
        self._running = Counter[Channel]()
        boxes.tenant.failed_calls.append(
            lambda text: self.console.add_failed_call(subject.version, text)
        )

    @property
    def user(self) -> Caller | None:
        return self._browser.user if self._browser else None

    @property
    def is_in_io_eval(self) -> bool:
        return bool(self._browser and self._browser.io_evals)

    @property
    def is_in_output_eval(self) -> bool:
        return self._running[Channel.OUTPUT] > 0

    def wake(self) -> Browser:
        if not self._browser or not self._browser.box.alive:
            if not self._browser:
                self.console.listeners.tell([])  # They may hold what was there before it rested.
            self._browser = Browser(self._boxes, self._pages(), self.console)
            self._boxes.background.start(partial(self._show, self._browser))
        return self._browser

    def rest(self) -> None:
        if not self._browser or not self._browser.box.alive:
            self._browser = None
            self.console.entries.clear()

    def show_new_version(self, *, waking: bool) -> None:
        """Without `waking`, a paused browser is left so: each eval names the version it needs."""
        if waking or (self._browser and self._browser.box.state is State.RUNNING):
            self._boxes.background.start(partial(self._show, self.wake()))
            self.repaints.tell()

    def set_view(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self.repaints.tell()

    def furnish(self) -> None:
        """Have the playground there to show toasts. Otherwise it waits for an `io` eval."""
        if not (browser := self.wake()).is_furnished:
            browser.is_furnished = True
            self._boxes.background.start(partial(self._until_up, browser))

    async def until_up(self) -> None:
        """Wait for the browser box, for the output if that is loading, and for the playground."""
        await self._until_up(self.wake())

    async def _until_up(self, browser: Browser) -> None:
        await self._show(browser)
        with self._in_time(browser):
            await browser.box.ask("ready")

    async def run(self, channel: Channel, source: str, *, repaints: bool = True) -> Result:
        """Whatever goes wrong is the result: a client is waiting for one."""
        result = await self._result_of(channel, "eval", {"channel": channel, "source": source})
        if repaints and channel is Channel.OUTPUT:
            self.repaints.tell()
        return result

    async def act(self, action: str, **details: str) -> Result:
        """Do to the output what a person would."""
        result = await self._result_of(Channel.OUTPUT, "act", {"action": action, **details})
        self.repaints.tell()
        return result

    async def act_as(self, user: Caller | None) -> Result:
        self.wake().user = user
        return await self.act("reload")

    async def output_url(self) -> str:
        browser = self.wake()
        with self._in_time(browser):
            answer = await browser.box.ask("url")
        match answer:
            case {"text": str(url)}:
                return url
        raise browser.wrong_shape()

    async def shot(self) -> bytes:
        """A PNG of the output, once it shows every edit saved so far."""
        browser = self.wake()
        with self._boxes.tenant.usage, browser.box.usage:
            if errors := errors_among(await self._subject.up_to_date()):
                fix = "Mend the errors among the findings."
                raise TentError(Code.CHECK_FAILED, "The build failed.", fix, errors)
            return await self._shot(browser, asked=True)

    async def glance(self) -> bytes | None:
        """A PNG of the output as it is, if there is one. It starts neither a box nor a page."""
        if self._browser and self._subject.version:
            with contextlib.suppress(TentError):
                return await self._shot(self._browser, asked=False)
        return None

    async def _shot(self, browser: Browser, *, asked: bool) -> bytes:
        await browser.opening.result()
        with self._in_time(browser):
            answer = await browser.box.ask(
                "shot", **self._shown(), zoom=self.view.zoom, asked=asked
            )
        match answer:
            case {"failed": False, "data": bytes(picture)} if picture.startswith(_PNG):
                return picture
            case {"failed": True, "text": str(text)}:
                raise TentError(Code.EVAL_FAILED, clipped(text, 2000), "Mend the page.")
        raise browser.wrong_shape()

    async def _result_of(self, channel: Channel, op: str, fields: Mapping[str, str]) -> Result:
        self._running[channel] += 1
        try:
            if self._running[channel] > MAX_RUNNING:
                raise TentError(
                    Code.OVER_LIMIT,
                    f"{MAX_RUNNING} evals are already running on this channel.",
                    "Wait for one to end.",
                )
            return await self._run(self.wake(), channel, op, fields)
        except TentError as error:
            return Result.of_error(error)
        finally:
            self._running[channel] -= 1

    async def _run(
        self, browser: Browser, channel: Channel, op: str, fields: Mapping[str, object]
    ) -> Result:
        is_output = channel is Channel.OUTPUT
        with contextlib.ExitStack() as use:
            use.enter_context(self._boxes.tenant.usage)
            use.enter_context(browser.box.usage)
            if is_output and (errors := errors_among(await self._subject.up_to_date())):
                return _build_failed(errors)
            await browser.opening.result()
            browser.io_evals += not is_output
            try:
                shown = self._shown() if is_output else {}
                answer = await self._ask(browser, op, {**fields, **shown}, use)
            finally:
                browser.io_evals -= not is_output
            match answer:
                case {"text": str(text), "failed": bool(failed), "logged": int(logged)}:
                    await browser.hear_console(logged if is_output else 0)
                    return Result(text, failed)
        raise browser.wrong_shape()

    async def _ask(
        self, browser: Browser, op: str, fields: Mapping[str, object], use: contextlib.ExitStack
    ) -> object:
        box = browser.box
        try:
            question = await box.pose(op, **fields)
            with trio.move_on_after(self._use_for):
                return await box.answer_to(question)
            with box.unpaused:
                use.close()
                return await box.answer_to(question)
        except TentError as error:
            message = f"The eval was cut short. {error.message}"
            raise TentError(error.code, message, error.fix) from None

    async def _show(self, browser: Browser) -> None:
        await browser.opening.result()
        if self._subject.version:
            await browser.box.tell("show", **self._shown())

    def _shown(self) -> dict[str, object]:
        return {"version": self._subject.version, "viewport": self.view.viewport}

    @contextlib.contextmanager
    def _in_time(self, browser: Browser) -> Iterator[None]:
        with trio.move_on_after(ANSWER_TIMEOUT):
            yield
            return
        message = f"The browser box gave no answer in {ANSWER_TIMEOUT:g} s, and was stopped."
        raise browser.box.stop(TentError(Code.OUT_OF_TIME, message, "Try again."))


def check_request(source: str) -> str:
    if len(source.encode(errors="replace")) > MAX_REQUEST:
        message = f"The eval is over {format_size(MAX_REQUEST)}."
        raise TentError(Code.TOO_LARGE, message, "Put the code in the project, and import it.")
    return source


def _build_failed(errors: list[Finding]) -> Result:
    return Result("\n".join(["Error: Build failed", *map(str, errors)]), True)
