"""Accepting connections, and letting them go."""

import logging
import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from typing import NoReturn

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.usage import Usage
from orchestrator.door.access_log import AccessLog
from orchestrator.door.asset_cache import AssetCache
from orchestrator.door.cookies import CookieFilter
from orchestrator.door.faults import refuse
from orchestrator.door.filters import RoomFilter
from orchestrator.door.heads import unread_head
from orchestrator.door.known_heads import KnownHeads
from orchestrator.door.limits import Limits
from orchestrator.door.peers import Network, Peer
from orchestrator.door.reply import Reply
from orchestrator.door.seats import Seats
from orchestrator.door.site import LookUp
from orchestrator.door.ticker import Ticker
from orchestrator.door.visit import Visit
from orchestrator.door.wire import VisitorError, Wire

_log = logging.getLogger(__name__)

_DEFAULT_LIMITS = Limits()
# With no address, since a pod's may well lie in the range of the front proxies.
_A_BOX = Peer()


class Door:
    def __init__(
        self,
        *,
        product_cookies: Sequence[str],
        front_proxies: Sequence[Network] = (),
        limits: Limits = _DEFAULT_LIMITS,
        access_log: AccessLog | None = None,
    ) -> None:
        self.assets = AssetCache()
        self.responses = defaultdict[int, int](int)
        """How many it has given, by status."""
        self._cookies = CookieFilter(product_cookies)
        self._front_proxies = tuple(front_proxies)
        self._limits = limits
        self._access_log = access_log
        self._seats = Seats(limits.connections)
        self._ticker = Ticker()
        self._heads = KnownHeads()
        self._accepting = trio.CancelScope()
        self._visitors = Usage()

    @property
    def connections(self) -> int:
        return self._seats.taken

    async def serve(self, listeners: Sequence[trio.SocketListener], look_up: LookUp) -> NoReturn:
        """Attend to every connection until cancelled, and then close the listeners."""

        async def attend(stream: trio.SocketStream) -> None:
            with self._visitors:
                await self.attend(stream, look_up, Peer.of(stream, self._front_proxies))

        for listener in listeners:
            _probe_silent_peers(listener)
        async with trio.open_nursery() as visitors:
            visitors.start_soon(self.keep_time)
            with self._accepting:
                await trio.serve_listeners(attend, list(listeners), handler_nursery=visitors)
        raise AssertionError("Only cancelling ends it.")

    async def keep_time(self) -> None:
        """Until cancelled. `serve` does this too."""
        await self._ticker.run()

    async def drain(self) -> None:
        """Stop listening, and wait for the responses under way. No connection gets another."""
        self._accepting.cancel()
        self._seats.dismiss_all()
        await self._visitors.until_unused()

    async def attend(self, stream: trio.SocketStream, look_up: LookUp, peer: Peer = _A_BOX) -> None:
        """Answer one connection's requests and close it. Nothing that its peer does is raised.

        `keep_time` must be running.
        """
        with closing(Wire(stream, VisitorError, self._limits, self._ticker)) as visitor:
            if not self._seats.take(visitor):
                self.responses[503] += 1
                await refuse(Reply(visitor, unread_head()), _too_many_connections(), 503)
                with trio.move_on_after(0.5):  # Briefly, since nothing caps these connections.
                    await visitor.linger()
                return
            try:
                await Visit(
                    visitor,
                    RoomFilter(self._cookies, peer),
                    self._heads,
                    look_up,
                    self._seats,
                    self.responses,
                    self._access_log,
                ).answer_all()
            except Exception:
                _log.exception("A visitor's connection failed.")
            finally:
                self._seats.leave(visitor)


def _probe_silent_peers(listener: trio.SocketListener) -> None:
    """Or a visitor that vanishes would keep its WebSocket open, and its room awake, for ever."""
    set_option = listener.socket.setsockopt  # Each connection inherits them.
    set_option(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    set_option(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    set_option(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 15)
    set_option(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, 4)


def _too_many_connections() -> TentError:
    return TentError(
        Code.OVER_LIMIT, "The door has too many open connections.", "Try again in a moment."
    )
