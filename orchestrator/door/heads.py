"""Reading the heads of HTTP/1 messages.

httptools is given each head and never a body. It cannot say where in a buffer a message ended,
skips the body of any request with an `Upgrade`, and cannot be told that a response is to a HEAD.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser, HttpResponseParser

from orchestrator.base.quantities import format_size
from orchestrator.door.forms import Form, Headers
from orchestrator.door.messages import Request, by_name, tokens
from orchestrator.door.wire import Fault, Watch, Wire

END = b"\r\n\r\n"
# httptools takes a first line with no version, so a target that spans lines could hold headers.
_REQUEST_LINE = re.compile(rb"([A-Z_-]+) ([^\0- #]+) HTTP/1\.([01])\r\n")
_STATUS_LINE = re.compile(rb"HTTP/1\.([01]) ([1-5]\d\d)[ \r]")
_ABSOLUTE_TARGET = re.compile(rb"https?://([^/?]*)/?(.*)", re.IGNORECASE)
_AUTHORITY = re.compile(rb"([\w.-]*|\[[0-9A-Fa-f:.]+\])(?::\d{0,5})?")
_ACCEPT = re.compile(rb"\naccept:(.{0,200})", re.IGNORECASE)

_Parser = type[HttpRequestParser | HttpResponseParser]


class Unsized(Enum):
    """How a body ends when its head gives no length."""

    CHUNKED = auto()
    UNTIL_CLOSED = auto()


Framing = int | Unsized


class Afterwards(Enum):
    """What the sender wants of the connection once this exchange is over."""

    KEEP_ALIVE = auto()
    CLOSE = auto()
    WEBSOCKET = auto()


# Python 3.11 takes as long to find an enum's member as to make three calls. For the same kind of
# reason, what is made for each request is not frozen.
CHUNKED, UNTIL_CLOSED = Unsized.CHUNKED, Unsized.UNTIL_CLOSED
KEEP_ALIVE, CLOSE, WEBSOCKET = Afterwards.KEEP_ALIVE, Afterwards.CLOSE, Afterwards.WEBSOCKET


@dataclass(slots=True)
class RequestHead:
    request: Request
    target: bytes
    size: int
    is_http_1_0: bool
    framing: Framing
    afterwards: Afterwards

    def filled(self, target: bytes, size: int, values: list[bytes]) -> "RequestHead":
        request = self.request.filled(target, values)
        return RequestHead(request, target, size, self.is_http_1_0, self.framing, self.afterwards)


@dataclass(slots=True)
class ResponseHead:
    status: int
    form: Form
    index: dict[bytes, bytes]
    framing: Framing
    length: int | None
    """The `Content-Length`, which the answer to a HEAD gives without having a body."""
    afterwards: Afterwards

    def filled(self, method: str, values: list[bytes]) -> "ResponseHead":
        status, index, framing, length = self.status, self.index.copy(), self.framing, self.length
        index.update(zip(self.form.blanks, values))  # noqa: B905 (`strict` is slow)
        if length is not None:
            length = int(index[b"content-length"])
            framing = length if has_body(method, status) else 0
        return ResponseHead(status, self.form, index, framing, length, self.afterwards)


def has_body(method: str, status: int) -> bool:
    return method != "HEAD" and status >= 200 and status != 204 and status != 304


def unread_head(sent: bytes = b"") -> RequestHead:
    """Stands in for a request that could not be read, so that it can be refused like any other."""
    accepted = _ACCEPT.search(sent)
    headers = [(b"Accept", accepted[1])] if accepted else []
    return RequestHead(Request("", "", "", "", headers), b"/", 0, False, 0, CLOSE)


def read_request_head(visitor: Wire, raw: bytes) -> RequestHead:
    headers = _headers(visitor, HttpRequestParser, raw)
    line = _REQUEST_LINE.match(raw)
    if line is None:
        raise visitor.error(Fault.MALFORMED, "its first line is not that of HTTP/1.0 or 1.1")
    method, target, is_http_1_0 = line[1].decode(), line[2], line[3] == b"0"
    request = Request(method, "", "", "", headers)
    index = request.index
    # Two of them are joined by a comma, and so do not match.
    stated = index.get(b"host", b"" if is_http_1_0 else b" ")
    authority = _AUTHORITY.fullmatch(stated)
    if authority is None:
        raise visitor.error(Fault.MALFORMED, "it needs exactly one valid Host header")
    if target[0] != ord("/") or method == "CONNECT":
        target = _origin_form(visitor, method, target, stated)
    request.host = authority[1].decode().lower().removesuffix(".")
    request.path, _, request.query = target.decode("latin-1").partition("?")

    framing = _framing(visitor, index, is_http_1_0) or 0
    may_switch = method == "GET" and not is_http_1_0 and not framing
    afterwards = _afterwards(index, is_http_1_0, may_switch)
    return RequestHead(request, target, len(raw), is_http_1_0, framing, afterwards)


def read_response_head(room: Wire, raw: bytes, method: str) -> ResponseHead:
    headers = _headers(room, HttpResponseParser, raw)
    line = _STATUS_LINE.match(raw)
    if line is None:
        raise room.error(Fault.MALFORMED, "its first line is not that of HTTP/1.0 or 1.1")
    is_http_1_0, status, index = line[1] == b"0", int(line[2]), by_name(headers)
    framing = _framing(room, index, is_http_1_0)
    length = framing if isinstance(framing, int) else None
    afterwards = _afterwards(index, is_http_1_0, status == 101)
    if not has_body(method, status):
        framing = 0
    elif framing is None:
        framing, afterwards = UNTIL_CLOSED, CLOSE
    return ResponseHead(status, Form(headers), index, framing, length, afterwards)


async def await_request_head(visitor: Wire) -> None:
    visitor.buffer = visitor.buffer.lstrip(b"\r\n")
    await _await_head(visitor, HttpRequestParser, None)


async def await_response_head(room: Wire, watch: Watch | None) -> None:
    await _await_head(room, HttpResponseParser, watch)


class _Collector:
    """The callbacks of httptools."""

    __slots__ = ("headers",)
    headers: Headers

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value.rstrip(b" \t")))


def _headers(wire: Wire, parser_type: _Parser, raw: bytes) -> Headers:
    collector = _Collector()
    collector.headers = []
    _feed(wire, parser_type(collector), raw)
    return collector.headers


async def _await_head(wire: Wire, parser_type: _Parser, watch: Watch | None) -> None:
    """Wait for a blank line. Each piece is parsed as it comes, so nonsense is not waited out."""
    parser, fed = parser_type(None), 0
    while wire.buffer.find(END, max(fed - len(END) + 1, 0)) < 0:
        if len(wire.buffer) > wire.limits.head_bytes:
            check_size(wire, wire.buffer)
        _feed(wire, parser, wire.buffer[fed:])
        fed = len(wire.buffer)
        if not await wire.fill(watch):
            raise wire.error(Fault.CLOSED, "the connection was closed")


def _feed(wire: Wire, parser: HttpRequestParser | HttpResponseParser, data: bytes) -> None:
    try:
        parser.feed_data(data)
    except HttpParserUpgrade:
        pass  # Raised once the head is complete. `_afterwards` decides what comes of it.
    except HttpParserError as cause:
        raise wire.error(Fault.MALFORMED, str(cause)) from None


def check_size(wire: Wire, raw: bytes) -> None:
    limits = wire.limits
    if len(raw) > limits.head_bytes:
        raise wire.error(Fault.HEAD_TOO_LARGE, f"its head is over {format_size(limits.head_bytes)}")
    # Each is looked at by itself, and tens of thousands would keep all other visitors waiting.
    lines = raw.partition(b"\n")[2]
    if sum(map(lines.count, b"\n;,")) > limits.head_items:
        what = f"{limits.head_items:,} headers, cookies and list items"
        raise wire.error(Fault.HEAD_TOO_LARGE, f"its head has over {what}")


def _origin_form(visitor: Wire, method: str, target: bytes, authority: bytes) -> bytes:
    if method == "CONNECT":
        raise visitor.error(Fault.MALFORMED, "the door opens no tunnels")
    if method == "OPTIONS" and target == b"*":
        return target
    absolute = _ABSOLUTE_TARGET.fullmatch(target)
    if absolute is None or absolute[1].lower() != authority.lower():
        raise visitor.error(Fault.MALFORMED, "its target is neither a path nor a URL on its Host")
    return b"/" + absolute[2]


def _framing(wire: Wire, index: dict[bytes, bytes], is_http_1_0: bool) -> Framing | None:
    coding, length = index.get(b"transfer-encoding"), index.get(b"content-length")
    if coding is None:
        # httptools lets only one number of 64 bits through, but with more zeros than `int` takes.
        return None if length is None else int(length.lstrip(b"0") or b"0")
    if coding.lower() != b"chunked" or length is not None or is_http_1_0:
        raise wire.error(Fault.MALFORMED, "where its body ends can be read in two ways")
    return CHUNKED


def _afterwards(index: dict[bytes, bytes], is_http_1_0: bool, may_switch: bool) -> Afterwards:
    options = tokens(index.get(b"connection"))
    if may_switch and b"upgrade" in options and b"websocket" in tokens(index.get(b"upgrade")):
        return WEBSOCKET
    if b"close" in options or (is_http_1_0 and b"keep-alive" not in options):
        return CLOSE
    return KEEP_ALIVE
