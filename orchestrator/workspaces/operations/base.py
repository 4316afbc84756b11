"""What every group of operations has."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import Info, Side
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.workspace import Workspace

MAX_LISTED = 1000


class Operations:
    def __init__(self, grounds: Grounds, registry: Registry) -> None:
        self._grounds = grounds
        self._registry = registry

    async def _get(self, id: str, caller: Caller | None) -> Workspace:
        workspace = self._registry.get(id)
        await self._grounds.access.check(caller, workspace.record)
        return workspace

    async def _refuse_without_runtime(self, owner: Caller | None) -> None:
        if self._grounds.trusts(owner):
            return
        if refusal := await self._grounds.pool.runtimes.boxed.refusal():
            raise refusal


def side_of(live: bool) -> Side:
    return "live" if live else "test"


async def to_the_end(workspace: Workspace, work: Callable[[], Awaitable[None]]) -> None:
    """It outlasts a caller who gives up, but not the workspace, whose id another may get."""
    await workspace.boxes.background.start(work).result()


def checked_limit(limit: int) -> int:
    if type(limit) is not int or not 0 < limit <= MAX_LISTED:
        fix = f"Give a number from 1 to {MAX_LISTED:,}."
        raise TentError(Code.BAD_INPUT, f"{limit!r:.80} cannot be the limit.", fix)
    return limit


def with_findings(info: Info, further: tuple[Finding, ...]) -> Info:
    return replace(info, findings=info.findings + further)
