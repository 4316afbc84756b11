"""A door on loopback, with a site and a room of the test's own.

Visitors and rooms read with h11, so that the door's output is judged by a parser it does not share.
"""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import h11
import trio

from orchestrator.base.names import Caller
from orchestrator.door import (
    Door,
    Exchange,
    FrameRule,
    Headers,
    Limits,
    Pool,
    Request,
    Response,
    Site,
    Traffic,
)
from orchestrator.door.access_log import AccessLog
from orchestrator.door.peers import Network

HOST = "app.test"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
UPGRADE = ("Connection: Upgrade", "Upgrade: websocket")
CHUNKED = "Transfer-Encoding: chunked"


def message(start: str, *lines: str, body: bytes = b"") -> bytes:
    return "\r\n".join([start, *lines, "", ""]).encode("latin-1") + body


def request(*lines: str, to: str = "GET /", body: bytes = b"", host: str = HOST) -> bytes:
    length = [f"Content-Length: {len(body)}"] if body and CHUNKED not in lines else []
    return message(f"{to} HTTP/1.1", f"Host: {host}", *lines, *length, body=body)


def response(*lines: str, status: int = 200, body: bytes = b"") -> bytes:
    return message(f"HTTP/1.1 {status} X", *lines, f"Content-Length: {len(body)}", body=body)


def open_descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


@dataclass
class Message:
    headers: Headers
    status: int = 0
    line: str = ""
    body: bytes = b""
    trailers: Headers = field(default_factory=list)

    def all(self, name: str) -> list[str]:
        return [v.decode("latin-1") for n, v in self.headers if n.decode().lower() == name]


class End:
    """The test's end of a connection, as a visitor or as a room."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self.stream = stream
        self._unread = b""

    async def send(self, data: bytes) -> None:
        await self.stream.send_all(data)

    async def ask(self, data: bytes) -> Message:
        await self.send(data)
        return await self.response("HEAD" if data.startswith(b"HEAD") else "GET")

    async def response(self, method: str = "GET") -> Message:
        parser = h11.Connection(h11.CLIENT)
        parser.send(
            h11.Request(method=method, target="/", headers=[("host", ""), ("upgrade", "x")])
        )
        return await self._receive(parser)

    async def request(self) -> Message:
        return await self._receive(h11.Connection(h11.SERVER, max_incomplete_event_size=2**20))

    async def until(self, marker: bytes) -> bytes:
        while marker not in self._unread:
            self._unread += await self._more()
        before, _, self._unread = self._unread.partition(marker)
        return before + marker

    async def rest(self) -> bytes:
        """All that comes until the door closes the connection."""
        with suppress(EOFError, trio.BrokenResourceError):
            while True:
                self._unread += await self._more()
        return self._unread

    async def _more(self) -> bytes:
        if data := await self.stream.receive_some():
            return bytes(data)
        raise EOFError

    async def _receive(self, parser: h11.Connection) -> Message:
        if self._unread:
            parser.receive_data(self._unread)
        received, body = Message([]), bytearray()
        while True:
            match event := parser.next_event():
                case h11.NEED_DATA:
                    parser.receive_data(await self.stream.receive_some())
                case h11.ConnectionClosed():
                    raise EOFError
                case h11.Request():
                    line = f"{event.method.decode()} {event.target.decode()}"
                    received = Message(event.headers.raw_items(), line=line)
                case h11.Response() | h11.InformationalResponse():
                    received = Message(event.headers.raw_items(), event.status_code)
                    if event.status_code < 200:
                        break
                case h11.Data():
                    body += event.data
                case h11.EndOfMessage():
                    received.body, received.trailers = bytes(body), event.headers.raw_items()
                    break
        self._unread = parser.trailing_data[0]
        return received


class Rig:
    """A door's only site. Replace `site`, `room` or `room_says` to change what happens."""

    def __init__(self, nursery: trio.Nursery, sockets: AsyncExitStack, door: Door) -> None:
        self.nursery, self._sockets, self.door = nursery, sockets, door
        self.port = 0
        self.live = False
        self.traffic = Traffic()
        self.user: str | None = None
        self.identified: list[Request] = []
        self.site: Callable[[Exchange], Awaitable[None]] = self._forward
        self.head_timeout = 30.0
        self.if_not_found: Response | None = None
        self.page_tail = b""
        self.pool = Pool(self._connect)
        self.room: Callable[[End], Awaitable[None]] = self._answer_every_request
        self.room_says = OK
        self.room_ends: list[End] = []
        self.seen: list[Message] = []

    def look_up(self, host: str) -> Site | None:
        return self if host == HOST else None

    @property
    def frames(self) -> FrameRule:
        return FrameRule(["https://product.test"], live=self.live)

    async def identify(self, request: Request, *, anonymous: bool) -> Caller | None:
        self.identified.append(request)
        return Caller(self.user) if self.user else None

    async def answer(self, exchange: Exchange) -> None:
        await self.site(exchange)

    async def visit(self) -> End:
        stream = await trio.open_tcp_stream("127.0.0.1", self.port)
        return End(await self._sockets.enter_async_context(stream))

    def visit_by_unix_socket(self) -> End:
        ours, doors = self._socket_pair()
        self.nursery.start_soon(self.door.attend, doors, self.look_up)
        return End(ours)

    async def ask(self, data: bytes) -> Message:
        return await (await self.visit()).ask(data)

    async def room_sees(self, data: bytes) -> Message:
        assert (await self.ask(data)).status == 200
        return self.seen[-1]

    async def visitor_gets(self, data: bytes) -> Message:
        self.room_says = data
        return await self.ask(request())

    async def hold_room(self, visitor: End, data: bytes) -> End:
        """Send a request, and hand the test the room's end of the connection that it goes to."""
        sender, receiver = trio.open_memory_channel[End](1)
        self.room = sender.send
        await visitor.send(data)
        return await receiver.receive()

    async def _forward(self, exchange: Exchange) -> None:
        await exchange.forward(
            self.pool,
            head_timeout=self.head_timeout,
            if_not_found=self.if_not_found,
            page_tail=self.page_tail,
        )

    def _socket_pair(self) -> tuple[trio.SocketStream, trio.SocketStream]:
        ours, doors = trio.socket.socketpair()
        self._sockets.callback(ours.close)
        return trio.SocketStream(ours), trio.SocketStream(doors)

    async def _connect(self) -> trio.SocketStream:
        ours, doors = self._socket_pair()
        self.room_ends.append(End(ours))
        self.nursery.start_soon(self.room, self.room_ends[-1])
        return doors

    async def _answer_every_request(self, room: End) -> None:
        gone = (trio.BrokenResourceError, trio.ClosedResourceError)
        with suppress(EOFError, h11.RemoteProtocolError, *gone):
            while True:
                self.seen.append(await room.request())
                await room.send(self.room_says)


@asynccontextmanager
async def open_rig(
    *,
    product_cookies: Sequence[str] = ("tent_*",),
    front_proxies: Sequence[Network] = (),
    limits: Limits | None = None,
    access_log: AccessLog | None = None,
) -> AsyncIterator[Rig]:
    door = Door(
        product_cookies=product_cookies,
        front_proxies=front_proxies,
        limits=limits or Limits(),
        access_log=access_log,
    )
    async with AsyncExitStack() as sockets, trio.open_nursery() as nursery:
        rig = Rig(nursery, sockets, door)
        sockets.callback(rig.pool.close)
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        sockets.callback(listeners[0].socket.close)
        rig.port = listeners[0].socket.getsockname()[1]
        nursery.start_soon(partial(door.serve, listeners, rig.look_up))
        yield rig
        nursery.cancel_scope.cancel()
