"""Taking a message's body off a wire, piece by piece and without its framing."""

import re
from enum import Enum, auto

import trio

from orchestrator.door.heads import Framing, Unsized
from orchestrator.door.wire import Fault, Watch, Wire

LAST_CHUNK = b"0\r\n\r\n"

_LINE_BYTES = 8 * 1024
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

    def __init__(self, wire: Wire, framing: Framing) -> None:
        self._wire = wire
        self._framing = framing
        self._data_left = framing if isinstance(framing, int) else 0
        self._trailer_bytes = 0
        if framing is Unsized.CHUNKED:
            self._next = _Next.CHUNK_SIZE
        else:
            self._next = _Next.NOTHING if framing == 0 else _Next.DATA

    @property
    def is_over(self) -> bool:
        return self._next is _Next.NOTHING

    def take(self) -> bytes:
        """As much of the body as has already arrived, which may be nothing."""
        if self._next is _Next.NOTHING:
            return b""
        if self._framing is Unsized.CHUNKED:
            return self._take_chunks()
        if self._framing is Unsized.UNTIL_CLOSED:
            return self._wire.take(len(self._wire.buffer))
        piece = self._wire.take(self._data_left)
        self._data_left -= len(piece)
        if not self._data_left:
            self._next = _Next.NOTHING
        return piece

    async def receive(self, watch: Watch | None = None) -> bytes:
        """The next piece, or nothing once the body is over."""
        while not (piece := self.take()) and not self.is_over:
            if await self._wire.fill(watch):
                continue
            if self._framing is not Unsized.UNTIL_CLOSED:
                raise self._wire.error(Fault.CLOSED, "the connection was closed inside a body")
            self._next = _Next.NOTHING
        return piece

    def _take_chunks(self) -> bytes:
        buffer, position = self._wire.buffer, 0
        pieces = []
        while position < len(buffer) and not self.is_over:
            if self._next is _Next.DATA:
                piece = buffer[position : position + self._data_left]
                pieces.append(piece)
                position += len(piece)
                self._data_left -= len(piece)
                if not self._data_left:
                    self._next = _Next.CHUNK_END
            elif (end := buffer.find(b"\n", position, position + _LINE_BYTES)) >= 0:
                self._next = self._read_line(buffer[position:end])
                position = end + 1
            elif len(buffer) - position >= _LINE_BYTES:
                raise self._wire.error(Fault.MALFORMED, "a line between its chunks is too long")
            else:
                break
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

    def __init__(self, wire: Wire, framing: Framing) -> None:
        super().__init__(wire, framing)
        self._size = 0
        self._patience = wire.limits.stall_seconds

    def ends_within(self, count: int) -> bool:
        return self.is_over or (isinstance(self._framing, int) and self._data_left <= count)

    def check_size(self) -> None:
        """Refuse the body if what was announced or has come of it is over the limit."""
        limit = self._wire.limits.body_bytes
        if self._size + self._data_left > limit:
            raise self._wire.error(Fault.BODY_TOO_LARGE, f"its body is over {limit} bytes")

    def take(self) -> bytes:
        piece = super().take()
        self._size += len(piece)
        self.check_size()
        return piece

    async def receive(self, watch: Watch | None = None) -> bytes:
        # Waiting spends patience and bytes earn it back, so a trickle cannot go on for ever.
        limits = self._wire.limits
        with trio.move_on_after(self._patience) as scope:
            piece = await super().receive(watch)
            left = max(scope.deadline - trio.current_time(), 0)
            earned = len(piece) / limits.body_bytes_per_second
            self._patience = min(left + earned, limits.stall_seconds)
            return piece
        raise self._wire.error(Fault.STALLED, "its body came too slowly")
