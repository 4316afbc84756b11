"""The response for one file of a sealed bundle: validators, ranges and caching."""

import re
from pathlib import Path

from orchestrator.door.messages import FileBody, Request, Response

_ONE_RANGE = re.compile(r"bytes=([0-9]{0,20})-([0-9]{0,20})", re.IGNORECASE)


def asset(
    request: Request,
    *,
    path: Path,
    size: int,
    content_type: str,
    etag: str,
    immutable: bool = False,
) -> Response:
    """200, 206, 304 or 416. `etag` is any token that changes with the content, quoted or not."""
    tag = etag if etag.endswith('"') else f'"{etag}"'
    caching = b"max-age=31536000, immutable" if immutable else b"no-cache"
    headers = [(b"ETag", tag.encode()), (b"Cache-Control", caching)]
    if _is_cached(request, tag):
        return Response(304, headers)

    wanted = _wanted_range(request, tag, size)
    if wanted is not None and not wanted:
        return Response(416, [(b"Content-Range", b"bytes */%d" % size)])
    # No `nosniff`: a site that names its scripts or styles sloppily has to work.
    headers += [(b"Content-Type", content_type.encode()), (b"Accept-Ranges", b"bytes")]
    if wanted is None:
        return Response(200, headers, FileBody(path, size))
    headers.append((b"Content-Range", b"bytes %d-%d/%d" % (wanted.start, wanted.stop - 1, size)))
    return Response(206, headers, FileBody(path, len(wanted), wanted.start))


def _is_cached(request: Request, tag: str) -> bool:
    held = request.header("if-none-match")
    if held is None or request.method not in ("GET", "HEAD"):
        return False
    # A front proxy that compresses makes the tag weak.
    tags = {each.strip().removeprefix("W/") for each in held.split(",")}
    return "*" in tags or tag.removeprefix("W/") in tags


def _wanted_range(request: Request, tag: str, size: int) -> range | None:
    """Empty if it lies outside the file. None, for the whole file, unless it is one valid range."""
    asked = _ONE_RANGE.fullmatch(request.header("range") or "")
    if asked is None or request.method != "GET" or request.header("if-range") not in (None, tag):
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None
