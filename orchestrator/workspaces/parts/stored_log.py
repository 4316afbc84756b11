"""A workspace's log on disk, where it goes when the workspace sleeps or the orchestrator stops."""

import contextlib
import json
from pathlib import Path

import trio

from orchestrator.base.logs import MAX_LINES, Log
from orchestrator.base.shapes.watching import LogLine

FORMAT = 1


class StoredLog:
    def __init__(self, log: Log, file: Path) -> None:
        self.log = log
        self._file = file
        self._lock = trio.Lock()

    async def read(self) -> list[LogLine]:
        """The latest lines, stored or not, up to the moment at which this returns."""
        async with self._lock:
            stored = await trio.to_thread.run_sync(self._load)
            return (stored + self.log.lines())[-MAX_LINES:]

    async def put_away(self) -> None:
        """Move the lines out of memory. If the disk will not take them, they stay."""
        if not self.log.lines():
            return
        async with self._lock:
            lines = self.log.lines()
            with contextlib.suppress(OSError):
                await trio.to_thread.run_sync(self._append, lines)
                self.log.forget(lines)

    def _load(self) -> list[LogLine]:
        try:
            stored = json.loads(self._file.read_bytes())
            return [LogLine(*row) for row in stored["lines"]] if stored["format"] == FORMAT else []
        except (OSError, ValueError):  # there is none yet, or the power failed as it was written
            return []

    def _append(self, lines: list[LogLine]) -> None:
        rows = [(line.time, line.source, line.text) for line in self._load() + lines]
        fresh = self._file.with_suffix(".new")
        fresh.write_text(json.dumps({"format": FORMAT, "lines": rows[-MAX_LINES:]}))
        fresh.rename(self._file)
