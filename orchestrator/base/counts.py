"""What a side of a workspace has used."""

from dataclasses import dataclass

import trio

from orchestrator.base.shapes.workspaces import Counts, Side


@dataclass(frozen=True, slots=True, kw_only=True)
class Counted(Counts):
    """What one side has used since the `counting` hook was last told."""

    workspace: str
    side: Side
    owner: str | None


class Stopwatch:
    """Sums spans of time, which may overlap. Those that have not ended count too."""

    __slots__ = ("_running", "_seconds", "_since")

    def __init__(self) -> None:
        self._running = 0
        self._seconds = self._since = 0.0

    def __enter__(self) -> None:
        self.change(+1)

    def __exit__(self, *_: object) -> None:
        self.change(-1)

    def change(self, spans: int) -> None:
        """Begin so many, or end them if it is negative."""
        now = trio.current_time()
        self._seconds += self._running * (now - self._since)
        self._running, self._since = self._running + spans, now

    @property
    def seconds(self) -> float:
        if self._running:
            self.change(0)
        return self._seconds
