"""Which workspaces exist. Each is made and removed whole, whenever the process may die."""

import contextlib
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.names import Caller, check_id
from orchestrator.base.shapes.turns import now
from orchestrator.base.tasks import Background, one_round
from orchestrator.boxes.pool import remove
from orchestrator.door import Site
from orchestrator.publishing.records import with_a_live_side
from orchestrator.turns.records import with_unfinished_work
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.records import LastBuild, Record
from orchestrator.workspaces.seeds import Seed
from orchestrator.workspaces.workspace import Workspace

# How long a workspace without boxes keeps its bundle and its log in memory, at the most.
LONGEST_REST_AFTER = 60.0
ROUND_INTERVAL = 5.0

logger = logging.getLogger(__name__)


class Registry:
    def __init__(self, grounds: Grounds, nursery: trio.Nursery) -> None:
        self._grounds = grounds
        self._nursery = nursery
        self._workspaces: dict[str, Workspace] = {}
        self._sites: dict[str, Site] = {}
        self._ends: dict[str, tuple[trio.CancelScope, trio.Event]] = {}
        self._being_made_or_removed: dict[str, trio.Event] = {}
        self._complained_of: set[str] = set()
        self._to_resume: set[str] = set()
        """Live sides that have yet to be served. One that the disk fails is tried again."""
        self._remains: dict[str, Record] = {}
        """Of workspaces whose removal failed, as on a full disk. It is tried again."""

    def all(self) -> list[Workspace]:
        return [self._workspaces[workspace_id] for workspace_id in sorted(self._workspaces)]

    def get(self, workspace_id: str) -> Workspace:
        if workspace := self._workspaces.get(check_id(workspace_id)):
            return workspace
        message = f"There is no workspace {workspace_id}."
        raise TentError(Code.NOT_FOUND, message, "`tentbox ls` shows what is there.")

    def look_up(self, host: str) -> Site | None:
        return self._sites.get(host)

    def reserve(self, host: str, site: Site) -> None:
        """For a site that is no workspace's."""
        self._sites[host] = site

    async def load(self) -> None:
        with disk_errors("read the home folder"):
            folders = set(await trio.to_thread.run_sync(os.listdir, self._grounds.home.path))
        for record in await self._grounds.records.all():
            # A record without its folder is that of a removal which a full disk cut short.
            if record.whole and record.id in folders:
                self._grounds.pool.accounts.add(record.id, record.owner)
                preview = (await self._open(record)).preview
                # Otherwise it would pass for one whose first build was cut short.
                if not record.receives or record.last_build != LastBuild():
                    preview.restore(record.last_build)
            else:
                self._remains[record.id] = record
        await self._erase_remains()
        self._to_resume = await with_a_live_side(self._grounds.database)
        await self._resume_live_sides()
        for workspace_id in await with_unfinished_work(self._grounds.database):
            if workspace := self._workspaces.get(workspace_id):
                await workspace.turns.resume()

    async def look_after(self) -> NoReturn:
        rest_after = min(self._grounds.config.sleep_after, LONGEST_REST_AFTER)
        while True:
            for workspace in self.all():
                with one_round("the workspaces"):
                    await workspace.sharing.resume()  # here, so that a start need not wait for all
                    idle = workspace.preview.usage.idle_seconds > rest_after
                    if idle and not workspace.boxes.all():
                        await workspace.rest()
                    if live := workspace.live_if_made:
                        await live.look_after(rest_after)
            await trio.sleep(ROUND_INTERVAL)
            with one_round("removals and live sides"):
                await self._erase_remains()
                await self._resume_live_sides()

    async def drain(self) -> None:
        """Wait for the requests, builds, evals and publishes under way."""
        for workspace in self.all():
            workspace.hang_up()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._grounds.door.drain)
            for workspace in self.all():
                nursery.start_soon(workspace.turns.wind_down)
        for workspace in self.all():
            await workspace.boxes.tenant.usage.until_unused()
            await workspace.preview.usage.until_unused()
            if live := workspace.live_if_made:
                await live.side.visits.until_unused()

    async def add(
        self,
        workspace_id: str,
        owner: Caller | None,
        project: Seed | Path,
        *,
        receives: bool = False,
    ) -> tuple[Workspace, tuple[Finding, ...]]:
        """A path is served in place. Also returns what a seed left out."""
        folder = self._grounds.home.workspace(check_id(workspace_id))
        if remains := self._remains.get(workspace_id):
            await self.remove(remains)
        if workspace_id in self._being_made_or_removed or workspace_id in self._workspaces:
            raise _taken(f"The workspace {workspace_id} already exists.", "or remove that one")
        self._grounds.pool.host.check_space()
        # A folder without a workspace is someone else's, and `rm` would delete it.
        if folder.is_symlink() or folder.exists():
            raise _taken(f"{folder} is in the way.", "or move that away")
        self._grounds.pool.accounts.check_another_workspace(owner)
        in_place = project if isinstance(project, Path) else None
        record = Record(workspace_id, owner, now(), in_place, receives=receives)
        with trio.CancelScope(shield=True), self._reserving(workspace_id):
            left_out = await self._make(record, folder, project)
            workspace = await self._open(replace(record, whole=True))
            self._grounds.events.emit("workspace", workspace_id, "created")
        return workspace, left_out

    async def record_to_remove(self, workspace_id: str) -> Record:
        """Unlike `get`, this waits for one that is being made, and finds one half removed."""
        while workspace_id in self._being_made_or_removed:
            await self._being_made_or_removed[workspace_id].wait()
        return self._remains.get(workspace_id) or self.get(workspace_id).record

    async def remove(self, record: Record) -> None:
        """Does nothing if another has begun to, or has made a new workspace of that id since."""
        workspace = self._workspaces.get(record.id)
        found = workspace.record if workspace else self._remains.get(record.id)
        if found is not record or record.id in self._being_made_or_removed:
            return
        with trio.CancelScope(shield=True), self._reserving(record.id):
            if workspace:
                await self._close(record.id)
                self._grounds.counting.forget(record.id)
                self._grounds.events.emit("workspace", record.id, "removed")
            await self._erase(record)

    async def move(self, workspace: Workspace, folder: Path) -> Workspace:
        """Serve another folder in place of the one that this workspace serves."""
        with trio.CancelScope(shield=True), self._reserving(workspace.id):
            if workspace.turns.working:  # Its first point holds the old folder's files.
                await workspace.turns.stop()
            await self._grounds.records.set_folder(workspace.id, folder)
            await self._close(workspace.id)
            workspace = await self._open(
                replace(
                    workspace.record,
                    folder=folder,
                    title=workspace.title,
                    open_file=workspace.open_file,
                    settings=workspace.settings.stored,
                )
            )
            self._to_resume.add(workspace.id)
            await self._resume_live_sides()
        return workspace

    @contextlib.contextmanager
    def _reserving(self, workspace_id: str) -> Iterator[None]:
        self._being_made_or_removed[workspace_id] = trio.Event()
        try:
            yield
        finally:
            self._being_made_or_removed.pop(workspace_id).set()

    async def _close(self, workspace_id: str) -> None:
        workspace = self._workspaces.pop(workspace_id)
        for host, site in workspace.sites.items():
            if self._sites.get(host) is site:
                del self._sites[host]
        workspace.hang_up()
        scope, ended = self._ends.pop(workspace_id)
        scope.cancel()
        await remove(self._grounds.pool.boxes(workspace_id))
        await ended.wait()

    async def _make(self, record: Record, folder: Path, seed: Seed | Path) -> tuple[Finding, ...]:
        def fill() -> tuple[Finding, ...]:
            with disk_errors("make the workspace's folder"):
                folder.mkdir(0o700)
                if isinstance(seed, Path):
                    return ()
                (folder / "project").mkdir()
            return seed(folder / "project")

        accounts = self._grounds.pool.accounts
        accounts.add(record.id, record.owner)  # with no `await` since the check of its quota
        try:
            await self._grounds.records.add(record)
        except BaseException:
            accounts.remove(record.id, record.owner)
            raise
        try:
            left_out = await trio.to_thread.run_sync(fill)
            await accounts.check_new(record.id, record.owner)
            await self._grounds.records.set_whole(record.id, True)
        except BaseException:
            await self._erase(record)
            raise
        return left_out

    async def _erase(self, record: Record) -> None:
        """The files go even if the disk is too full to write that down, since that frees it."""
        records = self._grounds.records
        self._remains[record.id] = record
        self._grounds.pool.accounts.remove(record.id, record.owner)
        with contextlib.suppress(TentError):
            await records.set_whole(record.id, False)
        with disk_errors("delete the workspace's folder"):
            await trio.to_thread.run_sync(remove_tree, self._grounds.home.workspace(record.id))
        with contextlib.suppress(TentError):
            await records.delete(record.id)
            del self._remains[record.id]

    async def _erase_remains(self) -> None:
        for record in list(self._remains.values()):
            try:
                await self.remove(record)
            except TentError as error:
                if record.id not in self._complained_of:
                    logger.warning("What is left of %s stays for now: %s", record.id, error)
                self._complained_of.add(record.id)

    async def _resume_live_sides(self) -> None:
        for workspace_id in list(self._to_resume):
            try:
                if workspace := self._workspaces.get(workspace_id):
                    await workspace.publisher.resume()
                self._to_resume.discard(workspace_id)
            except TentError as error:
                if workspace_id not in self._complained_of:
                    logger.warning("The live side of %s is not in order: %s", workspace_id, error)
                self._complained_of.add(workspace_id)

    async def _open(self, record: Record) -> Workspace:
        await self._nursery.start(self._keep, record)
        return self._workspaces[record.id]

    async def _keep(self, record: Record, task_status: trio.TaskStatus[None]) -> None:
        """Owns all of one workspace's background work."""
        ended = trio.Event()
        try:
            async with trio.open_nursery() as nursery:
                workspace = Workspace(record, self._grounds, Background(nursery))
                self._workspaces[record.id] = workspace
                for host, site in workspace.sites.items():
                    self._sites.setdefault(host, site)  # Odd settings can give two ids one host.
                self._ends[record.id] = nursery.cancel_scope, ended
                task_status.started()
                try:
                    await trio.sleep_forever()
                finally:
                    nursery.cancel_scope.cancel()  # which is how `Background` knows
                    with trio.CancelScope(shield=True):
                        await workspace.close()
        finally:
            ended.set()


def _taken(message: str, alternative: str) -> TentError:
    return TentError(Code.ALREADY_EXISTS, message, f"Pick another id, {alternative}.")
