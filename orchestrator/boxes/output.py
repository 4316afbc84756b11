"""What a box prints, on its way to its workspace's log."""

import trio

from orchestrator.base.logs import MAX_LINE, Log
from orchestrator.base.quantities import KB
from orchestrator.base.text import printable
from orchestrator.boxes.runtime import Stream

BYTES_PER_SECOND = 512 * KB
# A flood of empty lines costs us by the line.
BYTES_PER_LINE = 50
TAIL = 1500


class Output:
    def __init__(self, log: Log, source: str) -> None:
        self.log = log
        self._source = source
        self._unfinished: dict[Stream, bytes] = {"stdout": b"", "stderr": b""}
        self._stderr = b""
        self._paid_until = trio.current_time()

    def take(self, stream: Stream, data: bytes) -> float:
        """Returns the time at which the box may be read again."""
        if stream == "stderr":
            self._stderr = (self._stderr + data)[-TAIL:]
        lines, newline, rest = (self._unfinished[stream] + data).rpartition(b"\n")
        self._unfinished[stream] = rest[: 4 * MAX_LINE]
        if newline:
            self._write(lines)
        cost = (len(data) + BYTES_PER_LINE * data.count(b"\n")) / BYTES_PER_SECOND
        self._paid_until = max(self._paid_until, trio.current_time() - 1) + cost
        return self._paid_until

    def flush(self) -> None:
        for rest in filter(None, self._unfinished.values()):
            self._write(rest)

    @property
    def last_words(self) -> str:
        return printable(self._stderr.decode(errors="replace")).strip()

    def _write(self, lines: bytes) -> None:
        self.log.write(self._source, lines.decode(errors="replace"))
