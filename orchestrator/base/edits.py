"""Many writes and removals in a project as one step: all of them happen, or none."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, disk_errors, kind_of, remove_entry, too_many_entries
from orchestrator.base.project import MAX_ENTRIES, SHARE_FOLDER, check_size, share_folder
from orchestrator.base.project_files import check_file_path, hash_at, list_files, wrong_kinds

_STAGING = "staging"

Content = bytes | Path
"""A path is that of a file of ours."""


@dataclass(frozen=True, slots=True)
class Edit:
    files: Mapping[str, Content | None]
    """None removes one."""
    expected: Mapping[str, str | None] = field(default_factory=dict)
    """The hashes that files must have beforehand, or None for one that must not exist."""
    removes_the_rest: bool = False

    @property
    def is_one_rename(self) -> bool:
        return len(self.files) <= 1 and not self.removes_the_rest

    def growth(self, project: Path) -> int:
        """Blocks. By how many bytes it makes the project larger."""
        sizes = {file.path: file.size for file in list_files(project)}
        old = (size for path, size in sizes.items() if self.removes_the_rest or path in self.files)
        return sum(map(_size_of, self.files.values())) - sum(old)

    def apply(self, project: Path) -> None:
        """Blocks. Only one may run on a project at a time."""
        for path in (*self.files, *self.expected):
            check_file_path(path)
        written = {path: content for path, content in self.files.items() if content is not None}
        removed = self.files.keys() - written.keys()
        if written or self.removes_the_rest:
            sizes = {file.path: file.size for file in list_files(project)}
            if self.removes_the_rest:
                removed = sizes.keys() - written.keys()
            _check_limits({path: sizes[path] for path in sizes.keys() - removed}, written)
        with (
            disk_errors("change the project's files"),
            Folder.open(project) as top,
            _staging(top) as staging,
        ):
            step = _Step(top, staging, needed=_folders_of(written))
            staged = {path: step.stage(path, content) for path, content in written.items()}
            self._check_expected(top)  # as late as can be, since other writers take no lock
            try:
                for path in removed:
                    step.remove(path)
                for path, name in staged.items():
                    step.put(path, name)
            except BaseException:
                step.take_back()
                raise

    def _check_expected(self, top: Folder) -> None:
        for path, expected in self.expected.items():
            if (found := hash_at(top, path)) != expected:
                what = "has been changed" if found else "has been removed"
                cause = f"{what} since it was read" if expected else "already exists"
                raise TentError(
                    Code.CHANGED_MEANWHILE,
                    f"{path!r} {cause}, so nothing was written.",
                    "Read it again, and make the edit on what it holds now.",
                )


def encode_text(path: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        message = f"The text for {path!r:.200} holds half of a surrogate pair."
        raise TentError(Code.BAD_INPUT, message, "Do not cut a text inside an emoji.") from None


class _Step:
    """New files wait in `staging`, and old ones go there, so that each move can be taken back."""

    def __init__(self, top: Folder, staging: Folder, needed: set[str]) -> None:
        self._undo = contextlib.ExitStack()
        self._top = top
        self._staging = staging
        self._needed = needed

    def stage(self, path: str, content: Content) -> str:
        name = os.urandom(8).hex()
        with self._staging.create(name) as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                with content.open("rb") as source:
                    shutil.copyfileobj(source, file)
            with contextlib.suppress(OSError), self._top.file(path) as old:
                like = os.fstat(old.fileno())
                os.fchmod(file.fileno(), like.st_mode & 0o777)
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
        return name

    def remove(self, path: str) -> None:
        above, _, name = path.rpartition("/")
        with (
            wrong_kinds(path),
            contextlib.suppress(FileNotFoundError),
            self._top.folder(above) as parent,
        ):
            if (status := parent.status(name)) and stat.S_ISDIR(status.st_mode):
                raise OSError(errno.EISDIR, "it is a folder, whose files must each be named")
            if not status:
                return
            with self._staging.folder(f"old/{above}", make=True) as old:
                parent.move(name, old, name)
            self._undo.callback(self._bring_back, path)
            self._prune(above, self._needed)

    def put(self, path: str, staged: str) -> None:
        above, _, name = path.rpartition("/")
        self._undo.callback(self._prune, above, set())
        with wrong_kinds(path), self._top.folder(above, make=True) as parent:
            if not (status := parent.status(name)):
                self._undo.callback(self._discard, path)
            elif stat.S_ISREG(status.st_mode):
                with self._staging.folder(f"old/{above}", make=True) as old:
                    try:
                        parent.link(name, old, name)  # so that the path is never empty
                    except OSError:  # another user's file, or a file system without links
                        parent.move(name, old, name)
                self._undo.callback(self._bring_back, path)
            else:
                raise OSError(errno.EINVAL, f"it is {kind_of(status.st_mode)}, not a file")
            self._staging.move(staged, parent, name)

    def take_back(self) -> None:
        try:
            self._undo.close()
        except OSError as error:
            with share_folder(self._top) as ours:
                self._staging.move("old", ours, rescued := f"rescued-{os.urandom(4).hex()}")
            raise TentError(
                Code.DISK,
                f"The edit failed, and not all of it could be taken back: {error.strerror}.",
                f"The files that are missing lie in {SHARE_FOLDER}/{rescued}.",
            ) from error

    def _bring_back(self, path: str) -> None:
        above, _, name = path.rpartition("/")
        with (
            self._staging.folder(f"old/{above}") as old,
            self._top.folder(above, make=True) as parent,
        ):
            old.move(name, parent, name)

    def _discard(self, path: str) -> None:
        above, _, name = path.rpartition("/")
        with self._top.folder(above) as parent:
            parent.discard(name)

    def _prune(self, folder: str, keep: set[str]) -> None:
        """Remove it and the folders above it, as long as they are empty."""
        with contextlib.suppress(OSError):
            while folder and folder not in keep:
                folder, _, name = folder.rpartition("/")
                with self._top.folder(folder) as parent:
                    os.rmdir(name, dir_fd=parent.descriptor)


@contextlib.contextmanager
def _staging(top: Folder) -> Iterator[Folder]:
    """Inside the project, since a rename cannot cross file systems."""
    with share_folder(top) as ours:
        remove_entry(ours, _STAGING)  # what a crash left
        try:
            with ours.folder(_STAGING, make=True) as staging:
                yield staging
        finally:
            with contextlib.suppress(OSError):  # The edit stands, and the next one clears up.
                remove_entry(ours, _STAGING)


def _check_limits(kept: Mapping[str, int], written: Mapping[str, Content]) -> None:
    total = sum(size for path, size in kept.items() if path not in written)
    for path, content in written.items():
        size = _size_of(content)
        total += size
        check_size(path, size, total)
    files = {**kept, **written}
    if written and len(files) + len(_folders_of(files)) > MAX_ENTRIES:
        raise too_many_entries(MAX_ENTRIES)


def _size_of(content: Content | None) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content or b"")


def _folders_of(files: Mapping[str, object]) -> set[str]:
    folders = set()
    for path in files:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
