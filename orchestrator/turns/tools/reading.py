"""The tools that read files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import trio
from pydantic import Field, field_validator

from orchestrator.base.errors import Code, TentError
from orchestrator.base.project_files import check_file_path, list_files, read_file
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.base.shapes.workspaces import FileInfo
from orchestrator.base.text import counted
from orchestrator.turns.tools.answers import ROOM, fitting, paged
from orchestrator.turns.tools.texts import MAX_TEXT_FILE, TextFile
from orchestrator.turns.tools.use import FilePath, Skip, Use, Within
from orchestrator.turns.tools.worksite import Notes, Worksite

MOST_MATCHES = 1000
MOST_SEARCHED = 100 * MB
EXCERPT = 240


class Read(Use):
    """Read a text file, or some of its lines. A last line in [brackets] is a remark, and no part
    of the file."""

    path: FilePath
    first: Annotated[int, Field(alias="from", ge=1, description="The first line, from 1")] = 1
    to: Annotated[int, Field(ge=0, description="The last line")] = 0
    column: Annotated[int, Field(ge=1, description="To go on within a very long first line")] = 1

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        return ToolAnswer(await trio.to_thread.run_sync(self._read, site.project))

    def _read(self, project: Path) -> str:
        if not (text := _text_of(project, self.path)):
            return "[The file is empty.]"
        if len(text) <= ROOM and (self.first, self.to, self.column) == (1, 0, 1):
            return text
        lines, first = text.removesuffix("\n").split("\n"), self.first
        if not (wanted := lines[first - 1 : self.to or None]):
            message = f"{self.path!r} has {counted(len(lines), 'line')}, and none in that range."
            raise TentError(Code.BAD_INPUT, message, "Give a `from` among them, and `to` after it.")
        wanted[0] = wanted[0][self.column - 1 :]
        if not (taken := fitting(wanted)):
            rest = f"Call again with from: {first}, column: {self.column + ROOM - 1}."
            return f"{wanted[0][: ROOM - 1]}\n[Cut within line {first} of {len(lines)}. {rest}]"
        last = first + len(taken) - 1
        rest = f" Cut here. Call again with from: {last + 1}." if len(taken) < len(wanted) else ""
        return "\n".join([*taken, f"[Lines {first}-{last} of {len(lines)}.{rest}]"])


class Search(Use):
    """Find the lines of the project's files that hold a text, in any letter case. The answer has
    path:line: text for each."""

    text: Annotated[
        str, Field(min_length=1, max_length=1000, description="Plain text, not a pattern")
    ]
    path: Within = ""
    skip: Skip = 0

    @field_validator("text")
    @classmethod
    def _one_line(cls, text: str) -> str:
        if "\n" in text:
            raise ValueError("It should be a part of one line")
        return text

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        return ToolAnswer(await trio.to_thread.run_sync(self._search, site.project))

    def _search(self, project: Path) -> str:
        files, remarks = files_within(project, self.path), list[str]()
        if large := [file.path for file in files if file.size > MAX_TEXT_FILE]:
            names = ", ".join(path[:200] for path in large[:3]) + ", …" * (len(large) > 3)
            remarks.append(f"[Not searched, being over {format_size(MAX_TEXT_FILE)}: {names}]")
        found = list(islice(self._matches(project, files, remarks), MOST_MATCHES + 1))
        if len(found) > MOST_MATCHES:
            found.pop()
            remarks.append(f"[Stopped at {MOST_MATCHES:,} lines. Give a longer text, or a `path`.]")
        return "\n".join([paged(found, self.skip) if found else "No line holds that.", *remarks])

    def _matches(self, project: Path, files: list[FileInfo], remarks: list[str]) -> Iterator[str]:
        sought, left = self.text.lower(), MOST_SEARCHED
        for file in (file for file in files if file.size <= MAX_TEXT_FILE):
            trio.from_thread.check_cancelled()
            if (left := left - file.size) < 0:
                size = format_size(MOST_SEARCHED)
                remarks.append(f"[Stopped after {size}, before {file.path}. Give a `path`.]")
                return
            try:
                text = _text_of(project, file.path)
            except TentError:  # It is no text, or no longer what was listed.
                continue
            if sought not in text.lower():
                continue
            for number, line in enumerate(text.split("\n"), 1):
                if (at := line.lower().find(sought)) >= 0:
                    yield f"{file.path}:{number}: {_excerpt(line, at)}"


def files_within(project: Path, path: str) -> list[FileInfo]:
    """Blocks. An empty `path` is the whole project."""
    if not path:
        return list_files(project)
    check_file_path(path)
    if files := [file for file in list_files(project) if is_within(file.path, path)]:
        return files
    fix = "`map` shows what there is. Links are never followed."
    raise TentError(Code.NOT_FOUND, f"The project has no file at or below {path!r}.", fix)


def is_within(path: str, top: str) -> bool:
    return f"{path}/".startswith(f"{top}/")


def _text_of(project: Path, path: str) -> str:
    return TextFile.of(path, read_file(project, path, MAX_TEXT_FILE)).text


def _excerpt(line: str, at: int) -> str:
    if len(line) <= EXCERPT:
        return line
    start = max(0, at - EXCERPT // 3)
    end = start + EXCERPT
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
