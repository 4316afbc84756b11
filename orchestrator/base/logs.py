"""A workspace's log: the latest lines that its builds and boxes printed."""

import time
from collections import deque
from collections.abc import Sequence

from orchestrator.base.events import Listeners
from orchestrator.base.shapes.watching import LogLine
from orchestrator.base.text import clipped, printable

MAX_LINES = 1000
MAX_LINE = 2000


class Log:
    def __init__(self, prefix: str = "") -> None:
        """`prefix` goes before each line's source."""
        self._prefix = prefix
        self._lines: deque[LogLine] = deque(maxlen=MAX_LINES)
        self.listeners = Listeners[LogLine]()

    def write(self, source: str, text: str) -> None:
        now = time.time()
        for raw in text.rstrip("\n").split("\n")[-MAX_LINES:]:
            shown = printable(raw[: 2 * MAX_LINE].rstrip("\r"))
            line = LogLine(now, self._prefix + source, clipped(shown, MAX_LINE))
            self._lines.append(line)
            self.listeners.tell(line)

    def forget(self, lines: Sequence[LogLine]) -> None:
        """Drop these, which `lines` gave, and keep what has been written since."""
        dropped = set(map(id, lines))
        self._lines = deque((one for one in self._lines if id(one) not in dropped), MAX_LINES)

    def lines(self) -> list[LogLine]:
        return list(self._lines)
