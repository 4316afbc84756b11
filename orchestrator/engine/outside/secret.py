"""A secret, and where it may go. `docs/services.md` has the forms of a host."""

import re
from dataclasses import dataclass, field
from typing import Self

from orchestrator.base.hosts import MAX_ENTRY, Address, bracketed, is_loopback, parse_host
from orchestrator.engine.outside.urls import DEFAULT_PORTS, Origin

NAME = r"[A-Za-z_][A-Za-z0-9_]*"

_HOST = re.compile(
    r"(?:(?P<scheme>[a-z]+)://)?"
    r"(?P<host>\[[^\]]*\]|[^:]*|[0-9a-f.]*(?::[0-9a-f.]*){2,8})(?::(?P<port>[^:]*))?"
)


@dataclass(frozen=True, slots=True)
class Binding:
    scheme: str | None
    host: str | Address
    port: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, whose text reads on from "the host" and never quotes it."""
        word = text.removeprefix("\ufeff").strip().lower().removesuffix("/")
        if "@" in word:
            raise ValueError("should have no user name or password")
        if re.search(r"[/?#]", word.split("://", 1)[-1]):
            raise ValueError("should have no path: a secret is bound to a host as a whole")
        if re.search(r"[*\s,;]", word):
            raise ValueError("should be one host, with no *")
        if len(word) > MAX_ENTRY or not (found := _HOST.fullmatch(word)):
            raise ValueError("should be a name or an address")
        scheme, port = found["scheme"], found["port"]
        if scheme not in (None, *DEFAULT_PORTS):
            raise ValueError("should start with https://, with http:// or with its name")
        if port is not None and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
            raise ValueError("should have a port from 1 to 65535, or none")
        try:
            host = parse_host(found["host"])
        except ValueError:
            raise ValueError("should be a name or an address") from None
        # What stays on this machine needs no TLS, and no port is the usual one there.
        scheme = scheme or (None if is_loopback(host) else "https")
        return cls(scheme, host, int(port) if port else DEFAULT_PORTS.get(scheme or ""))

    def admits(self, origin: Origin) -> bool:
        return (
            self.host == origin.host
            and self.scheme in (None, origin.scheme)
            and self.port in (None, origin.port)
        )

    def __str__(self) -> str:
        """The shortest text that `parse` reads as this."""
        is_implied = self.scheme == (None if is_loopback(self.host) else "https")
        port = "" if self.port == DEFAULT_PORTS.get(self.scheme or "") else f":{self.port}"
        return f"{'' if is_implied else f'{self.scheme}://'}{bracketed(self.host)}{port}"


@dataclass(frozen=True, slots=True)
class Secret:
    value: str = field(repr=False)
    binding: Binding | None = None
