"""Answers for assets. Small files, and compressed ones, are kept in memory."""

import gzip
import re
import weakref
from collections import OrderedDict
from functools import lru_cache

import brotli
import trio

from orchestrator.base.quantities import KB, MB
from orchestrator.door.assets import AssetFile, conditional, whole
from orchestrator.door.messages import Request, Response

CAPACITY = 64 * MB
LARGEST_KEPT_PLAIN = 256 * KB
SMALLEST_COMPRESSED, LARGEST_COMPRESSED = 512, 8 * MB
# Past this the file goes out as it is, so one workspace's large files hold up nobody's small ones.
_LONGEST_WAIT_TO_COMPRESS = 0.1
_OVERHEAD = 2 * KB
_REFUSED = re.compile(rb"\s*q\s*=\s*0(\.0*)?\s*")


class AssetCache:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._spare = capacity
        self._kept: OrderedDict[tuple[AssetFile, bytes], Response] = OrderedDict()
        """By the coding that was asked for, the least recently used first."""
        # Both libraries let go of the interpreter's lock, so a thread holds up no request.
        self._compressor = trio.Semaphore(1)

    async def answer(self, request: Request, file: AssetFile, plain: bool = False) -> Response:
        """A `plain` answer is not compressed, whatever the request accepts."""
        index = request.index
        has_conditions = b"if-none-match" in index or b"range" in index or b"if-match" in index
        if has_conditions and (response := conditional(request, file)):
            return response
        coding = b"" if plain else _best_coding(index.get(b"accept-encoding", b"")[:200])
        if response := self._kept.get(key := (file, coding)):
            self._kept.move_to_end(key)
            return response
        is_worth_it = (
            file.is_compressible and SMALLEST_COMPRESSED <= file.size <= LARGEST_COMPRESSED
        )
        if coding and is_worth_it:
            return await self._compressed(file, coding) or whole(file)
        if file.size <= LARGEST_KEPT_PLAIN and self._make_space(file):
            # So little is read sooner than a thread is woken.
            return self._keep(file, coding, _content(file), b"")
        return whole(file)

    async def _compressed(self, file: AssetFile, coding: bytes) -> Response | None:
        with trio.move_on_after(_LONGEST_WAIT_TO_COMPRESS) as wait:
            await self._compressor.acquire()
        if wait.cancelled_caught:
            return None
        try:
            if response := self._kept.get((file, coding)):  # by whoever was ahead
                return response
            if not self._make_space(file):
                return None
            content = await trio.to_thread.run_sync(_compress, file, coding)
            return self._keep(file, coding, content, coding)
        finally:
            self._compressor.release()

    def _make_space(self, file: AssetFile) -> bool:
        while self._spare < file.size + _OVERHEAD and self._kept:
            self._kept.popitem(last=False)
        return self._spare >= file.size + _OVERHEAD

    def _keep(self, file: AssetFile, asked: bytes, content: bytes, coding: bytes) -> Response:
        response = self._kept[file, asked] = whole(file, content, coding)
        self._spare -= len(content) + _OVERHEAD
        # Not when it is dropped from here: slow visitors may hold on to it for much longer.
        weakref.finalize(response, self._free, len(content) + _OVERHEAD)
        return response

    def _free(self, size: int) -> None:
        self._spare += size


@lru_cache(maxsize=64)
def _best_coding(accepted: bytes) -> bytes:
    offers = (offer.partition(b";") for offer in accepted.lower().split(b","))
    wanted = {name.strip(): not _REFUSED.fullmatch(weight) for name, _, weight in offers}
    return next((one for one in (b"br", b"gzip") if wanted.get(one, wanted.get(b"*"))), b"")


def _content(file: AssetFile) -> bytes:
    with open(file.path, "rb") as source:
        content = source.read(file.size)
    if len(content) < file.size:
        raise EOFError(f"{file.path} is shorter than {file.size} bytes.")
    return content + file.tail


def _compress(file: AssetFile, coding: bytes) -> bytes:
    """At levels for which a visitor can wait: some 30 ms for each MB."""
    if coding == b"gzip":
        return gzip.compress(_content(file), 5, mtime=0)
    return bytes(brotli.compress(_content(file), quality=4, lgwin=20))
