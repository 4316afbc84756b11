"""Which workspace each box serves. A warm box is labelled before that is known."""

import contextlib
from collections.abc import Mapping

from orchestrator.base.database import Database
from orchestrator.base.errors import TentError
from orchestrator.boxes.runtime import BoxSpec


class Ledger:
    """Strays are found by their labels, so a write that fails, as on a full disk, is let go."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def add(self, spec: BoxSpec, workspace: str) -> None:
        statement = "INSERT INTO boxes (id, kind, workspace) VALUES (?, ?, ?)"
        with contextlib.suppress(TentError):
            await self._run(statement, spec.id, spec.kind.value, workspace)

    async def remove(self, box_id: str) -> None:
        with contextlib.suppress(TentError):
            await self._run("DELETE FROM boxes WHERE id = ?", box_id)

    async def workspaces(self) -> Mapping[str, str]:
        """By the id of the box."""
        return {row["id"]: row["workspace"] for row in await self._run("SELECT * FROM boxes")}
