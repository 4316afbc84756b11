"""What the database holds of each workspace."""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import get_args

from orchestrator.base.database import Database
from orchestrator.base.errors import Finding
from orchestrator.base.names import Caller
from orchestrator.base.shapes.workspaces import Counts, Side
from orchestrator.engine.outside.secret import Binding, Secret
from orchestrator.playground.calls import OpenFile

# So that a clock which is set back does not revive a link.
SPENT_LINKS_KEPT = 86400


def _new_key() -> bytes:
    return secrets.token_bytes(48)


@dataclass(frozen=True, slots=True)
class LastBuild:
    version: str | None = None
    """What the test side serves, which is older than this build if it failed."""
    sources: str | None = None
    """The digest of what was built, unless building the same again could go better."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class StoredSettings:
    env: Mapping[Side, bytes] = field(default_factory=dict, repr=False)
    """As JSON, in which a sleeper's values take a fraction of the memory."""
    allowed_hosts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    owner: Caller | None
    created: str
    folder: Path | None = None
    """Where the project is, if it is served in place."""
    whole: bool = False
    shared: bool = False
    allows_publish: bool = False
    title: str | None = None
    open_file: OpenFile | None = None
    last_build: LastBuild = LastBuild()
    settings: StoredSettings = StoredSettings()
    signing_key: bytes = field(default_factory=_new_key, repr=False)
    usage: Mapping[Side, Counts] = field(default_factory=dict)
    """As it was when the orchestrator began."""
    receives: bool = False
    """It takes bundles from another Tentbox, and so is never trusted."""


class Records:
    def __init__(self, database: Database) -> None:
        self._run = database.run
        self._change = database.change
        self._erase_deleted = database.erase_deleted

    async def all(self) -> Sequence[Record]:
        return [_record(row) for row in await self._run("SELECT * FROM workspaces ORDER BY id")]

    async def add(self, record: Record) -> None:
        owner = record.owner
        await self._run(
            "INSERT INTO workspaces (id, owner, roles, created, folder, signing_key, receives)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            record.id,
            owner.id if owner else None,
            json.dumps(list(owner.roles) if owner else []),
            record.created,
            os.fsencode(record.folder) if record.folder else None,
            record.signing_key,
            record.receives,
        )

    async def set_whole(self, workspace_id: str, whole: bool) -> None:
        await self._run("UPDATE workspaces SET whole = ? WHERE id = ?", whole, workspace_id)

    async def set_folder(self, workspace_id: str, folder: Path) -> None:
        statement = "UPDATE workspaces SET folder = ? WHERE id = ?"
        await self._run(statement, os.fsencode(folder), workspace_id)

    async def set_shared(self, workspace_id: str, shared: bool, allows_publish: bool) -> None:
        statement = "UPDATE workspaces SET shared = ?, allows_publish = ? WHERE id = ?"
        await self._run(statement, shared, allows_publish, workspace_id)

    async def sender_of(self, workspace_id: str) -> str | None:
        rows = await self._run("SELECT sender FROM workspaces WHERE id = ?", workspace_id)
        return rows[0]["sender"] if rows else None

    async def set_sender(self, workspace_id: str, sender: str | None, *, receives: bool) -> None:
        statement = "UPDATE workspaces SET sender = ?, receives = ? WHERE id = ?"
        await self._run(statement, sender, receives, workspace_id)

    async def set_title(self, workspace_id: str, title: str) -> None:
        await self._run("UPDATE workspaces SET title = ? WHERE id = ?", title, workspace_id)

    async def set_open_file(self, workspace_id: str, file: OpenFile) -> None:
        statement = "UPDATE workspaces SET open_file = ? WHERE id = ?"
        await self._run(statement, json.dumps(asdict(file)), workspace_id)

    async def set_last_build(self, workspace_id: str, build: LastBuild) -> None:
        await self._run(
            "UPDATE workspaces SET version = ?, sources = ?, findings = ? WHERE id = ?",
            build.version,
            build.sources,
            json.dumps([finding.to_json() for finding in build.findings]),
            workspace_id,
        )

    async def set_settings(self, workspace_id: str, settings: StoredSettings) -> None:
        await self._run(
            "UPDATE workspaces SET test_env = ?, live_env = ?, allowed_hosts = ? WHERE id = ?",
            settings.env.get("test"),
            settings.env.get("live"),
            json.dumps(settings.allowed_hosts),
            workspace_id,
        )

    async def set_usage(self, usage: Mapping[str, Mapping[Side, Counts]]) -> None:
        """By workspace."""
        rows = [(json.dumps(sides, default=asdict), id) for id, sides in usage.items()]
        await self._change("UPDATE workspaces SET usage = ? WHERE id = ?", rows)

    async def is_spent(self, link_id: str) -> bool:
        return bool(await self._run("SELECT 1 FROM spent_links WHERE id = ?", link_id))

    async def spend(self, link_id: str, expires: int) -> bool:
        """False if a signed link with this id has been spent before."""
        long_ago = int(time.time()) - SPENT_LINKS_KEPT
        await self._run("DELETE FROM spent_links WHERE expires < ?", long_ago)
        statement = "INSERT OR IGNORE INTO spent_links (id, expires) VALUES (?, ?)"
        return await self._change(statement, [(link_id, expires)]) == 1

    async def secrets_of(self, workspace_id: str, side: Side) -> dict[str, Secret]:
        statement = "SELECT * FROM secrets WHERE workspace = ? AND side = ? ORDER BY name"
        return {
            row["name"]: Secret(row["value"], Binding.parse(row["host"]) if row["host"] else None)
            for row in await self._run(statement, workspace_id, side)
        }

    async def set_secret(
        self, workspace_id: str, side: Side, name: str, secret: Secret, *, most: int
    ) -> bool:
        """One with no host keeps the host it had. False if it would be one more than `most`."""
        host = str(secret.binding) if secret.binding else None
        changed = await self._change(
            "INSERT INTO secrets (workspace, side, name, value, host)"
            " SELECT id, ?, ?, ?, ? FROM workspaces WHERE id = ? AND ? >"
            " (SELECT count(*) FROM secrets WHERE workspace = id AND side = ? AND name != ?)"
            " ON CONFLICT (workspace, side, name)"
            " DO UPDATE SET value = excluded.value, host = coalesce(excluded.host, host)",
            [(side, name, secret.value, host, workspace_id, most, side, name)],
        )
        await self._erase_deleted()
        return changed == 1

    async def remove_secrets(self, workspace_id: str, side: Side, names: Sequence[str]) -> None:
        statement = "DELETE FROM secrets WHERE workspace = ? AND side = ? AND name = ?"
        await self._change(statement, [(workspace_id, side, name) for name in names])
        await self._erase_deleted()

    async def has(self, workspace_id: str) -> bool:
        return bool(await self._run("SELECT 1 FROM workspaces WHERE id = ?", workspace_id))

    async def delete(self, workspace_id: str) -> None:
        had_secrets = await self._run("SELECT 1 FROM secrets WHERE workspace = ?", workspace_id)
        await self._run("DELETE FROM workspaces WHERE id = ?", workspace_id)
        if had_secrets:
            await self._erase_deleted()


def _record(row: sqlite3.Row) -> Record:
    findings = tuple(map(Finding.from_json, json.loads(row["findings"])))
    env = {side: values for side in get_args(Side) if (values := row[f"{side}_env"])}
    return Record(
        id=row["id"],
        owner=Caller(row["owner"], tuple(json.loads(row["roles"]))) if row["owner"] else None,
        created=row["created"],
        folder=Path(os.fsdecode(row["folder"])) if row["folder"] else None,
        whole=bool(row["whole"]),
        shared=bool(row["shared"]),
        allows_publish=bool(row["allows_publish"]),
        title=row["title"],
        open_file=OpenFile(**json.loads(row["open_file"])) if row["open_file"] else None,
        last_build=LastBuild(row["version"], row["sources"], findings),
        settings=StoredSettings(env, tuple(json.loads(row["allowed_hosts"]))),
        signing_key=row["signing_key"] or _new_key(),
        usage={side: Counts(**counts) for side, counts in json.loads(row["usage"]).items()},
        receives=bool(row["receives"]),
    )
