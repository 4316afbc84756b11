"""Where a service call goes. Each URL is read once, and what was checked is what is called."""

import re
import string
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote, unquote, urljoin, urlsplit

from orchestrator.base.hosts import Address, bracketed, parse_host
from orchestrator.base.quantities import KB
from orchestrator.boxes.network.rule import Destination

DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_URL = 16 * KB

_LEFT_AS_THEY_ARE = "".join(set(string.punctuation) - set('"<>\\`'))
# Some servers end a segment at a backslash or a semicolon, or trim it.
_CLIMBS = re.compile(r"(^|[/\\])\.\.[\x00-\x20]*($|[/\\;?#])")
_DECODINGS = 3


@dataclass(frozen=True, slots=True)
class Origin:
    scheme: str
    host: str | Address
    port: int

    @property
    def destination(self) -> Destination:
        return Destination(self.host, self.port)

    @property
    def authority(self) -> str:
        is_usual = self.port == DEFAULT_PORTS[self.scheme]
        return bracketed(self.host) if is_usual else str(self.destination)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True, slots=True)
class Url:
    """Its methods raise ValueError, whose text reads on from the URL and never quotes it."""

    origin: Origin
    path: str
    query: str

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            parts = urlsplit(text)
            host = parse_host(parts.hostname or "")
            usual_port, port = DEFAULT_PORTS[parts.scheme], parts.port
        except (ValueError, KeyError):
            raise ValueError("is not an http or https URL") from None
        if port == 0:
            raise ValueError("has port 0")
        if "@" in parts.netloc:
            raise ValueError("holds a user name or a password")
        origin = Origin(parts.scheme, host, port or usual_port)
        return cls(origin, _quoted(parts.path) or "/", _quoted(parts.query))

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path

    def below(self, text: str) -> "Url":
        """`text` is a path under this one, or a whole URL there, as APIs give for a next page."""
        if len(text) > MAX_URL:
            raise ValueError(f"has more than {MAX_URL:,} characters")
        if re.search("[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise ValueError("holds a line break or another control character")
        base = self.path.removesuffix("/")
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://|//", text):
            url = Url.parse(text)
        else:
            path, _, query = map(_quoted, text.partition("#")[0].partition("?"))
            path = f"{base}/{path.removeprefix('/')}" if path else self.path
            url = Url(self.origin, path, "&".join(filter(None, [self.query, query])))
        is_below = url.origin == self.origin and f"{url.path}/".startswith(f"{base}/")
        if not is_below or _climbs(url.path.removeprefix(base)):
            raise ValueError("leads out of the service's url")
        return url

    def redirected(self, location: bytes) -> "Url":
        if len(location) > MAX_URL:
            raise ValueError(f"has more than {MAX_URL:,} characters")
        try:
            whole = urljoin(f"{self.origin}{self.target}", _quoted(location))
        except ValueError:
            raise ValueError("is not an http or https URL") from None
        return Url.parse(whole)


def _quoted(text: str | bytes) -> str:
    return quote(text, _LEFT_AS_THEY_ARE)


def _climbs(path: str) -> bool:
    """Also once it is decoded, as each proxy on the way may do."""
    for _ in range(_DECODINGS):
        path = unquote(path)
    return bool(_CLIMBS.search(path))
