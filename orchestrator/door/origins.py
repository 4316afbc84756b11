"""Keeping one workspace's page from acting as its visitor in another."""

import re

from orchestrator.base.errors import Code, TentError
from orchestrator.door.heads import Afterwards, RequestHead
from orchestrator.door.messages import Request
from orchestrator.door.paths import is_call
from orchestrator.door.peers import Peer

_WEB_ORIGIN = re.compile(r"(https?)://([^/?#]*)")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def caller_of(head: RequestHead, peer: Peer, user: str | None) -> str | None:
    """Whose request this is, given the user whose credentials came with it."""
    request = head.request
    if not _is_from_another_origin(request, peer):
        return user or None
    if is_call(request.path):
        raise TentError(
            Code.OTHER_ORIGIN,
            "This call came from a page on another origin.",
            "Make the call from one of this workspace's own pages.",
        )
    return (user or None) if _is_get_navigation(head) else None


def _is_from_another_origin(request: Request, peer: Peer) -> bool:
    # Browsers send Sec-Fetch-Site only to HTTPS and localhost, and not all do on a WebSocket.
    site, origin = request.header("sec-fetch-site"), request.header("origin")
    if site is None:
        source = origin if origin is not None else request.header("referer")
        return source is not None and not _is_own(source, request, peer)
    if site not in ("same-origin", "none"):
        return True
    # A page with a strict referrer policy posts its own forms with `Origin: null`.
    return origin is not None and origin != "null" and not _is_own(origin, request, peer)


def _is_own(url: str, request: Request, peer: Peer) -> bool:
    source = _WEB_ORIGIN.match(url.lower())
    if source is None:
        return False
    scheme, authority = source.groups()
    if peer.is_front_proxy and scheme == "http" and request.header("x-forwarded-proto") == "https":
        return False
    host, port = (request.header("host") or "").lower(), _DEFAULT_PORTS[scheme]
    return authority.removesuffix(port) == host.removesuffix(port)


def _is_get_navigation(head: RequestHead) -> bool:
    request = head.request
    if request.method != "GET" or head.afterwards is Afterwards.WEBSOCKET:
        return False
    # A script can ask for HTML too, but then the browser adds the Origin that a link lacks.
    if request.header("sec-fetch-mode") is None and request.header("origin") is not None:
        return False
    return request.is_navigation
