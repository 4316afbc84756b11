"""Taking heads off a wire. Reading one costs as much as the rest of a request.

A browser sends the same headers for one address after another, and a server answers alike. So a
head is kept with all that the door has worked out from its headers, and found again by its bytes.
"""

import re
from typing import TypeVar

from orchestrator.door.heads import (
    END,
    RequestHead,
    ResponseHead,
    read_request_head,
    read_response_head,
)
from orchestrator.door.messages import Headers
from orchestrator.door.peers import Peer
from orchestrator.door.wire import Wire

_MOST_KEPT = 256
_MOST_MET = 2048
_LARGEST_KEPT = 4096
_MOST_HEADERS = 64
# Only what httptools is sure to take in a target. Any other goes to it.
_PLAIN_START = re.compile(rb"([A-Z]+) (/[!\"$-~]*) HTTP/1\.1\r\n")

Key = TypeVar("Key")
Head = TypeVar("Head")


class KnownHeads:
    """Each method gives None until the wire's buffer holds a whole head."""

    def __init__(self) -> None:
        self._requests: dict[tuple[bytes | None, bytes, bytes], RequestHead] = {}
        self._responses: dict[bytes, ResponseHead] = {}
        self._met: set[int] = set()
        """The hashes of heads that have come. One that comes only once would push others out."""

    def take_request(self, visitor: Wire, peer: Peer) -> RequestHead | None:
        # Old clients end a body with a blank line.
        raw, ended, rest = visitor.buffer.lstrip(b"\r\n").partition(END)
        if not ended:
            return None
        size = len(raw) + len(END)
        start = _PLAIN_START.match(raw) if size <= _LARGEST_KEPT else None
        if start is None:
            head = read_request_head(visitor, raw + END)
        elif known := self._requests.get(key := (peer.address, start[1], raw[start.end() :])):
            head = known.with_target(start[2], size)
        else:
            head = read_request_head(visitor, raw + END)
            self._keep(self._requests, key, head, head.request.headers)
        visitor.buffer = rest  # Only now, since a refusal looks at what was sent.
        return head

    def take_response(self, room: Wire, method: str) -> ResponseHead | None:
        raw, ended, rest = room.buffer.partition(END)
        if not ended:
            return None
        room.buffer = rest
        if method == "HEAD" or len(raw) > _LARGEST_KEPT:
            return read_response_head(room, raw + END, method)
        if known := self._responses.get(raw):
            return known
        head = read_response_head(room, raw + END, method)
        self._keep(self._responses, raw, head, head.headers)
        return head

    def _keep(self, heads: dict[Key, Head], key: Key, head: Head, headers: Headers) -> None:
        if (mark := hash(key)) not in self._met:
            if len(self._met) >= _MOST_MET:
                self._met.clear()
            self._met.add(mark)
        elif len(headers) <= _MOST_HEADERS:
            if len(heads) >= _MOST_KEPT:
                heads.clear()
            heads[key] = head
