"""Keeping one workspace's page from acting as its visitor in another."""

import re

from orchestrator.base.errors import Code, TentError
from orchestrator.door.heads import WEBSOCKET, RequestHead
from orchestrator.door.messages import Request
from orchestrator.door.paths import is_call
from orchestrator.door.peers import Peer

_WEB_ORIGIN = re.compile(rb"(https?)://([^/?#]*)")
_DEFAULT_PORTS = {b"http": b":80", b"https": b":443"}


def is_anonymous(head: RequestHead, peer: Peer) -> bool:
    """Whether a request is nobody's, whatever credentials the browser sent with it."""
    request, form = head.request, head.request.form
    if form.is_from_another_origin is None:
        form.is_from_another_origin = _is_from_another_origin(request, peer)
    if not form.is_from_another_origin:
        return False
    if is_call(request.path):
        raise TentError(
            Code.OTHER_ORIGIN,
            "This call came from a page on another origin.",
            "Make the call from one of this workspace's own pages.",
        )
    return not _is_get_navigation(head)


def _is_from_another_origin(request: Request, peer: Peer) -> bool:
    # Browsers send Sec-Fetch-Site only to HTTPS and localhost, and not all do on a WebSocket.
    index = request.index
    site, origin = index.get(b"sec-fetch-site"), index.get(b"origin")
    if site is None:
        source = origin if origin is not None else index.get(b"referer")
        return source is not None and not _is_own(source, index, peer)
    if site not in (b"same-origin", b"none"):
        return True
    # A page with a strict referrer policy posts its own forms with `Origin: null`.
    return origin is not None and origin != b"null" and not _is_own(origin, index, peer)


def _is_own(url: bytes, index: dict[bytes, bytes], peer: Peer) -> bool:
    source = _WEB_ORIGIN.match(url.lower())
    if source is None:
        return False
    scheme, authority = source.groups()
    if peer.is_front_proxy and scheme == b"http" and index.get(b"x-forwarded-proto") == b"https":
        return False
    host, port = index.get(b"host", b"").lower(), _DEFAULT_PORTS[scheme]
    return authority.removesuffix(port) == host.removesuffix(port)


def _is_get_navigation(head: RequestHead) -> bool:
    request = head.request
    if request.method != "GET" or head.afterwards is WEBSOCKET:
        return False
    # A script can ask for HTML too, but then the browser adds the Origin that a link lacks.
    if request.header("sec-fetch-mode") is None and request.header("origin") is not None:
        return False
    return request.is_navigation
