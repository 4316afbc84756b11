"""One line of JSON for each request. It has no query and no header, where secrets travel."""

import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.quantities import MB
from orchestrator.base.tasks import open_nursery
from orchestrator.door.heads import RequestHead
from orchestrator.door.messages import Request
from orchestrator.door.peers import Peer

_log = logging.getLogger(__name__)

FILE_BYTES = 50 * MB
_WRITE_INTERVAL = 0.5
_MOST_UNWRITTEN = 30_000
_LONGEST_TEXT = 300


class AccessLog:
    """A full file becomes `<name>.1`, in place of the one before."""

    def __init__(self, path: Path, file_bytes: int = FILE_BYTES) -> None:
        self._path = path
        self._file_bytes = file_bytes
        self._unwritten: list[str] = []
        self._needed = trio.Event()
        self._is_failing = False

    def add(
        self, peer: Peer, head: RequestHead, caller: str | None, status: int, size: int, took: float
    ) -> None:
        if not self._unwritten:
            self._needed.set()
        elif len(self._unwritten) >= _MOST_UNWRITTEN:
            return  # Visitors do not wait for a stuck disk.
        request, form = head.request, head.request.form
        form.for_log = form.for_log or _sender(peer, request)
        self._unwritten.append(
            f"{_opening(time.time() // 1)}{form.for_log},"
            f'"path":{quoted(request.path[:_LONGEST_TEXT])},'
            f'"caller":{quoted(caller[:_LONGEST_TEXT]) if caller else "null"},'
            f'"status":{status},"bytes":{size},"microseconds":{int(took * 1e6)}}}\n'
        )

    async def keep_writing(self) -> NoReturn:
        while True:
            await self._needed.wait()
            await trio.sleep(_WRITE_INTERVAL)
            await self.write()

    async def write(self) -> None:
        with trio.CancelScope(shield=True):
            lines, self._unwritten, self._needed = self._unwritten, [], trio.Event()
            try:
                if lines:
                    await trio.to_thread.run_sync(self._append, "".join(lines).encode())
                self._is_failing = False
            except OSError as error:
                if not self._is_failing:
                    _log.warning("%s is losing lines: %s.", self._path, error.strerror)
                self._is_failing = True

    def _append(self, data: bytes) -> None:
        # Opened each time, so that whoever moves the file away need send no signal.
        with contextlib.suppress(FileNotFoundError):
            if self._path.stat().st_size + len(data) > self._file_bytes:
                self._path.replace(f"{self._path}.1")
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)


@contextlib.asynccontextmanager
async def open_access_log(path: Path, file_bytes: int = FILE_BYTES) -> AsyncIterator[AccessLog]:
    log = AccessLog(path, file_bytes)
    try:
        async with open_nursery() as nursery:
            nursery.start_soon(log.keep_writing)
            yield log
    finally:
        await log.write()


@lru_cache(maxsize=1)
def _opening(second: float) -> str:
    return f'{{"format":1,"time":"{datetime.fromtimestamp(second, UTC).isoformat()}",'


def _sender(peer: Peer, request: Request) -> str:
    address = peer.visitors_address(request.index)
    # The patterns that a method and a host have matched leave nothing in them to escape.
    return (
        f'"address":{quoted(address) if address else "null"},'
        f'"host":"{request.host[:_LONGEST_TEXT]}","method":"{request.method}"'
    )
