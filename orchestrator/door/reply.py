"""Writing one response to a visitor. Every response passes here, whoever made it."""

import os
import re
import time
from collections.abc import Iterable
from email.utils import formatdate
from enum import Enum, auto
from functools import lru_cache
from http import HTTPStatus

import trio

from orchestrator.door.bodies import LAST_CHUNK, RequestBody, as_chunk
from orchestrator.door.filters import CONNECTION_HEADERS, FrameRule
from orchestrator.door.heads import Afterwards, RequestHead, Version, has_body, write_head
from orchestrator.door.messages import FileBody, Headers, Response
from orchestrator.door.wire import Wire

WEBSOCKET_HEADERS = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]

_FILE_PIECE_BYTES = 256 * 1024
_SKIPPED_BODY_BYTES = 256 * 1024
_OWN_PROCESS = (b"Origin-Agent-Cluster", b"?1")
_REASONS = {status.value: status.phrase.encode() for status in HTTPStatus}
_LINE_BREAK = re.compile(rb"[\r\n\0]")


class Progress(Enum):
    NOT_BEGUN = auto()
    BEGUN = auto()
    """A response that stays here was cut short, which only closing can tell the visitor."""
    FINISHED = auto()


class Reply:
    def __init__(self, visitor: Wire, head: RequestHead) -> None:
        self.visitor = visitor
        self.head = head
        self.request_body = RequestBody(visitor, head.framing)
        self.progress = Progress.NOT_BEGUN
        self.frames: FrameRule | None = None
        self._afterwards = head.afterwards
        self._encode = _as_is

    @property
    def leaves_connection_usable(self) -> bool:
        return (
            self.progress is Progress.FINISHED
            and self._afterwards is not Afterwards.CLOSE
            and not self.visitor.overrun
        )

    @property
    def would_seem_whole_if_closed(self) -> bool:
        """HTTP/1.0 has no chunks, so an orderly close passes half a body off as all of it."""
        return self.progress is Progress.BEGUN and self.head.version is Version.HTTP_1_0

    def close_afterwards(self) -> None:
        self._afterwards = Afterwards.CLOSE

    def abandon(self) -> None:
        """The visitor has gone, so no response is owed."""
        self.progress = Progress.BEGUN

    async def respond(self, response: Response) -> None:
        headers, body = own_headers(response.headers), response.body
        if isinstance(body, bytes):
            await self.begin(response.status, headers, len(body), body)
        elif has_body(self.head.request.method, response.status):
            await self._send_file(response.status, headers, body)
        else:
            await self.begin(response.status, headers, body.size)
        await self.finish()

    async def send_interim(self, status: int, headers: Headers) -> None:
        if self.head.version is Version.HTTP_1_1:
            await self._send_head(status, headers)
            self.progress = Progress.NOT_BEGUN

    async def switch_to_websocket(self, headers: Headers) -> None:
        await self._send_head(101, [*headers, *WEBSOCKET_HEADERS])

    async def begin(
        self,
        status: int,
        headers: Headers,
        length: int | None,
        first: bytes = b"",
        *,
        refreshes_cache: bool = False,
    ) -> None:
        """Send the head, and the body's first piece in the same write."""
        if self.frames:
            headers = self.frames.apply(headers, refreshes_cache=refreshes_cache)
        headers = [*headers, *self._choose_framing(status, length)]
        if not self._can_skip_request_body():
            self.close_afterwards()
        if self._afterwards is Afterwards.CLOSE:
            headers.append((b"Connection", b"close"))
        elif self.head.version is Version.HTTP_1_0:
            headers.append((b"Connection", b"keep-alive"))
        await self._send_head(status, headers, self._encode(first))

    async def send(self, piece: bytes) -> None:
        if data := self._encode(piece):
            await self.visitor.send(data)

    async def finish(self) -> None:
        if self._encode is as_chunk:
            await self.visitor.send(LAST_CHUNK)
        self.progress = Progress.FINISHED

    async def _send_head(self, status: int, headers: Headers, first: bytes = b"") -> None:
        if self.progress is not Progress.NOT_BEGUN:
            raise RuntimeError("This exchange already has a response.")
        self.progress = Progress.BEGUN
        status_line = b"HTTP/1.1 %d %b" % (status, _REASONS.get(status, b""))
        await self.visitor.send(write_head(status_line, [*headers, _OWN_PROCESS]) + first)

    def _choose_framing(self, status: int, length: int | None) -> Headers:
        sends_body = has_body(self.head.request.method, status)
        self._encode = _as_is if sends_body else _as_nothing
        if status in (204, 304):
            return []
        if length is not None:
            return [(b"Content-Length", b"%d" % length)]
        if not sends_body:
            return []
        if self.head.version is Version.HTTP_1_0:
            self.close_afterwards()
            return []
        self._encode = as_chunk
        return [(b"Transfer-Encoding", b"chunked")]

    def _can_skip_request_body(self) -> bool:
        """Whether the rest of the body is short, and sure to come."""
        if self.request_body.is_over:
            return True
        expects = b"expect" in self.head.request.index
        return not expects and self.request_body.ends_within(_SKIPPED_BODY_BYTES)

    async def _send_file(self, status: int, headers: Headers, body: FileBody) -> None:
        position, end = body.offset, body.offset + body.size
        descriptor = os.open(body.path, os.O_RDONLY)

        def read_piece() -> bytes:
            nonlocal position
            wanted = min(end - position, _FILE_PIECE_BYTES)
            piece = os.pread(descriptor, wanted, position)
            if len(piece) < wanted:
                raise EOFError(f"{body.path} is shorter than {end} bytes.")
            position += wanted
            return piece

        try:
            # One piece is read sooner than a thread is woken.
            await self.begin(status, headers, body.size, read_piece())
            while position < end:
                await self.send(await trio.to_thread.run_sync(read_piece))
        finally:
            os.close(descriptor)


def own_headers(given: Iterable[tuple[bytes, bytes]]) -> Headers:
    """Headers for a response of ours, checked because a value may come from a project."""
    headers = [header for header in given if header[0].lower() not in CONNECTION_HEADERS]
    for name, value in headers:
        if _LINE_BREAK.search(name + value):
            raise ValueError(f"The header {name!r} holds a line break.")
    return [*headers, date_header()]


def date_header() -> tuple[bytes, bytes]:
    return b"Date", _http_date(int(time.time()))


@lru_cache(maxsize=1)
def _http_date(second: int) -> bytes:
    return formatdate(second, usegmt=True).encode()


def _as_is(piece: bytes) -> bytes:
    return piece


def _as_nothing(piece: bytes) -> bytes:
    return b""
