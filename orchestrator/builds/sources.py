"""Reads a project's sources, and keeps a build box's copy of them up to date."""

import contextlib
import hashlib
import json
import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from orchestrator.base.edits import Edit
from orchestrator.base.errors import Finding
from orchestrator.base.folders import Entry, Folder, chunks, disk_errors, kind_of, make_readable
from orchestrator.base.project import (
    MAX_FILE,
    MAX_LEFT_OUT,
    SHARE_FOLDER,
    check_size,
    is_plain_path,
    left_out,
    walk_project,
)
from orchestrator.base.project_files import hash_of
from orchestrator.base.worker import in_worker

BAD_NAME = "its name is too long or is not UTF-8"
# A file this young can change again within one tick of the file system's clock.
SETTLED_AFTER_NS = 2_000_000_000

_Known = dict[tuple[int, int, int, int], str]
"""Hashes, by the stamp that a file had."""


@dataclass(frozen=True, slots=True)
class Sources:
    hashes: Mapping[str, str]
    left_out: tuple[Finding, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """The values that a build is given."""
    staged: Mapping[str, Path] = field(default_factory=dict)
    """Files of ours that stand in for the project's."""

    def after(self, edit: Edit) -> "Sources":
        """As they would be. Blocks."""
        staged = {path: file for path, file in edit.files.items() if isinstance(file, Path)}
        hashes = {path: content for path, content in self.hashes.items() if path not in edit.files}
        with disk_errors("read the edit"):
            hashes |= {path: hash_of(file.read_bytes()) for path, file in staged.items()}
        return replace(self, hashes=hashes, staged=staged)

    @property
    def digest(self) -> str:
        parts = (sorted(self.hashes.items()), self.left_out, *sorted(self.env.items()))
        return hashlib.sha256(repr(parts).encode()).hexdigest()


class Scanner:
    """Reads again only the files that have changed since its last scan."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self._known: _Known = {}

    def scan(self) -> Sources:
        sources, self._known = in_worker(_scan, self.project, self._known)
        return sources


def _scan(folder: Path, before: _Known) -> tuple[Sources, _Known]:
    hashes, skipped, known = {}, {}, {}
    settled = time.time_ns() - SETTLED_AFTER_NS
    with disk_errors("read the project"), Folder.open(folder) as project:
        for entry in walk_project(project):
            status = entry.status
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if stat.S_ISDIR(status.st_mode):
                continue
            if not is_plain_path(entry.path):
                skipped[entry.path] = BAD_NAME
            elif not stat.S_ISREG(status.st_mode):
                skipped[entry.path] = f"it is {kind_of(status.st_mode)}"
            elif content := before.get(stamp) or _hash(entry):
                hashes[entry.path] = content
                if status.st_ctime_ns < settled:
                    known[stamp] = content
    notes = (left_out(path, skipped[path]) for path in sorted(skipped)[:MAX_LEFT_OUT])
    return Sources(hashes, tuple(notes)), known


def _hash(entry: Entry) -> str | None:
    digest = hashlib.sha256()
    with contextlib.suppress(FileNotFoundError), entry.parent.file(entry.name) as file:
        for chunk in chunks(file, entry.path, MAX_FILE):
            digest.update(chunk)
        return digest.hexdigest()
    return None


class Copy:
    """The sources in a folder that only we write."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._hashes: dict[str, str] = {}
        self._env: Mapping[str, str] = {}

    def update(self, project: Path, sources: Sources) -> Sources:
        """Returns what the copy now holds, which is newer than `sources` after a late edit."""
        with disk_errors("copy the project"):
            for path in self._hashes.keys() - sources.hashes.keys():
                self._remove(path)
            held = self._hashes
            changed = [
                path for path, content in sources.hashes.items() if held.get(path) != content
            ]
            self._hashes = held | dict.fromkeys(changed, "unknown")  # should it fail half-way
            self._hashes = held | in_worker(_copy, project, changed, sources.staged, self._folder)
            if sources.env != self._env:
                self._write_env(sources.env)
        return replace(sources, hashes=dict(self._hashes))

    def _write_env(self, env: Mapping[str, str]) -> None:
        """In a file, so that a `tent` typed by hand has them too. No source can be at its path."""
        file = self._folder / SHARE_FOLDER / "env.json"
        make_readable(self._folder, file.parent)
        file.write_text(json.dumps(env))
        file.chmod(0o644)
        self._env = env

    def _remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            (self._folder / path).unlink()
        del self._hashes[path]
        with contextlib.suppress(OSError):  # at the first folder that holds something else
            for folder in Path(path).parents[:-1]:
                (self._folder / folder).rmdir()


def _copy(project: Path, paths: list[str], staged: Mapping[str, Path], to: Path) -> dict[str, str]:
    """Gives the hashes of those that were still there."""
    hashes, total = {}, 0
    with Folder.open(project) as origin:
        for path in paths:
            with (
                contextlib.suppress(FileNotFoundError, NotADirectoryError),
                staged[path].open("rb") if path in staged else origin.file(path) as source,
            ):
                hashes[path] = _write(source, path, to)
                total += source.tell()
                check_size(path, source.tell(), total)
    return hashes


def _write(source: BinaryIO, path: str, folder: Path) -> str:
    target, digest = folder / path, hashlib.sha256()
    make_readable(folder, target.parent)
    # Under a new inode, which the builder in the box takes as a sign of change.
    fresh = target.with_name(os.urandom(8).hex())
    try:
        with fresh.open("xb") as file:
            os.fchmod(file.fileno(), 0o644)
            for chunk in chunks(source, path, MAX_FILE):
                digest.update(chunk)
                file.write(chunk)
        fresh.rename(target)
    except BaseException:
        fresh.unlink(missing_ok=True)
        raise
    return digest.hexdigest()
