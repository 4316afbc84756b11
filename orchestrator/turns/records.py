"""What the database holds of one workspace's points, turns and runs."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from orchestrator.base.database import Database, Statement
from orchestrator.base.shapes.turns import Amounts, Point, Step, Turn

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnRow:
    """A turn, and all that it takes to go on with it after a restart."""

    turn: Turn
    stage: Literal["run", "check", "end"] = "run"
    most_rounds: int
    roles: tuple[str, ...]
    prompt: str
    """This round's message to the agent."""
    used_before: Amounts
    """In the rounds before this one."""
    deadline: float | None
    """Of a bracketed turn, in seconds since 1970."""
    count_at_start: int
    """This and the next are the store's count of changes."""
    count_at_run: int
    changes_in_runs: int = 0
    """In those that have ended. Every other change is a hand's."""


@dataclass(frozen=True, slots=True)
class StepRow:
    step: Step
    digest: str
    """Of what was called, by which a replay knows it again."""
    note: Any = None
    outcome: Any = None


@dataclass(frozen=True, slots=True)
class Return:
    """An undo or a `back` that is decided. Once it is stored, it is finished after any crash."""

    point: int
    turn: str | None
    restores_data: bool
    removed: tuple[str, ...]
    count: int
    """The store's count of changes when it was decided."""


_TURN, _STEP, _RETURN = TypeAdapter(TurnRow), TypeAdapter(Step), TypeAdapter(Return)
_FROM_TURN = "workspace = ? AND number >= (SELECT number FROM turns WHERE id = ?)"
# The point of a release stays for as long as that is live, or can be gone back to.
_MAY_GO = (
    "FROM points WHERE workspace = ?1 AND name IS NULL AND id NOT IN"
    " (SELECT point FROM releases WHERE workspace = ?1 AND state != 'past' AND point IS NOT NULL)"
)


async def with_unfinished_work(database: Database) -> set[str]:
    statement = "SELECT workspace FROM turns WHERE state = 'working'"
    return {
        row[0] for row in await database.run(f"{statement} UNION SELECT workspace FROM returns")
    }


class TurnRecords:
    """Methods that give a statement leave it to `write`, so that several make one step."""

    __slots__ = ("_run", "_workspace", "write")

    def __init__(self, database: Database, workspace: str) -> None:
        self.write = database.together
        self._run = database.run
        self._workspace = workspace

    async def points(self, limit: int) -> list[Point]:
        return (await self._points("1", limit))[::-1]

    async def point(self, id_or_name: int | str) -> Point | None:
        """Of two with one name, the later."""
        column = "id" if isinstance(id_or_name, int) else "name"
        return next(iter(await self._points(f"{column} = ?", 1, id_or_name)), None)

    def adding_point(self, point: Point) -> Statement:
        statement = "INSERT INTO points (workspace, id, time, why, name, turn, tree)"
        return f"{statement} VALUES (?, ?, ?, ?, ?, ?, ?)", (
            self._workspace,
            *asdict(point).values(),
        )

    async def count_points(self, *, named: bool) -> int:
        which = "FROM points WHERE workspace = ?1 AND name IS NOT NULL" if named else _MAY_GO
        return int((await self._run(f"SELECT count(*) {which}", self._workspace))[0][0])

    async def forget_oldest(self, keep: int) -> set[str]:
        """Points without a name go, and the turns that began at them. Gives the trees left."""
        mine = (self._workspace,)
        kept = f"SELECT id {_MAY_GO} ORDER BY id DESC LIMIT ?2"
        began_at = "SELECT turn FROM points WHERE workspace = ?1 AND why = 'before'"
        await self.write(
            (f"DELETE {_MAY_GO} AND id NOT IN ({kept})", (*mine, keep)),
            (f"DELETE FROM turns WHERE workspace = ?1 AND id NOT IN ({began_at})", mine),
        )
        return {
            row[0] for row in await self._run("SELECT tree FROM points WHERE workspace = ?", *mine)
        }

    async def turns(self, limit: int) -> list[TurnRow]:
        statement = "SELECT row FROM turns WHERE workspace = ? ORDER BY number DESC LIMIT ?"
        return _read(_TURN, await self._run(statement, self._workspace, limit))[::-1]

    async def turn(self, turn: str) -> TurnRow | None:
        statement = "SELECT row FROM turns WHERE workspace = ? AND id = ?"
        return next(iter(_read(_TURN, await self._run(statement, self._workspace, turn))), None)

    async def turns_from(self, turn: str) -> list[TurnRow]:
        statement = f"SELECT row FROM turns WHERE {_FROM_TURN} ORDER BY number"
        return _read(_TURN, await self._run(statement, self._workspace, turn))

    async def latest_standing(self, limit: int) -> list[str]:
        """The ids of the latest turns that are not undone, the latest first."""
        statement = "SELECT id FROM turns WHERE workspace = ? AND state != 'undone'"
        rows = await self._run(f"{statement} ORDER BY number DESC LIMIT ?", self._workspace, limit)
        return [row[0] for row in rows]

    def saving_turn(self, row: TurnRow) -> Statement:
        return (
            "INSERT INTO turns (id, workspace, state, row) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET state = excluded.state, row = excluded.row",
            (row.turn.id, self._workspace, row.turn.state, json.dumps(asdict(row))),
        )

    async def steps(self, turn: str, start: int) -> list[Step]:
        statement = "SELECT row FROM steps WHERE turn = ? ORDER BY round, number LIMIT -1 OFFSET ?"
        return _read(_STEP, await self._run(statement, turn, start))

    async def step(self, turn: str, round: int, number: int) -> StepRow | None:
        statement = "SELECT row, digest, note, outcome FROM steps"
        rows = await self._run(
            f"{statement} WHERE (turn, round, number) = (?, ?, ?)", turn, round, number
        )
        for step, (_, digest, note, outcome) in zip(_read(_STEP, rows), rows, strict=True):
            return StepRow(step, digest, json.loads(note), json.loads(outcome))
        return None

    def saving_step(self, turn: str, row: StepRow) -> Statement:
        step = row.step
        texts = map(json.dumps, (asdict(step), row.note, row.outcome))
        return (
            "REPLACE INTO steps (turn, round, number, digest, row, note, outcome)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (turn, step.round, step.number, row.digest, *texts),
        )

    def forgetting_replays(self, turn: str) -> Statement:
        return "UPDATE steps SET note = 'null', outcome = 'null' WHERE turn = ?", (turn,)

    def noting_outing(self, words: str) -> Statement:
        """It belongs to the latest turn, working or not."""
        latest = "FROM turns WHERE workspace = ? ORDER BY number DESC LIMIT 1"
        return f"INSERT OR IGNORE INTO outings SELECT id, ? {latest}", (words, self._workspace)

    async def outings_from(self, turn: str) -> list[str]:
        statement = f"SELECT DISTINCT words FROM outings JOIN turns ON id = turn WHERE {_FROM_TURN}"
        return sorted(row[0] for row in await self._run(statement, self._workspace, turn))

    async def unfinished_return(self) -> Return | None:
        rows = await self._run("SELECT row FROM returns WHERE workspace = ?", self._workspace)
        return next(iter(_read(_RETURN, rows)), None)

    def deciding(self, decided: Return) -> Statement:
        return "REPLACE INTO returns VALUES (?, ?)", (self._workspace, json.dumps(asdict(decided)))

    def ending_return(self) -> Statement:
        return "DELETE FROM returns WHERE workspace = ?", (self._workspace,)

    async def _points(self, test: str, limit: int, *values: int | str) -> list[Point]:
        statement = f"SELECT id, time, why, name, turn, tree FROM points WHERE {test}"
        statement += " AND workspace = ? ORDER BY id DESC LIMIT ?"
        return [Point(*row) for row in await self._run(statement, *values, self._workspace, limit)]


def _read(shape: TypeAdapter[T], rows: Sequence[sqlite3.Row]) -> list[T]:
    return [shape.validate_python(json.loads(row[0])) for row in rows]
