"""What the database holds of one workspace's releases."""

import sqlite3
from dataclasses import astuple, dataclass
from typing import Literal

from orchestrator.base.database import Database, Statement
from orchestrator.base.shapes.publishing import Release

MOST_LISTED = 1000
SNAPSHOTS_KEPT = 3

State = Literal["pending", "live", "earlier", "past"]
"""`back` goes to the latest that is `earlier`. Of one that is `past`, only the row is left."""


@dataclass(frozen=True, slots=True)
class ReleaseRow:
    number: int
    state: State
    version: str
    time: str
    point: int | None
    message: str | None
    caller: str | None
    returns_to: int | None
    """The release that it goes back to."""

    def shown(self) -> Release:
        return Release(
            number=self.number,
            version=self.version,
            time=self.time,
            point=self.point,
            message=self.message,
            caller=self.caller,
            is_live=self.state == "live",
        )


_COLUMNS = "number, state, version, time, point, message, caller, returns_to"
_SET = "UPDATE releases SET state = ?2 WHERE workspace = ?1"


async def with_a_live_side(database: Database) -> set[str]:
    statement = "SELECT workspace FROM releases WHERE state IN ('pending', 'live')"
    return {row[0] for row in await database.run(statement)}


class ReleaseRecords:
    """Methods that give statements leave them to `write`, so that several make one step."""

    __slots__ = ("_run", "_workspace", "write")

    def __init__(self, database: Database, workspace: str) -> None:
        self.write = database.together
        self._run = database.run
        self._workspace = workspace

    async def listed(self, limit: int) -> list[ReleaseRow]:
        """The oldest first."""
        return (await self._rows("state != 'pending'", limit))[::-1]

    async def in_state(self, state: State) -> list[ReleaseRow]:
        """The latest first."""
        return await self._rows("state = ?", -1, state)

    async def with_snapshots(self) -> set[int]:
        """To use a publish's snapshot one goes back first, so that must not displace it."""
        published = await self._rows("returns_to IS NULL", SNAPSHOTS_KEPT)
        return {row.number for row in (*published, *await self._rows("returns_to IS NOT NULL", 1))}

    async def next_number(self) -> int:
        latest = await self._rows("1", 1)
        return latest[0].number + 1 if latest else 1

    def beginning(self, row: ReleaseRow) -> Statement:
        statement = f"INSERT INTO releases (workspace, {_COLUMNS}) VALUES (?{', ?' * 8})"
        return statement, (self._workspace, *astuple(row))

    def giving_up(self) -> Statement:
        return "DELETE FROM releases WHERE workspace = ? AND state = 'pending'", (self._workspace,)

    def finishing(self, row: ReleaseRow, kept: int) -> list[Statement]:
        """`kept` is how many earlier ones can be gone back to."""
        mine = self._workspace
        earlier = "FROM releases WHERE workspace = ?1 AND state = 'earlier'"
        latest = f"SELECT number {earlier} ORDER BY number DESC LIMIT"
        return [
            (f"{_SET} AND state = 'live'", (mine, "past" if row.returns_to else "earlier")),
            # Whether gone back to or published anew, a version is not the one before itself.
            (f"{_SET} AND number IN ({latest} 1) AND version = ?3", (mine, "past", row.version)),
            (f"{_SET} AND number IN ({latest} -1 OFFSET ?3)", (mine, "past", kept)),
            (f"{_SET} AND number = ?3", (mine, "live", row.number)),
            (
                "DELETE FROM releases WHERE workspace = ? AND state = 'past' AND number <= ?",
                (mine, row.number - MOST_LISTED),
            ),
        ]

    def taking_down(self) -> Statement:
        return f"{_SET} AND state = 'live'", (self._workspace, "earlier")

    async def _rows(self, test: str, limit: int, *values: str) -> list[ReleaseRow]:
        statement = f"SELECT {_COLUMNS} FROM releases WHERE {test} AND workspace = ?"
        rows: list[sqlite3.Row] = await self._run(
            f"{statement} ORDER BY number DESC LIMIT ?", *values, self._workspace, limit
        )
        return [ReleaseRow(*row) for row in rows]
