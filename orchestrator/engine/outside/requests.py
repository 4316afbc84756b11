"""Makes a request of what a project declares and what its room asks. Both are hostile."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from orchestrator.base.definitions import Service
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, format_size
from orchestrator.engine.outside.secret import NAME, Binding, Secret
from orchestrator.engine.outside.urls import Origin, Url

MAX_HEADERS = 100
MAX_HEAD = 64 * KB

HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings")
)
# The last four can lead a request to another site or path behind the same address.
_OURS = HOP_BY_HOP | {
    *("accept-encoding", "content-length", "expect", "host", "proxy-authorization"),
    *("proxy-connection", "forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url"),
}
# These would have a secret sent back, whole or in pieces too short to be known.
_ECHOING_METHODS = re.compile(r"\b(TRACE|TRACK|CONNECT)\b", re.IGNORECASE)
_METHOD_OVERRIDES = ("x-http-method", "x-http-method-override", "x-method-override")
_RANGES = ("range", "if-range", "request-range")
_CREDENTIALS = ("authorization", "cookie")
_OF_THE_BODY = ("content-encoding", "content-language", "content-location", "content-type")
_DEFAULTS = (("Accept", "*/*"), ("User-Agent", "tentbox"))
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_SECRET = re.compile(r"\{\{secret:(.{0,200}?)\}\}")

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    method: str
    url: Url
    declared: Headers = ()
    """With their secrets."""
    asked: Headers = ()
    body: bytes = b""

    def headers(self) -> list[tuple[bytes, bytes]]:
        given = [*self.declared, *self.asked]
        names = {_key(name) for name, _ in given}
        ours = [("Host", self.url.origin.authority), ("Accept-Encoding", "gzip")]
        ours += [header for header in _DEFAULTS if _key(header[0]) not in names]
        if self.body or self.method in ("POST", "PUT", "PATCH"):
            ours.append(("Content-Length", str(len(self.body))))
        return [(name.encode(), value.encode("latin-1")) for name, value in ours + given]

    def redirected(self, status: int, url: Url) -> "Request":
        """As `fetch` does it. What is dropped stays dropped, also on the way back."""
        method, declared, asked, body = self.method, self.declared, self.asked, self.body
        if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
            method, body, asked = "GET", b"", _without(asked, _OF_THE_BODY)
        if url.origin != self.url.origin:
            declared, asked = (), _without(asked, _CREDENTIALS)
        return replace(self, method=method, url=url, declared=declared, asked=asked, body=body)


def request_for(
    name: str, service: Service, ask: Mapping[str, object], secrets: Mapping[str, Secret]
) -> Request:
    url, method = _url(name, service, ask.get("path", "")), _method(ask.get("method"))
    asked = _asked_headers(ask.get("headers"))
    for header in (*service.headers.items(), *asked):
        _check_header(*header)
    asked = _without(asked, (*_OURS, *map(_key, service.headers)))
    declared = _declared_headers(name, service, url.origin, secrets)
    return Request(method, url, declared, asked, _body(ask.get("body")))


def _url(name: str, service: Service, path: object) -> Url:
    try:
        if _SECRET.search(service.url):
            raise ValueError("names a secret, which only a header can")
        base = Url.parse(service.url)
    except ValueError as error:
        message = f"The url of the service {name} {error}."
        raise TentError(Code.BAD_INPUT, message, "Correct it in tent.ts.") from None
    try:
        if not isinstance(path, str):
            raise ValueError("is not a text")
        return base.below(path)
    except ValueError as error:
        fix = 'Give a path under it, such as "/charges?limit=3", with no "..".'
        raise TentError(Code.BAD_INPUT, f"The path for the service {name} {error}.", fix) from None


def _method(method: object) -> str:
    if method is None:
        return "GET"
    if isinstance(method, str) and _TOKEN.fullmatch(method) and not _ECHOING_METHODS.search(method):
        return method.upper()
    fix = "Use one such as GET or POST. TRACE, TRACK and CONNECT are refused."
    raise TentError(Code.BAD_INPUT, "A service cannot be called with that method.", fix)


def _asked_headers(given: object) -> Headers:
    if isinstance(given, list) and len(given) > MAX_HEADERS:
        message = f"A service call can have {MAX_HEADERS} headers, and this has {len(given):,}."
        raise TentError(Code.TOO_LARGE, message, "Send fewer.")
    headers = []
    for pair in given if isinstance(given, list) else filter(None, [given]):
        match pair:
            case [str(name), str(value)] if _TOKEN.fullmatch(name):
                headers.append((name, value.strip(" \t")))
            case _:
                message = "A header of the service call is not a name and a value."
                raise TentError(Code.BAD_INPUT, message, "Give headers as to `fetch`.")
    _check_size(sum(len(name) + len(value) for name, value in headers))
    return tuple(headers)


def _check_header(name: str, value: str) -> None:
    if re.search(r"[^\t -~\x80-\xff]", value):
        message = f"The header {name} holds a line break or another character that none can."
        raise TentError(Code.BAD_INPUT, message, "Encode its value, as with encodeURIComponent.")
    if _key(name) in _RANGES:
        message = f"A service call cannot have the header {name}."
        raise TentError(Code.BAD_INPUT, message, "Ask for the whole answer.")
    if _key(name) in _METHOD_OVERRIDES:
        _method(value.strip())


def _declared_headers(
    name: str, service: Service, origin: Origin, secrets: Mapping[str, Secret]
) -> Headers:
    size = 0

    def value_of(found: re.Match[str]) -> str:
        nonlocal size
        value = _released(name, found[1], origin, secrets)
        _check_size(size := size + len(value))
        return value

    declared = _without(tuple(service.headers.items()), ("accept-encoding",))
    if ours := [header for header, _ in declared if _key(header) in _OURS]:
        message = f"The service {name} declares the header {ours[0]}, which no project can set."
        raise TentError(Code.BAD_INPUT, message, "Remove it from tent.ts.")
    return tuple((header, _SECRET.sub(value_of, value).strip()) for header, value in declared)


def _released(service: str, name: str, origin: Origin, secrets: Mapping[str, Secret]) -> str:
    if not re.fullmatch(NAME, name):
        message = f"The service {service} needs a secret {name!r:.80}, which none can be named."
        fix = "Use A-Z, a-z, 0-9 and _, with no digit first."
        raise TentError(Code.SECRET_WITHHELD, message, fix)
    setting = f"`tentbox secret set ID {name} --host {Binding.parse(str(origin))}`"
    if not (secret := secrets.get(name)):
        message = f"The service {service} needs the secret {name}, which this side does not have."
        fix = f"If that host should get it: {setting}, with --live for the live side."
        raise TentError(Code.SECRET_WITHHELD, message, fix)
    if secret.binding and not secret.binding.admits(origin):
        message = (
            f"The service {service} would send the secret {name} to {origin},"
            f" but it is bound to {secret.binding}."
        )
        fix = f"Correct the service's url. Or, if that host should get it: {setting}."
        raise TentError(Code.SECRET_WITHHELD, message, fix)
    return secret.value


def _body(given: object) -> bytes:
    try:
        if isinstance(given, str | None):
            return base64.b64decode(given or "", validate=True)
    except ValueError:
        pass
    fix = "Call the service with `services.NAME.fetch`."
    raise TentError(Code.BAD_INPUT, "The body of the service call is not Base64.", fix)


def _check_size(size: int) -> None:
    if size > MAX_HEAD:
        message = f"The headers of the service call are over {format_size(MAX_HEAD)}."
        raise TentError(Code.TOO_LARGE, message, "Send less in them.")


def _without(headers: Headers, keys: tuple[str, ...]) -> Headers:
    return tuple(header for header in headers if _key(header[0]) not in keys)


def _key(name: str) -> str:
    """Many servers take an underscore for a hyphen."""
    return name.lower().replace("_", "-")
