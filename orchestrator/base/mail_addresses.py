"""One mail address, read strictly: what passes can stand in a header and in an SMTP command."""

import contextlib
import re
from dataclasses import dataclass
from typing import Self

from orchestrator.base.hosts import parse_host

MAX_TEXT = 400
MAX_ADDRESS = 254
MAX_LOCAL_PART = 64

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
"""With all that any program takes for a line break."""

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LOCAL_PART = re.compile(rf"{_ATOM}(\.{_ATOM})*")
_NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\]|\\.)*)" *|(?P<bare>[^<>@]*))<(?P<address>[^<>]*)>')
_ONE_ADDRESS = 'should be one address, such as "ann@example.com" or "Ann <ann@example.com>"'


@dataclass(frozen=True, slots=True)
class MailAddress:
    name: str
    address: str
    """In ASCII."""

    @classmethod
    def parse(cls, text: object) -> Self:
        """Raises ValueError, whose text reads on from the address: "should be …"."""
        if not isinstance(text, str):
            raise ValueError(_ONE_ADDRESS)
        if len(text) > MAX_TEXT:
            raise ValueError(f"should have at most {MAX_TEXT} characters")
        if CONTROLS.search(text := text.strip()):
            raise ValueError("should have no line break or other control character")
        if re.search(r"=\?.*\?.*\?", text):  # which a mail program would decode, to anything
            raise ValueError("should be plain text, with no encoded word such as =?utf-8?…?=")
        if not (found := _NAMED.fullmatch(text)):
            return cls("", _address(text))
        name = found["bare"] or re.sub(r"\\(.)", r"\1", found["quoted"] or "")
        return cls(name.strip(), _address(found["address"].strip()))

    @property
    def domain(self) -> str:
        return self.address.rpartition("@")[2]

    def __str__(self) -> str:
        if re.search(r'[<>@",;\\]', self.name):
            return '"{}" <{}>'.format(re.sub(r'["\\]', r"\\\g<0>", self.name), self.address)
        return f"{self.name} <{self.address}>" if self.name else self.address


def _address(text: str) -> str:
    local, _, domain = text.rpartition("@")
    if not local.isascii():
        raise ValueError("should have only ASCII before its @")
    if len(local) <= MAX_LOCAL_PART and _LOCAL_PART.fullmatch(local):
        with contextlib.suppress(ValueError):
            host = parse_host(domain)
            if isinstance(host, str) and len(address := f"{local}@{host}") <= MAX_ADDRESS:
                return address
    raise ValueError(_ONE_ADDRESS)
