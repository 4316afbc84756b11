"""What stands in for a container's image and mounts: a box's folders, program and environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from orchestrator.base.quantities import MB
from orchestrator.boxes.runtime import BoxSpec, Kind

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


@dataclass(frozen=True, slots=True)
class Tools:
    node: Path
    tent: Path


def make_folders(spec: BoxSpec) -> None:
    for folder in (spec.link, spec.work, _temporary(spec)):
        folder.mkdir(0o700)
    # Node looks upwards for this, and must find none that is the host's.
    (spec.folder / "package.json").write_text("{}")


def program(spec: BoxSpec, tools: Tools, link: str) -> list[str]:
    script, folder_flag = {
        Kind.BUILD: ("supervisor.js", "--work"),
        Kind.PACKAGE: ("installer.js", "--work"),
        Kind.ROOM: ("room.js", "--on-host"),
    }[spec.kind]
    return [
        *("node", str(tools.tent / "dist" / script), "--link", link),
        *("--project", str(spec.given), folder_flag, str(spec.work)),
    ]


def environment(spec: BoxSpec, tools: Tools) -> dict[str, str]:
    """Nothing in it is taken from our own."""
    return {
        "PATH": os.pathsep.join([str(tools.tent / "bin"), str(tools.node.parent), *_SYSTEM_PATH]),
        "HOME": str(_temporary(spec)),
        "TMPDIR": str(_temporary(spec)),
        "NODE_OPTIONS": f"--max-old-space-size={spec.limits.memory // MB}",
        "TENT_PROJECT": str(spec.given),
        "TENT_WORK": str(spec.work),
    }


def _temporary(spec: BoxSpec) -> Path:
    return spec.folder / "tmp"
