"""Writes the format to a stream."""

import json
import os
import stat
import tarfile
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from orchestrator.backup.format import END, FORMAT, START, Digest
from orchestrator.base.errors import Finding
from orchestrator.base.folders import Folder
from orchestrator.base.quantities import KB
from orchestrator.base.shapes.turns import now

PIECE = 256 * KB
_DEPTH = 64


class Writer:
    """Not `tarfile`'s, which remembers every member, and writes once more when it is collected."""

    def __init__(self, into: BinaryIO, go_on: Callable[[], None]) -> None:
        self._into = into
        self._go_on = go_on
        self._digest = Digest()
        self._unwritten = bytearray()
        self._add_json(START, {"format": FORMAT, "tentbox": version("tentbox"), "time": now()})

    def add_all_in(self, folder: Path) -> None:
        """Files that are one on the disk, as equal snapshots are, stay one."""
        first_names: dict[int, str] = {}
        with Folder.open(folder) as top:
            for entry in top.walk(None, depth=_DEPTH):
                member, status = tarfile.TarInfo(entry.path), entry.status
                member.mode, member.mtime = status.st_mode & 0o777, max(int(status.st_mtime), 0)
                if stat.S_ISDIR(status.st_mode):
                    member.type = tarfile.DIRTYPE
                    self._add(member, ())
                elif (first := first_names.setdefault(status.st_ino, entry.path)) != entry.path:
                    member.type, member.linkname = tarfile.LNKTYPE, first
                    self._add(member, ())
                else:
                    with entry.parent.file(entry.name) as file:
                        member.size = os.fstat(file.fileno()).st_size
                        self._add(member, iter(lambda: file.read(PIECE), b""))
        self._flush()

    def end(self, left_out: Sequence[Finding]) -> None:
        value = [finding.to_json() for finding in left_out]
        self._add_json(END, {"ok": True, "value": value, "sha256": self._digest.finish(value)})
        self._unwritten += bytes(2 * tarfile.BLOCKSIZE)
        self._flush()

    def _add_json(self, name: str, value: object) -> None:
        member, content = tarfile.TarInfo(name), json.dumps(value).encode()
        member.size, member.mode, member.mtime = len(content), 0o600, int(time.time())
        self._add(member, [content])

    def _add(self, member: tarfile.TarInfo, content: Iterable[bytes]) -> None:
        self._digest.begin(member)
        self._write(member.tobuf(tarfile.PAX_FORMAT, "utf-8"))
        for piece in content:
            self._digest.update(piece)
            self._write(piece)
        self._write(bytes(-member.size % tarfile.BLOCKSIZE))

    def _write(self, data: bytes) -> None:
        self._unwritten += data
        if len(self._unwritten) >= PIECE:
            self._flush()

    def _flush(self) -> None:
        self._go_on()
        while self._unwritten:  # A file without a buffer may take only a part.
            del self._unwritten[: self._into.write(bytes(self._unwritten))]
