"""Notes what has left a workspace, which no undo can fetch back."""

import contextlib
from functools import partial

from orchestrator.base.errors import TentError
from orchestrator.base.tasks import Background
from orchestrator.turns.records import TurnRecords

MOST_FOR_A_TURN = 100
_MORE = "More went out than is listed here."


class Outings:
    __slots__ = ("_background", "_noted", "_records")

    def __init__(self, records: TurnRecords, background: Background) -> None:
        self._records = records
        self._background = background
        self._noted: frozenset[str] = frozenset()

    def note(self, words: str) -> None:
        if words not in self._noted and len(self._noted) >= MOST_FOR_A_TURN:
            words = _MORE
        if words not in self._noted:
            self._noted |= {words}
            with contextlib.suppress(TentError):  # The workspace is closing.
                self._background.start(
                    partial(self._records.write, self._records.noting_outing(words))
                )

    def begin_anew(self) -> None:
        self._noted = frozenset()
