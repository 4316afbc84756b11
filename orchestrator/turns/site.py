"""What turns need of their workspace."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from orchestrator.base.config import Config
from orchestrator.base.definitions import Definitions
from orchestrator.base.edits import Edit
from orchestrator.base.errors import Finding
from orchestrator.base.events import Events, Listeners
from orchestrator.boxes.view import Boxes
from orchestrator.turns.agent import Agent, Memory
from orchestrator.turns.points import Points
from orchestrator.turns.records import TurnRecords
from orchestrator.turns.snapshots import Snapshots
from orchestrator.turns.tools import Worksite


class StillProject(Protocol):
    """A project that no build reads, and that no other operation edits."""

    async def definitions_after(self, edit: Edit) -> Definitions | None:
        """By a build that changes nothing. None if it fails."""

    async def apply(self, edit: Edit) -> None: ...


class Site(Worksite, Protocol):
    id: str
    boxes: Boxes

    def note_edit(self) -> None: ...

    def held_still(self) -> AbstractAsyncContextManager[StillProject]: ...

    async def rebuild(self, removed: Sequence[str] = ()) -> tuple[Finding, ...]:
        """As if the project's own `removed` held these names too."""

    async def withdraw(self) -> None:
        """Serve no version until a build succeeds."""

    async def verdict(self) -> tuple[Finding, ...]:
        """Of a build and a check. Raises if they failed for no fault of the project's."""


@dataclass(frozen=True, slots=True)
class Staff:
    """What the turns of all workspaces have in common."""

    agents: Mapping[str, Agent]
    memory: Memory
    config: Config
    events: Events


@dataclass(frozen=True, slots=True)
class Parts:
    """One workspace's."""

    site: Site
    staff: Staff
    records: TurnRecords
    points: Points
    snapshots: Snapshots
    news: Listeners[str]

    async def count_of_changes(self) -> int:
        return await self.site.holdings.count_of_changes()

    async def tidy_snapshots(self) -> None:
        await self.snapshots.keep_only(
            await self.records.latest_standing(self.staff.config.turns_kept)
        )
