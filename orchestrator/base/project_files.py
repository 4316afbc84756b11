"""Listing and reading a project's files, for those who do not share its folder. It blocks."""

import contextlib
import errno
import hashlib
import stat
from collections.abc import Iterator
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import Folder, chunks, disk_errors
from orchestrator.base.project import MAX_ENTRIES, MAX_FILE, is_plain_path, is_source
from orchestrator.base.shapes.workspaces import FileInfo

# So that a project which is over its limit can still be listed, and mended.
_MOST_LISTED = 5 * MAX_ENTRIES


def list_files(project: Path) -> list[FileInfo]:
    """The regular files that a build would get, sorted by path."""
    with disk_errors("list the project"), Folder.open(project) as top:
        found = [
            FileInfo(entry.path, entry.status.st_size, entry.status.st_mtime)
            for entry in top.walk(_MOST_LISTED, is_source)
            if stat.S_ISREG(entry.status.st_mode) and is_plain_path(entry.path)
        ]
    return sorted(found, key=lambda file: file.path)


def read_file(project: Path, path: str, limit: int = MAX_FILE) -> bytes:
    check_file_path(path)
    with disk_errors("read the project"), Folder.open(project) as top, wrong_kinds(path):
        try:
            return top.read(path, limit)
        except FileNotFoundError:
            fix = "Check its path, which is relative to the project, and its letter case."
            raise TentError(Code.NOT_FOUND, f"The project has no file {path!r}.", fix) from None


def hash_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hash_at(top: Folder, path: str) -> str | None:
    """None if there is no such file."""
    digest = hashlib.sha256()
    with wrong_kinds(path), contextlib.suppress(FileNotFoundError), top.file(path) as file:
        for chunk in chunks(file, path, MAX_FILE):
            digest.update(chunk)
        return digest.hexdigest()
    return None


def check_file_path(path: str) -> None:
    if not is_plain_path(path):
        raise TentError(
            Code.BAD_INPUT,
            f"{path!r:.200} is not the path of a file in a project.",
            'Give it from the project\'s top, as in "src/App.tsx", with no "." or "..".',
        )
    if not is_source(path):
        raise TentError(
            Code.BAD_INPUT,
            f"{path!r:.200} is no part of the project.",
            "Eval files, .tentbox, .git, node_modules and editors' backups are out of reach.",
        )


@contextlib.contextmanager
def wrong_kinds(path: str) -> Iterator[None]:
    """Says so if something on the way to `path` is no folder, or `path` itself no regular file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.EINVAL):
            raise
        in_the_way = error.errno == errno.ENOTDIR
        cause = f"{error.filename!r} is not a folder" if in_the_way else error.strerror
        fix = "Name a plain file. Links are never followed."
        raise TentError(Code.BAD_INPUT, f"{path!r} cannot be used: {cause}.", fix) from None
