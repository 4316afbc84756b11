"""What the output has logged, thrown and failed to fetch, and the calls that no box could make."""

import contextlib
import time
from collections import deque
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from orchestrator.base.events import Listeners
from orchestrator.base.quantities import KB
from orchestrator.base.text import clipped, printable

MAX_ENTRIES = 200
MAX_TEXT = 2000
# An entry of the largest size, with every character escaped.
_LONGEST_LINE = 40 * KB

_Text = Annotated[str, AfterValidator(lambda text: clipped(printable(text), MAX_TEXT))]
_Count = Annotated[int, Field(ge=1, lt=1 << 31)]

Entry = dict[str, Any]
"""Plain JSON, in the shape of `_Entry`."""


class _Place(BaseModel, strict=True):
    file: _Text
    line: _Count
    column: _Count


class _Entry(BaseModel, strict=True):
    time: Annotated[float, Field(allow_inf_nan=False)]
    version: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None
    kind: Literal["console", "error", "request"]
    level: Literal["debug", "log", "info", "warn", "error"]
    text: _Text
    where: _Place | None = None


class OutputConsole:
    def __init__(self) -> None:
        self.entries = deque[Entry](maxlen=MAX_ENTRIES)
        self.listeners = Listeners[list[Entry]]()

    def add_failed_call(self, version: str | None, text: str) -> None:
        entry = _Entry(time=time.time(), version=version, kind="request", level="error", text=text)
        self._add([entry.model_dump(exclude_defaults=True)])

    def take_in(self, lines: str) -> None:
        """One entry on each line. What is none is dropped."""
        new = []
        for line in lines.rstrip("\n").rsplit("\n", MAX_ENTRIES)[-MAX_ENTRIES:]:
            if len(line) <= _LONGEST_LINE:
                with contextlib.suppress(ValidationError):
                    new.append(_Entry.model_validate_json(line).model_dump(exclude_defaults=True))
        if new:
            self._add(new)

    def _add(self, new: list[Entry]) -> None:
        self.entries.extend(new)
        self.listeners.tell(new)
