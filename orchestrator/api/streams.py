"""Work that lasts, and ends when its client goes."""

import base64
import contextlib
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Mapping,
)
from contextlib import AbstractAsyncContextManager
from typing import BinaryIO

import trio
from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from orchestrator.base.errors import TentError
from orchestrator.base.events import HEARTBEAT
from orchestrator.base.plain import encode
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.runtime import OnOutput, Stream

FILE_PIECE = 1 << 18


@contextlib.asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancels the block, and raises ClientDisconnect, when the client goes."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        raise ClientDisconnect

    async with open_nursery() as nursery:
        nursery.start_soon(watch)
        yield


class _Stream(Response):
    """An answer that is sent in pieces."""

    async def _send_all(
        self, receive: Receive, send: Send, headers: Mapping[str, str], body: AsyncIterable[bytes]
    ) -> None:
        raw = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": 200, "headers": raw})
        with contextlib.suppress(ClientDisconnect):
            async with while_connected(receive):
                async for piece in body:
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body", "body": b"", "more_body": False})


class FileStream(_Stream):
    """Sends what was written to a file, and closes it."""

    def __init__(self, file: BinaryIO, headers: Mapping[str, str]) -> None:
        super().__init__()
        self._file = file
        self._head = {**headers, "content-length": str(file.tell())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            self._file.seek(0)
            async with contextlib.aclosing(self._pieces()) as pieces:
                await self._send_all(receive, send, self._head, pieces)

    async def _pieces(self) -> AsyncGenerator[bytes, None]:
        while piece := await trio.to_thread.run_sync(self._file.read, FILE_PIECE):
            yield piece


class ExecStream(_Stream):
    """The answer to `box exec`, sent while the command runs."""

    def __init__(self, run: Callable[[OnOutput], Awaitable[int]]) -> None:
        super().__init__()
        self._run = run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A task apart, so that a client that stops reading cannot hold off the command's timeout.
        to_send, lines = trio.open_memory_channel[bytes](0)
        async with open_nursery() as nursery:
            nursery.start_soon(self._produce, to_send)
            await self._send_all(receive, send, {"content-type": "application/x-ndjson"}, lines)

    async def _produce(self, lines: trio.MemorySendChannel[bytes]) -> None:
        async def say(message: object) -> None:
            await lines.send(encode(message) + b"\n")

        async def on_output(stream: Stream, data: bytes) -> None:
            await say({"stream": stream, "data": base64.b64encode(data).decode()})

        with lines:
            try:
                await say({"ok": True, "value": {"exit": await self._run(on_output)}})
            except TentError as error:
                await say({"ok": False, "error": error})


class EventStream(_Stream):
    """Server-sent events, each with one item as JSON. A failure is the last, named `error`."""

    def __init__(self, feed: AbstractAsyncContextManager[AsyncIterator[object]]) -> None:
        super().__init__()
        self._feed = feed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {"content-type": "text/event-stream", "cache-control": "no-store"}
        # Entered first, so that a refusal has its status, and the head means "listening".
        async with self._feed as items, contextlib.aclosing(self._pieces(items)) as pieces:
            await self._send_all(receive, send, headers, pieces)

    async def _pieces(self, items: AsyncIterator[object]) -> AsyncGenerator[bytes, None]:
        try:
            while True:
                piece = b":\n\n"
                with trio.move_on_after(HEARTBEAT):
                    piece = b"data: %s\n\n" % encode(await anext(items))
                yield piece
        except StopAsyncIteration:
            return
        except TentError as error:
            yield b"event: error\ndata: %s\n\n" % encode(error)
