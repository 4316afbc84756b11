"""Carrying one request to a room, and the room's response back."""

from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import NoReturn

import trio

from orchestrator.door.bodies import LAST_CHUNK, Body, as_chunk
from orchestrator.door.filters import RoomFilter
from orchestrator.door.heads import (
    Afterwards,
    ResponseHead,
    Unsized,
    receive_response_head,
    write_head,
)
from orchestrator.door.messages import Response
from orchestrator.door.pool import Pool
from orchestrator.door.reply import WEBSOCKET_HEADERS, Reply, date_header
from orchestrator.door.tasks import alongside
from orchestrator.door.wire import Fault, RoomError, Watch, Wire

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_INTERIM_RESPONSES = 32


class _Stage(Enum):
    """How far the request has come on the room's connection."""

    SENDING = auto()
    SENT = auto()


class _NeverAnsweredError(RoomError):
    """The room closed the connection without one byte of an answer."""


class Relay:
    """Raises `VisitorError` or `RoomError`, by whose fault the exchange ended early."""

    def __init__(
        self,
        reply: Reply,
        room_filter: RoomFilter,
        pool: Pool,
        head_timeout: float,
        if_not_found: Response | None,
    ) -> None:
        self._reply = reply
        self._filter = room_filter
        self._pool = pool
        self._head_timeout = head_timeout
        self._if_not_found = if_not_found
        self._stage = _Stage.SENDING

    async def run(self) -> None:
        reply, body = self._reply, self._reply.request_body
        opening = self._request_head() + self._framed(body.take())
        if b"expect" in reply.head.request.index and not body.is_over:
            await reply.send_interim(100, [])
        may_resend = body.is_over and reply.head.request.method in _SAFE_METHODS
        if idle := self._pool.take_idle():
            try:
                return await self._attempt(idle, opening)
            except _NeverAnsweredError:
                if not may_resend:
                    raise
        return await self._attempt(await self._pool.open(reply.visitor.limits), opening)

    def _request_head(self) -> bytes:
        head = self._reply.head
        headers = self._filter.for_room(head.request)
        if head.afterwards is Afterwards.WEBSOCKET:
            headers += WEBSOCKET_HEADERS
        elif head.framing is Unsized.CHUNKED:
            headers.append((b"Transfer-Encoding", b"chunked"))
        elif isinstance(head.framing, int) and b"content-length" in head.request.index:
            headers.append((b"Content-Length", b"%d" % head.framing))
        return write_head(b"%b %b HTTP/1.1" % (head.request.method.encode(), head.target), headers)

    def _framed(self, piece: bytes) -> bytes:
        if self._reply.head.framing is not Unsized.CHUNKED:
            return piece
        return as_chunk(piece) + (LAST_CHUNK if self._reply.request_body.is_over else b"")

    async def _attempt(self, room: Wire, opening: bytes) -> None:
        try:
            response = await self._converse(room, opening)
        except BaseException:
            room.close()
            raise
        if response and response.afterwards is Afterwards.KEEP_ALIVE and self._stage is _Stage.SENT:
            self._pool.give_back(room)
        else:
            room.close()

    async def _converse(self, room: Wire, opening: bytes) -> ResponseHead | None:
        """Returns the response's head if all of the response was read."""
        head_wait = trio.CancelScope()
        self._stage = _Stage.SENDING
        if self._reply.request_body.is_over:
            await self._send_request(room, opening, head_wait)
            return await self._pass_response(room, head_wait, self._reply.visitor.watch)

        async def upload_then_watch() -> NoReturn:
            await self._send_request(room, opening, head_wait)
            await self._reply.visitor.watch()

        # The room may answer before it has read everything, or while it reads.
        async with alongside(upload_then_watch):
            return await self._pass_response(room, head_wait, None)

    async def _send_request(self, room: Wire, opening: bytes, head_wait: trio.CancelScope) -> None:
        body = self._reply.request_body
        try:
            await room.send(opening)
            while not body.is_over:
                await room.send(self._framed(await body.receive()))
            self._stage = _Stage.SENT
        except RoomError as error:
            # A room that refuses an upload may close on it, and its answer is still to be read.
            if error.fault is not Fault.CLOSED:
                raise
            self._reply.close_afterwards()
        head_wait.deadline = trio.current_time() + self._head_timeout

    async def _pass_response(
        self, room: Wire, head_wait: trio.CancelScope, watch: Watch | None
    ) -> ResponseHead | None:
        with head_wait:
            await self._await_first_byte(room, watch)
            response = await self._receive_final_head(room, watch)
        if head_wait.cancelled_caught:
            raise RoomError(Fault.STALLED, f"no answer began within {self._head_timeout:g} s")
        if response.status == 101:
            await self._pass_websocket(room, response)
            return None
        body = Body(room, response.framing)
        first = body.take()
        if response.status == 404 and self._if_not_found is not None:
            await self._reply.respond(self._if_not_found)
        else:
            await self._begin_response(response, first, whole=body.is_over)
            while piece := await body.receive(watch):
                await self._reply.send(piece)
            await self._reply.finish()
        return response if body.is_over else None

    async def _await_first_byte(self, room: Wire, watch: Watch | None) -> None:
        with suppress(RoomError):
            if await room.fill(watch):
                return
        raise _NeverAnsweredError(Fault.CLOSED, "the connection was closed")

    async def _receive_final_head(self, room: Wire, watch: Watch | None) -> ResponseHead:
        for _ in range(_INTERIM_RESPONSES):
            response = await receive_response_head(room, self._reply.head.request.method, watch)
            if response.status >= 200 or response.status == 101:
                return response
            if response.status != 100:  # The door has met any `Expect` itself.
                await self._reply.send_interim(response.status, self._filter.for_visitor(response))
        raise RoomError(Fault.MALFORMED, "it sent one interim response after another")

    async def _begin_response(self, response: ResponseHead, first: bytes, *, whole: bool) -> None:
        headers = self._filter.for_visitor(response)
        if b"date" not in response.index:
            headers.append(date_header())
        length = response.stated_length
        if whole and response.framing is Unsized.CHUNKED:
            length = len(first)
        await self._reply.begin(
            response.status, headers, length, first, refreshes_cache=response.status == 304
        )

    async def _pass_websocket(self, room: Wire, response: ResponseHead) -> None:
        visitor = self._reply.visitor
        if not (self._reply.head.afterwards is response.afterwards is Afterwards.WEBSOCKET):
            raise RoomError(Fault.MALFORMED, "it switched to a protocol that nobody asked for")
        if visitor.overrun:
            raise visitor.error(Fault.MALFORMED, "it sent too much before the WebSocket was open")
        await self._reply.switch_to_websocket(self._filter.for_visitor(response))
        async with alongside(partial(_pump_from_visitor, visitor, room)):
            await _pump(room, visitor)


async def _pump(source: Wire, sink: Wire) -> None:
    while source.buffer or await source.fill():
        await sink.send(source.take(len(source.buffer)))


async def _pump_from_visitor(visitor: Wire, room: Wire) -> NoReturn:
    try:
        await _pump(visitor, room)
    except RoomError as error:
        if error.fault is not Fault.CLOSED:
            raise
        await visitor.watch()  # The room's last frames are still on their way out.
    raise visitor.error(Fault.CLOSED, "the connection was closed")
