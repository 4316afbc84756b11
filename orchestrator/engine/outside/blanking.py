"""Takes secrets out of what a service says, in the spellings that servers commonly echo."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

# What the common URL encoders leave alone, and what JSON encoders escape though they need not.
_UNQUOTED = ("", "/", "!'()*", "$&+:=@", "!#$&'()*+,/:;=?@")
_ESCAPED = ("<>&", "<>&='", "<>&'+`")
# A shorter piece of Base64 would turn up by chance.
_MIN_BASE64 = 8


class Blanker:
    """Each spelling is one linear search. A pattern for them all could be made to backtrack."""

    __slots__ = ("_spellings", "values")

    def __init__(self, values: Iterable[str]) -> None:
        self.values = frozenset(values)
        spellings = {spelling for value in self.values for spelling in _spellings(value)}
        # The longest first, since one secret may be a part of another.
        self._spellings = sorted(spellings, key=lambda one: (-len(one), one))

    def blanked(self, data: bytes) -> bytes:
        """Of the same length, so that a format which counts its bytes stays whole."""
        for spelling in self._spellings:
            data = data.replace(spelling, b"*" * len(spelling))
        return data

    def blanked_text(self, text: str) -> str:
        return self.blanked(text.encode(errors="replace")).decode(errors="replace")

    def finds_any(self, data: bytes) -> bool:
        return any(spelling in data for spelling in self._spellings)


def _spellings(value: str) -> Iterator[bytes]:
    texts = {value, value.lower(), value.upper(), *_in_urls(value), *_in_json(value)}
    texts |= {html.escape(value), html.escape(value).replace("&#x27;", "&#39;")}
    yield from map(str.encode, texts)
    yield value.encode("utf-16-le")[:-1]  # which finds the other byte order too
    yield from _in_base64(value.encode())


def _in_urls(value: str) -> Iterator[str]:
    forms = [quote(value, safe) for safe in _UNQUOTED]
    forms += [quote_plus(value), quote_plus(value, "*").replace("~", "%7E")]
    for form in set(forms):
        yield form
        yield re.sub("%..", lambda found: found[0].lower(), form)
    yield quote(forms[0], "")  # in a URL that is another's parameter


def _in_json(value: str) -> Iterator[str]:
    yield (plain := json.dumps(value)[1:-1])
    yield plain.replace("/", "\\/")
    yield json.dumps(plain)[1:-1]
    for escaped in _ESCAPED:
        yield plain.translate({ord(one): f"\\u{ord(one):04x}" for one in escaped})
        yield plain.translate({ord(one): f"\\u{ord(one):04X}" for one in escaped})


def _in_base64(value: bytes) -> Iterator[bytes]:
    """Alone, and at each of the three offsets that it can have in a longer text."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(value).rstrip(b"=")
        for offset, shared in enumerate((0, 2, 3)):
            own = encode(bytes(offset) + value)[shared : (offset + len(value)) * 4 // 3]
            if len(own) >= _MIN_BASE64:
                yield own
