"""What every group of operations has."""

from collections.abc import Awaitable, Callable

from orchestrator.base.counts import Side
from orchestrator.base.names import Caller
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.workspace import Workspace


class Operations:
    def __init__(self, grounds: Grounds, registry: Registry) -> None:
        self._grounds = grounds
        self._registry = registry

    async def _get(self, id: str, caller: Caller | None) -> Workspace:
        workspace = self._registry.get(id)
        await self._grounds.access.check(caller, workspace.record)
        return workspace


def side_of(live: bool) -> Side:
    return "live" if live else "test"


async def to_the_end(workspace: Workspace, work: Callable[[], Awaitable[None]]) -> None:
    """It outlasts a caller who gives up, but not the workspace, whose id another may get."""
    await workspace.boxes.background.start(work).result()
