"""A copy of the whole home, taken while it runs."""

import contextlib
from functools import cached_property, partial
from typing import BinaryIO

import trio

from orchestrator.backup import Backup
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.names import Caller
from orchestrator.workspaces.operations.base import Operations
from orchestrator.workspaces.workspace import Workspace


class BackupOperations(Operations):
    async def backup(self, into: BinaryIO, *, caller: Caller | None = None) -> tuple[Finding, ...]:
        """Write a consistent copy of the home as a tar file, and return what was left out."""
        if caller:
            message = "A backup holds every owner's files and secrets, so no caller may take one."
            raise TentError(Code.FORBIDDEN, message, "Ask as the operator, with no caller.")
        if self._one_backup.locked():
            raise TentError(Code.IN_USE, "Another backup is under way.", "Wait until it has ended.")
        backup = Backup(self._grounds.home, self._grounds.config, into, self._go_on_backing_up)
        async with self._one_backup:
            try:
                await trio.to_thread.run_sync(backup.begin)
                for workspace in self._registry.all():
                    await self._set_aside(backup, workspace.id)
                    await trio.to_thread.run_sync(backup.write)
                return await trio.to_thread.run_sync(backup.end)
            finally:
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(backup.close)

    @cached_property
    def _one_backup(self) -> trio.Lock:
        return trio.Lock()

    def _go_on_backing_up(self) -> None:
        trio.from_thread.check_cancelled()
        self._grounds.pool.host.check_space()

    async def _set_aside(self, backup: Backup, id: str) -> None:
        """As the workspace's own work, so that its removal ends it first."""
        while workspace := self._if_there(id):
            job = workspace.boxes.background.start(partial(_while_held, backup, workspace))
            try:
                await job.result()
                return
            except TentError:
                if self._if_there(id) is workspace:
                    raise
            finally:
                with trio.CancelScope(shield=True):
                    await job.cancel()
            await trio.to_thread.run_sync(backup.forget, id)

    def _if_there(self, id: str) -> Workspace | None:
        with contextlib.suppress(TentError):
            return self._registry.get(id)
        return None


async def _while_held(backup: Backup, workspace: Workspace) -> None:
    """Visitors and their calls go on. The last two locks are taken in the order of an undo."""
    async with workspace.releasing, workspace.held_still(), workspace.turns.points.held():
        in_place = bool(workspace.record.folder)
        await trio.to_thread.run_sync(partial(backup.set_aside, workspace.id, in_place=in_place))
