"""Looking after boxes."""

from collections.abc import Sequence

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import BoxInfo, BoxStats, Pruned
from orchestrator.boxes.box import Box
from orchestrator.boxes.pool import remove
from orchestrator.boxes.runtime import OnOutput
from orchestrator.workspaces import box_control
from orchestrator.workspaces.operations.base import Operations


class BoxOperations(Operations):
    async def box_ls(
        self, id: str | None = None, *, all: bool = False, caller: Caller | None = None
    ) -> list[BoxInfo]:
        """`all` adds the warm boxes, which have no workspace."""
        boxes = await self._boxes(id, caller)
        return [box_control.describe(box) for box in boxes if all or box.tenant]

    async def box_stats(
        self, id: str | None = None, *, caller: Caller | None = None
    ) -> list[BoxStats]:
        return await box_control.measure(await self._boxes(id, caller))

    async def box_stop(self, box: str, *, caller: Caller | None = None) -> BoxInfo:
        """Remove one box, named by its id or the start of that. The next need makes another."""
        found = await self._box(box, caller)
        await remove([found])
        return box_control.describe(found)

    async def box_restart(self, box: str, *, caller: Caller | None = None) -> BoxInfo:
        """Remove one box, and answer with the new one that has taken its place."""
        found = await self._box(box, caller)
        if not found.workspace:
            fix = "Use `tentbox box stop`. Another is then started by itself."
            raise TentError(Code.BAD_INPUT, "That box is warm, and serves no workspace.", fix)
        workspace = self._registry.get(found.workspace)
        side = box_control.describe(found).side
        await remove([found])
        return box_control.describe(await workspace.start_box(found.spec.kind, side) or found)

    async def box_prune(self, *, idle: bool = False, caller: Caller | None = None) -> Pruned:
        """Remove strays now. With `idle`, also every workspace's box that is not in use."""
        self._grounds.access.check_is_operator(caller, "prune boxes")
        return await box_control.prune(self._grounds.pool, idle=idle)

    async def box_exec(
        self, id: str, command: Sequence[str], on_output: OnOutput, *, caller: Caller | None = None
    ) -> int:
        """Run a command in the build box, on the project as it is now, and return its exit code."""
        workspace = await self._get(id, caller)
        self._grounds.access.check_may_run_commands(caller, workspace.record)
        async with workspace.builder.turn:
            return await workspace.builder.exec(command, on_output)

    async def _box(self, box: str, caller: Caller | None) -> Box:
        found = box_control.find_box(await self._boxes(None, None), box)
        if not found.workspace:
            self._grounds.access.check_is_operator(caller, "stop a warm box")
        elif caller:
            await self._get(found.workspace, caller)
        return found

    async def _boxes(self, id: str | None, caller: Caller | None) -> list[Box]:
        """Those that have a container, and that the caller may see."""
        if id is not None:
            boxes = self._grounds.pool.boxes((await self._get(id, caller)).id)
        elif caller is None:
            boxes = self._grounds.pool.all()
        else:
            allows = self._grounds.access.allows
            theirs = {one.id for one in self._registry.all() if await allows(caller, one.record)}
            boxes = [box for box in self._grounds.pool.all() if box.workspace in theirs]
        return [box for box in boxes if box.container]
