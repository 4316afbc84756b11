"""One request and its one response, as a site sees them."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.door.faults import refuse_visitor, room_failure
from orchestrator.door.filters import RoomFilter
from orchestrator.door.messages import Response
from orchestrator.door.paths import is_ours
from orchestrator.door.pool import Pool
from orchestrator.door.relay import Relay
from orchestrator.door.reply import Progress, Reply, own_headers
from orchestrator.door.tasks import alongside
from orchestrator.door.wire import RoomError, VisitorError

_log = logging.getLogger(__name__)


class Exchange:
    """Answer it with one of the three methods. None raises for what the visitor does."""

    def __init__(self, reply: Reply, room_filter: RoomFilter) -> None:
        self.request = reply.head.request
        self.caller = room_filter.caller
        """The identified user, unless the request came from a page on another origin."""
        self._reply = reply
        self._filter = room_filter

    async def respond(self, response: Response) -> None:
        with suppress(VisitorError):
            await self._reply.respond(response)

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
            await reply.begin(200, own_headers(headers), None)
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
        self, pool: Pool, *, head_timeout: float, if_not_found: Response | None = None
    ) -> None:
        """Let a room answer, and return when the exchange is over.

        `head_timeout` counts from when the room has the whole request. A room that fails before
        its response has begun raises OUT_OF_TIME or BAD_ANSWER. After that, the visitor's
        connection is cut, so that half a response is not taken for a whole one.
        """
        if is_ours(self.request.path):
            raise TentError(
                Code.NOT_FOUND,
                "There is nothing at this path.",
                "Paths under /_t/ are Tentbox's own. Give the workspace's routes other paths.",
            )
        try:
            await Relay(self._reply, self._filter, pool, head_timeout, if_not_found).run()
        except VisitorError as error:
            await refuse_visitor(self._reply, error)
        except RoomError as error:
            if self._reply.progress is Progress.NOT_BEGUN:
                raise room_failure(error) from None
            _log.debug("The room of %s cut a response short: %s", self.request.host, error)
