"""Which workspaces exist. Each is made and removed whole, whenever the process may die."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import trio

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.names import Caller, check_id
from orchestrator.base.tasks import Background
from orchestrator.door import Site
from orchestrator.workspaces.records import Record
from orchestrator.workspaces.seeds import Seed
from orchestrator.workspaces.workspace import Grounds, Workspace

logger = logging.getLogger(__name__)


class Registry:
    def __init__(self, grounds: Grounds, nursery: trio.Nursery) -> None:
        self._grounds = grounds
        self._nursery = nursery
        self._workspaces: dict[str, Workspace] = {}
        self._ends: dict[str, tuple[trio.CancelScope, trio.Event]] = {}
        self._being_made_or_removed: set[str] = set()

    def all(self) -> list[Workspace]:
        return [self._workspaces[workspace_id] for workspace_id in sorted(self._workspaces)]

    def get(self, workspace_id: str) -> Workspace:
        if workspace := self._workspaces.get(check_id(workspace_id)):
            return workspace
        message = f"There is no workspace {workspace_id}."
        raise TentError(Code.NOT_FOUND, message, "`tentbox ls` shows what is there.")

    def look_up(self, host: str) -> Site | None:
        found = self._grounds.addresses.find(host)
        workspace = self._workspaces.get(found[0]) if found else None
        return workspace.sites[found[1]] if found and workspace else None

    async def load(self) -> None:
        for record in await self._grounds.records.all():
            if record.whole:
                await (await self._open(record)).restore()
                continue
            try:
                await self._erase(record.id)
            except TentError as error:
                logger.warning("What is left of %s stays for now: %s", record.id, error)

    async def add(
        self, workspace_id: str, owner: Caller | None, project: Seed | Path
    ) -> tuple[Workspace, tuple[Finding, ...]]:
        """A path is served in place. Also returns what a seed left out."""
        folder = self._grounds.home.workspace(check_id(workspace_id))
        if workspace_id in self._being_made_or_removed or workspace_id in self._workspaces:
            raise _taken(f"The workspace {workspace_id} already exists.", "or remove that one")
        # A folder without a workspace is someone else's, and `rm` would delete it.
        if folder.is_symlink() or folder.exists():
            raise _taken(f"{folder} is in the way.", "or move that away")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = Record(workspace_id, owner, now, project if isinstance(project, Path) else None)
        with trio.CancelScope(shield=True), self._reserving(workspace_id):
            left_out = await self._make(record, folder, project)
            workspace = await self._open(replace(record, whole=True))
        return workspace, left_out

    async def remove(self, workspace: Workspace) -> None:
        with trio.CancelScope(shield=True):
            if self._workspaces.get(workspace.id) is not workspace:
                return
            with self._reserving(workspace.id):
                await self._close(workspace.id)
                await self._grounds.records.set_whole(workspace.id, False)
                await self._erase(workspace.id)

    async def move(self, workspace: Workspace, folder: Path) -> Workspace:
        """Serve another folder in place of the one that this workspace serves."""
        with trio.CancelScope(shield=True), self._reserving(workspace.id):
            await self._grounds.records.set_folder(workspace.id, folder)
            await self._close(workspace.id)
            workspace = await self._open(replace(workspace.record, folder=folder))
        return workspace  # noqa: RET504 (to mypy, a cancel scope may swallow a return)

    @contextlib.contextmanager
    def _reserving(self, workspace_id: str) -> Iterator[None]:
        self._being_made_or_removed.add(workspace_id)
        try:
            yield
        finally:
            self._being_made_or_removed.discard(workspace_id)

    async def _close(self, workspace_id: str) -> None:
        del self._workspaces[workspace_id]
        scope, ended = self._ends.pop(workspace_id)
        scope.cancel()
        await self._grounds.pool.remove(workspace_id)
        await ended.wait()

    async def _make(self, record: Record, folder: Path, seed: Seed | Path) -> tuple[Finding, ...]:
        def fill() -> tuple[Finding, ...]:
            with disk_errors("make the workspace's folder"):
                folder.mkdir(0o700)
                if isinstance(seed, Path):
                    return ()
                (folder / "project").mkdir()
            return seed(folder / "project")

        await self._grounds.records.add(record)
        try:
            left_out = await trio.to_thread.run_sync(fill)
            await self._grounds.records.set_whole(record.id, True)
        except BaseException:
            await self._erase(record.id)
            raise
        return left_out

    async def _erase(self, workspace_id: str) -> None:
        with disk_errors("delete the workspace's folder"):
            await trio.to_thread.run_sync(remove_tree, self._grounds.home.workspace(workspace_id))
        await self._grounds.records.delete(workspace_id)

    async def _open(self, record: Record) -> Workspace:
        await self._nursery.start(self._keep, record)
        return self._workspaces[record.id]

    async def _keep(self, record: Record, task_status: trio.TaskStatus[None]) -> None:
        """Owns all of one workspace's background work."""
        ended = trio.Event()
        try:
            async with trio.open_nursery() as nursery:
                self._workspaces[record.id] = Workspace(record, self._grounds, Background(nursery))
                self._ends[record.id] = nursery.cancel_scope, ended
                task_status.started()
                try:
                    await trio.sleep_forever()
                finally:
                    nursery.cancel_scope.cancel()  # which is how `Background` knows
        finally:
            ended.set()


def _taken(message: str, alternative: str) -> TentError:
    return TentError(Code.ALREADY_EXISTS, message, f"Pick another id, {alternative}.")
