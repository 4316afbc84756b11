"""Workspaces, their files and their boxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from orchestrator.base.errors import Finding

Side = Literal["test", "live"]
WorkspaceState = Literal["building", "awake", "asleep"]


@dataclass(frozen=True, slots=True)
class Counts:
    requests: int = 0
    calls: int = 0
    """Those of the requests that were to `/_t/call/`."""
    bytes_in: int = 0
    bytes_out: int = 0
    build_seconds: float = 0.0
    box_seconds: float = 0.0
    """Summed over its boxes, while they ran. A paused box counts for nothing."""


@dataclass(frozen=True, slots=True)
class Info:
    id: str
    url: str
    playground: str
    project: Path
    state: WorkspaceState
    """An awake workspace has boxes, which may be paused. An asleep one answers all the same."""
    version: str | None
    findings: tuple[Finding, ...]
    shared: bool
    owner: str | None
    created: str
    usage: Mapping[Side, Counts] = field(default_factory=dict, compare=False)
    """Since it was created."""
    title: str = ""
    """Its id, until a playground sets another."""
    progress: str | None = None
    """How far it is, while its packages are being installed."""
    turn: str | None = None
    """The one that is working."""
    live_url: str = ""
    live_version: str | None = None
    """None unless it is published."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """A build or a check that passed. Its findings are warnings and notes."""

    version: str | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class BoxInfo:
    id: str
    """The container's."""
    workspace: str | None
    """None for a warm box, which is listed only when asked for."""
    kind: str
    state: str
    side: Side = field(default="test", kw_only=True)


@dataclass(frozen=True, slots=True)
class BoxStats(BoxInfo):
    memory: int
    memory_limit: int
    cpu_seconds: float
    pids: int
    disk: int
    """The bytes in its work folder, as last measured."""
    idle_seconds: float


@dataclass(frozen=True, slots=True)
class Pruned:
    strays: tuple[str, ...]
    """The ids of their containers."""
    idle: tuple[BoxInfo, ...]


@dataclass(frozen=True, slots=True)
class Status:
    listening: str
    preparing: str | None
    """The step that the building of an image has reached, while one is being built."""
    installing: Mapping[str, str] = field(default_factory=dict)
    """The `progress` of each workspace whose packages are being installed."""
    api: str | None = None
    """Where the API listens on TCP, if it does."""
    obstacle: Finding | None = None
    """Why the cluster failed its last trial, and so runs no box."""


@dataclass(frozen=True, slots=True)
class SecretInfo:
    name: str
    host: str | None


@dataclass(frozen=True, slots=True)
class FileInfo:
    path: str
    size: int
    modified: float
    """In seconds since 1970."""
