"""One request and its one response, as a site sees them."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import format_size
from orchestrator.door.faults import refuse_visitor, room_failure
from orchestrator.door.filters import RoomFilter
from orchestrator.door.framers import FrameRule
from orchestrator.door.known_heads import KnownHeads
from orchestrator.door.messages import Response, own_lines
from orchestrator.door.paths import is_ours
from orchestrator.door.pool import Pool
from orchestrator.door.relay import Relay
from orchestrator.door.reply import NOT_BEGUN, Reply, date_line
from orchestrator.door.tasks import alongside
from orchestrator.door.wire import RoomError, VisitorError

_log = logging.getLogger(__name__)


class Exchange:
    """Answer it with `respond`, `stream` or `forward`. None raises for what the visitor does."""

    def __init__(
        self,
        reply: Reply,
        caller: Caller | None,
        room_filter: RoomFilter,
        heads: KnownHeads,
        frames: FrameRule,
    ) -> None:
        self.request = reply.head.request
        self.caller = caller
        """The identified user, unless the request came from a page on another origin."""
        self._reply = reply
        self._filter = room_filter
        self._heads = heads
        self._frames = frames

    async def read_body(self, limit: int, on_piece: Callable[[int], None] | None = None) -> bytes:
        """The request's whole body. Unlike the other methods, this raises if the visitor goes."""
        body, pieces = self._reply.request_body, bytearray()
        if b"expect" in self.request.index and not body.is_over:
            await self._reply.send_interim(100, b"")
        while piece := await body.receive():
            if on_piece:
                on_piece(len(piece))
            pieces += piece
            if len(pieces) > limit:
                message = f"The request's body is over {format_size(limit)}."
                raise TentError(Code.TOO_LARGE, message, "Send less.")
        return bytes(pieces)

    async def respond(self, response: Response) -> None:
        try:  # noqa: SIM105 (`suppress` costs three calls)
            await self._reply.respond(response)
        except VisitorError:
            pass

    @asynccontextmanager
    async def stream(
        self, headers: Sequence[tuple[bytes, bytes]]
    ) -> AsyncIterator[Callable[[bytes], Awaitable[None]]]:
        """Answer 200 with a body of unknown length. The block is cancelled if the visitor goes."""
        reply, turn, block = self._reply, trio.StrictFIFOLock(), trio.CancelScope()

        async def send(chunk: bytes) -> None:
            async with turn:
                try:
                    await reply.send(chunk)
                except VisitorError:
                    block.cancel()
                    await trio.lowlevel.checkpoint()
                except trio.Cancelled:
                    block.cancel()  # Nothing can follow half a chunk.
                    raise

        async def cancel_when_gone() -> None:
            with suppress(VisitorError):
                await reply.visitor.watch()
            block.cancel()

        try:
            await reply.begin(200, own_lines(headers) + reply.frame_line + date_line(), None)
            if self.request.method == "HEAD":
                await reply.finish()
                block.cancel()
        except VisitorError:
            block.cancel()
        async with alongside(cancel_when_gone):
            with block:
                yield send
        if not block.cancel_called:
            with suppress(VisitorError):
                await reply.finish()

    async def forward(
        self,
        pool: Pool,
        *,
        head_timeout: float,
        if_not_found: Response | None = None,
        page_tail: bytes = b"",
    ) -> None:
        """Let a room answer, and return when the exchange is over.

        `head_timeout` counts from when the room has the whole request. A room that fails before
        its response has begun raises OUT_OF_TIME or BAD_ANSWER. After that, the visitor's
        connection is cut, so that half a response is not taken for a whole one.

        `page_tail` is markup to follow the response, if that is a page.
        """
        if is_ours(self.request.path):
            raise TentError(
                Code.NOT_FOUND,
                "There is nothing at this path.",
                "Paths under /_t/ are Tentbox's own. Give the workspace's routes other paths.",
            )
        relay = Relay(
            self._reply,
            self._filter,
            self._heads,
            self._frames,
            head_timeout,
            if_not_found,
            page_tail,
        )
        try:
            await relay.run(pool, self.caller.id if self.caller else None)
        except VisitorError as error:
            await refuse_visitor(self._reply, error)
        except RoomError as error:
            if self._reply.progress is NOT_BEGUN:
                raise room_failure(error) from None
            _log.debug("The room of %s cut a response short: %s", self.request.host, error)
