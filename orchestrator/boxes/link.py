"""The orchestrator's end of a box's link. `docs/protocols.md` has the messages."""

import contextlib
import json
import re
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import trio

from orchestrator.base.quantities import KB, MB, format_size
from orchestrator.boxes.runtime import Container, Kind

# The longest honest message holds a build's findings, or an eval's result with JSON's escapes.
MAX_MESSAGE = {Kind.BUILD: 4 * MB, Kind.ROOM: KB, Kind.BROWSER: 40 * MB}
MAX_OPENING = 64
MAX_VISITS = 256
OPENING_TIMEOUT = 30.0

# An honest message is a few long strings. Megabytes of `[[],[],…` would take gigabytes to parse.
_MOSTLY_STRINGS = re.compile(rb'(?:[^"]{0,32}+"(?:[^"\\]++|\\.)*+"){0,16}+[^"]{0,32}+')

OnVisit = Callable[[trio.SocketStream], Awaitable[None]]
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


class Link:
    """Its methods would wait for ever on a box that is gone, so `Box` cancels them."""

    def __init__(self, kind: Kind, on_open: Callable[[], None], on_visit: OnVisit | None) -> None:
        self._max_message = MAX_MESSAGE[kind]
        self._on_open: Callable[[], None] | None = on_open
        self._on_visit = on_visit
        self._visits = trio.CapacityLimiter(MAX_VISITS)
        self._last_id = 0
        self._questions: dict[int, _Awaited[object]] = {}
        self._dials: deque[_Awaited[trio.SocketStream]] = deque()
        self._dials_owed = 0
        # One task writes, so that a caller who gives up never leaves half a line behind.
        self._outbox, self._to_write = trio.open_memory_channel[bytes](0)

    async def tell(self, op: str, **fields: object) -> None:
        await self._outbox.send(json.dumps({"op": op, **fields}).encode() + b"\n")

    async def ask(self, op: str, **fields: object) -> object:
        self._last_id = question_id = self._last_id + 1
        answer = self._questions[question_id] = _Awaited()
        try:
            await self.tell(op, id=question_id, **fields)
            await answer.arrived.wait()
            return answer.values[0]
        finally:
            del self._questions[question_id]

    async def dial(self) -> trio.SocketStream:
        """Have a room open a connection on which it answers HTTP."""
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
            purpose = await _first_line(stream)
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
            elif purpose == b"visit\n" and self._on_visit:
                if self._visits.available_tokens >= 1:
                    async with self._visits:
                        await self._on_visit(stream)
            elif purpose:
                raise BrokenLinkError(f"opened a connection on its link with {purpose!r}")

    async def _write(self, stream: trio.SocketStream) -> None:
        # The reader learns of a closed connection too, and ends the link.
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for line in self._to_write:
                await stream.send_all(line)

    async def _read(self, stream: trio.SocketStream) -> None:
        line = bytearray()
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in stream:
                for piece in data.splitlines(keepends=True):
                    line += piece
                    if len(line) > self._max_message:
                        limit = format_size(self._max_message)
                        raise BrokenLinkError(f"sent a message of over {limit} on its link")
                    if line.endswith(b"\n"):
                        self._hear(line)
                        line.clear()
                        await trio.lowlevel.checkpoint()

    def _hear(self, line: bytearray) -> None:
        try:
            message = json.loads(line) if _MOSTLY_STRINGS.fullmatch(line) else None
        except ValueError:
            message = None
        match message:
            case {"id": int(question_id), "value": value} if 0 < question_id <= self._last_id:
                if answer := self._questions.get(question_id):  # else whoever asked has gone
                    answer.deliver(value)
            case _:
                raise BrokenLinkError(f"sent {bytes(line[:60])!r} on its link, which is no answer")


async def _first_line(stream: trio.SocketStream) -> bytes:
    """The line that opens a connection, and not a byte of what follows it."""
    line = b""
    with trio.move_on_after(OPENING_TIMEOUT), contextlib.suppress(OSError):
        while len(line) < 16 and not line.endswith(b"\n"):
            if not (ahead := await stream.socket.recv(16, socket.MSG_PEEK)):
                break
            line += await stream.socket.recv(ahead.find(b"\n") + 1 or len(ahead))
    return line
