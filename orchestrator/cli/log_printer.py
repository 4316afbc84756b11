"""Prints a running orchestrator's log, from a thread: nobody may be reading its stderr."""

import contextlib
import logging
import os
import queue
import sys
import threading

from orchestrator.base.logs import LogLine
from orchestrator.cli.terminal import DIM, YELLOW, log_line, rendered

# Past this many, lines are dropped. `tentbox logs` still has a workspace's latest.
MAX_WAITING = 2000
LAST_LINES_TIMEOUT = 1.0


class LogPrinter(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[bytes | threading.Event] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._print, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        style = YELLOW if record.levelno >= logging.WARNING else DIM
        self.show(LogLine(record.created, "tentbox", self.format(record)), style)

    def show(self, line: LogLine, style: str = "") -> None:
        text = rendered(log_line(line.time, line.source, line.text), style, sys.stderr)
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(text.encode() + b"\n")

    def flush(self) -> None:
        printed = threading.Event()
        with contextlib.suppress(queue.Full):
            self._waiting.put_nowait(printed)
            printed.wait(LAST_LINES_TIMEOUT)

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
