"""Carrying one request to a room, and the room's response back."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

import trio

from orchestrator.door import page_tails
from orchestrator.door.bodies import LAST_CHUNK, Body, as_chunk
from orchestrator.door.filters import RoomFilter, caller_line
from orchestrator.door.forms import as_lines
from orchestrator.door.framers import FrameRule
from orchestrator.door.heads import (
    CHUNKED,
    KEEP_ALIVE,
    WEBSOCKET,
    RequestHead,
    ResponseHead,
    await_response_head,
)
from orchestrator.door.known_heads import KnownHeads
from orchestrator.door.messages import Response
from orchestrator.door.pool import Pool
from orchestrator.door.reply import WEBSOCKET_LINES, Reply, date_line
from orchestrator.door.tasks import alongside
from orchestrator.door.tunnel import tunnel
from orchestrator.door.wire import Fault, RoomError, Watch, Wire

_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_INTERIM_RESPONSES = 32


class _NeverAnsweredError(RoomError):
    """The room closed the connection without one byte of an answer."""


@dataclass(slots=True)
class Relay:
    """Raises `VisitorError` or `RoomError`, by whose fault the exchange ended early."""

    reply: Reply
    room_filter: RoomFilter
    heads: KnownHeads
    frames: FrameRule
    head_timeout: float
    if_not_found: Response | None
    page_tail: bytes
    _is_all_sent: bool = False

    async def run(self, pool: Pool, caller: str | None) -> None:
        reply, body = self.reply, self.reply.request_body
        opening = self._request_head(caller)
        if not body.is_over:
            opening += self._framed(body.take())
            if b"expect" in reply.head.request.index and not body.is_over:
                await reply.send_interim(100, b"")
        may_resend = body.is_over and reply.head.request.method in _SAFE_METHODS
        if idle := pool.take_idle():
            try:
                return await self._attempt(pool, idle, opening)
            except _NeverAnsweredError:
                if not may_resend:
                    raise
        return await self._attempt(pool, await pool.open(reply.visitor), opening)

    def _request_head(self, caller: str | None) -> bytes:
        head = self.reply.head
        request, form = head.request, head.request.form
        if form.onward is None:
            form.onward = form.template(self.room_filter.for_room(request)) + _framing_line(head)
        lines = form.onward % request.index
        if self.page_tail:
            lines = page_tails.asking_for_plain_text(lines)
        start = request.method.encode(), b" ", head.target, b" HTTP/1.1\r\n"
        return b"".join((*start, lines, caller_line(caller), b"\r\n"))

    def _framed(self, piece: bytes) -> bytes:
        if self.reply.head.framing is not CHUNKED:
            return piece
        return as_chunk(piece) + (LAST_CHUNK if self.reply.request_body.is_over else b"")

    async def _attempt(self, pool: Pool, room: Wire, opening: bytes) -> None:
        is_reusable = self._is_all_sent = False
        try:
            if self.reply.request_body.is_over:
                is_reusable = await self._ask(room, opening)
            else:
                is_reusable = await self._upload(room, opening)
        finally:
            if is_reusable and self._is_all_sent:
                pool.give_back(room)
            else:
                room.close()

    async def _ask(self, room: Wire, request: bytes) -> bool:
        watch, response = self.reply.visitor.watch, None
        await self._send_request(room, request)
        try:
            has_answered = await room.fill_promptly()
        except RoomError:
            raise _never_answered() from None
        if has_answered:
            response = self.heads.take_response(room, self.reply.head.request.method)
        if response is None or response.status < 200:
            head_wait = trio.CancelScope(deadline=trio.current_time() + self.head_timeout)
            response = await self._await_final_head(room, response, head_wait, watch)
        return await self._pass_response(room, response, watch)

    async def _upload(self, room: Wire, opening: bytes) -> bool:
        head_wait = trio.CancelScope()

        async def upload_then_watch() -> NoReturn:
            await self._send_request(room, opening)
            head_wait.deadline = trio.current_time() + self.head_timeout
            await self.reply.visitor.watch()

        # The room may answer before it has read everything, or while it reads.
        async with alongside(upload_then_watch):
            response = await self._await_final_head(room, None, head_wait, None)
            return await self._pass_response(room, response, None)

    async def _send_request(self, room: Wire, opening: bytes) -> None:
        body = self.reply.request_body
        try:
            await room.send(opening)
            while not body.is_over:
                await room.send(self._framed(await body.receive()))
            self._is_all_sent = True
        except RoomError as error:
            # A room that refuses an upload may close on it, and its answer is still to be read.
            if error.fault is not Fault.CLOSED:
                raise
            self.reply.close_afterwards()

    async def _await_final_head(
        self, room: Wire, response: ResponseHead | None, wait: trio.CancelScope, watch: Watch | None
    ) -> ResponseHead:
        """`response` is the first head, if that has been taken."""
        method = self.reply.head.request.method
        with wait:
            if response is None and not room.buffer:
                await _await_first_byte(room, watch)
            for _ in range(_INTERIM_RESPONSES):
                while not (response := response or self.heads.take_response(room, method)):
                    await await_response_head(room, watch)
                if response.status >= 200 or response.status == 101:
                    return response
                if response.status != 100:  # The door has met any `Expect` itself.
                    lines = as_lines(self.room_filter.for_visitor(response))
                    await self.reply.send_interim(response.status, lines)
                response = None
            raise RoomError(Fault.MALFORMED, "it sent one interim response after another")
        raise RoomError(Fault.STALLED, f"no answer began within {self.head_timeout:g} s")

    async def _pass_response(self, room: Wire, response: ResponseHead, watch: Watch | None) -> bool:
        """Returns whether the room's connection is ready for another request."""
        if response.status == 101:
            await self._pass_websocket(room, response)
            return False
        reply, body = self.reply, Body(room, response.framing)
        first = body.take()
        if response.status == 404 and self.if_not_found is not None:
            await reply.respond(self.if_not_found)
            return body.is_over and response.afterwards is KEEP_ALIVE

        length, tail = response.length, b""
        if body.is_over and response.framing is CHUNKED:
            length = len(first)
        form, frames = response.form, self.frames
        if form.onward is None or form.frames is not frames:
            headers = self.room_filter.for_visitor(response)
            headers = frames.apply(headers, response.index, response.status)
            form.onward, form.frames = form.template(headers), frames
        lines = form.onward % response.index
        if self.page_tail and page_tails.takes_a_tail(response):
            lines, tail = page_tails.never_stored(lines), self.page_tail
            length = None if length is None else length + len(tail)
        if b"date" not in response.index:
            lines += date_line()
        if body.is_over and not tail:
            await reply.send_whole(response.status, lines, length, first)
        else:
            await reply.begin(response.status, lines, length, first)
            while not body.is_over:
                await reply.send(await body.receive(watch))
            await reply.send(tail)
            await reply.finish()
        return response.afterwards is KEEP_ALIVE

    async def _pass_websocket(self, room: Wire, response: ResponseHead) -> None:
        visitor = self.reply.visitor
        if not (self.reply.head.afterwards is response.afterwards is WEBSOCKET):
            raise RoomError(Fault.MALFORMED, "it switched to a protocol that nobody asked for")
        if visitor.overrun:
            raise visitor.error(Fault.MALFORMED, "it sent too much before the WebSocket was open")
        await self.reply.switch_to_websocket(as_lines(self.room_filter.for_visitor(response)))
        await tunnel(visitor, room)


def _framing_line(head: RequestHead) -> bytes:
    if head.afterwards is WEBSOCKET:
        return WEBSOCKET_LINES
    if not isinstance(head.framing, int):
        return b"Transfer-Encoding: chunked\r\n"
    is_stated = b"content-length" in head.request.index
    return b"Content-Length: %d\r\n" % head.framing if is_stated else b""


async def _await_first_byte(room: Wire, watch: Watch | None) -> None:
    with suppress(RoomError):
        if await room.fill(watch):
            return
    raise _never_answered()


def _never_answered() -> RoomError:
    return _NeverAnsweredError(Fault.CLOSED, "the connection was closed")
