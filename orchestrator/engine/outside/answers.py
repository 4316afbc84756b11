"""Makes a service's answer fit for a room: unpacked, within its size, and with no secret."""

import base64
import gzip
import io
import json
import zlib
from dataclasses import dataclass

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB, format_size
from orchestrator.engine.outside.blanking import Blanker
from orchestrator.engine.outside.requests import HOP_BY_HOP

MAX_BODY = 4 * MB

_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True, slots=True, repr=False)
class Answer:
    status: int
    reason: bytes
    headers: list[tuple[bytes, bytes]]
    body: bytes

    @property
    def location(self) -> bytes | None:
        """Where it redirects to, if it does."""
        return next(iter(self.values(b"location")), None) if self.status in _REDIRECTS else None

    def values(self, name: bytes) -> list[bytes]:
        return [value for key, value in self.headers if key.lower() == name]


def too_large() -> TentError:
    message = f"The service's answer is over {format_size(MAX_BODY)}."
    return TentError(Code.TOO_LARGE, message, "Ask for less at once, as with a page size.")


def for_the_room(answer: Answer, blanker: Blanker) -> bytes:
    """As JSON. Blocks."""
    body = _unpacked(answer)
    if len(body) > MAX_BODY:
        raise too_large()
    # With no body, as for HEAD, they tell of the one that there would have been.
    untrue = HOP_BY_HOP | {"content-encoding", "content-length"} if answer.body else HOP_BY_HOP
    kept = [pair for pair in answer.headers if pair[0].decode().lower() not in untrue]
    if answer.body:
        kept.append((b"content-length", b"%d" % len(body)))
    # As one text, or a thousand headers would be a thousand searches for each spelling.
    head = b"\n".join([answer.reason, *(part for pair in kept for part in pair)])
    reason, *parts = blanker.blanked(head).decode("latin-1").split("\n")
    fields = {
        "status": answer.status,
        "statusText": reason,
        "headers": list(zip(map(str.lower, parts[::2]), parts[1::2], strict=True)),
    }
    encoded = base64.b64encode(blanker.blanked(body))
    return b'%b, "body": "%b"}' % (json.dumps(fields).encode()[:-1], encoded)


def _unpacked(answer: Answer) -> bytes:
    """At most one byte more than MAX_BODY. What cannot be unpacked cannot be searched either."""
    coding = b",".join(answer.values(b"content-encoding")).lower()
    if not answer.body or coding in (b"", b"identity", b"none", b"utf-8"):
        return answer.body
    try:
        if coding in (b"gzip", b"x-gzip"):
            with gzip.GzipFile(fileobj=io.BytesIO(answer.body)) as file:
                return file.read(MAX_BODY + 1)
        if coding == b"deflate":
            return _inflated(answer.body)
        cause = "is compressed in a way that was not asked for"
    except (OSError, EOFError, zlib.error):
        cause = "is compressed, and damaged"
    raise TentError(Code.BAD_ANSWER, f"The service's answer {cause}.", "Tell those who run it.")


def _inflated(data: bytes) -> bytes:
    has_wrapper = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    inflater = zlib.decompressobj(zlib.MAX_WBITS if has_wrapper else -zlib.MAX_WBITS)
    body = inflater.decompress(data, MAX_BODY + 1)
    if not inflater.eof and len(body) <= MAX_BODY:
        raise EOFError
    return body
