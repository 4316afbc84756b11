"""What operations answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from orchestrator.base.errors import Finding


@dataclass(frozen=True, slots=True)
class Info:
    id: str
    url: str
    playground: str
    project: Path
    state: Literal["building", "awake", "asleep"]
    """An awake workspace has boxes. An asleep one has none, and answers all the same."""
    version: str | None
    findings: tuple[Finding, ...]
    shared: bool
    owner: str | None
    created: str


@dataclass(frozen=True, slots=True)
class Verdict:
    """A build or a check that passed. Its findings are warnings and notes."""

    version: str | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class BoxInfo:
    id: str
    """The container's."""
    workspace: str
    kind: str
    state: str


@dataclass(frozen=True, slots=True)
class Status:
    listening: str
    preparing: str | None
    """The step that the building of an image has reached, while one is being built."""
