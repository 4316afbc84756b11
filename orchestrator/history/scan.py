"""Stores what has changed in a project since the scan before.

It keeps the rules of `walk_project`, and is a walk of its own for speed: a folder that has not
changed is not listed, and a file that has not changed costs one `stat`.
"""

import errno
import os
import stat
import time
from collections.abc import Iterator
from typing import BinaryIO

from orchestrator.base.folders import (
    AS_FOLDER,
    MAX_DEPTH,
    Folder,
    disk_errors,
    too_deep,
    too_many_entries,
)
from orchestrator.base.project import MAX_ENTRIES, check_size, is_plain_path, is_source
from orchestrator.base.text import printable
from orchestrator.history.objects import PIECE_SIZE, Objects

SETTLES_IN_NS = 2 * 10**9
"""The coarsest clock of a file system. Until it ticks, a second edit can get the first's time."""

_TRIES = 3
_GONE_OR_SWAPPED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO)

Stamp = tuple[int, int, int, int]


class Seen:
    """An entry of the project, as the last scan found it."""

    __slots__ = ("entries", "key", "stamp")

    def __init__(self) -> None:
        self.stamp: Stamp | None = None  # None if it cannot be relied on
        self.key: bytes | None = None  # None for a link, a folder without files, and the like
        self.entries: dict[str, Seen] | None = None  # of a folder


class Scan:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._settled = time.time_ns() - SETTLES_IN_NS
        self._entries = 0
        self._size = 0

    def run(self, project: Folder, seen: Seen) -> bytes:
        """Brings `seen` up to date. If this raises, `seen` is of no more use."""
        self._folder(project.descriptor, os.fstat(project.descriptor), "", seen)
        return seen.key or self._objects.add_folder({})

    def _folder(self, descriptor: int, status: os.stat_result, prefix: str, seen: Seen) -> None:
        entries, has_changed = seen.entries, False
        if entries is None or seen.stamp != _stamp(status):
            entries, has_changed = self._list(descriptor, prefix, entries or {}), True
            seen.entries, seen.stamp = entries, self._reliable_stamp(status)
        self._entries += len(entries)
        if self._entries > MAX_ENTRIES:
            raise too_many_entries(MAX_ENTRIES)
        for name, entry in entries.items():
            key = entry.key
            try:
                self._entry(descriptor, name, prefix + name, entry)
            except OSError as error:
                if error.errno not in _GONE_OR_SWAPPED:
                    with disk_errors(f"save {printable(prefix + name)}"):
                        raise
                entry.stamp = entry.key = entry.entries = None
            if entry.key != key:
                has_changed = True
        if has_changed:
            keys = {name: entry.key for name, entry in entries.items() if entry.key}
            seen.key = self._objects.add_folder(keys) if keys else None

    def _list(self, descriptor: int, prefix: str, before: dict[str, Seen]) -> dict[str, Seen]:
        if prefix.count("/") > MAX_DEPTH:
            raise too_deep(prefix, MAX_DEPTH)
        entries = {}
        with os.scandir(descriptor) as listing:
            for found in listing:
                name = found.name
                if name in before or (is_source(prefix + name) and is_plain_path(prefix + name)):
                    entries[name] = before.get(name) or Seen()
                if len(entries) > MAX_ENTRIES:
                    break
        return entries

    def _entry(self, parent: int, name: str, path: str, seen: Seen) -> None:
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        if stat.S_ISREG(status.st_mode):
            self._size += status.st_size
            check_size(path, status.st_size, self._size)
            if seen.stamp != _stamp(status):
                self._size -= status.st_size  # What counts is what is read.
                self._file(Folder(parent), name, path, seen)
        elif stat.S_ISDIR(status.st_mode):
            descriptor = os.open(name, AS_FOLDER, dir_fd=parent)
            try:
                self._folder(descriptor, status, f"{path}/", seen)
            finally:
                os.close(descriptor)
        else:
            seen.stamp = seen.key = seen.entries = None

    def _file(self, parent: Folder, name: str, path: str, seen: Seen) -> None:
        """One that never holds still is kept as it was last read, and read again next time."""
        others = self._size
        for _ in range(_TRIES):
            self._size = others
            with parent.file(name) as file:
                status = os.fstat(file.fileno())
                seen.key = self._objects.add_file(self._pieces(file, path))
                if _stamp(os.fstat(file.fileno())) == _stamp(status):
                    break
        seen.stamp, seen.entries = self._reliable_stamp(status), None

    def _pieces(self, file: BinaryIO, path: str) -> Iterator[bytes]:
        while piece := file.read(PIECE_SIZE):
            self._size += len(piece)
            check_size(path, file.tell(), self._size)
            yield piece
            if len(piece) < PIECE_SIZE:
                return  # Were it to grow now, the same bytes could be cut in two ways.

    def _reliable_stamp(self, status: os.stat_result) -> Stamp | None:
        return _stamp(status) if status.st_ctime_ns < self._settled else None


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns
