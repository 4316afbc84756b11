"""Events, log lines and diagnoses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

EventType = Literal["workspace", "build", "box", "console", "turn", "publish"]
Status = Literal["Success", "Failure", "Busy"]


@dataclass(frozen=True, slots=True)
class Event:
    time: float
    type: EventType
    workspace: str | None
    """None for a warm box."""
    state: str
    data: Mapping[str, Any]
    """Plain JSON."""


@dataclass(frozen=True, slots=True)
class LogLine:
    time: float
    source: str
    text: str


@dataclass(frozen=True, slots=True)
class Diagnosis:
    channel: str
    status: Status
    request: str
    result: str
    message: str
    milliseconds: int
    line: str
    """All of that, for people."""
