"""Runs evals in a workspace's browser box."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Protocol, Self

import trio

from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.quantities import MB
from orchestrator.base.tasks import Job
from orchestrator.boxes.box import Box
from orchestrator.boxes.lifecycle import State
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.view import Boxes

MAX_REQUEST = MB
MAX_RUNNING = 64
OPEN_TIMEOUT = 60.0


class Channel(StrEnum):
    PLAYGROUND = "io"
    OUTPUT = "o"


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    """What the result file holds."""
    failed: bool

    @classmethod
    def of_error(cls, error: TentError) -> Self:
        return cls(f"Error: {error.message} ({error.code})\n{error.fix}", True)


class Output(Protocol):
    """What an output eval needs to know of the test side."""

    @property
    def version(self) -> str | None: ...

    async def up_to_date(self) -> tuple[Finding, ...]:
        """Wait until every edit saved so far has been built, and return that build's findings."""


@dataclass(frozen=True, slots=True)
class Pages:
    """What a browser box opens, and who answers its requests."""

    playground: str
    output: str
    on_visit: OnVisit


class Evaluator:
    def __init__(self, boxes: Boxes, pages: Pages, output: Output) -> None:
        self._boxes = boxes
        self._pages = pages
        self._output = output
        self._browser: tuple[Box, Job[None]] | None = None
        self._running = Counter[Channel]()

    def wake(self) -> tuple[Box, Job[None]]:
        """The browser box, and the opening of the playground in it."""
        if not self._browser or not self._browser[0].alive:
            box = self._boxes.start(Kind.BROWSER, self._pages.on_visit)
            self._browser = box, self._boxes.background.start(lambda: self._open(box))
        return self._browser

    def show_new_version(self) -> None:
        """A paused browser is left so, as each eval names the version that it needs."""
        if self._browser and self._browser[0].state is State.RUNNING:
            self._boxes.background.start(partial(self._show, *self._browser))

    def rest(self) -> None:
        if self._browser and not self._browser[0].alive:
            self._browser = None

    async def run(self, channel: Channel, source: str) -> Result:
        """Whatever goes wrong is the result: a client is waiting for one."""
        self._running[channel] += 1
        try:
            if self._running[channel] > MAX_RUNNING:
                raise TentError(
                    Code.OVER_LIMIT,
                    f"{MAX_RUNNING} evals are already running on this channel.",
                    "Wait for one to end.",
                )
            box, opening = self.wake()
            with self._boxes.tenant.usage, box.usage:
                return await self._run(box, opening, channel, source)
        except TentError as error:
            return Result.of_error(error)
        finally:
            self._running[channel] -= 1

    async def _run(self, box: Box, opening: Job[None], channel: Channel, source: str) -> Result:
        if channel is Channel.OUTPUT:
            errors = errors_among(await self._output.up_to_date())
            if errors:
                return Result("\n".join(["Error: Build failed", *map(str, errors)]), True)
        await opening.result()
        shown = {"version": self._output.version} if channel is Channel.OUTPUT else {}
        try:
            answer = await box.ask("eval", channel=channel, source=source, **shown)
        except TentError as error:
            message = f"The eval was cut short. {error.message}"
            raise TentError(error.code, message, error.fix) from None
        match answer:
            case {"text": str(text), "failed": bool(failed)}:
                return Result(text, failed)
        raise box.stop_for_nonsense("gave an answer of the wrong shape")

    async def _open(self, box: Box) -> None:
        await box.ready()
        with trio.move_on_after(OPEN_TIMEOUT):
            await box.ask("open", playground=self._pages.playground, output=self._pages.output)
            self.show_new_version()
            return
        message = f"The browser did not start in {OPEN_TIMEOUT:g} s."
        raise box.stop(TentError(Code.OUT_OF_TIME, message, "Try again."))

    async def _show(self, box: Box, opening: Job[None]) -> None:
        await opening.result()
        if version := self._output.version:
            await box.tell("show", version=version)
