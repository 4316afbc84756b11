"""What publishing needs of its workspace."""

from pathlib import Path
from typing import Protocol

from orchestrator.base.database import Statement
from orchestrator.builds.builder import Builder
from orchestrator.builds.bundles import Bundles


class Source(Protocol):
    async def lay_out_point(self, folder: Path) -> int:
        """Make a point, write its files into an empty folder, and give its id."""

    async def lay_out_copy(self, folder: Path) -> None:
        """The same files, with no point."""

    def builder(self, project: Path, bundles: Bundles) -> Builder:
        """A new one, with the live side's boxes and env."""

    def noting(self, words: str) -> Statement:
        """What has an undo's `kept` say this."""
