"""What the orchestrator can ask of the two pages, once they are open."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Any

from . import results, stacks
from .acts import Actor
from .channel import Channel
from .errors import FatalError, NotReadyError
from .journal import Journal
from .last_statement import Finder
from .output import Output
from .playground import Playground
from .results import Result
from .screen import Screen

Message = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    value: dict[str, object] | None = None
    rest: str | bytes | None = None
    """What follows the answer's line."""


class Pages:
    def __init__(
        self,
        playground: Playground,
        output: Output,
        journal: Journal,
        esprima_loaded: asyncio.Future[bool],
    ) -> None:
        self._playground = playground
        self._output = output
        self._journal = journal
        self._io = Channel("io", playground, Finder(esprima_loaded))
        self._o = Channel("o", output, Finder(esprima_loaded))
        self._actor = Actor(playground, output)
        self._screen = Screen(playground, output)

    async def perform(self, message: Message) -> Answer:
        match message:
            case {"op": "eval", "channel": "io", "source": str(source)}:
                return self._ending_in(await self._io.eval(source))
            case {"op": "eval", "channel": "o", "source": str(source)}:
                await self._show(message)
                return self._ending_in(await self._in_source(await self._o.eval(source)))
            case {"op": "act", "action": str()}:
                await self._show(message)
                return self._ending_in(await self._actor.act(message))
            case {"op": "shot", "zoom": int(zoom) | float(zoom), "asked": bool(asked)}:
                await self._show(message)
                shot = await self._screen.shot(zoom, asked=asked)
                if isinstance(shot, Result):
                    return Answer({"failed": True}, shot.text)
                return Answer({"failed": False}, shot)
            case {"op": "show"}:
                await self._show(message)
            case {"op": "url"}:
                return Answer({}, await self._output.address())
            case {"op": "ready"}:
                with contextlib.suppress(NotReadyError):
                    await self._output.settled()
                await self._playground.furnish()
            case {"op": "watch"}:
                await self._journal.watch()
            case {"op": "console"}:
                logged, lines = await self._journal.take()
                return Answer({"logged": logged}, lines)
            case _:
                raise FatalError(f"The browser box does not understand {message!r:.200}")
        return Answer()

    async def _show(self, message: Message) -> None:
        width, height = message["viewport"]
        self._playground.viewport = width, height
        self._output.show(message["version"])
        await self._screen.fit()

    async def _in_source(self, result: Result) -> Result:
        if not result.failed:
            return result
        text, _ = await stacks.in_source(result.text, self._journal.sources, stacks.deadline())
        return results.error(text)

    def _ending_in(self, result: Result) -> Answer:
        return Answer({"failed": result.failed, "logged": self._journal.logged}, result.text)
