"""Points, turns and tools."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from orchestrator.base.errors import Finding

Omitted = Literal["binary", "file too large", "diff too large"]
Change = Literal["added", "changed", "removed"]
Amounts = Mapping[str, int | float]
"""By unit, such as `tokensIn`, `tokensOut` and `calls`."""
Why = Literal["save", "before", "after", "back", "overwritten", "publish"]
State = Literal["working", "done", "stopped", "undone"]
Stopped = Literal["budget", "rounds", "refused", "person", "error"]
Then = Literal["refuse", "stop"]


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    change: Change


@dataclass(frozen=True, slots=True)
class FileDiff:
    path: str
    change: Change
    patch: str | None
    """A unified diff."""
    omitted: Omitted | None = None
    """Why there is no patch."""


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    """The JSON Schema of its arguments."""


@dataclass(frozen=True, slots=True)
class ToolAnswer:
    text: str
    failed: bool = False
    png: str | None = None
    """In Base64."""


@dataclass(frozen=True, slots=True)
class Point:
    id: int
    time: str
    why: Why
    name: str | None
    turn: str | None
    tree: str
    """Equal files have equal trees."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    id: str
    state: State = "working"
    stopped: Stopped | None = None
    error: Mapping[str, str] | None = None
    agent: str | None
    """None if a product has bracketed it."""
    thread: str
    message: str
    caller: str | None
    answer: str | None = None
    run: str
    """The id of its latest round's run."""
    rounds: int = 1
    budget: Amounts = field(default_factory=dict)
    used: Amounts = field(default_factory=dict)
    changes: tuple[FileChange, ...] = ()
    findings: tuple[Finding, ...] = ()
    before: int
    after: int | None = None
    started: str
    ended: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    """Its texts are cut to a length that people read."""

    round: int
    number: int
    kind: Literal["model", "tool", "step", "check"]
    name: str
    input: Any = None
    text: str = ""
    failed: bool = False
    used: Amounts = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    done: bool = False
    time: str


@dataclass(frozen=True, slots=True)
class Undone:
    changes: tuple[FileChange, ...]
    data: Literal["back", "kept"]
    kept: tuple[str, ...]
    """What cannot be undone, in plain words."""
    findings: tuple[Finding, ...] = ()
    """Of the build that followed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Foreseen(Undone):
    turns: tuple[str, ...]
    can_go_back: bool
    hands: int


@dataclass(frozen=True, slots=True)
class WentBack:
    point: Point
    changes: tuple[FileChange, ...]
    findings: tuple[Finding, ...]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
