"""Packs a folder for the API, which never takes a path on the host."""

import stat
import tarfile
from pathlib import Path
from typing import BinaryIO

from orchestrator.base.folders import Folder, disk_errors
from orchestrator.base.project import walk_project


def pack(project: Path, into: BinaryIO) -> None:
    with (
        disk_errors("read the project"),
        Folder.open(project) as top,
        tarfile.open(fileobj=into, mode="w") as archive,
    ):
        for entry in walk_project(top):
            member = tarfile.TarInfo(entry.path)
            if stat.S_ISREG(entry.status.st_mode):
                member.size = entry.status.st_size
                with entry.parent.file(entry.name) as file:
                    archive.addfile(member, file)
            elif not stat.S_ISDIR(entry.status.st_mode):
                # By its name alone, so that the orchestrator can say that it was left out.
                member.type = tarfile.SYMTYPE
                archive.addfile(member)
    into.seek(0)
