"""The route for a copy of the whole home."""

import contextlib
import io
from collections.abc import Awaitable, Callable
from typing import BinaryIO, cast

import trio
from fastapi import Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from orchestrator.api.openapi import answers
from orchestrator.api.routing import Calling, Operations, new_router
from orchestrator.api.streams import while_connected
from orchestrator.base.backup_end import failed_end
from orchestrator.base.errors import TentError

# Only one backup runs at a time, so a client that has stopped reading must not keep its place.
STALL_TIMEOUT = 300.0

router = new_router()


@router.get("/backup", response_class=Response, responses=answers("application/x-tar"))
async def backup(workspaces: Operations, caller: Calling) -> Response:
    """A tar file, sent while it is made. Its last member, `end.json`, names what was left out.

    After a failure on the way, the error follows as JSON, and the connection is cut.
    """
    return _BackupStream(lambda into: workspaces.backup(into, caller=caller))


class _BackupStream(Response):
    def __init__(self, write: Callable[[BinaryIO], Awaitable[object]]) -> None:
        super().__init__()
        self._write = write

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = _Body(send)
        with contextlib.suppress(ClientDisconnect):
            try:
                async with while_connected(receive):
                    await self._write(cast(BinaryIO, body))
            except TentError as error:
                if not body.has_begun:
                    raise
                await body.send(failed_end(error))
            else:
                await send({"type": "http.response.body", "body": b"", "more_body": False})


class _Body(io.RawIOBase):
    """The head waits for the first write, so that an early refusal has its status."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.has_begun = False

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        trio.from_thread.run(self.send, piece)
        return len(piece)

    async def send(self, piece: bytes) -> None:
        with trio.move_on_after(STALL_TIMEOUT):
            if not self.has_begun:
                self.has_begun = True
                headers = [(b"content-type", b"application/x-tar"), (b"cache-control", b"no-store")]
                await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            await self._send({"type": "http.response.body", "body": piece, "more_body": True})
            return
        raise ClientDisconnect
