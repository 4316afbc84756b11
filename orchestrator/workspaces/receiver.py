"""Takes what another Tentbox has sent into a workspace, if that is the sender's to change."""

import contextlib
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.project_files import list_files
from orchestrator.base.shapes.publishing import Published
from orchestrator.publishing.targets.archive import Incoming
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Receiver:
    """One at a time for a workspace."""

    workspace: Workspace
    grounds: Grounds
    incoming: Incoming
    message: str | None
    dry_run: bool
    caller: Caller | None

    async def take(self, accept_impact: bool) -> Published:
        sender = json.dumps(self.incoming.head.owner)
        bound_to = await self.grounds.records.sender_of(self.workspace.id)
        await self._check_is_no_app_of_ours(is_bound=bound_to is not None)
        if bound_to not in (None, sender):
            raise TentError(
                Code.FORBIDDEN,
                f"{self.workspace.id} was published from another owner's workspace.",
                "Publish from a workspace with another id, or have that app removed there.",
            )
        if back := self.incoming.head.back:
            return await self._go_back(back.leaving, accept_impact)
        is_first = bound_to is None and not self.dry_run
        async with self._binding_to(sender) if is_first else contextlib.nullcontext():
            return await self._go_live(accept_impact)

    async def _go_live(self, accept_impact: bool) -> Published:
        seal = partial(
            self.incoming.seal,
            scratch=self.grounds.home.workspace(self.workspace.id) / "incoming",
            key_of=partial(self.grounds.installer.key, on_host=False),
        )
        publisher = self.workspace.publisher
        async with publisher.received(seal, self.dry_run) as candidate:
            return await publisher.go_live(
                candidate,
                message=self.message,
                dry_run=self.dry_run,
                accept_impact=accept_impact,
                caller=self.caller,
            )

    async def _go_back(self, leaving: str | None, accept_impact: bool) -> Published:
        published = await self.workspace.publisher.back(
            message=self.message,
            dry_run=self.dry_run,
            accept_impact=accept_impact,
            leaving=None if self.dry_run else leaving or "",  # which no live version is
            caller=self.caller,
        )
        return replace(published, previous=published.previous or None)

    @contextlib.asynccontextmanager
    async def _binding_to(self, sender: str) -> AsyncIterator[None]:
        """Beforehand, so that no crash leaves an app that is anybody's, or that may be trusted."""
        records, workspace = self.grounds.records, self.workspace
        try:
            await records.set_sender(workspace.id, sender, receives=True)
            yield
        except BaseException:
            if not workspace.live_version:
                with trio.CancelScope(shield=True), contextlib.suppress(TentError):
                    await records.set_sender(workspace.id, None, receives=workspace.record.receives)
            raise

    async def _check_is_no_app_of_ours(self, *, is_bound: bool) -> None:
        workspace = self.workspace
        files = await trio.to_thread.run_sync(list_files, workspace.project)
        if workspace.boxes.tenant.trusted:
            why = "is trusted, and runs outside boxes"
        elif workspace.record.folder or files:
            why = "has a project of its own"
        elif not is_bound and await workspace.publisher.releases(1):
            why = "has published releases of its own"
        else:
            return
        raise TentError(
            Code.REFUSED_BY_POLICY,
            f"{workspace.id} takes no bundle from another Tentbox, because it {why}.",
            "Publish from a workspace with another id, or have that one removed there.",
        )
