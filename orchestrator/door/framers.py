"""Who may put one side of a workspace in a frame."""

import re
from collections.abc import Sequence

from orchestrator.door.forms import Headers

_POLICY = b"content-security-policy"
_FRAME_OPTIONS = b"x-frame-options"


class FrameRule:
    def __init__(self, ancestors: Sequence[str], *, live: bool) -> None:
        """`ancestors` are the origins beside its own."""
        self._live = live
        directive = " ".join(["frame-ancestors 'self'", *ancestors])
        self.header = (b"Content-Security-Policy", directive.encode())
        self.line = b"%b: %b\r\n" % self.header

    def apply(self, headers: Headers, index: dict[bytes, bytes], status: int) -> Headers:
        """A room's headers, with this rule in place of its own or, on the live side, for none."""
        if _POLICY in index or _FRAME_OPTIONS in index:
            if self._live and any(_states_framing(name.lower(), value) for name, value in headers):
                return headers
            headers = _without_framing(headers)
        # A policy on a 304 would replace the cached ones, the workspace's own among them.
        if status == 304 and _POLICY not in index:
            return headers
        return [*headers, self.header]


def _without_framing(headers: Headers) -> Headers:
    kept = []
    for spelling, value in headers:
        name = spelling.lower()
        if not _states_framing(name, value):
            kept.append((spelling, value))
        elif name == _POLICY and (rest := _without_frame_ancestors(value)):
            kept.append((spelling, rest))
    return kept


def _states_framing(name: bytes, value: bytes) -> bool:
    if name == _POLICY:
        return any(map(_is_frame_ancestors, re.split(rb"[;,]", value)))
    return name == _FRAME_OPTIONS


def _is_frame_ancestors(directive: bytes) -> bool:
    return directive.lower().split(maxsplit=1)[:1] == [b"frame-ancestors"]


def _without_frame_ancestors(header: bytes) -> bytes:
    policies = (
        b";".join(each for each in policy.split(b";") if not _is_frame_ancestors(each))
        for policy in header.split(b",")
    )
    return b", ".join(filter(None, (policy.strip(b" \t;") for policy in policies)))
