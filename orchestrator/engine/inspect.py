"""Tokens that let one origin inspect the previews of one workspace that it frames."""

from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.tokens import (
    BadTokenError,
    ExpiredTokenError,
    claims_of,
    sign,
)
from orchestrator.door import Request, Response

LIFETIME = 300
RELAY = Response(
    200,
    [
        (b"Content-Type", b"text/javascript; charset=utf-8"),
        (b"Content-Security-Policy", b"default-src 'none'; connect-src 'self'"),
        (b"Cache-Control", b"no-cache"),
    ],
    Path(__file__).with_name("relay.js").read_bytes(),
)

_AUDIENCE = "inspect/1"  # with the format's version


class InspectTokens:
    """The key is the workspace's own, so a token is of no use in another."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def make(self, origin: str) -> str:
        """`origin` is spelled as a browser does: lower case, no default port and no slash."""
        return sign(self._key, _AUDIENCE, LIFETIME, origin=origin)

    def check(self, request: Request) -> None:
        """frame.js asks this about the token and the origin of a framer that has greeted it."""
        try:
            claims = claims_of(request.header("inspect-token") or "", self._key, _AUDIENCE)
        except ExpiredTokenError:
            raise _refused("has expired") from None
        except BadTokenError:
            raise _refused("is damaged, or was made for another workspace") from None
        if claims["origin"] != request.header("inspect-origin"):
            raise _refused("was made for another origin")


def _refused(why: str) -> TentError:
    fix = "Ask for a new one, with the origin of the page that holds the frame."
    return TentError(Code.FORBIDDEN, f"This inspect token {why}.", fix)
