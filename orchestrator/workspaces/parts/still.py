"""A workspace's project while an undo or a `back` has it to itself."""

from dataclasses import dataclass
from pathlib import Path

import trio

from orchestrator.base.definitions import Definitions
from orchestrator.base.edits import Edit
from orchestrator.builds.builder import Builder


@dataclass(frozen=True, slots=True)
class Still:
    project: Path
    builder: Builder

    async def definitions_after(self, edit: Edit) -> Definitions | None:
        bundle = (await self.builder.build_proposed(edit)).bundle
        return (bundle.description.definitions or Definitions()) if bundle else None

    async def apply(self, edit: Edit) -> None:
        await trio.to_thread.run_sync(edit.apply, self.project)
