"""Links that admit their holder once at one address, and the sessions they open."""

import math
import secrets
import time
from typing import Any
from urllib.parse import parse_qs, quote

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.quantities import parse_duration
from orchestrator.base.tokens import (
    LONGEST_TOKEN,
    BadTokenError,
    ExpiredTokenError,
    claims_of,
    sign,
)
from orchestrator.door import Request, Response
from orchestrator.workspaces.records import Records

ENTER = "/_t/enter"
COOKIE = "__Host-tentbox_session"
DEFAULT_LIFETIME, LONGEST_LIFETIME = 600.0, 7 * 86400.0
SESSIONS_REMEMBERED = 256

_BEFORE_SESSION = f"; {COOKIE}=".encode()
# `Partitioned` is what lets a browser keep it in a frame on another site.
_ATTRIBUTES = "Path=/; Secure; HttpOnly; SameSite=None; Partitioned"

_Session = tuple[Caller, int]
"""Whose it is, and when it ends."""


class SignedLinks:
    """A workspace has a key of its own, so nothing that it signed outlives it."""

    def __init__(self, key: bytes, entrance: str, records: Records, session: float) -> None:
        self._key = key
        self._entrance = entrance
        self._records = records
        self._session_seconds = math.ceil(session)
        self._sessions: dict[bytes, _Session] = {}
        self._last: tuple[bytes, _Session | None] = b"", None

    def make(self, user: Caller, path: str, expires: float | str | None) -> str:
        """The link's path and query. It leads on to `path`."""
        claims = {"sub": check_caller(user).id, "roles": list(user.roles), "to": path}
        token = self._sign("link", _lifetime(expires), **claims, jti=secrets.token_urlsafe(12))
        if len(token) > LONGEST_TOKEN:
            raise TentError(
                Code.TOO_LARGE,
                f"The link's token would have over {LONGEST_TOKEN:,} characters.",
                "Give the user fewer roles, or a shorter path.",
            )
        return f"{ENTER}?token={token}"

    async def check_followed(self, request: Request, *, anonymous: bool) -> None:
        if anonymous or request.method != "GET":
            fix = "Open it in a tab or a frame."
            raise TentError(Code.FORBIDDEN, "This link works only when it is followed.", fix)
        await self._check(request)

    async def _check(self, request: Request) -> dict[str, Any]:
        """The claims of the link that `request` follows, if that can still be used."""
        try:
            claims = self._read("link", parse_qs(request.query[:8192]).get("token", [""])[0])
        except ExpiredTokenError:
            raise _refused("has expired") from None
        except BadTokenError:
            raise _refused("is damaged, or was made for another address") from None
        if await self._records.is_spent(claims["jti"]):
            raise _refused("has already been used")
        return claims

    async def redeem(self, request: Request) -> tuple[Caller, str]:
        """Use a link up, and return whose it was and the path that it leads on to."""
        claims = await self._check(request)
        if not await self._records.spend(claims["jti"], claims["exp"]):
            raise _refused("has already been used")
        return _user_of(claims), claims["to"]

    async def trade(self, request: Request) -> Response:
        """Use a link up, and answer with its session's cookie."""
        user, path = await self.redeem(request)
        headers = [(b"Location", path.encode()), (b"Cache-Control", b"no-store")]
        return Response(303, [*headers, self.cookie_for(user)])

    def cookie_for(self, user: Caller) -> tuple[bytes, bytes]:
        seconds = self._session_seconds
        session = self._sign("session", seconds, sub=user.id, roles=list(user.roles))
        return b"Set-Cookie", f"{COOKIE}={session}; Max-Age={seconds}; {_ATTRIBUTES}".encode()

    def token_for(self, user: Caller) -> str:
        """For a page of ours to send as `Authorization`. No cookie can pass for it."""
        return self._sign("bearer", self._session_seconds, sub=user.id, roles=list(user.roles))

    def bearer(self, request: Request) -> Caller | None:
        """Whose token the request carries."""
        try:
            return _user_of(self._read("bearer", bearer_token(request).decode("latin-1")))
        except BadTokenError:
            return None

    def holder(self, request: Request) -> Caller | None:
        """Whose session the request carries."""
        cookies = request.index.get(b"cookie", b"")
        if cookies != self._last[0]:
            self._last = cookies, self._session_among(cookies)
        session = self._last[1]
        return session[0] if session and time.time() < session[1] else None

    def _session_among(self, cookies: bytes) -> _Session | None:
        # Beside ours, a browser can hold one that the page has set and that is not partitioned.
        for onward in (b"; " + cookies).split(_BEFORE_SESSION, 2)[1:]:
            token = onward.partition(b";")[0]
            if session := self._sessions.get(token) or self._open_session(token):
                return session
        return None

    def _open_session(self, token: bytes) -> _Session | None:
        try:
            claims = self._read("session", token.decode("latin-1"))
        except BadTokenError:
            return None
        if len(self._sessions) >= SESSIONS_REMEMBERED:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[token] = _user_of(claims), claims["exp"]
        return self._sessions[token]

    def _sign(self, kind: str, seconds: float, **claims: object) -> str:
        return sign(self._key, self._audience(kind), seconds, **claims)

    def _read(self, kind: str, token: str) -> dict[str, Any]:
        return claims_of(token, self._key, self._audience(kind))

    def _audience(self, kind: str) -> str:
        return f"{kind}/1/{self._entrance}"  # with the format's version


def bearer_token(request: Request) -> bytes:
    scheme, _, token = request.index.get(b"authorization", b"").partition(b" ")
    return token if scheme.lower() == b"bearer" else b""


def check_path(path: str) -> str:
    """Percent-encoded. A browser would take `//host` for another site."""
    if not path.startswith("/") or path.startswith("//") or not path.isprintable():
        fix = "Begin it with one slash, as in /cart?item=1."
        raise TentError(Code.BAD_INPUT, f"{path[:80]!r} is not a path in a workspace.", fix)
    return quote(path, safe="/?#%:@!$&'()*+,;=[]")


def _user_of(claims: dict[str, Any]) -> Caller:
    return Caller(claims["sub"], tuple(claims["roles"]))


def _lifetime(expires: float | str | None) -> float:
    try:
        seconds = DEFAULT_LIFETIME if expires is None else parse_duration(expires)
    except (ValueError, OverflowError):
        seconds = 0
    if not 0 < seconds <= LONGEST_LIFETIME:
        raise TentError(
            Code.BAD_INPUT,
            f"A link cannot expire after {expires!r:.80}.",
            'Give a duration of up to 7 days with its unit, such as "30s" or "1h".',
        )
    return seconds


def _refused(why: str) -> TentError:
    return TentError(
        Code.FORBIDDEN, f"This link {why}.", "Go back to where you got it, and ask for a new one."
    )
