"""The operations. The library, the API and the command line all end up here."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import BinaryIO

from orchestrator.base.errors import Code, TentError
from orchestrator.base.logs import LogLine
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.quantities import format_size
from orchestrator.boxes import refusing
from orchestrator.boxes.runtime import OnOutput
from orchestrator.evals.evaluator import MAX_REQUEST, Channel
from orchestrator.workspaces.addresses import Entrance
from orchestrator.workspaces.in_place import workspace_in_place
from orchestrator.workspaces.info import BoxInfo, Info, Status, Verdict
from orchestrator.workspaces.preview import Outcome
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.seeds import choose_seed
from orchestrator.workspaces.workspace import Grounds, Workspace


class Workspaces:
    """Every failure is a `TentError`. With a `caller`, another owner's workspace is T3101."""

    def __init__(self, grounds: Grounds, registry: Registry, status: Callable[[], Status]) -> None:
        self._grounds = grounds
        self._registry = registry
        self._status = status

    async def status(self) -> Status:
        return self._status()

    async def create(
        self,
        id: str,
        *,
        template: str | None = None,
        from_dir: str | os.PathLike[str] | None = None,
        archive: BinaryIO | None = None,
        owner: Caller | None = None,
    ) -> Info:
        """Copy a template, a folder or a tar file, and build it. A failed build is no error."""
        self._refuse_without_runtime()
        folder = None if from_dir is None else self._grounds.home.project_folder(from_dir)
        seed = choose_seed(template, folder, archive)
        workspace, left_out = await self._registry.add(id, owner and check_caller(owner), seed)
        await workspace.preview.request().result()
        info = workspace.info()
        return replace(info, findings=info.findings + left_out)

    async def dev(
        self,
        folder: str | os.PathLike[str],
        *,
        id: str | None = None,
        on_log: Callable[[LogLine], None] | None = None,
    ) -> Info:
        """Build, serve and share a folder in place, until the orchestrator stops."""
        self._refuse_without_runtime()
        workspace = await workspace_in_place(self._grounds.home, self._registry, folder, id)
        if on_log:
            workspace.log.listeners.append(on_log)
        building = workspace.preview.request(even_if_unchanged=True)
        await workspace.share()
        await building.result()
        workspace.evaluator.wake()
        return workspace.info()

    async def ls(self, *, caller: Caller | None = None) -> list[Info]:
        allows = self._grounds.access.allows
        return [one.info() for one in self._registry.all() if await allows(caller, one.record)]

    async def info(self, id: str, *, caller: Caller | None = None) -> Info:
        return (await self._get(id, caller)).info()

    async def url(self, id: str, *, live: bool = False, caller: Caller | None = None) -> str:
        await self._get(id, caller)
        return self._grounds.addresses.url(id, Entrance.LIVE if live else Entrance.TEST)

    async def rm(self, id: str, *, caller: Caller | None = None) -> None:
        """Remove a workspace with its boxes and files. A folder served in place stays."""
        await self._registry.remove(await self._get(id, caller))

    async def build(self, id: str, *, caller: Caller | None = None) -> Verdict:
        """Build the test side. A failure carries its findings, and the old version stays up."""
        workspace = await self._get(id, caller)
        outcome = await workspace.preview.request(even_if_unchanged=True).result()
        outcome.raise_if_failed("build")
        return Verdict(workspace.version, outcome.findings)

    async def check(self, id: str, *, caller: Caller | None = None) -> Verdict:
        """Report what a build would, and type errors too. Nothing that is served changes."""
        workspace = await self._get(id, caller)
        async with workspace.builder.turn:
            try:
                outcome = Outcome(await workspace.builder.check())
            except TentError as error:
                outcome = Outcome.of_trouble(error)
        outcome.raise_if_failed("check")
        return Verdict(workspace.version, outcome.findings)

    async def logs(self, id: str, *, caller: Caller | None = None) -> list[LogLine]:
        return (await self._get(id, caller)).log.lines()

    async def share(self, id: str, *, caller: Caller | None = None) -> Info:
        """Rebuild on every save and answer eval files, across restarts."""
        workspace = await self._get(id, caller)
        await workspace.share()
        await self._grounds.records.set_shared(id, True)
        workspace.evaluator.wake()
        return workspace.info()

    async def unshare(self, id: str, *, caller: Caller | None = None) -> Info:
        workspace = await self._get(id, caller)
        await self._grounds.records.set_shared(id, False)
        await workspace.unshare()
        return workspace.info()

    async def eval(
        self, id: str, source: str, *, io: bool = False, caller: Caller | None = None
    ) -> str:
        """Run JavaScript in the output or the playground, and return what a result file would hold.

        A result that is an error is raised, as the message of a T0021.
        """
        workspace = await self._get(id, caller)
        if len(source.encode(errors="replace")) > MAX_REQUEST:
            message = f"The eval is over {format_size(MAX_REQUEST)}."
            raise TentError(Code.TOO_LARGE, message, "Put the code in the project, and import it.")
        result = await workspace.evaluator.run(Channel.PLAYGROUND if io else Channel.OUTPUT, source)
        if result.failed:
            raise TentError(Code.EVAL_FAILED, result.text, "Mend the eval or the page.")
        return result.text

    async def box_ls(self, id: str | None = None, *, caller: Caller | None = None) -> list[BoxInfo]:
        seen = await self.ls(caller=caller) if id is None else [await self.info(id, caller=caller)]
        ids = {info.id for info in seen}
        return [
            BoxInfo(box.container.id, box.workspace, box.spec.kind.value, box.state.value)
            for box in self._grounds.pool.boxes()
            if box.container and box.workspace in ids
        ]

    async def box_exec(
        self, id: str, command: Sequence[str], on_output: OnOutput, *, caller: Caller | None = None
    ) -> int:
        """Run a command in the build box, on the project as it is now, and return its exit code."""
        workspace = await self._get(id, caller)
        async with workspace.builder.turn:
            return await workspace.builder.exec(command, on_output)

    async def _get(self, id: str, caller: Caller | None) -> Workspace:
        workspace = self._registry.get(id)
        await self._grounds.access.check(caller, workspace.record)
        return workspace

    def _refuse_without_runtime(self) -> None:
        if self._grounds.pool.config.runtime == "none":
            raise refusing.refusal()
