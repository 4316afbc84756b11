"""The tools that change files. Each change happens once, however often a restart repeats it."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from weakref import WeakValueDictionary

import trio
from pydantic import Field

from orchestrator.base import edits
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, disk_errors
from orchestrator.base.project_files import check_file_path, hash_at, hash_of, read_file
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.turns.tools.texts import MAX_TEXT_FILE, TextFile
from orchestrator.turns.tools.use import FilePath, Use
from orchestrator.turns.tools.worksite import Notes, Worksite

MAX_WRITTEN = MB

Hashes = dict[str, str | None]
"""By path, with None where there is no file."""

# Calls that come at once take turns, or all but one would find their file changed meanwhile.
_locks = WeakValueDictionary[Path, trio.StrictFIFOLock]()


@dataclass(frozen=True, slots=True)
class Plan:
    before: Hashes
    path: str
    content: bytes | None
    said: str
    moved_from: str | None = None
    """Removed in a second step, so that no crash finds a renamed file at neither path."""

    def after(self) -> Hashes:
        new = None if self.content is None else hash_of(self.content)
        return dict.fromkeys(self.before) | {self.path: new}


class _Change(Use):
    path: FilePath

    @abstractmethod
    def plan(self, project: Path) -> Plan:
        """Blocks, and changes nothing."""

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        async with _locks.setdefault(site.project, trio.StrictFIFOLock()):
            return ToolAnswer(await _finish(site, notes.earlier) or await self._do(site, notes))

    async def _do(self, site: Worksite, notes: Notes) -> str:
        plan = await trio.to_thread.run_sync(self.plan, site.project)
        after = await trio.to_thread.run_sync(plan.after)
        await notes.keep({"before": plan.before, "after": after, "said": plan.said})
        await site.edit(edits.Edit({plan.path: plan.content}, plan.before))
        if source := plan.moved_from:
            with trio.CancelScope(shield=True):  # A stopped turn must not leave half a rename.
                try:
                    await site.edit(edits.Edit({source: None}, {source: plan.before[source]}))
                except TentError:
                    await site.edit(edits.Edit({plan.path: None}, {plan.path: after[plan.path]}))
                    raise
        return plan.said


async def _finish(site: Worksite, note: object) -> str | None:
    """The answer of a call that a restart cut short, or None if nothing had happened yet."""
    match note:
        case {"before": dict(before), "after": dict(after), "said": str(said)}:
            now = await trio.to_thread.run_sync(_hashes, site.project, *after)
        case _:
            return None
    left = {path for path in after if now[path] != after[path]}
    if left and now == before:
        return None
    if any(now[path] != before[path] or after[path] for path in left):
        raise TentError(
            Code.CHANGED_MEANWHILE,
            "A restart cut this call short, and somebody has changed the file since."
            " It may have taken effect, and was not done again.",
            "Read the file, and go on from what it holds now.",
        )
    if left:  # the second half of a rename
        await site.edit(edits.Edit(dict.fromkeys(left), now))
    return said


class Write(_Change):
    """Make a file, with its folders, or replace all that it holds. For a small change to a file
    that exists, use `edit`."""

    text: Annotated[str, Field(description="The file's whole text, of at most 1 MB")]

    def plan(self, project: Path) -> Plan:
        before, content = _hashes(project, self.path), _encoded(self.path, self.text)
        said = f"{'Replaced' if before[self.path] else 'Made'} {self.path}"
        return Plan(before, self.path, content, f"{said} ({format_size(len(content))}).")


class Edit(_Change):
    """Replace one passage of a file. `old` must match exactly once, white space included, so take
    in enough of the text around it."""

    old: Annotated[str, Field(min_length=1, description="The passage, as `read` gives it")]
    new: Annotated[str, Field(description="What takes its place; empty to delete it")]

    def plan(self, project: Path) -> Plan:
        _encoded(self.path, self.new)
        content = read_file(project, self.path, MAX_TEXT_FILE)
        edited, line = TextFile.of(self.path, content).replaced(self.old, self.new)
        said = f"Edited {self.path} at line {line}."
        return Plan({self.path: hash_of(content)}, self.path, edited, said)


class Remove(_Change):
    """Delete a file. A folder goes with its last file."""

    def plan(self, project: Path) -> Plan:
        before: Hashes = {self.path: hash_of(read_file(project, self.path))}
        return Plan(before, self.path, None, f"Removed {self.path}.")


class Rename(_Change):
    """Move a file to a path that is free. What imports it is not changed."""

    to: Annotated[FilePath, Field(description="The new path, with the file's name")]

    def plan(self, project: Path) -> Plan:
        content = read_file(project, self.path)
        if _hashes(project, self.to)[self.to]:
            fix = "Choose another path, or remove that file first."
            raise TentError(Code.ALREADY_EXISTS, f"{self.to!r} exists already.", fix)
        before = {self.path: hash_of(content), self.to: None}
        return Plan(before, self.to, content, f"Renamed {self.path} to {self.to}.", self.path)


def _hashes(project: Path, *paths: str) -> Hashes:
    for path in paths:
        check_file_path(path)
    with disk_errors("read the project"), Folder.open(project) as top:
        return {path: hash_at(top, path) for path in paths}


def _encoded(path: str, text: str) -> bytes:
    if len(content := edits.encode_text(path, text)) > MAX_WRITTEN:
        message = f"The text for {path!r:.200} is over {format_size(MAX_WRITTEN)}."
        raise TentError(Code.TOO_LARGE, message, "Split it into several files.")
    return content
