"""The operations. The library, the API and the command line all end up here."""

import contextlib
import dataclasses
import os
from collections.abc import AsyncIterator, Callable, Mapping
from typing import BinaryIO

import trio

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.events import EventFeed, Feed, listening
from orchestrator.base.names import OPERATOR, Caller, check_caller, check_id
from orchestrator.base.packing import pack
from orchestrator.base.project_files import list_files, read_file
from orchestrator.base.shapes.watching import Diagnosis, Event, LogLine
from orchestrator.base.shapes.workspaces import FileInfo, Info, Status, Verdict
from orchestrator.boxes import refusing
from orchestrator.evals.evaluator import check_request
from orchestrator.evals.results import Channel
from orchestrator.workspaces.addresses import Entrance
from orchestrator.workspaces.editing import Files, edit_from_archive, edit_of
from orchestrator.workspaces.forking import copy_of, owner_of_a_fork
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.in_place import workspace_in_place
from orchestrator.workspaces.metrics import Metrics
from orchestrator.workspaces.operations.backup import BackupOperations
from orchestrator.workspaces.operations.boxes import BoxOperations
from orchestrator.workspaces.operations.data import DataOperations
from orchestrator.workspaces.operations.publishing import PublishingOperations
from orchestrator.workspaces.operations.quotas import QuotaOperations
from orchestrator.workspaces.operations.receiving import ReceivingOperations
from orchestrator.workspaces.operations.settings import SettingsOperations
from orchestrator.workspaces.operations.turns import TurnOperations
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.seeds import choose_seed
from orchestrator.workspaces.signed_links import check_path


class Workspaces(
    BackupOperations,
    BoxOperations,
    DataOperations,
    PublishingOperations,
    QuotaOperations,
    ReceivingOperations,
    SettingsOperations,
    TurnOperations,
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
        self._refuse_without_runtime(owner)
        folder = None if from_dir is None else self._grounds.home.project_folder(from_dir)
        seed = choose_seed(template, folder, archive, self._grounds.templates)
        workspace, left_out = await self._registry.add(id, owner, seed)
        await workspace.preview.request().result()
        return _with_findings(workspace.info(), left_out)

    async def fork(
        self, id: str, new: str, *, owner: Caller | None = None, caller: Caller | None = None
    ) -> Info:
        """Copy its files and its test data, and build the copy. No secret or setting is copied."""
        source = await self._get(id, caller)
        if owner:
            self._grounds.access.check_may_act_as(caller, check_caller(owner))
        owner = owner or owner_of_a_fork(source.record.owner, caller, self._grounds.config)
        self._refuse_without_runtime(owner)
        check_id(new)
        self._grounds.pool.accounts.check_another_workspace(owner)  # before its data is copied
        async with copy_of(source, self._grounds.home.workspace(id)) as seed:
            workspace, left_out = await self._registry.add(new, owner, seed)
        await workspace.preview.request().result()
        return _with_findings(workspace.info(), left_out)

    async def dev(
        self,
        folder: str | os.PathLike[str],
        *,
        id: str | None = None,
        on_log: Callable[[LogLine], None] | None = None,
    ) -> Info:
        """Build, serve and share a folder in place, until the orchestrator stops."""
        self._refuse_without_runtime(None)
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

    async def url(
        self,
        id: str,
        *,
        live: bool = False,
        path: str | None = None,
        as_user: Caller | None = None,
        expires: float | str | None = None,
        caller: Caller | None = None,
    ) -> str:
        """With `as_user`, a signed link that admits its holder once, as that user, to one side."""
        workspace = await self._get(id, caller)
        entrance = Entrance.LIVE if live else Entrance.TEST
        path = "" if path is None else check_path(path)
        if as_user:
            self._grounds.access.check_may_act_as(caller, as_user)
            return workspace.entrances.link(entrance, as_user, path or "/", expires)
        if expires is not None:
            raise TentError(Code.BAD_INPUT, "Only a signed link expires.", "Name its user too.")
        return self._grounds.addresses.url(id, entrance) + path

    async def console(
        self, id: str | None = None, *, as_user: Caller | None = None, caller: Caller | None = None
    ) -> str:
        """A one-time link to the operator's console or, with `id`, to a workspace's playground."""
        if id is None:
            self._grounds.access.check_is_operator(caller or as_user, "open the operator's console")
            return self._grounds.console.for_the_operator()
        workspace, user = await self._get(id, caller), as_user or caller or OPERATOR
        self._grounds.access.check_may_act_as(caller, user)
        return workspace.entrances.link(Entrance.PLAYGROUND, user)

    async def inspect(self, id: str, origin: str, *, caller: Caller | None = None) -> str:
        """A short-lived token with which a page at `origin` can inspect the preview it frames."""
        return (await self._get(id, caller)).entrances.inspect_token(origin)

    async def rm(self, id: str, *, caller: Caller | None = None) -> None:
        """Remove a workspace with its boxes and files. A folder served in place stays."""
        record = await self._registry.record_to_remove(check_id(id))
        await self._grounds.access.check(caller, record)
        await self._registry.remove(record)

    async def files(self, id: str, *, caller: Caller | None = None) -> list[FileInfo]:
        return await trio.to_thread.run_sync(list_files, (await self._get(id, caller)).project)

    async def read(self, id: str, path: str, *, caller: Caller | None = None) -> bytes:
        return await trio.to_thread.run_sync(read_file, (await self._get(id, caller)).project, path)

    async def write(
        self,
        id: str,
        files: Files,
        *,
        expect: Mapping[str, str | None] | None = None,
        caller: Caller | None = None,
    ) -> Info:
        """Write files, or remove them with None, as one step. A failed build is no error.

        `expect` has the SHA-256 that a file must have beforehand, or None if it must not exist.
        """
        workspace = await self._get(id, caller)
        await workspace.edit(edit_of(files, expect or {}))
        await workspace.preview.settled()
        return workspace.info()

    async def unpack(
        self, id: str, archive: BinaryIO, *, replace: bool = False, caller: Caller | None = None
    ) -> Info:
        """`write` the files of a tar file. With `replace`, all others are removed."""
        workspace, scratch = await self._get(id, caller), self._grounds.home.workspace(id)
        async with edit_from_archive(archive, scratch, replace=replace) as (edit, left_out):
            await workspace.edit(edit)
        await workspace.preview.settled()
        return _with_findings(workspace.info(), left_out)

    async def export(
        self, id: str, into: BinaryIO, *, caller: Caller | None = None
    ) -> tuple[Finding, ...]:
        """Write the project's files as a tar file, and return what was left out."""
        return await trio.to_thread.run_sync(pack, (await self._get(id, caller)).project, into)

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

    async def logs(self, id: str, *, caller: Caller | None = None) -> list[LogLine]:
        return await (await self._get(id, caller)).read_both_logs()

    @contextlib.asynccontextmanager
    async def follow_logs(
        self, id: str, *, caller: Caller | None = None
    ) -> AsyncIterator[AsyncIterator[LogLine]]:
        """What `logs` gives, and then each new line, until the workspace is removed."""
        workspace, feed = await self._get(id, caller), Feed[LogLine]()
        with self._until_removed(id, feed.end):
            for line in await workspace.read_both_logs():
                feed.put(line)
            test, live = workspace.log.listeners, workspace.live.log.listeners
            with listening(test, feed.put), listening(live, feed.put):
                yield feed

    @contextlib.asynccontextmanager
    async def events(
        self, id: str | None = None, *, caller: Caller | None = None
    ) -> AsyncIterator[AsyncIterator[Event]]:
        """All that happens from now on, or what happens to one workspace until it is removed."""
        feed = EventFeed()

        def pass_on(event: Event) -> None:
            if id in (None, event.workspace):
                feed.put(event)

        if id is None:
            self._grounds.access.check_is_operator(caller, "follow all workspaces")
        else:
            await self._get(id, caller)
        with listening(self._grounds.events.listeners, pass_on), self._until_removed(id, feed.end):
            yield feed

    async def share(
        self, id: str, *, allow_publish: bool = False, caller: Caller | None = None
    ) -> Info:
        """Rebuild on every save and answer eval files, across restarts."""
        workspace = await self._get(id, caller)
        await workspace.sharing.share(allow_publish=allow_publish)
        await self._grounds.records.set_shared(id, True, allow_publish)
        return workspace.info()

    async def unshare(self, id: str, *, caller: Caller | None = None) -> Info:
        workspace = await self._get(id, caller)
        await self._grounds.records.set_shared(id, False, False)
        await workspace.sharing.unshare()
        return workspace.info()

    async def eval(
        self, id: str, source: str, *, io: bool = False, caller: Caller | None = None
    ) -> str:
        """Run JavaScript in the output or the playground, and return what a result file would hold.

        A result that is an error is raised, as the message of a T0021.
        """
        workspace = await self._get(id, caller)
        channel = Channel.PLAYGROUND if io else Channel.OUTPUT
        result = await workspace.evaluator.run(channel, check_request(source))
        workspace.sharing.flush_reports()
        if result.failed:
            raise TentError(Code.EVAL_FAILED, result.text, "Mend the eval or the page.")
        return result.text

    async def shot(self, id: str, *, caller: Caller | None = None) -> bytes:
        """A PNG of the output, with every edit saved so far."""
        return await (await self._get(id, caller)).sharing.shot()

    async def diagnose(self, id: str, *, caller: Caller | None = None) -> list[Diagnosis]:
        """Try both channels of the share through their real files. A `Failure` is no error."""
        return await (await self._get(id, caller)).sharing.diagnose()

    def _until_removed(
        self, id: str | None, end: Callable[[], None]
    ) -> contextlib.AbstractContextManager[None]:
        def watch(event: Event) -> None:
            if (event.type, event.workspace, event.state) == ("workspace", id, "removed"):
                end()

        return listening(self._grounds.events.listeners, watch)

    def _refuse_without_runtime(self, owner: Caller | None) -> None:
        if self._grounds.config.boxes.runtime == "none" and not self._grounds.trusts(owner):
            raise refusing.refusal()


def _with_findings(info: Info, further: tuple[Finding, ...]) -> Info:
    return dataclasses.replace(info, findings=info.findings + further)
