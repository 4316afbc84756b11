"""What heads share that differ only in their blanks. `known_heads` says which those are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Headers = list[tuple[bytes, bytes]]

_MOST_HEADERS = 64


def as_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """Headers as they go on the wire, each with its line's end."""
    return b"\r\n".join([*map(b": ".join, headers), b""])


@dataclass(slots=True, repr=False)
class Form:
    _headers: Headers
    """Those of its first head."""
    blanks: Sequence[bytes] = ()
    """Their names, in order."""

    # Each of these is set when first needed, and must not depend on the value of a blank.
    is_from_another_origin: bool | None = None
    for_log: str | None = None
    onward: bytes | None = None
    """The `template` of the filtered headers."""
    frames: object = None
    """The rule with which that of a response was made."""

    def leave_blank(self, spellings: list[bytes]) -> bool:
        """False if the form is not fit to be filled in."""
        names = [spelling.lower() for spelling, _ in self._headers]
        blanks = [spelling.lower() for spelling in spellings]
        # The values of a repeated header are joined, which filling in would not do.
        if len(names) > _MOST_HEADERS or any(names.count(blank) != 1 for blank in blanks):
            return False
        self.blanks = blanks
        return True

    def headers(self, index: dict[bytes, bytes]) -> Headers:
        """Those of the head that has this index."""
        if not self.blanks:
            return self._headers
        return [
            (spelling, index[name] if (name := spelling.lower()) in self.blanks else value)
            for spelling, value in self._headers
        ]

    def template(self, headers: Headers) -> bytes:
        """`template(headers) % index` is their lines, with the blanks' values from that index."""
        if not self.blanks:
            return as_lines(headers).replace(b"%", b"%%")
        return b"".join(
            b"%b: %%(%b)b\r\n" % (spelling, name)
            if (name := spelling.lower()) in self.blanks
            else as_lines([(spelling, value)]).replace(b"%", b"%%")
            for spelling, value in headers
        )
