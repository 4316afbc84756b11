"""What the database holds of each workspace."""

import json
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.database import Database
from orchestrator.base.errors import Finding
from orchestrator.base.names import Caller


@dataclass(frozen=True, slots=True)
class LastBuild:
    version: str | None = None
    """What the test side serves, which is older than this build if it failed."""
    sources: str | None = None
    """The digest of what was built, unless building the same again could go better."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    owner: Caller | None
    created: str
    folder: Path | None = None
    """Where the project is, if it is served in place."""
    whole: bool = False
    shared: bool = False
    last_build: LastBuild = LastBuild()


class Records:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    async def all(self) -> Sequence[Record]:
        return [_record(row) for row in await self._run("SELECT * FROM workspaces ORDER BY id")]

    async def add(self, record: Record) -> None:
        owner = record.owner
        await self._run(
            "INSERT INTO workspaces (id, owner, roles, created, folder) VALUES (?, ?, ?, ?, ?)",
            record.id,
            owner.id if owner else None,
            json.dumps(list(owner.roles) if owner else []),
            record.created,
            os.fsencode(record.folder) if record.folder else None,
        )

    async def set_whole(self, workspace_id: str, whole: bool) -> None:
        await self._run("UPDATE workspaces SET whole = ? WHERE id = ?", whole, workspace_id)

    async def set_folder(self, workspace_id: str, folder: Path) -> None:
        statement = "UPDATE workspaces SET folder = ? WHERE id = ?"
        await self._run(statement, os.fsencode(folder), workspace_id)

    async def set_shared(self, workspace_id: str, shared: bool) -> None:
        await self._run("UPDATE workspaces SET shared = ? WHERE id = ?", shared, workspace_id)

    async def set_last_build(self, workspace_id: str, build: LastBuild) -> None:
        await self._run(
            "UPDATE workspaces SET version = ?, sources = ?, findings = ? WHERE id = ?",
            build.version,
            build.sources,
            json.dumps([finding.to_json() for finding in build.findings]),
            workspace_id,
        )

    async def delete(self, workspace_id: str) -> None:
        await self._run("DELETE FROM workspaces WHERE id = ?", workspace_id)


def _record(row: sqlite3.Row) -> Record:
    findings = tuple(map(Finding.from_json, json.loads(row["findings"])))
    return Record(
        id=row["id"],
        owner=Caller(row["owner"], tuple(json.loads(row["roles"]))) if row["owner"] else None,
        created=row["created"],
        folder=Path(os.fsdecode(row["folder"])) if row["folder"] else None,
        whole=bool(row["whole"]),
        shared=bool(row["shared"]),
        last_build=LastBuild(row["version"], row["sources"], findings),
    )
