"""Work that lasts, and ends when its client goes."""

import base64
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

import trio
from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from orchestrator.api.answers import encode
from orchestrator.base.errors import TentError
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.runtime import OnOutput, Stream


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


class ExecStream(Response):
    """The answer to `box exec`, sent while the command runs."""

    def __init__(self, run: Callable[[OnOutput], Awaitable[int]]) -> None:
        super().__init__()
        self._run = run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A task apart, so that a client that stops reading cannot hold off the command's timeout.
        to_send, lines = trio.open_memory_channel[object](0)
        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        with contextlib.suppress(ClientDisconnect):
            async with while_connected(receive), open_nursery() as nursery:
                nursery.start_soon(self._produce, to_send)
                async for line in lines:
                    body = encode(line) + b"\n"
                    await send({"type": "http.response.body", "body": body, "more_body": True})
            await send({"type": "http.response.body", "body": b"", "more_body": False})

    async def _produce(self, lines: trio.MemorySendChannel[object]) -> None:
        async def on_output(stream: Stream, data: bytes) -> None:
            await lines.send({"stream": stream, "data": base64.b64encode(data).decode()})

        with lines:
            try:
                await lines.send({"ok": True, "value": {"exit": await self._run(on_output)}})
            except TentError as error:
                await lines.send({"ok": False, "error": error})
