"""The `control` connection: reads what the orchestrator asks, and answers in any order."""

import asyncio
import contextlib
import dataclasses
import json
from typing import Any

from playwright.async_api import BrowserContext

from .channel import Channel
from .errors import CutShortError, FatalError, NotReadyError
from .last_statement import Finder, load_esprima
from .output import Output
from .playground import Playground
from .results import Result

Message = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Pages:
    output: Output
    channels: dict[str, Channel]


class Control:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        launching: asyncio.Future[BrowserContext],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._launching = launching
        self._tasks = tasks
        self._esprima_loaded = tasks.create_task(asyncio.to_thread(load_esprima))
        # What is asked before the playground has loaded waits here, and goes on in its order.
        self._pages: asyncio.Future[Pages] = asyncio.get_running_loop().create_future()

    async def serve(self) -> None:
        """Return when the orchestrator hangs up."""
        with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                message = json.loads(await self._reader.readuntil(b"\n"))
                self._tasks.create_task(self._answer(message))

    async def _answer(self, message: Message) -> None:
        value = await self._perform(message)
        if "id" not in message:
            return
        answer, text = {"id": message["id"], "value": value}, b""
        if isinstance(value, Result):
            text = value.text.encode()
            answer |= {"value": {"failed": value.failed}, "text": len(text)}
        self._writer.write(f"{json.dumps(answer)}\n".encode() + text)

    async def _perform(self, message: Message) -> object:
        match message:
            case {"op": "open", "playground": str(playground), "output": str(output)}:
                self._pages.set_result(await self._open(playground, output))
            case {"op": "show", "version": str(version)}:
                (await self._pages).output.show(version)
            case {"op": "eval", "channel": "io" | "o" as channel, "source": str(source)}:
                pages = await self._pages
                if channel == "o":
                    pages.output.show(message["version"])
                return await pages.channels[channel].eval(source)
            case _:
                raise FatalError(f"The browser box does not understand {message!r:.200}")
        return None

    async def _open(self, playground_url: str, output_url: str) -> Pages:
        playground = Playground(playground_url, await self._launching, self._tasks)
        try:
            await playground.open()
        except (CutShortError, NotReadyError) as error:
            raise FatalError(f"The playground did not load: {error}.") from error
        output = Output(output_url, playground, self._tasks)
        channels = {
            name: Channel(name, stage, Finder(self._esprima_loaded))
            for name, stage in (("io", playground), ("o", output))
        }
        return Pages(output, channels)
