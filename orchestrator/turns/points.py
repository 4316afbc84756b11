"""A workspace's points: the archive holds their files, and the database their list."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import trio

from orchestrator.base.database import Statement
from orchestrator.base.edits import Edit
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.shapes.turns import FileChange, FileDiff, Point, Why, now
from orchestrator.base.text import is_one_line, printable
from orchestrator.history import Archive
from orchestrator.turns.records import TurnRecords

MAX_NAME = 200

T = TypeVar("T")
Along = Callable[[Point], Sequence[Statement]]
"""What is to be written in one step with a new point."""


class Points:
    def __init__(
        self,
        records: TurnRecords,
        folder: Path,
        project: Path,
        most: int,
        check_space: Callable[[], None],
    ) -> None:
        self._records = records
        self._folder = folder
        self._project = project
        self._most = most
        self._check_space = check_space
        self._turn = trio.StrictFIFOLock()

    @cached_property
    def _archive(self) -> Archive:
        return Archive(self._folder / "history", self._project, self._check_space)

    async def save(self, name: str | None) -> Point:
        if name is not None:
            _check_name(name)
            if await self._records.count_points(named=True) >= self._most:
                message = f"A workspace can have {self._most:,} points with a name."
                raise TentError(Code.OVER_LIMIT, message, "Leave it out, or raise points_kept.")
        return await self.make("save", name=name)

    async def make(
        self,
        why: Why,
        *,
        name: str | None = None,
        turn: str | None = None,
        tree: str | None = None,
        along: Along = lambda point: (),
    ) -> Point:
        """Of the files as they are, or of `tree`. What is overwritten is saved only if need be."""
        async with self._turn:
            tree = tree or await trio.to_thread.run_sync(self._archive.save)
            latest = next(iter(await self._records.points(1)), None)
            if why == "overwritten" and latest and latest.tree == tree:
                return latest
            point = Point(latest.id + 1 if latest else 1, now(), why, name, turn, tree)
            await self._records.write(self._records.adding_point(point), *along(point))
            return point

    async def find(self, asked: int | str) -> Point:
        """By its id or its name."""
        text = str(asked)[: MAX_NAME + 1]
        key = int(text) if text.isascii() and text.isdigit() and len(text) < 16 else printable(text)
        if point := await self._records.point(key):
            return point
        raise TentError(
            Code.NOT_FOUND, f"There is no point {text!r}.", "`tentbox history` lists them."
        )

    async def present(self) -> str:
        """The tree of the files as they are."""
        return await self._in_turn(self._archive.save)

    async def changes(self, before: str, after: str) -> tuple[FileChange, ...]:
        return tuple(await self._in_turn(lambda: self._archive.changes(before, after)))

    async def diff(self, before: Point, after: Point | None) -> list[FileDiff]:
        archive = self._archive
        return await self._in_turn(
            lambda: archive.diff(before.tree, after.tree if after else archive.save())
        )

    @contextlib.asynccontextmanager
    async def edit(self, before: str, after: str, name: str) -> AsyncIterator[Edit]:
        """From one tree to another. Only one of each name at a time."""
        scratch = self._folder / f"edit-{name}"
        try:
            with disk_errors("take the files out of the history"):
                await trio.to_thread.run_sync(remove_tree, scratch)  # what a crash left
                scratch.mkdir()
            yield await self._in_turn(lambda: self._archive.edit(before, after, scratch))
        finally:
            with trio.CancelScope(shield=True), contextlib.suppress(OSError):
                await trio.to_thread.run_sync(remove_tree, scratch)

    async def write_out(self, point: Point, folder: Path) -> None:
        """Its files, into an empty folder."""
        await self._in_turn(lambda: self._archive.edit(None, point.tree, folder))

    async def are_too_many(self) -> bool:
        """Only by a tenth, since tidying reads every tree."""
        return await self._records.count_points(named=False) > self._most + self._most // 10

    async def tidy(self) -> None:
        """For the holder of the floor."""
        async with self._turn:
            trees = await self._records.forget_oldest(self._most)
            await trio.to_thread.run_sync(self._archive.prune, trees)

    def held(self) -> trio.StrictFIFOLock:
        """While it is held, no point is made or tidied away, and no turn begins."""
        return self._turn

    def rest(self) -> None:
        if "_archive" in vars(self) and not self._turn.locked():
            self._archive.rest()

    async def _in_turn(self, work: Callable[[], T]) -> T:
        async with self._turn:
            return await trio.to_thread.run_sync(work)


def _check_name(name: object) -> None:
    is_a_line = isinstance(name, str) and is_one_line(name)
    if not is_a_line or not 0 < len(str(name).strip()) <= MAX_NAME or str(name).isdigit():
        fix = f"Give one line of up to {MAX_NAME} characters that is not a number."
        raise TentError(Code.BAD_INPUT, f"{name!r:.80} cannot be the name of a point.", fix)
