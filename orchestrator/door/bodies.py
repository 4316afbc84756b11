"""Taking a message's body off a wire, piece by piece and without its framing."""

import re
from enum import Enum, auto

import trio

from orchestrator.base.quantities import format_size
from orchestrator.door.heads import CHUNKED, UNTIL_CLOSED, Framing
from orchestrator.door.wire import Fault, Watch, Wire

LAST_CHUNK = b"0\r\n\r\n"

_LINE_BYTES = 8 * 1024
# A read can hold ten thousand tiny chunks, and other connections get a turn in between.
_STEPS_AT_ONCE = 300
_SIZE_LINE = re.compile(rb"([0-9A-Fa-f]{1,16})(?:[ \t]*;[\t -~\x80-\xff]*)?")
_TRAILER_LINE = re.compile(rb"[\w!#$%&'*+.^`|~-]+:[\t -~\x80-\xff]*")


def as_chunk(piece: bytes) -> bytes:
    # An empty chunk would end the body.
    return b"%x\r\n%b\r\n" % (len(piece), piece) if piece else b""


class _Next(Enum):
    DATA = auto()
    CHUNK_SIZE = auto()
    CHUNK_END = auto()
    TRAILER = auto()
    NOTHING = auto()


class Body:
    """Trailers and chunk extensions are dropped, so nothing can pass the door inside them."""

    _next = _Next.CHUNK_SIZE
    """Of a body in chunks."""
    _has_more_at_hand = False
    _trailer_bytes = 0

    def __init__(self, wire: Wire, framing: Framing) -> None:
        self._wire = wire
        self._framing = framing
        self._data_left = framing if isinstance(framing, int) else 0
        self.is_over = framing == 0

    def take(self) -> bytes:
        """Some of the body that has already arrived, which may be nothing."""
        if self.is_over:
            return b""
        if self._framing is CHUNKED:
            return self._take_chunks()
        if self._framing is UNTIL_CLOSED:
            return self._wire.take(len(self._wire.buffer))
        piece = self._wire.take(self._data_left)
        self._data_left -= len(piece)
        self.is_over = not self._data_left
        return piece

    async def receive(self, watch: Watch | None = None) -> bytes:
        """The next piece, or nothing once the body is over."""
        while not self.is_over:
            if self._has_more_at_hand:
                await trio.lowlevel.checkpoint()
            if piece := self.take():
                return piece
            if self.is_over or self._has_more_at_hand or await self._wire.fill(watch):
                continue
            if self._framing is not UNTIL_CLOSED:
                raise self._wire.error(Fault.CLOSED, "the connection was closed inside a body")
            self.is_over = True
        return b""

    def _take_chunks(self) -> bytes:
        buffer, position = self._wire.buffer, 0
        pieces = []
        self._has_more_at_hand = False
        for _ in range(_STEPS_AT_ONCE):
            if position == len(buffer) or self.is_over:
                break
            if self._next is _Next.DATA:
                piece = buffer[position : position + self._data_left]
                pieces.append(piece)
                position += len(piece)
                self._data_left -= len(piece)
                if not self._data_left:
                    self._next = _Next.CHUNK_END
            elif (end := buffer.find(b"\n", position, position + _LINE_BYTES)) >= 0:
                self._next = self._read_line(buffer[position:end])
                self.is_over = self._next is _Next.NOTHING
                position = end + 1
            elif len(buffer) - position >= _LINE_BYTES:
                raise self._wire.error(Fault.MALFORMED, "a line between its chunks is too long")
            else:
                break
        else:
            self._has_more_at_hand = True
        self._wire.take(position)
        return b"".join(pieces)

    def _read_line(self, with_return: bytes) -> _Next:
        line, ending = with_return[:-1], with_return[-1:]
        match self._next, ending:
            case _Next.CHUNK_SIZE, b"\r" if size := _SIZE_LINE.fullmatch(line):
                self._data_left = int(size[1], 16)
                return _Next.DATA if self._data_left else _Next.TRAILER
            case _Next.CHUNK_END, b"\r" if not line:
                return _Next.CHUNK_SIZE
            case _Next.TRAILER, b"\r" if not line:
                return _Next.NOTHING
            case _Next.TRAILER, b"\r" if _TRAILER_LINE.fullmatch(line):
                self._trailer_bytes += len(line)
                if self._trailer_bytes > self._wire.limits.head_bytes:
                    raise self._wire.error(Fault.HEAD_TOO_LARGE, "its trailers are too large")
                return _Next.TRAILER
        raise self._wire.error(Fault.MALFORMED, "its chunks are malformed")


class RequestBody(Body):
    """A visitor's body, held to the limits on size and pace."""

    _size = 0
    _behind = 0.0
    """In seconds. Waiting adds to it and bytes take from it, so a trickle cannot go on for ever."""

    def ends_within(self, count: int) -> bool:
        return self.is_over or (isinstance(self._framing, int) and self._data_left <= count)

    def check_size(self) -> None:
        """Refuse the body if what was announced or has come of it is over the limit."""
        limit = self._wire.limits.body_bytes
        if self._size + self._data_left > limit:
            raise self._wire.error(Fault.BODY_TOO_LARGE, f"its body is over {format_size(limit)}")

    def take(self) -> bytes:
        piece = super().take()
        self._size += len(piece)
        self.check_size()
        return piece

    async def receive(self, watch: Watch | None = None) -> bytes:
        limits = self._wire.limits
        # A small body comes with its head, and needs no cancel scope.
        if not self._has_more_at_hand and ((piece := self.take()) or self.is_over):
            self._behind = max(self._behind - len(piece) / limits.body_bytes_per_second, 0)
            return piece
        due = trio.current_time() - self._behind
        with trio.move_on_at(due + limits.stall_seconds):
            piece = await super().receive(watch)
            earned = len(piece) / limits.body_bytes_per_second
            self._behind = max(trio.current_time() - due - earned, 0)
            return piece
        raise self._wire.error(Fault.STALLED, "its body came too slowly")
