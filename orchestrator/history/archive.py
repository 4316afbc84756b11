"""A project's files at many moments, each of which is named by its content: a tree."""

import collections
import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.base.edits import Edit
from orchestrator.base.folders import Folder, disk_errors
from orchestrator.base.project import walk_project
from orchestrator.base.shapes.turns import Change, FileChange, FileDiff
from orchestrator.base.worker import in_worker
from orchestrator.history.objects import FOLDER, Objects, not_kept, opened
from orchestrator.history.patches import NoPatchError, Patches
from orchestrator.history.scan import Scan, Seen


class Archive:
    """Every method blocks. `changes` and `diff` may run at any time, the others one at a time."""

    __slots__ = ("_check_space", "_folder", "_project", "_seen")

    def __init__(self, folder: Path, project: Path, check_space: Callable[[], None]) -> None:
        self._folder = folder
        self._project = project
        self._check_space = check_space
        self._seen: Seen | None = None

    def save(self) -> str:
        """Stores the project's files as they are now, and gives their tree."""
        seen, self._seen = self._seen, None  # A save that fails has seen more than it stored.
        with self._open("save the project") as objects, Folder.open(self._project) as project:
            if not seen:
                collections.deque(walk_project(project), 0)  # One too large is refused unread.
                seen = Seen()
            key = Scan(objects).run(project, seen)
        self._seen = seen
        return key.removeprefix(FOLDER).hex()

    def changes(self, before: str, after: str) -> list[FileChange]:
        """Sorted by path."""
        with self._open("read the history") as objects:
            return [FileChange(one.path, one.change) for one in _compare(objects, before, after)]

    def diff(self, before: str, after: str) -> list[FileDiff]:
        patches, diffs = Patches(), []
        with self._open("read the history") as objects:
            for one in _compare(objects, before, after):
                old, new = (objects.file(key) if key else None for key in (one.old, one.new))
                try:
                    diffs.append(FileDiff(one.path, one.change, patches.make(one.path, old, new)))
                except NoPatchError as error:
                    diffs.append(FileDiff(one.path, one.change, None, error.why))
        return diffs

    def edit(self, before: str | None, after: str, scratch: Path) -> Edit:
        """What turns the files of `before`, if any, into `after`'s. It fills an empty `scratch`."""
        without_what_it_saw = Archive(self._folder, self._project, self._check_space)
        return in_worker(without_what_it_saw._edit, before, after, scratch)

    def _edit(self, before: str | None, after: str, scratch: Path) -> Edit:
        files: dict[str, Path | None] = {}
        with self._open("take files out of the history") as objects:
            for one in _compare(objects, before, after):
                files[one.path] = None
                if one.new:
                    self._check_space()
                    files[one.path] = copy = scratch / one.path
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    with copy.open("wb") as file:
                        file.writelines(objects.file(one.new))
        return Edit(files)

    def prune(self, keep: Collection[str]) -> None:
        """Drops all that none of these trees needs."""
        tops = set(map(_key_of, keep))
        if self._seen and self._seen.key not in tops:
            self._seen = None
        with self._open("prune the history") as objects:
            objects.keep_only(tops)

    def rest(self) -> None:
        """Frees memory. The next save reads every file."""
        self._seen = None

    @contextlib.contextmanager
    def _open(self, doing: str) -> Iterator[Objects]:
        with disk_errors(doing), opened(self._folder / "files.db", self._check_space) as objects:
            yield objects


class _Difference(NamedTuple):
    path: str
    old: bytes | None
    new: bytes | None

    @property
    def change(self) -> Change:
        return "changed" if self.old and self.new else "added" if self.new else "removed"


def _compare(objects: Objects, before: str | None, after: str) -> list[_Difference]:
    def below(prefix: str, old: bytes | None, new: bytes | None) -> Iterator[_Difference]:
        olds, news = (objects.folder(key) if key else {} for key in (old, new))
        for name in olds.keys() | news.keys():
            if olds.get(name) != news.get(name):
                old_file, old_folder = _file_or_folder(olds.get(name))
                new_file, new_folder = _file_or_folder(news.get(name))
                if old_file or new_file:
                    yield _Difference(prefix + name, old_file, new_file)
                yield from below(f"{prefix}{name}/", old_folder, new_folder)

    return sorted(below("", None if before is None else _key_of(before), _key_of(after)))


def _file_or_folder(key: bytes | None) -> tuple[bytes | None, bytes | None]:
    return (None, key) if key and key.startswith(FOLDER) else (key, None)


def _key_of(tree: str) -> bytes:
    if not re.fullmatch("[0-9a-f]{64}", tree):
        raise not_kept()
    return FOLDER + bytes.fromhex(tree)
