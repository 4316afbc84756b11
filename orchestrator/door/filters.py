"""What is taken out of a request on its way to a room, and out of the room's response."""

import re
import string
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from orchestrator.door.cookies import CookieFilter
from orchestrator.door.forms import Headers
from orchestrator.door.heads import ResponseHead
from orchestrator.door.messages import CONNECTION_HEADERS, Request, tokens
from orchestrator.door.peers import Peer

_NOT_FOR_ROOMS = CONNECTION_HEADERS | {b"expect", b"host", b"http2-settings"}
_NOT_FOR_VISITORS = CONNECTION_HEADERS | {
    b"clear-site-data",
    b"origin-agent-cluster",
    b"set-cookie2",
    b"x-accel-redirect",  # An nginx in front would fetch any of its own paths for the room.
}
# Servers in the manner of CGI read any punctuation in a name as a dash.
_THE_DOORS = re.compile(rb"tent[\W_]caller\Z|forwarded\Z|x[\W_](?:tent|forwarded)[\W_]")
_THEIR_INITIALS = frozenset(b"tfx")
_SAFE_IN_CALLER = string.punctuation.replace("%", "")


@dataclass(frozen=True, slots=True)
class RoomFilter:
    """The headers that pass between one connection's visitor and a room."""

    cookies: CookieFilter
    peer: Peer

    def for_room(self, request: Request) -> Headers:
        host = request.index.get(b"host", b"")
        dropped = _with_those_named(_NOT_FOR_ROOMS, request.index)
        headers, claimed = [(b"Host", host)], []
        for header in request.headers:
            name = header[0].lower()
            if name[0] in _THEIR_INITIALS and _THE_DOORS.match(name):
                claimed.append(name)
            elif name in dropped:
                continue
            elif name != b"cookie":
                headers.append(header)
            elif kept := self.cookies.cookie(header[1]):
                headers.append((header[0], kept))
        return headers + self._forwarding(request, host, claimed)

    def for_visitor(self, response: ResponseHead) -> Headers:
        dropped = _with_those_named(_NOT_FOR_VISITORS, response.index)
        headers = []
        for header in response.form.headers(response.index):
            name = header[0].lower()
            if name in dropped:
                continue
            if name != b"set-cookie":
                headers.append(header)
            elif kept := self.cookies.set_cookie(header[1]):
                headers.append((header[0], kept))
        return headers

    def _forwarding(self, request: Request, host: bytes, claimed: list[bytes]) -> Headers:
        """`claimed` names those of the visitor's headers that are the door's to set."""
        stated = {b"X-Forwarded-Host": host, b"X-Forwarded-Proto": b"http"}
        if self.peer.is_front_proxy:
            # A front proxy vouches for the usual spellings, and passes the others on unseen.
            for name in claimed:
                if name == b"forwarded" or name.startswith(b"x-forwarded-"):
                    stated[name.title()] = request.index[name]
        if address := self.peer.address:
            earlier = stated.get(b"X-Forwarded-For")
            stated[b"X-Forwarded-For"] = earlier + b", " + address if earlier else address
        return list(stated.items())


def _with_those_named(dropped: frozenset[bytes], index: dict[bytes, bytes]) -> frozenset[bytes]:
    named = tokens(index.get(b"connection"))
    return dropped if dropped.issuperset(named) else dropped.union(named)


@lru_cache(maxsize=4096)
def caller_line(caller: str | None) -> bytes:
    if caller is None:
        return b""
    quoted = quote(caller, safe=_SAFE_IN_CALLER, errors="surrogatepass")
    return b"Tent-Caller: %b\r\n" % quoted.encode()
