"""Packs a project as a tar file: for the API, which takes no path on the host, and for export."""

import os
import stat
import tarfile
from pathlib import Path
from typing import BinaryIO

from orchestrator.base.errors import Finding
from orchestrator.base.folders import Folder, disk_errors, kind_of
from orchestrator.base.project import MAX_LEFT_OUT, left_out, walk_project


def pack(project: Path, into: BinaryIO, *, name_the_rest: bool = False) -> tuple[Finding, ...]:
    """Takes regular files only, and returns what it left out.

    `name_the_rest` adds those as links to nowhere, so that an orchestrator can report them too.
    """
    skipped = []
    with (
        disk_errors("pack the project"),
        Folder.open(project) as top,
        tarfile.open(fileobj=into, mode="w|") as archive,
    ):
        for entry in walk_project(top):
            member, mode = tarfile.TarInfo(entry.path), entry.status.st_mode
            if stat.S_ISREG(mode):
                with entry.parent.file(entry.name) as file:
                    member.size = os.fstat(file.fileno()).st_size
                    member.mtime = int(entry.status.st_mtime)
                    member.mode = 0o755 if mode & stat.S_IXUSR else 0o644
                    archive.addfile(member, file)
            elif not stat.S_ISDIR(mode):
                skipped.append(left_out(entry.path, f"it is {kind_of(mode)}"))
                if name_the_rest:
                    member.type = tarfile.SYMTYPE
                    archive.addfile(member)
    return tuple(skipped[:MAX_LEFT_OUT])
