"""What is taken out of a request on its way to a room, and out of the room's response."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from orchestrator.door.cookies import CookieFilter
from orchestrator.door.heads import ResponseHead
from orchestrator.door.messages import Headers, Request, tokens
from orchestrator.door.peers import Peer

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
_NOT_FOR_ROOMS = CONNECTION_HEADERS | {b"expect", b"host", b"http2-settings"}
_NOT_FOR_VISITORS = CONNECTION_HEADERS | {
    b"clear-site-data",
    b"origin-agent-cluster",
    b"set-cookie2",
    b"x-accel-redirect",  # An nginx in front would fetch any of its own paths for the room.
}
# Servers in the manner of CGI read any punctuation in a name as a dash.
_OURS = re.compile(rb"tent[\W_]caller\Z|x[\W_]tent[\W_]")
_FORWARDING = re.compile(rb"forwarded\Z|x[\W_]forwarded[\W_]")
_SAFE_IN_CALLER = string.punctuation.replace("%", "")

_POLICY = b"content-security-policy"
_FRAME_OPTIONS = b"x-frame-options"


@dataclass(frozen=True, slots=True)
class RoomFilter:
    """The headers that pass between one request's visitor and a room."""

    cookies: CookieFilter
    peer: Peer
    caller: str | None

    def for_room(self, request: Request) -> Headers:
        host = request.index.get(b"host", b"")
        dropped = _NOT_FOR_ROOMS | tokens(request.index.get(b"connection"))
        headers = [(b"Host", host)]
        for spelling, value in request.headers:
            name = spelling.lower()
            if name in dropped or _OURS.match(name) or _FORWARDING.match(name):
                continue
            if name == b"cookie" and not (value := self.cookies.cookie(value)):
                continue
            headers.append((spelling, value))
        headers += self._forwarding(request, host)
        if self.caller is not None:
            caller = quote(self.caller, safe=_SAFE_IN_CALLER, errors="surrogatepass")
            headers.append((b"Tent-Caller", caller.encode()))
        return headers

    def for_visitor(self, response: ResponseHead) -> Headers:
        dropped = _NOT_FOR_VISITORS | tokens(response.index.get(b"connection"))
        headers = []
        for spelling, value in response.headers:
            name = spelling.lower()
            if name in dropped:
                continue
            if name == b"set-cookie" and not (value := self.cookies.set_cookie(value)):
                continue
            headers.append((spelling, value))
        return headers

    def _forwarding(self, request: Request, host: bytes) -> Headers:
        stated = {b"x-forwarded-host": host, b"x-forwarded-proto": b"http"}
        if self.peer.is_front_proxy:
            # A front proxy vouches for the usual spellings, and passes the others on unseen.
            for name, value in request.index.items():
                if name == b"forwarded" or name.startswith(b"x-forwarded-"):
                    stated[name] = value
        if address := self.peer.address:
            earlier = stated.get(b"x-forwarded-for")
            stated[b"x-forwarded-for"] = earlier + b", " + address if earlier else address
        return [(name.title(), value) for name, value in stated.items()]


@dataclass(frozen=True, slots=True)
class FrameRule:
    """Who may put one side of a workspace in a frame."""

    live: bool
    ancestors: Sequence[str]

    def apply(self, headers: Headers, *, refreshes_cache: bool = False) -> Headers:
        if self.live and any(_states_framing(name.lower(), value) for name, value in headers):
            return headers
        kept = []
        for spelling, value in headers:
            name = spelling.lower()
            if not _states_framing(name, value):
                kept.append((spelling, value))
            elif name == _POLICY and (rest := _without_frame_ancestors(value)):
                kept.append((spelling, rest))
        # A policy on a 304 would replace the cached ones, the workspace's own among them.
        if refreshes_cache and not any(name.lower() == _POLICY for name, _ in headers):
            return kept
        directive = " ".join(["frame-ancestors 'self'", *self.ancestors])
        return [*kept, (b"Content-Security-Policy", directive.encode())]


def _states_framing(name: bytes, value: bytes) -> bool:
    if name == _POLICY:
        return any(map(_is_frame_ancestors, re.split(rb"[;,]", value)))
    return name == _FRAME_OPTIONS


def _is_frame_ancestors(directive: bytes) -> bool:
    return directive.lower().split(maxsplit=1)[:1] == [b"frame-ancestors"]


def _without_frame_ancestors(header: bytes) -> bytes:
    policies = (
        b";".join(each for each in policy.split(b";") if not _is_frame_ancestors(each))
        for policy in header.split(b",")
    )
    return b", ".join(filter(None, (policy.strip(b" \t;") for policy in policies)))
