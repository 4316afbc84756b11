"""The messages on a room's `engine` connection. `docs/protocols.md` lists them."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass

import trio

from orchestrator.base.quantities import MB
from orchestrator.boxes.link import BrokenLinkError
from orchestrator.engine.calls.budget import LEAST_CHARGED
from orchestrator.engine.values import MAX_JSON

MAX_VALUE = 4 * MB
# Past this, nothing more is read or done for a room until it has caught up.
MAX_UNSENT = 8 * MB
FRAMES_AT_ONCE = 64

READS = frozenset({"get", "list", "count"})
WRITES = frozenset({"add", "update", "remove"})
OUTSIDE = frozenset({"fetch", "mail"})
ENDS = frozenset({"return", "throw"})

_WORDS = {word.encode(): word for word in (*READS, *WRITES, *OUTSIDE, *ENDS, "begin", "caller")}
_HEAD = re.compile(rb"([a-z]{1,8}) (\d{1,15}) (\d{1,15}) (\d{1,9})\n")
_LONGEST_HEAD = 52


@dataclass(slots=True)
class Frame:
    word: str
    scope: int
    """The call or transaction that it belongs to, or 0 for the server."""
    ask: int
    """The room's own number for it, which the reply repeats."""
    body: bytes

    @property
    def cost(self) -> int:
        return len(self.body) + LEAST_CHARGED


def take_frame(buffer: bytearray) -> Frame | None:
    """None until a whole one has arrived."""
    if not (head := _HEAD.match(buffer)):
        if len(buffer) < _LONGEST_HEAD and b"\n" not in buffer:
            return None
        raise _no_message(buffer)
    word, size = _WORDS.get(bytes(head[1])), int(head[4])
    if not word or size > (MAX_VALUE if word == "return" else MAX_JSON):
        raise _no_message(buffer)
    if len(buffer) < (end := head.end() + size):
        return None
    frame = Frame(word, int(head[2]), int(head[3]), bytes(buffer[head.end() : end]))
    del buffer[:end]
    return frame


class Frames:
    """Sending never waits, so a task that gives up leaves no half of a message behind."""

    def __init__(self) -> None:
        self._outbox: list[bytes] = []
        self._unsent = 0
        self._writer = trio.lowlevel.ParkingLot()
        self._held_up = trio.lowlevel.ParkingLot()

    def send(self, word: bytes, scope: int, ask: int, body: bytes) -> None:
        message = b"%b %d %d %d\n%b" % (word, scope, ask, len(body), body)
        self._outbox.append(message)
        self._unsent += len(message)
        if self._writer:
            self._writer.unpark()

    async def until_caught_up(self) -> None:
        while self._unsent > MAX_UNSENT:
            await self._held_up.park()

    async def write(self, stream: trio.SocketStream) -> None:
        with contextlib.suppress(trio.BrokenResourceError):
            while True:
                if not self._outbox:
                    await self._writer.park()
                batch, self._outbox = b"".join(self._outbox), []
                await stream.send_all(batch)
                self._unsent -= len(batch)
                if self._held_up:
                    self._held_up.unpark_all()

    async def read(self, stream: trio.SocketStream, on_frame: Callable[[Frame], None]) -> None:
        """Until the room closes the connection. Raises BrokenLinkError."""
        buffer = bytearray()
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in stream:
                buffer += data
                taken = 0
                while frame := take_frame(buffer):
                    on_frame(frame)
                    if (taken := taken + 1) % FRAMES_AT_ONCE == 0:
                        await trio.lowlevel.checkpoint()
                await self.until_caught_up()


def _no_message(buffer: bytearray) -> BrokenLinkError:
    start = bytes(buffer[:_LONGEST_HEAD]).partition(b"\n")[0]
    return BrokenLinkError(f"sent the engine {start!r}, which begins no message")
