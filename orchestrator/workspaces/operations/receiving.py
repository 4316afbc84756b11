"""Being another Tentbox's target."""

from typing import BinaryIO

from orchestrator.base.names import Caller
from orchestrator.base.shapes.publishing import Published
from orchestrator.workspaces.operations.base import Operations


class ReceivingOperations(Operations):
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
        raise NotImplementedError
