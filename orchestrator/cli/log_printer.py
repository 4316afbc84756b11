"""Prints a running orchestrator's log, from a thread: nobody may be reading its stderr."""

import contextlib
import logging
import os
import queue
import sys
import threading
from datetime import UTC, datetime

from orchestrator.base.shapes.watching import Event, LogLine
from orchestrator.cli.terminal import DIM, YELLOW, log_line, rendered, to_json

# Past this many, lines are dropped. `tentbox logs` still has a workspace's latest.
MAX_WAITING = 2000
LAST_LINES_TIMEOUT = 1.0


class LogPrinter(logging.Handler):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self._waiting: queue.Queue[bytes | threading.Event] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._print, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        line = LogLine(record.created, "tentbox", self.format(record))
        event: Event | None = getattr(record, "event", None)
        if self.as_json:
            self._put(_as_json(line, record.levelname.lower(), event))
        else:
            self._put(_for_people(line, YELLOW if record.levelno >= logging.WARNING else DIM))

    def show(self, line: LogLine) -> None:
        self._put(_as_json(line, "info", None) if self.as_json else _for_people(line, ""))

    def flush(self) -> None:
        printed = threading.Event()
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(printed)
            printed.wait(LAST_LINES_TIMEOUT)

    def _put(self, text: str) -> None:
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(text.encode() + b"\n")

    def _print(self) -> None:
        while True:
            item = self._waiting.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            # Not through sys.stderr, whose lock this thread could still hold at the exit.
            with contextlib.suppress(OSError):
                while item:
                    item = item[os.write(2, item) :]


def _for_people(line: LogLine, style: str) -> str:
    return rendered(log_line(line.time, line.source, line.text), style, sys.stderr)


def _as_json(line: LogLine, level: str, event: Event | None) -> str:
    fields: dict[str, object] = {
        "time": datetime.fromtimestamp(line.time, UTC).isoformat(timespec="milliseconds"),
        "level": level,
        "source": line.source,
        "message": line.text,
    }
    if event:
        # Findings can run to 500 KB, and `info` has them.
        data = {name: value for name, value in event.data.items() if name != "findings"}
        fields |= {"type": event.type, "workspace": event.workspace, "state": event.state, **data}
    return to_json(fields)
