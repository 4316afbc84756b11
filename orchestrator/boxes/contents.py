"""What a container holds, on Docker and on Kubernetes alike: its folders, user and program."""

import os
from dataclasses import dataclass
from pathlib import Path

from orchestrator.boxes.runtime import BoxSpec, Kind

PROJECT = "/box/project"
WORK = "/box/work"
LINK = "/box/link"

_NOBODY = 65532
_FOLDERS = ("--project", PROJECT, "--work", WORK)
_PROGRAMS = {
    Kind.BUILD: ("node", "/opt/tent/dist/supervisor.js", *_FOLDERS),
    Kind.PACKAGE: ("node", "/opt/tent/dist/installer.js", *_FOLDERS),
    Kind.ROOM: ("node", "/opt/tent/dist/room.js", "--project", PROJECT),
    Kind.BROWSER: ("python", "-m", "browser"),
}


@dataclass(frozen=True, slots=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


def mounts(spec: BoxSpec) -> list[Mount]:
    # The link's folder and not its socket, which could not be made anew under a mount.
    found = [Mount(spec.link, LINK)]
    if spec.kind is not Kind.BROWSER:
        found.append(Mount(spec.given, PROJECT))
    if spec.kind.writes:
        found.append(Mount(spec.work, WORK, writable=True))
    return found


def make_folders(spec: BoxSpec) -> None:
    if spec.kind.writes:
        spec.work.mkdir(0o755)  # SWC will not load from below a folder that a group can write
        os.chown(spec.work, *box_user())
    spec.link.mkdir()
    spec.link.chmod(0o755)


def program(kind: Kind, link_file: str) -> list[str]:
    return [*_PROGRAMS[kind], "--link", f"{LINK}/{link_file}"]


def working_folder(kind: Kind) -> str:
    return "/tmp" if kind is Kind.BROWSER else PROJECT


def box_user() -> tuple[int, int]:
    """Never root. An ordinary user runs boxes as themselves, to be able to delete what is left."""
    return (_NOBODY, _NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
