"""Takes a project back to a point, with or without its data. All of that happens, or none."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.base.database import Statement
from orchestrator.base.definitions import Definitions
from orchestrator.base.edits import Edit
from orchestrator.base.errors import Code, TentError
from orchestrator.turns.records import Return, TurnRow
from orchestrator.turns.shapes import Foreseen, Point, WentBack
from orchestrator.turns.site import Parts, StillProject
from orchestrator.turns.working import tell

_OF_TABLES = (Code.WOULD_LOSE_DATA, Code.UNSTATED_RENAME, Code.ROWS_DO_NOT_FIT)


@dataclass(frozen=True, slots=True)
class Returning:
    """Whoever changes anything with it holds the floor."""

    parts: Parts

    async def foresee(self, turn: str, *, force_data: bool = False) -> Foreseen:
        parts, rows = self.parts, await self._rows_from(turn)
        count, last = await parts.count_of_changes(), rows[-1]
        in_runs = sum(row.changes_in_runs for row in rows)
        if last.turn.state == "working" and last.stage == "run":
            in_runs += count - last.count_at_run
        hands, can_go_back = count - rows[0].count_at_start - in_runs, parts.snapshots.has(turn)
        target = await parts.points.find(rows[0].turn.before)
        return Foreseen(
            changes=await parts.points.changes(await parts.points.present(), target.tree),
            data="back" if can_go_back and (force_data or not hands) else "kept",
            kept=tuple(await parts.records.outings_from(turn)),
            turns=tuple(row.turn.id for row in rows if row.turn.state != "undone"),
            can_go_back=can_go_back,
            hands=hands,
        )

    async def rehearse(self, turn: str, *, force_data: bool) -> None:
        """Raises as the undo would, and stops nothing."""
        if (await self.foresee(turn, force_data=force_data)).data == "kept":
            async with self.parts.site.held_still() as project:
                await self._to_set_aside(project, await self._start_of(turn))

    async def undo(self, turn: str, *, force_data: bool) -> Foreseen:
        engine, target = self.parts.site.engine, await self._start_of(turn)
        with engine.paused:
            async with self.parts.site.held_still() as project:
                await engine.let_go_of_the_data()
                foreseen = await self.foresee(turn, force_data=force_data)
                restores = foreseen.data == "back"
                removed = () if restores else await self._to_set_aside(project, target)
                decided = Return(target.id, turn, restores, removed)
                await self._carry_out(project, decided)
            await self._conclude(decided)
        return foreseen

    async def back(self, target: Point) -> WentBack:
        engine, points = self.parts.site.engine, self.parts.points
        with engine.paused:
            async with self.parts.site.held_still() as project:
                await engine.let_go_of_the_data()
                changes = await points.changes(await points.present(), target.tree)
                decided = Return(target.id, None, False, await self._to_set_aside(project, target))
                await self._carry_out(project, decided)
            return replace(await self._conclude(decided), changes=changes)

    async def finish(self, decided: Return) -> None:
        """After a crash. No call has been answered since, so each part can be done again."""
        async with self.parts.site.held_still() as project:
            await self._carry_out(project, decided)
        await self._conclude(decided)

    async def _carry_out(self, project: StillProject, decided: Return) -> None:
        points, records = self.parts.points, self.parts.records
        target = await points.find(decided.point)
        saved = await points.make("overwritten", along=lambda _: [records.deciding(decided)])
        try:
            async with points.edit(saved.tree, target.tree) as edit:
                await project.apply(edit)
            if decided.turn and decided.restores_data:
                await self.parts.snapshots.restore(decided.turn)
        except TentError:
            async with points.edit(await points.present(), saved.tree) as edit:
                await project.apply(edit)
            await records.write(records.ending_return())
            raise

    async def _conclude(self, decided: Return) -> WentBack:
        parts, records = self.parts, self.parts.records
        findings = await parts.site.rebuild(decided.removed)
        rows = await records.turns_from(decided.turn) if decided.turn else []
        undone = [
            replace(row, turn=replace(row.turn, state="undone"))
            for row in rows
            if row.turn.state != "undone"
        ]

        def ending(point: Point) -> list[Statement]:
            return [*map(records.saving_turn, undone), records.ending_return()]

        tree = (await parts.points.find(decided.point)).tree
        point = await parts.points.make("back", turn=decided.turn, tree=tree, along=ending)
        for row in undone:
            tell(parts, row.turn, "undone")
        await parts.tidy_snapshots()
        return WentBack(point, (), findings)

    async def _to_set_aside(self, project: StillProject, target: Point) -> tuple[str, ...]:
        """What the project names in `removed`, if that is needed. Raises if data would be lost."""
        site, points = self.parts.site, self.parts.points
        if not site.holdings.has_store:
            return ()
        async with points.edit(await points.present(), target.tree) as edit:
            wanted = await project.definitions_after(edit)
        if not wanted:
            return ()  # It does not build, so the version and the tables stay as they are.
        with contextlib.suppress(_RefusedError):
            await self._check_tables(wanted, ())
            return ()
        present = await project.definitions_after(Edit({}))
        if not present and (served := await site.engine.bundle()):
            present = served.description.definitions
        await self._check_tables(wanted, removed := present.removed if present else ())
        return removed

    async def _check_tables(self, wanted: Definitions, removed: Sequence[str]) -> None:
        try:
            await self.parts.site.holdings.would_change_tables(wanted.without(removed))
        except TentError as error:
            if error.code not in _OF_TABLES:
                raise
            fix = (
                "Nothing was changed. To set data aside, first name it in the `removed` of the"
                " project as it is now. An undo can also take the data back."
            )
            raise _RefusedError(error.code, error.message, fix, error.findings) from None

    async def _start_of(self, turn: str) -> Point:
        return await self.parts.points.find((await self._rows_from(turn))[0].turn.before)

    async def _rows_from(self, turn: str) -> list[TurnRow]:
        if (await found(self.parts, turn)).turn.state == "undone":
            message = f"The turn {turn} is already undone."
            raise TentError(Code.BAD_INPUT, message, "`tentbox back` returns to any point.")
        return await self.parts.records.turns_from(turn)


class _RefusedError(TentError):
    """The tables cannot go back as they are."""


async def found(parts: Parts, turn: str) -> TurnRow:
    is_id = isinstance(turn, str) and turn.isascii() and len(turn) < 100
    if is_id and (row := await parts.records.turn(turn)):
        return row
    fix = f"`tentbox turns {parts.site.id}` lists them."
    raise TentError(Code.NOT_FOUND, f"{parts.site.id} has no turn {turn!r:.80}.", fix)
