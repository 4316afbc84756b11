"""All that a box knows of its workspace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from orchestrator.base.counts import Stopwatch
from orchestrator.base.events import Listeners
from orchestrator.base.logs import Log
from orchestrator.base.shapes.workspaces import Side
from orchestrator.base.usage import Usage


@dataclass(frozen=True, slots=True)
class Tenant:
    workspace: str
    owner: str | None
    trusted: bool
    log: Log
    build_time: Stopwatch
    box_time: Stopwatch
    allowed_hosts: Callable[[], Sequence[str]] = tuple
    """The operator's and the workspace's own, as they are at this moment."""
    is_door_host: Callable[[str], bool] = lambda name: False
    """Whether the door answers to this name, which may lead to it through a front proxy."""
    failed_calls: Listeners[str] = field(default_factory=Listeners)
    """Told what the log is told of calls to other hosts."""
    outings: Listeners[str] = field(default_factory=Listeners)
    """Told, in plain words, of all that has left the machine or may have."""
    usage: Usage = field(default_factory=Usage)
    """Work that keeps all of the side's boxes awake, such as an eval."""
    side: Side = "test"
    """Each side of a workspace is a tenant of its own."""

    @property
    def queues_as(self) -> str:
        """A workspace without an owner takes its turns alone."""
        return f"owner {self.owner}" if self.owner else f"workspace {self.workspace}"
