"""The one TCP port that all of a home's pods dial. A token says whose a connection is."""

import contextlib
import secrets
import socket
import weakref
from collections import Counter
from collections.abc import AsyncIterator
from typing import NoReturn

import trio

from orchestrator.base.config_types import Listen
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB
from orchestrator.base.sockets import accept, listen_tcp
from orchestrator.boxes.link import first_line

# Connections from one address that no box has taken yet.
MAX_WAITING = 512
PURPOSES = (b"", b"start", b"stdout", b"stderr")
MOST_DATAGRAMS_READ = 4096
# A policy's enforcer forgets a silent connection, and then drops what we send on it. This also
# ends a box that is cut off from us alone, which Kubernetes would never report.
_KEEP_ALIVE = {socket.TCP_KEEPIDLE: 60, socket.TCP_KEEPINTVL: 10, socket.TCP_KEEPCNT: 6}


class Line:
    """One box's connections."""

    def __init__(self) -> None:
        self.token = secrets.token_hex(32)
        self.peer: str | None = None
        """Where the token first came from, which was before any of a project's code had run."""
        self._channels = {one: trio.open_memory_channel[trio.SocketStream](0) for one in PURPOSES}
        self._streams = weakref.WeakSet[trio.SocketStream]()

    async def accept(self, purpose: bytes = b"") -> trio.SocketStream:
        try:
            return await self._channels[purpose][1].receive()
        except trio.EndOfChannel:  # It is cut, and the box's end will cancel this.
            return await trio.sleep_forever()

    async def hand_over(self, stream: trio.SocketStream, purpose: bytes) -> bool:
        self._streams.add(stream)
        with contextlib.suppress(trio.ClosedResourceError):
            await self._channels[purpose][0].send(stream)
            return True
        return False

    def cut(self) -> None:
        """A lost node closes no connection, and whoever reads one would wait for ever."""
        for sender, _ in self._channels.values():
            sender.close()
        for stream in self._streams:
            with contextlib.suppress(OSError):
                stream.socket.shutdown(socket.SHUT_RDWR)


class Switchboard:
    def __init__(self, listener: trio.SocketListener, tripwire: socket.socket) -> None:
        self.port: int = listener.socket.getsockname()[1]
        self._listener = listener
        self._tripwire = tripwire
        self._leaking = weakref.WeakSet[Line]()
        self._lines: dict[bytes, Line] = {}
        self._waiting = Counter[str]()

    def open_line(self) -> Line:
        line = Line()
        self._lines[line.token.encode()] = line
        return line

    def close_line(self, line: Line) -> None:
        self._lines.pop(line.token.encode(), None)
        line.cut()

    def has_leaked(self, line: Line) -> bool:
        """Whether a datagram of its box got past the policy, since this was last asked.

        A box sends them before it dials, so there is nothing to wait for.
        """
        with contextlib.suppress(BlockingIOError):
            for _ in range(MOST_DATAGRAMS_READ):
                if sender := self._lines.get(self._tripwire.recv(KB).strip()):
                    self._leaking.add(sender)
        has_leaked = line in self._leaking
        self._leaking.discard(line)
        return has_leaked

    async def run(self) -> NoReturn:
        async with trio.open_nursery() as nursery:
            while True:
                stream = await accept(self._listener)
                peer = _address_of(stream)
                if peer and self._waiting[peer] < MAX_WAITING:
                    self._waiting[peer] += 1
                    nursery.start_soon(self._put_through, stream, peer)
                else:
                    stream.socket.close()
        raise AssertionError

    async def _put_through(self, stream: trio.SocketStream, peer: str) -> None:
        is_taken = False
        try:
            token, _, purpose = (await first_line(stream)).removesuffix(b"\n").partition(b" ")
            if (line := self._lines.get(token)) and purpose in PURPOSES:
                line.peer = line.peer or peer
                is_taken = line.peer == peer and await line.hand_over(stream, purpose)
        finally:
            self._waiting[peer] -= 1
            if not self._waiting[peer]:
                del self._waiting[peer]
            if not is_taken:
                stream.socket.close()


@contextlib.asynccontextmanager
async def open_switchboard(listen: Listen) -> AsyncIterator[Switchboard]:
    fix = "Change kubernetes.listen."
    async with await listen_tcp(listen, "The boxes' link", fix) as listener:
        # Each connection inherits these.
        listener.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for option, value in _KEEP_ALIVE.items():
            listener.socket.setsockopt(socket.IPPROTO_TCP, option, value)
        with socket.socket(listener.socket.family, socket.SOCK_DGRAM) as tripwire:
            tripwire.setblocking(False)
            try:
                tripwire.bind(listener.socket.getsockname())
            except OSError as error:
                message = f"The boxes' link cannot have UDP on {listen} too: {error.strerror}."
                raise TentError(Code.IN_USE, message, fix) from error
            yield Switchboard(listener, tripwire)


def _address_of(stream: trio.SocketStream) -> str | None:
    try:
        return str(stream.socket.getpeername()[0])
    except OSError:  # It has hung up already.
        return None
