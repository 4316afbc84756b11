"""Requests and responses as the rest of the orchestrator sees them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.door.forms import Form, Headers, as_lines

CONNECTION_HEADERS = frozenset(
    {
        b"connection",
        b"content-length",  # Not hop-by-hop, but the door frames every body itself.
        b"keep-alive",
        b"proxy-authenticate",
        b"proxy-authorization",
        b"proxy-connection",
        b"te",
        b"trailer",
        b"transfer-encoding",
        b"upgrade",
    }
)
_DOCUMENTS = frozenset({b"document", b"iframe", b"frame"})


def by_name(headers: Headers) -> dict[bytes, bytes]:
    """Index headers by lower-case name, joining the values of a repeated one."""
    index: dict[bytes, bytes] = {}
    for spelling, value in headers:
        name = spelling.lower()
        if name in index:
            value = index[name] + (b"; " if name == b"cookie" else b", ") + value
        index[name] = value
    return index


def tokens(value: bytes | None) -> Sequence[bytes]:
    """The lower-case members of a list such as `Connection`."""
    if not value:
        return ()
    members = value.lower().split(b",")
    return members if len(members) == 1 else [member.strip() for member in members]


def own_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """`as_lines` for a response of ours, checked because a value may come from a project."""
    kept = [header for header in headers if header[0].lower() not in CONNECTION_HEADERS]
    lines = as_lines(kept)
    if sum(map(lines.count, b"\r\n\0")) != 2 * len(kept):
        raise ValueError(f"One of the headers {[name for name, _ in kept]} holds a line break.")
    return lines


@dataclass(slots=True, init=False)
class Request:
    """A request's head as the visitor sent it, before anything is taken out."""

    method: str
    path: str
    """Still percent-encoded."""
    query: str
    """As sent, without the question mark."""
    host: str
    """In lower case, with no port and no final dot."""
    index: dict[bytes, bytes] = field(repr=False)  # It holds secrets, and a repr ends up in logs.
    form: Form = field(repr=False, compare=False)
    is_navigation: bool = field(repr=False)
    """Whether a browser is loading this into a window or a frame."""

    def __init__(self, method: str, path: str, query: str, host: str, headers: Headers) -> None:
        self.method, self.path, self.query, self.host = method, path, query, host
        self.index, self.form = by_name(headers), Form(headers)
        self.is_navigation = method in ("GET", "HEAD") and _wants_a_document(self.index)

    def filled(self, target: bytes, values: list[bytes]) -> "Request":
        """Another request of the same form, whose headers need no second reading."""
        other = Request.__new__(Request)
        other.path, _, other.query = target.decode("latin-1").partition("?")
        other.method, other.host, other.is_navigation = self.method, self.host, self.is_navigation
        other.form, other.index = self.form, self.index
        if values:
            other.index = self.index.copy()
            other.index.update(zip(self.form.blanks, values))  # noqa: B905 (`strict` is slow)
        return other

    @property
    def headers(self) -> Headers:
        return self.form.headers(self.index)

    def header(self, name: str) -> str | None:
        """A header's value, whatever the case of its name. Repeated headers are joined."""
        value = self.index.get(name.lower().encode())
        return None if value is None else value.decode("latin-1")


def _wants_a_document(index: dict[bytes, bytes]) -> bool:
    mode, destination = index.get(b"sec-fetch-mode"), index.get(b"sec-fetch-dest")
    if mode is None and destination is None:
        return b"accept" in index and index[b"accept"].lower().find(b"text/html") >= 0
    # A service worker that passes a navigation on keeps its mode and loses its destination.
    if mode == b"navigate" and destination == b"empty":
        return True
    return mode in (None, b"navigate") and (destination is None or destination in _DOCUMENTS)


@dataclass(frozen=True, slots=True)
class FileBody:
    """`size` bytes of a file that the orchestrator trusts, from `offset` on, and then `tail`."""

    path: Path
    size: int
    offset: int = 0
    tail: bytes = b""


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Response:
    """A response of the orchestrator's own. The door adds the framing and `Date`."""

    status: int
    headers: Sequence[tuple[bytes, bytes]] = ()
    body: bytes | FileBody = b""
    lines: bytes = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", own_lines(self.headers))
