"""Runs evals in a workspace's browser box."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol, Self

import trio

from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.quantities import MB
from orchestrator.base.tasks import Job
from orchestrator.boxes.box import Box
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.pool import Boxes
from orchestrator.boxes.runtime import Kind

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
        self._browser: tuple[Box, Job[Box]] | None = None
        self._running = Counter[Channel]()

    def wake(self) -> Job[Box]:
        """Have the browser box up, and the playground open in it."""
        if not self._browser or not self._browser[0].alive:
            box = self._boxes.start(Kind.BROWSER, self._pages.on_visit)
            self._browser = box, self._boxes.background.start(lambda: self._open(box))
        return self._browser[1]

    def show_new_version(self) -> None:
        if self._browser and self._browser[0].alive:
            self._boxes.background.start(self._show)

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
            return await self._run(channel, source)
        except TentError as error:
            return Result.of_error(error)
        finally:
            self._running[channel] -= 1

    async def _run(self, channel: Channel, source: str) -> Result:
        opening = self.wake()
        if channel is Channel.OUTPUT:
            errors = errors_among(await self._output.up_to_date())
            if errors:
                return Result("\n".join(["Error: Build failed", *map(str, errors)]), True)
        box = await opening.result()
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

    async def _open(self, box: Box) -> Box:
        await box.ready()
        with trio.move_on_after(OPEN_TIMEOUT):
            await box.ask("open", playground=self._pages.playground, output=self._pages.output)
            self.show_new_version()
            return box
        message = f"The browser did not start in {OPEN_TIMEOUT:g} s."
        raise box.stop(TentError(Code.OUT_OF_TIME, message, "Try again."))

    async def _show(self) -> None:
        box = await self.wake().result()
        if version := self._output.version:
            await box.tell("show", version=version)
