"""The `control` connection: reads what the orchestrator asks, and answers in any order."""

import asyncio
import contextlib
import json
from pathlib import Path

from .chromium import Tab
from .door import Door
from .errors import CutShortError, FatalError, NotReadyError
from .journal import Journal
from .last_statement import load_esprima
from .output import Output
from .pages import Answer, Message, Pages
from .playground import Playground
from .proxy import Proxy
from .stage import origin_of


class Control:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        link: Path,
        proxy: Proxy,
        launching: asyncio.Future[Tab],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._link = link
        self._proxy = proxy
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
        answer = await self._perform(message)
        if "id" not in message:
            return
        line, rest = {"id": message["id"], "value": answer.value}, b""
        if isinstance(answer.rest, str):
            rest = answer.rest.encode()
            line["text"] = len(rest)
        elif answer.rest is not None:
            rest = answer.rest
            line["data"] = len(rest)
        self._writer.write(f"{json.dumps(line)}\n".encode() + rest)

    async def _perform(self, message: Message) -> Answer:
        match message:
            case {"op": "open", "playground": str(playground), "output": str(output)}:
                self._pages.set_result(await self._open(playground, output))
                return Answer()
            case _:
                return await (await self._pages).perform(message)

    async def _open(self, playground_url: str, output_url: str) -> Pages:
        playground = Playground(playground_url, await self._launching, self._tasks)
        try:
            await playground.wake()
        except (CutShortError, NotReadyError) as error:
            raise FatalError(f"The playground did not load: {error}.") from error
        journal = Journal(Door(self._link, playground_url), origin_of(output_url))
        output = Output(output_url, playground, journal, self._proxy, self._tasks)
        return Pages(playground, output, journal, self._esprima_loaded)
