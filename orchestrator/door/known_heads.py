"""Taking heads off a wire. Reading one costs as much as the rest of a request.

A browser sends nearly the same head for one address after another, and a server answers alike. So
a head is kept as a form, with all that the door has worked out from it. Its blanks are the target
and the values on which none of that depends, such as an `ETag`. The next head that is the same,
byte for byte, outside the blanks is not read: it only fills them in.
"""

import re
from typing import TypeVar

from orchestrator.door.forms import Form
from orchestrator.door.heads import (
    END,
    RequestHead,
    ResponseHead,
    check_size,
    read_request_head,
    read_response_head,
)
from orchestrator.door.peers import Peer
from orchestrator.door.wire import Wire

_MOST_KEPT = 256
_MOST_MET = 2048
_LARGEST_KEPT = 4096

# Only what httptools is sure to take as it is. Any other target or value goes to it.
_PLAIN_START = re.compile(rb"([A-Z]+) (/[!\"$-~]*) HTTP/1\.1\r")
_BLANK_UNLESS = rb"\n(?!(?i:%b))([\w-]++): ([!-~][ -~]*+)(?<! )(?=\r)"
# The starts of the names whose values httptools or a filter looks at, or a kept head's fields come
# from. `user-agent`, `content-type` and `keep-alive` seldom change, and a blank takes time.
_FRAMING = rb"connection|proxy-connection|transfer-encoding|upgrade"
_IN_REQUESTS = (
    rb"sec-|accept|host|user-agent|referer|cookie|origin|content-length|x-forwarded-|forwarded"
)
_IN_RESPONSES = (
    rb"content-type|keep-alive|set-cookie|content-security-policy|content-length(?!: \d{1,15}\r)"
)
_REQUESTS_BLANK = re.compile(_BLANK_UNLESS % b"|".join((_IN_REQUESTS, _FRAMING)))
_RESPONSES_BLANK = re.compile(_BLANK_UNLESS % b"|".join((_IN_RESPONSES, _FRAMING)))

Key = tuple[object, ...]
Head = TypeVar("Head", RequestHead, ResponseHead)


class KnownHeads:
    """Each method gives None until the wire's buffer holds a whole head."""

    def __init__(self) -> None:
        self._requests: dict[Key, RequestHead] = {}
        self._responses: dict[Key, ResponseHead] = {}
        self._met: set[int] = set()
        """The hashes of forms that have come. One that comes only once would push others out."""

    def take_request(self, visitor: Wire, peer: Peer) -> RequestHead | None:
        buffer = visitor.buffer.lstrip(b"\r\n")  # Old clients end a body with a blank line.
        if (size := buffer.find(END) + len(END)) < len(END):
            return None
        if size > visitor.limits.head_items:  # which few heads are
            check_size(visitor, buffer[:size])
        if size > _LARGEST_KEPT or not (start := _PLAIN_START.match(buffer)):
            head = read_request_head(visitor, buffer[:size])
        else:
            parts = _REQUESTS_BLANK.split(buffer[start.end() : size])
            values = parts[2::3]
            del parts[2::3]
            if known := self._requests.get(key := (peer.address, start[1], *parts)):
                head = known.filled(start[2], size, values)
            else:
                head = read_request_head(visitor, buffer[:size])
                self._keep(self._requests, key, head, head.request.form, parts[1::2])
        visitor.buffer = buffer[size:]  # Only now, since a refusal looks at what was sent.
        return head

    def take_response(self, room: Wire, method: str) -> ResponseHead | None:
        if (size := room.buffer.find(END) + len(END)) < len(END):
            return None
        raw, room.buffer = room.buffer[:size], room.buffer[size:]
        if size > room.limits.head_items:
            check_size(room, raw)
        if size > _LARGEST_KEPT:
            return read_response_head(room, raw, method)
        parts = _RESPONSES_BLANK.split(raw)
        values = parts[2::3]
        del parts[2::3]
        if known := self._responses.get(key := (method, *parts)):
            return known.filled(method, values)
        head = read_response_head(room, raw, method)
        self._keep(self._responses, key, head, head.form, parts[1::2])
        return head

    def _keep(
        self, heads: dict[Key, Head], key: Key, head: Head, form: Form, blanks: list[bytes]
    ) -> None:
        if (mark := hash(key)) not in self._met:
            if len(self._met) >= _MOST_MET:
                self._met.clear()
            self._met.add(mark)
        elif form.leave_blank(blanks):
            if len(heads) >= _MOST_KEPT:
                heads.clear()
            heads[key] = head
