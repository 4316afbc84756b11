"""Being another Tentbox's target."""

import weakref
from functools import partial
from typing import BinaryIO

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller, check_id
from orchestrator.base.shapes.publishing import Published
from orchestrator.publishing.publisher import checked_message
from orchestrator.publishing.targets.archive import Incoming, read
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.operations.base import Operations
from orchestrator.workspaces.receiver import Receiver
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.seeds import choose_seed
from orchestrator.workspaces.workspace import Workspace


class ReceivingOperations(Operations):
    def __init__(self, grounds: Grounds, registry: Registry) -> None:
        super().__init__(grounds, registry)
        self._receiving = weakref.WeakValueDictionary[str, trio.Lock]()

    async def receive(
        self,
        id: str,
        archive: BinaryIO,
        *,
        message: str | None = None,
        dry_run: bool = False,
        accept_impact: bool = False,
        caller: Caller | None = None,
    ) -> Published:
        """Publish a bundle that another Tentbox has built. The workspace is made if need be."""
        await self._get_if_any(check_id(id), caller)
        message = checked_message(message)
        await self._refuse_without_runtime(None)
        # By id, so that a retry never meets a workspace that its first try is about to remove.
        async with self._receiving.setdefault(id, trio.Lock()):
            incoming = await trio.to_thread.run_sync(read, archive)
            found = await self._get_if_any(id, caller)
            workspace = found or await self._make_for(id, incoming, caller)
            receiver = Receiver(workspace, self._grounds, incoming, message, dry_run, caller)
            job = workspace.boxes.background.start(partial(receiver.take, accept_impact))
            try:
                return await job.result()
            finally:
                with trio.CancelScope(shield=True):
                    await job.cancel()  # The archive is the caller's, and is about to be closed.
                    if not found and not workspace.live_version:
                        await self._registry.remove(workspace.record)

    async def _get_if_any(self, id: str, caller: Caller | None) -> Workspace | None:
        try:
            return await self._get(id, caller)
        except TentError as error:
            if error.code is not Code.NOT_FOUND:
                raise
        return None

    async def _make_for(self, id: str, incoming: Incoming, caller: Caller | None) -> Workspace:
        if incoming.head.back:
            message = f"{id} has received nothing, so there is no version to go back to."
            raise TentError(Code.NOT_PUBLISHED, message, "Publish to it first.")
        owner = caller and check_caller(Caller(caller.id, caller.roles))
        no_files = choose_seed(None, None, None)
        workspace, _ = await self._registry.add(id, owner, no_files, receives=True)
        return workspace
