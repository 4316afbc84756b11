"""A copy of the whole home, taken while it runs."""

from typing import BinaryIO

from orchestrator.base.errors import Finding
from orchestrator.base.names import Caller
from orchestrator.workspaces.operations.base import Operations


class BackupOperations(Operations):
    async def backup(self, into: BinaryIO, *, caller: Caller | None = None) -> tuple[Finding, ...]:
        """Write a consistent copy of the home as a tar file, and return what was left out."""
        raise NotImplementedError
