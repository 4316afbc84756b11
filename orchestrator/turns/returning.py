"""Takes a project back to a point, with or without its data. All of that happens, or none."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from orchestrator.base.database import Statement
from orchestrator.base.definitions import Definitions
from orchestrator.base.edits import Edit
from orchestrator.base.errors import Code, TentError, errors_among
from orchestrator.base.shapes.turns import FileChange, Foreseen, Point, Undone, WentBack
from orchestrator.turns.records import Return, TurnRow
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

    async def undo(self, turn: str, *, force_data: bool) -> Undone:
        target = await self._start_of(turn)

        async def restores_data() -> bool:
            return (await self.foresee(turn, force_data=force_data)).data == "back"

        decided, went = await self._go(target, turn, restores_data)
        kept = tuple(await self.parts.records.outings_from(turn))
        return Undone(
            went.changes, "back" if decided.restores_data else "kept", kept, went.findings
        )

    async def back(self, target: Point) -> WentBack:
        return (await self._go(target, None, None))[1]

    async def finish(self, decided: Return) -> None:
        """After a crash. No call has been answered since, so each part can be done again."""
        if decided.count != await self.parts.count_of_changes():  # It failed, and could not say so.
            await self.parts.records.write(self.parts.records.ending_return())
            return
        async with self.parts.site.held_still() as project:
            await self._carry_out(project, decided)
        await self._conclude(decided, ())

    async def _go(
        self, target: Point, turn: str | None, restores_data: Callable[[], Awaitable[bool]] | None
    ) -> tuple[Return, WentBack]:
        parts, engine = self.parts, self.parts.site.engine

        async def decide(project: StillProject) -> Return:
            count = await parts.count_of_changes()
            restores = bool(restores_data and await restores_data())
            removed = () if restores else await self._to_set_aside(project, target)
            return Return(target.id, turn, restores, removed, count)

        with engine.paused:
            async with parts.site.held_still() as project:
                decided = await decide(project)  # first, so that a refusal stops no room
                await engine.let_go_of_the_data()
                if decided.count != await parts.count_of_changes():
                    decided = await decide(project)
                changes = await self._carry_out(project, decided)
            return decided, await self._conclude(decided, changes)

    async def _carry_out(self, project: StillProject, decided: Return) -> tuple[FileChange, ...]:
        points, records = self.parts.points, self.parts.records
        target, saved = await points.find(decided.point), await points.make("overwritten")
        changes = await points.changes(saved.tree, target.tree)
        # The way back is laid out first, since a disk that fails the restore would fail that too.
        async with (
            points.edit(saved.tree, target.tree, "there") as there,
            points.edit(target.tree, saved.tree, "back") as back,
        ):
            await records.write(records.deciding(decided))
            try:
                await project.apply(there)
                try:
                    if decided.turn and decided.restores_data:
                        await self.parts.snapshots.restore(decided.turn)
                except TentError:
                    await project.apply(back)
                    raise
            except TentError:
                await records.write(records.ending_return())
                raise
        return changes

    async def _conclude(self, decided: Return, changes: tuple[FileChange, ...]) -> WentBack:
        parts, records = self.parts, self.parts.records
        findings = await parts.site.rebuild(decided.removed)
        if decided.restores_data and errors_among(findings):
            await parts.site.withdraw()  # Its tables are gone, and its calls would make them anew.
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
        return WentBack(point, changes, findings)

    async def _to_set_aside(self, project: StillProject, target: Point) -> tuple[str, ...]:
        """What the project names in `removed`, if that is needed. Raises if data would be lost."""
        site, points = self.parts.site, self.parts.points
        if not site.holdings.has_store:
            return ()
        async with points.edit(await points.present(), target.tree, "there") as edit:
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
            message = "Nothing was changed: the older version cannot keep the data as it is now."
            fix = (
                "To set the data aside, first name it in the `removed` of the project as it is now."
                ' To lose it, give an undo data="back", or --data back.'
            )
            raise _RefusedError(error.code, message, fix, error.findings) from None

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
