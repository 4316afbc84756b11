"""The operations. The library, the API and the command line all end up here."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from orchestrator.base.names import Caller, check_caller, check_id
from orchestrator.base.shapes.watching import LogLine
from orchestrator.base.shapes.workspaces import Info, Status, Verdict
from orchestrator.workspaces.forking import copy_of, owner_of_a_fork
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.in_place import workspace_in_place
from orchestrator.workspaces.metrics import Metrics
from orchestrator.workspaces.operations.backup import BackupOperations
from orchestrator.workspaces.operations.base import with_findings
from orchestrator.workspaces.operations.boxes import BoxOperations
from orchestrator.workspaces.operations.data import DataOperations
from orchestrator.workspaces.operations.evals import EvalOperations
from orchestrator.workspaces.operations.files import FileOperations
from orchestrator.workspaces.operations.links import LinkOperations
from orchestrator.workspaces.operations.publishing import PublishingOperations
from orchestrator.workspaces.operations.quotas import QuotaOperations
from orchestrator.workspaces.operations.receiving import ReceivingOperations
from orchestrator.workspaces.operations.settings import SettingsOperations
from orchestrator.workspaces.operations.turns import TurnOperations
from orchestrator.workspaces.operations.watching import WatchingOperations
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.seeds import CopyOf, choose_seed


class Workspaces(
    BackupOperations,
    BoxOperations,
    DataOperations,
    EvalOperations,
    FileOperations,
    LinkOperations,
    PublishingOperations,
    QuotaOperations,
    ReceivingOperations,
    SettingsOperations,
    TurnOperations,
    WatchingOperations,
):
    """Every failure is a `TentError`. With a `caller`, another owner's workspace is T3101."""

    def __init__(
        self, grounds: Grounds, registry: Registry, metrics: Metrics, status: Callable[[], Status]
    ) -> None:
        super().__init__(grounds, registry)
        self._metrics = metrics
        self._status = status

    async def status(self, *, caller: Caller | None = None) -> Status:
        status = self._status()
        allows = self._grounds.access.allows
        records = [one.record for one in self._registry.all() if one.id in status.installing]
        theirs = {one.id: status.installing[one.id] for one in records if await allows(caller, one)}
        return dataclasses.replace(status, installing=theirs)

    async def metrics(self, *, caller: Caller | None = None) -> str:
        """In Prometheus's text format."""
        self._grounds.access.check_is_operator(caller, "read the metrics")
        return self._metrics.render()

    async def templates(self, *, caller: Caller | None = None) -> list[str]:
        """The names that `create` takes, the operator's own among them."""
        return list(self._grounds.templates)

    async def create(
        self,
        id: str,
        *,
        template: str | None = None,
        from_dir: str | os.PathLike[str] | None = None,
        archive: BinaryIO | None = None,
        owner: Caller | None = None,
        caller: Caller | None = None,
    ) -> Info:
        """Copy a template, a folder or a tar file, and build it. A failed build is no error."""
        if owner := owner or (caller and Caller(caller.id, caller.roles)):
            self._grounds.access.check_may_act_as(caller, check_caller(owner))
        await self._refuse_without_runtime(owner)
        folder = None if from_dir is None else self._grounds.home.project_folder(from_dir)
        seed = choose_seed(template, folder, archive, self._grounds.templates)
        workspace, left_out = await self._registry.add(id, owner, seed)
        if template is not None and isinstance(seed, CopyOf):
            shared = self._grounds.template_builds[template]
            workspace.preview.first_build = partial(shared.build, seed.hashes)
        await workspace.preview.request().result()
        return with_findings(workspace.info(), left_out)

    async def fork(
        self, id: str, new: str, *, owner: Caller | None = None, caller: Caller | None = None
    ) -> Info:
        """Copy its files and its test data, and build the copy. No secret or setting is copied."""
        source = await self._get(id, caller)
        if owner:
            self._grounds.access.check_may_act_as(caller, check_caller(owner))
        owner = owner or owner_of_a_fork(source.record.owner, caller, self._grounds.config)
        await self._refuse_without_runtime(owner)
        check_id(new)
        self._grounds.pool.accounts.check_another_workspace(owner)  # before its data is copied
        async with copy_of(source, self._grounds.home.scratch) as seed:
            workspace, left_out = await self._registry.add(new, owner, seed)
        await workspace.preview.request().result()
        return with_findings(workspace.info(), left_out)

    async def dev(
        self,
        folder: str | os.PathLike[str],
        *,
        id: str | None = None,
        on_log: Callable[[LogLine], None] | None = None,
    ) -> Info:
        """Build, serve and share a folder in place, until the orchestrator stops."""
        await self._refuse_without_runtime(None)
        workspace = await workspace_in_place(self._grounds.home, self._registry, folder, id)
        if on_log:
            workspace.log.listeners.append(on_log)
        building = workspace.preview.request(even_if_unchanged=True)
        await workspace.sharing.share()
        await building.result()
        return workspace.info()

    async def ls(self, *, caller: Caller | None = None) -> list[Info]:
        allows = self._grounds.access.allows
        return [one.info() for one in self._registry.all() if await allows(caller, one.record)]

    async def info(self, id: str, *, caller: Caller | None = None) -> Info:
        return (await self._get(id, caller)).info()

    async def rm(self, id: str, *, caller: Caller | None = None) -> None:
        """Remove a workspace with its boxes and files. A folder served in place stays."""
        record = await self._registry.record_to_remove(check_id(id))
        await self._grounds.access.check(caller, record)
        await self._registry.remove(record)

    async def sleep(self, id: str, *, caller: Caller | None = None) -> Info:
        """Remove its boxes at once, whatever they are doing. The next request wakes it."""
        workspace = await self._get(id, caller)
        await workspace.sleep()
        return workspace.info()

    async def wake(self, id: str, *, caller: Caller | None = None) -> Info:
        """Start its room or, for a project without a server, its build box."""
        workspace = await self._get(id, caller)
        await workspace.wake()
        return workspace.info()

    async def build(self, id: str, *, caller: Caller | None = None) -> Verdict:
        """Build the test side. A failure carries its findings, and the old version stays up."""
        workspace = await self._get(id, caller)
        outcome = await workspace.preview.request(even_if_unchanged=True).result()
        outcome.raise_if_failed("build")
        return Verdict(workspace.version, outcome.findings)

    async def check(self, id: str, *, caller: Caller | None = None) -> Verdict:
        """Report what a build would, and type errors too. Nothing that is served changes."""
        workspace = await self._get(id, caller)
        outcome = await workspace.preview.check()
        outcome.raise_if_failed("check")
        return Verdict(workspace.version, outcome.findings)
