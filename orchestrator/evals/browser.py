"""One browser box, from its start to its end: the opening of its pages, and their console."""

import math
from dataclasses import dataclass

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import MB
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.view import Boxes
from orchestrator.evals.output_console import OutputConsole

OPEN_TIMEOUT = 120.0
# However much a page logs, we read it at this pace, unless an eval is waiting for it.
CONSOLE_PAUSE, CONSOLE_BYTES_PER_SECOND = 0.1, MB
CONSOLE_PATIENCE = 5.0


@dataclass(frozen=True, slots=True)
class Pages:
    """What a browser box opens, and who answers its requests."""

    playground: str
    output: str
    on_visit: OnVisit


class Browser:
    def __init__(self, boxes: Boxes, pages: Pages, console: OutputConsole) -> None:
        self.box = boxes.start(Kind.BROWSER, pages.on_visit)
        self.user: Caller | None = None
        """Whose requests the output makes."""
        self.io_evals = 0
        """Those that it has been sent, and has not answered."""
        self.is_furnished = False
        """Whether it has been asked to load all of its playground."""
        self._pages = pages
        self._console = console
        self._heard: float = 0
        self._heard_more = trio.Event()
        self._hurry = trio.Event()
        self.opening = boxes.background.start(self._open)
        boxes.background.start(self._follow_console)

    async def hear_console(self, logged: int) -> None:
        """Wait until the console holds the first `logged` entries of this box."""
        if self._heard < logged:
            self._hurry.set()
            with trio.move_on_after(CONSOLE_PATIENCE):
                while self._heard < logged:
                    await self._heard_more.wait()

    def wrong_shape(self) -> TentError:
        return self.box.stop_for_nonsense("gave an answer of the wrong shape")

    async def _open(self) -> None:
        await self.box.ready()
        with trio.move_on_after(OPEN_TIMEOUT):
            await self.box.ask("open", playground=self._pages.playground, output=self._pages.output)
            return
        message = f"The browser did not start in {OPEN_TIMEOUT:g} s."
        raise self.box.stop(TentError(Code.OUT_OF_TIME, message, "Try again."))

    async def _follow_console(self) -> None:
        """None of this is use, or a page that logs on a timer would never sleep."""
        box = self.box
        try:
            await self.opening.result()
            while True:
                self._hurry = trio.Event()
                await box.answer_to(await box.pose("watch"))
                match await box.answer_to(await box.pose("console")):
                    case {"logged": int(logged), "text": str(lines)}:
                        self._console.take_in(lines)
                        self._note_heard(logged)
                    case _:
                        raise self.wrong_shape()
                with trio.move_on_after(CONSOLE_PAUSE + len(lines) / CONSOLE_BYTES_PER_SECOND):
                    await self._hurry.wait()
        finally:
            self._note_heard(math.inf)

    def _note_heard(self, count: float) -> None:
        self._heard = count
        self._heard_more.set()
        self._heard_more = trio.Event()
