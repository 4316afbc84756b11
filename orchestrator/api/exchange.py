"""One request's body and its answer, within the limits of size and time."""

from collections.abc import Callable

import trio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from orchestrator.api.connections import Connection
from orchestrator.base.project import MAX_TOTAL
from orchestrator.base.quantities import KB, MB, format_size

# An eval of the largest size, with every character escaped.
MAX_JSON = 8 * MB
# A project of the largest size, with tar's padding.
MAX_ARCHIVE = MAX_TOTAL + 100 * MB
# Most clients read an answer only once they have sent all, and a reset could lose it.
LINGER = 5.0
PIECE = 256 * KB


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send, connection: Connection) -> None:
        self.received = 0
        self.on_received: Callable[[], None] = lambda: None
        self._receive, self._send, self._connection = receive, send, connection
        self._limit = MAX_ARCHIVE if scope["method"] == "PUT" else MAX_JSON
        headers = Headers(scope=scope)
        length = headers.get("content-length", "")
        self._announced = int(length) if length.isdecimal() and len(length) < 100 else 0
        self._is_http1 = scope["http_version"].startswith("1")
        self._more_comes = self._announced or "transfer-encoding" in headers or not self._is_http1

    async def receive(self) -> Message:
        if not self._more_comes:
            return await self._receive()
        self._check_size(self._announced)
        with trio.move_on_after(self._connection.timeout):
            message = await self._next()
            self.received += len(message.get("body", b""))
            self._check_size(self.received)
            self.on_received()
            return message
        raise HTTPException(408, f"no more of the body came in {self._connection.timeout:g} s")

    async def send(self, message: Message) -> None:
        if message["type"] != "http.response.body":
            # A stranger's request does not put off the connection's end. So a front proxy must
            # not keep it, or we would close it under a product's request.
            if self._is_http1 and (self._more_comes or message["status"] == 401):
                message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
            await self._send_in_time(message)
            return
        body = message.get("body", b"")
        for start in range(0, len(body), PIECE):
            piece = body[start : start + PIECE]
            await self._send_in_time({**message, "body": piece, "more_body": True})
        if not message.get("more_body"):
            await self._discard_the_rest()
            await self._send_in_time({**message, "body": b""})

    async def _next(self) -> Message:
        message = await self._receive()
        self._more_comes = message.get("more_body", False)
        return message

    async def _send_in_time(self, message: Message) -> None:
        with self._connection.sending():
            await self._send(message)

    async def _discard_the_rest(self) -> None:
        """Hypercorn would wait for ever to hand us a body that we have not asked for."""
        with trio.move_on_after(min(LINGER, self._connection.timeout)):
            while self._more_comes:
                await self._next()
        if self._more_comes:
            self._connection.scope.cancel()

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise HTTPException(413, f"the body is over {format_size(self._limit)}")
