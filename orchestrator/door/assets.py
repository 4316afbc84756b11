"""The response for one file of a sealed bundle: validators, ranges and caching."""

import re
from pathlib import Path
from typing import NamedTuple

from orchestrator.door.forms import Headers
from orchestrator.door.messages import FileBody, Request, Response

_ONE_RANGE = re.compile(rb"bytes=([0-9]{0,20})-([0-9]{0,20})", re.IGNORECASE)
_COMPRESSIBLE = re.compile(
    r"(text/[^;]*|[^;]*[/+](json|xml|javascript|wasm)|font/(ttf|otf)|image/(bmp|x-icon))(;|\Z)"
)

REVALIDATED = b"no-cache"
NEVER_STORED = b"no-store"
FOR_A_YEAR = b"max-age=31536000, immutable"


class AssetFile(NamedTuple):
    """A file that the orchestrator trusts, and that never changes under its path."""

    path: str
    size: int
    content_type: str
    etag: str
    """Any token that changes with the content."""
    caching: bytes = REVALIDATED
    tail: bytes = b""
    """Markup of our own to follow a page. Such a page is always sent whole."""

    @property
    def is_compressible(self) -> bool:
        return _COMPRESSIBLE.match(self.content_type) is not None


def whole(file: AssetFile, content: bytes | None = None, coding: bytes = b"") -> Response:
    """200, with `content` in that coding or else straight from the disk."""
    headers = _describing(file, coding)
    if coding:
        headers.append((b"Content-Encoding", coding))
    from_the_disk = FileBody(Path(file.path), file.size, tail=file.tail)
    return Response(200, headers, from_the_disk if content is None else content)


def conditional(request: Request, file: AssetFile) -> Response | None:
    """206, 304, 412 or 416, or None if the request wants all of the file after all."""
    if file.tail:
        return None
    index, tag = request.index, file.etag.encode()
    if b"if-match" in index and _held_coding(index[b"if-match"], tag, weak=False) is None:
        return Response(412)
    if (coding := _held_coding(index.get(b"if-none-match", b""), tag, weak=True)) is not None:
        return Response(304, _validating(file, coding))
    wanted = _wanted_range(request, b'"%b"' % tag, file.size)
    if wanted is None:
        return None
    if not wanted:
        return Response(416, [(b"Content-Range", b"bytes */%d" % file.size)])
    part = (b"Content-Range", b"bytes %d-%d/%d" % (wanted.start, wanted.stop - 1, file.size))
    body = FileBody(Path(file.path), len(wanted), wanted.start)
    return Response(206, [*_describing(file, b""), part], body)


def _validating(file: AssetFile, coding: bytes) -> Headers:
    headers = [(b"Cache-Control", file.caching)]
    if not file.tail:
        headers.append((b"ETag", b'"%b%b"' % (file.etag.encode(), coding and b"-" + coding)))
    if file.is_compressible:
        headers.append((b"Vary", b"Accept-Encoding"))
    return headers


def _describing(file: AssetFile, coding: bytes) -> Headers:
    # No `nosniff`: a site that names its scripts or styles sloppily has to work.
    headers = [*_validating(file, coding), (b"Content-Type", file.content_type.encode())]
    return headers if file.tail else [*headers, (b"Accept-Ranges", b"bytes")]


def _held_coding(tags: bytes, tag: bytes, *, weak: bool) -> bytes | None:
    """In which coding one of `tags` names this content, if one does."""
    if tags == b"*":
        return b""
    for each in tags.split(b","):
        # A front proxy that compresses makes the tag weak.
        held = each.strip().removeprefix(b"W/") if weak else each.strip()
        for coding in (b"", b"br", b"gzip"):
            if held == b'"%b%b"' % (tag, coding and b"-" + coding):
                return coding
    return None


def _wanted_range(request: Request, tag: bytes, size: int) -> range | None:
    """Empty if it lies outside the file. None, for the whole file, unless it is one valid range."""
    asked = _ONE_RANGE.fullmatch(request.index.get(b"range", b""))
    if asked is None or request.method != "GET" or request.index.get(b"if-range", tag) != tag:
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None
