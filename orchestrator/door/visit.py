"""One visitor's connection: each of its requests is taken to the site of its host."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.door.access_log import AccessLog
from orchestrator.door.exchange import Exchange
from orchestrator.door.faults import as_told, refuse, refuse_visitor
from orchestrator.door.filters import RoomFilter
from orchestrator.door.heads import RequestHead, await_request_head, unread_head
from orchestrator.door.known_heads import KnownHeads
from orchestrator.door.origins import is_anonymous
from orchestrator.door.paths import is_call
from orchestrator.door.reply import NOT_BEGUN, Reply
from orchestrator.door.seats import Seats
from orchestrator.door.site import LookUp
from orchestrator.door.wire import Fault, VisitorError, Wire

VISITOR_LEFT = 499
"""Recorded, as nginx does, for a request whose visitor went before it was answered."""


@dataclass(slots=True)
class Visit:
    visitor: Wire
    room_filter: RoomFilter
    heads: KnownHeads
    look_up: LookUp
    seats: Seats
    responses: defaultdict[int, int]
    access_log: AccessLog | None

    async def answer_all(self) -> None:
        visitor, peer = self.visitor, self.room_filter.peer
        clock = trio.lowlevel.current_clock().current_time
        now = clock()
        while True:
            visitor.traffic, visitor.sent = None, 0
            try:
                if visitor.buffer:
                    await trio.lowlevel.checkpoint()  # Or a pipeline would keep all others waiting.
                else:
                    await visitor.fill_promptly()
                head = self.heads.take_request(visitor, peer) or await self._await_head(now)
            except VisitorError as error:
                reply = Reply(visitor, unread_head(visitor.buffer))
                with self.seats.waiting(visitor):
                    await refuse_visitor(reply, error)
                if reply.status:
                    self._record(reply, None, 0)
                break
            if head is None:
                return
            reply, began = Reply(visitor, head), clock()
            caller = await self._answer(reply, began)
            now = clock()
            self._record(reply, caller, now - began)
            if not reply.leaves_connection_usable:
                if reply.would_seem_whole_if_closed:
                    visitor.reset_on_close()
                    return
                break
            if not (reply.request_body.is_over or await self._skip_request_body(reply)):
                break
        with self.seats.waiting(visitor):
            await visitor.linger()

    async def _await_head(self, idle_since: float) -> RequestHead | None:
        """None when the connection ends between requests, or has to give up its seat."""
        visitor = self.visitor
        if visitor.is_ending:
            return None
        visitor.buffer = visitor.buffer.lstrip(b"\r\n")
        with self.seats.waiting(visitor) as wait:
            wait.deadline = idle_since + visitor.limits.idle_seconds
            if not (visitor.buffer or await visitor.fill()):
                return None
            wait.deadline = trio.current_time() + visitor.limits.head_seconds
            while not (head := self.heads.take_request(visitor, self.room_filter.peer)):
                await await_request_head(visitor)
            return head
        if visitor.buffer and visitor in self.seats:
            raise VisitorError(Fault.STALLED, "its head came too slowly")
        return None

    async def _answer(self, reply: Reply, now: float) -> str | None:
        """Returns whose request it was."""
        head, request, site, caller = reply.head, reply.head.request, None, None
        try:
            site = self.look_up(request.host)
            if site is None:
                raise _unknown_host(request.host)
            reply.frame_line = site.frames.line
            if head.framing:
                reply.request_body.check_size()
            if b"expect" in request.index and request.index[b"expect"].lower() != b"100-continue":
                with self.seats.waiting(self.visitor):
                    await refuse(reply, _unknown_expectation(), 417)
                return None
            anonymous = is_anonymous(head, self.room_filter.peer)
            user = await site.identify(request, anonymous=anonymous)
            caller = user if user and user.id and not anonymous else None

            traffic = site.traffic
            traffic.admit(now)
            if is_call(request.path):
                traffic.calls += 1
            traffic.bytes_in += head.size
            self.visitor.traffic = traffic
            try:
                await site.answer(
                    Exchange(reply, caller, self.room_filter, self.heads, site.frames)
                )
            finally:
                traffic.open -= 1
            if reply.progress is NOT_BEGUN:
                raise RuntimeError("The site returned without a response.")
        except Exception as failure:
            with self.seats.waiting(self.visitor):
                if isinstance(failure, VisitorError):
                    await refuse_visitor(reply, failure)
                else:
                    live = site is not None and site.live
                    await refuse(reply, as_told(failure, request.host, live=live))
        return caller.id if caller else None

    async def _skip_request_body(self, reply: Reply) -> bool:
        """Read past what nobody read of the body, and say whether the next request is in reach."""
        with self.seats.waiting(self.visitor), suppress(VisitorError):
            while not reply.request_body.is_over:
                await reply.request_body.receive()
        return reply.request_body.is_over

    def _record(self, reply: Reply, caller: str | None, seconds: float) -> None:
        status = reply.status if reply.status >= 200 or reply.status == 101 else VISITOR_LEFT
        self.responses[status] += 1
        if self.access_log:
            peer = self.room_filter.peer
            self.access_log.add(peer, reply.head, caller, status, self.visitor.sent, seconds)


def _unknown_host(host: str) -> TentError:
    return TentError(
        Code.UNKNOWN_HOST,
        f"There is no workspace at {host or 'this address'}.",
        "Check the address. The workspace may have been removed.",
    )


def _unknown_expectation() -> TentError:
    return TentError(
        Code.BAD_INPUT,
        "The request has an expectation that the door cannot meet.",
        "Send `Expect: 100-continue`, or no `Expect` header.",
    )
