"""Sets a workspace's files aside as they are, so that it need not wait for the backup's reader."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator.backup.databases import copy_database
from orchestrator.backup.writer import PIECE
from orchestrator.base.folders import Folder, kind_of, link_or_copy
from orchestrator.base.project import is_plain_path, is_source

PROJECT = "project"
_UNFINISHED = re.compile(
    r"incoming|candidate|(edit|forking|unpacking)-.*|.*\.(part|new)|.*-(wal|shm|journal)"
)

LeftOut = tuple[str, str]
"""A path, and why."""


def stage_ours(source: Path, target: Path, go_on: Callable[[], None]) -> None:
    """All that the orchestrator wrote. It changes only databases in place, so links do for most."""
    _make_like(target, source.stat())
    for name in os.listdir(source):
        path = source / name
        if name == PROJECT or _UNFINISHED.fullmatch(name):
            continue
        with contextlib.suppress(FileNotFoundError):  # a snapshot that no record needs any more
            if stat.S_ISDIR(path.stat().st_mode):
                stage_ours(path, target / name, go_on)
            elif path.suffix == ".db" and source.name != "snapshots":
                copy_database(path, target / name, go_on)
            else:
                link_or_copy(path.resolve() if path.is_symlink() else path, target / name)


def stage_project(
    project: Folder, target: Path, go_on: Callable[[], None], prefix: str = ""
) -> Iterator[LeftOut]:
    """Nothing in one project may cost the others their backup, so what is odd is left out."""
    _make_like(target, os.fstat(project.descriptor))
    for name in os.listdir(project.descriptor):
        path = prefix + name
        if not _is_wanted(path):
            continue
        if not is_plain_path(path):
            yield path, "its path is too long or too deep, or is not UTF-8"
            continue
        with contextlib.ExitStack() as opened:
            try:
                mode = os.stat(name, dir_fd=project.descriptor, follow_symlinks=False).st_mode
                if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
                    yield path, f"it is {kind_of(mode)}"
                    continue
                found = project.folder(name) if stat.S_ISDIR(mode) else project.file(name)
            except FileNotFoundError:
                continue
            except (PermissionError, NotADirectoryError) as error:
                yield path, f"it cannot be read ({error.strerror})"
                continue
            if isinstance(found, Folder):
                inner = opened.enter_context(found)
                yield from stage_project(inner, target / name, go_on, f"{path}/")
            else:
                _copy(opened.enter_context(found).fileno(), target / name, go_on)


def _is_wanted(path: str) -> bool:
    return is_source(path) or ".git" in path.split("/")


def _make_like(folder: Path, status: os.stat_result) -> None:
    folder.mkdir()
    folder.chmod(status.st_mode & 0o777 | 0o700)


def _copy(source: int, target: Path, go_on: Callable[[], None]) -> None:
    status = os.fstat(source)
    with target.open("xb") as file:
        os.fchmod(file.fileno(), status.st_mode & 0o777 | 0o400)
        for _ in range(0, status.st_size, PIECE):  # It ends even if the file never stops growing.
            go_on()
            file.write(os.read(source, PIECE))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
