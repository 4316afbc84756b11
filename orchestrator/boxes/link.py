"""The orchestrator's end of a box's link. `docs/protocols.md` has the messages."""

import contextlib
import itertools
import json
import re
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import trio

from orchestrator.base.plain import parse_small
from orchestrator.base.quantities import KB, MB, format_size
from orchestrator.boxes.runtime import Container, Kind

# The longest honest line holds a build's findings. An eval's result follows its line, unescaped.
MAX_LINE = {Kind.BUILD: 4 * MB, Kind.ROOM: KB, Kind.BROWSER: KB, Kind.PACKAGE: MB}
MAX_TEXT = {Kind.BUILD: 0, Kind.ROOM: 0, Kind.BROWSER: 16 * MB, Kind.PACKAGE: 0}
MAX_OPENING = 64
MAX_FIRST_LINE = KB
MAX_VISITS = 256
OPENING_TIMEOUT = 30.0

OnVisit = Callable[[trio.SocketStream], Awaitable[None]]
OnReach = Callable[[trio.SocketStream, bytes], Awaitable[None]]
T = TypeVar("T")


class BrokenLinkError(Exception):
    """The box did what the protocol does not allow. The text reads on from "The box …"."""


@dataclass(eq=False)
class _Awaited(Generic[T]):
    arrived: trio.Event = field(default_factory=trio.Event)
    values: list[T] = field(default_factory=list)

    def deliver(self, value: T) -> None:
        self.values.append(value)
        self.arrived.set()

    async def wait(self) -> T:
        await self.arrived.wait()
        return self.values[0]


Question = _Awaited[object]


class Link:
    """Its methods would wait for ever on a box that is gone, so `Box` cancels them."""

    def __init__(self, kind: Kind, on_open: Callable[[], None], on_visit: OnVisit | None) -> None:
        self._kind = kind
        self._on_open: Callable[[], None] | None = on_open
        self.on_visit = on_visit
        self.on_reach: OnReach | None = None
        self.on_engine: OnVisit | None = None
        self._visits = trio.CapacityLimiter(MAX_VISITS)
        self._ids = itertools.count(1)
        self._questions: dict[int, Question] = {}
        self._dials: deque[_Awaited[trio.SocketStream]] = deque()
        self._dials_owed = 0
        # So that a crowd of visitors never has the room overrun the listener.
        self._dialling = trio.CapacityLimiter(MAX_OPENING)
        # One task writes, so that a caller who gives up never leaves half a line behind.
        self._outbox, self._to_write = trio.open_memory_channel[bytes](0)

    async def tell(self, op: str, **fields: object) -> None:
        await self._outbox.send(json.dumps({"op": op, **fields}).encode() + b"\n")

    async def ask(self, op: str, **fields: object) -> object:
        return await (await self.pose(op, **fields)).wait()

    async def pose(self, op: str, **fields: object) -> Question:
        # It stays until it is answered, even if we give up: each id has exactly one answer.
        question_id = next(self._ids)
        question = self._questions[question_id] = _Awaited()
        await self.tell(op, id=question_id, **fields)
        return question

    async def dial(self) -> trio.SocketStream:
        """Have a room open a connection on which it answers HTTP."""
        async with self._dialling:
            return await self._dial()

    async def _dial(self) -> trio.SocketStream:
        connection = _Awaited[trio.SocketStream]()
        self._dials.append(connection)
        self._dials_owed += 1
        try:
            await self.tell("dial")
            await connection.arrived.wait()
        except BaseException:
            if connection.values:
                connection.values[0].socket.close()
            else:
                self._dials.remove(connection)
            raise
        return connection.values[0]

    async def run(self, container: Container) -> None:
        """Attend to the box's connections until it closes `control`. Raises BrokenLinkError."""
        opening = trio.Semaphore(MAX_OPENING)
        try:
            async with trio.open_nursery() as nursery:
                while True:
                    await opening.acquire()
                    nursery.start_soon(self._attend, await container.accept(), opening, nursery)
        except* BrokenLinkError as group:
            raise group.exceptions[0] from None

    async def _attend(
        self, stream: trio.SocketStream, opening: trio.Semaphore, nursery: trio.Nursery
    ) -> None:
        with contextlib.ExitStack() as ours:
            ours.callback(stream.socket.close)
            purpose = await first_line(stream)
            opening.release()
            if purpose == b"control\n" and self._on_open:
                self._on_open()
                self._on_open = None
                nursery.start_soon(self._write, stream)
                await self._read(stream)
                nursery.cancel_scope.cancel()
            elif purpose == b"serve\n" and self._dials_owed:
                self._dials_owed -= 1
                if self._dials:  # else whoever asked has gone
                    self._dials.popleft().deliver(stream)
                    ours.pop_all()
            elif purpose == b"visit\n" and self.on_visit:
                if self._visits.available_tokens >= 1:
                    async with self._visits:
                        await self.on_visit(stream)
            elif purpose == b"engine\n" and self.on_engine:
                attend, self.on_engine = self.on_engine, None
                await attend(stream)
            elif (wanted := re.fullmatch(rb"reach (.*)\n", purpose)) and self.on_reach:
                await self.on_reach(stream, wanted[1])
            elif purpose:
                raise BrokenLinkError(f"opened a connection on its link with {purpose[:60]!r}")

    async def _write(self, stream: trio.SocketStream) -> None:
        # The reader learns of a closed connection too, and ends the link.
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for line in self._to_write:
                await stream.send_all(line)

    async def _read(self, stream: trio.SocketStream) -> None:
        inflow = _Inflow(stream)
        with contextlib.suppress(trio.BrokenResourceError, EOFError):
            while True:
                line = await inflow.line(MAX_LINE[self._kind])
                match parse_small(line):
                    case {"id": int(asked), "value": dict(value), "text": int(size)} if (
                        asked in self._questions and 0 <= size <= MAX_TEXT[self._kind]
                    ):
                        text = (await inflow.exactly(size)).decode(errors="replace")
                        self._questions.pop(asked).deliver({**value, "text": text})
                    case {"id": int(asked), "value": dict(value), "data": int(size)} if (
                        asked in self._questions and 0 <= size <= MAX_TEXT[self._kind]
                    ):
                        data = await inflow.exactly(size)
                        self._questions.pop(asked).deliver({**value, "data": data})
                    case {"id": int(asked), "value": value, **rest} if (
                        asked in self._questions and not rest
                    ):
                        self._questions.pop(asked).deliver(value)
                    case _:
                        raise BrokenLinkError(f"sent {line[:60]!r} on its link, which is no answer")


class _Inflow:
    """Raises EOFError once the box has closed the connection."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream = stream
        self._buffer = bytearray()

    async def line(self, limit: int) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched, limit)) < 0:
            if (searched := len(self._buffer)) >= limit:
                raise BrokenLinkError(f"sent a line of over {format_size(limit)} on its link")
            await self._fill()
        return await self.exactly(end + 1)

    async def exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            await self._fill()
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    async def _fill(self) -> None:
        if not (data := await self._stream.receive_some()):
            raise EOFError
        self._buffer += data


async def first_line(stream: trio.SocketStream) -> bytes:
    """The line that opens a connection, and not a byte of what follows it."""
    line = b""
    with trio.move_on_after(OPENING_TIMEOUT), contextlib.suppress(OSError):
        while len(line) < MAX_FIRST_LINE and not line.endswith(b"\n"):
            if not (ahead := await stream.socket.recv(MAX_FIRST_LINE - len(line), socket.MSG_PEEK)):
                break
            line += await stream.socket.recv(ahead.find(b"\n") + 1 or len(ahead))
    return line
