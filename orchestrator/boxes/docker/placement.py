"""Our folders as the daemon names them, which differs when the orchestrator is in a container."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
import docker.utils

from orchestrator.base.errors import Code, TentError

# Docker mounts these files from a folder that it names after the container, whatever the hostname,
# the network or the version of cgroups.
_OWN_FILES = re.compile(
    r"/([0-9a-f]{64})/(?:userdata/)?(hostname|hosts|resolv\.conf) /etc/\2 ", re.ASCII
)
_API_WITH_SUBPATHS = "1.45"


@dataclass(frozen=True, slots=True)
class Mount:
    """A folder that the daemon mounted into the orchestrator's container."""

    inside: Path
    source: Path | None
    """Where the daemon has it. A tmpfs is nowhere."""
    volume: str | None = None
    """Set only if the daemon can mount a part of a volume."""
    subpath: Path = Path()


@dataclass(frozen=True, slots=True)
class Placement:
    container: str | None = None
    mounts: Sequence[Mount] = (Mount(Path("/"), Path("/")),)

    def daemon_path(self, folder: Path) -> Path:
        mount, below = self._locate(folder)
        assert mount.source
        return mount.source / below

    def source(self, folder: Path) -> dict[str, Any]:
        """The part of a mount's description that says where `folder` is."""
        mount, below = self._locate(folder)
        if not mount.volume:
            return {"Type": "bind", "Source": str(self.daemon_path(folder))}
        # By name where we can, as Docker Desktop rewrites the paths of bind mounts.
        options = {"Subpath": str(below), "NoCopy": True}
        return {"Type": "volume", "Source": mount.volume, "VolumeOptions": options}

    def _locate(self, folder: Path) -> tuple[Mount, Path]:
        holding = [mount for mount in self.mounts if folder.is_relative_to(mount.inside)]
        mount = max(holding, key=lambda mount: len(mount.inside.parts), default=None)
        if not mount or not mount.source:
            raise TentError(
                Code.NO_RUNTIME,
                f"Tentbox runs in the container {self.container}, where {folder} is in no volume"
                " or bind mount, so Docker cannot hand it to a box.",
                "Mount a named volume at the home folder, as images/compose.yaml does.",
            )
        return mount, mount.subpath / folder.relative_to(mount.inside)


def find_placement(client: docker.APIClient, home: Path) -> Placement:
    named = _OWN_FILES.search(Path("/proc/self/mountinfo").read_text(errors="replace"))
    if not named:
        return Placement()
    # A container that joins another's network is given that one's files, so it may be either.
    placements = [
        _placement_of(client, row["Id"])
        for row in client.containers()
        if named[1] in (row["Id"], row["HostConfig"]["NetworkMode"].removeprefix("container:"))
    ]
    if not placements:  # the container is not this daemon's, which may well run inside it with us
        return Placement()
    with_home = [p for p in placements if any(home.is_relative_to(m.inside) for m in p.mounts)]
    if len({placement.daemon_path(home) for placement in with_home}) > 1:
        raise TentError(
            Code.NO_RUNTIME,
            f"Several containers on one network stack each have their own {home}, and Tentbox"
            " cannot tell which of them it runs in.",
            "Give its container a network of its own, or its home folder another path.",
        )
    return (with_home or placements)[0]


def _placement_of(client: docker.APIClient, container: str) -> Placement:
    about = client.inspect_container(container)
    by_name = docker.utils.version_gte(client.api_version, _API_WITH_SUBPATHS)
    subpaths = {
        Path(asked["Target"]): (asked.get("VolumeOptions") or {}).get("Subpath", "")
        for asked in about["HostConfig"].get("Mounts") or ()
    }
    mounts = [
        Mount(
            inside=Path(mount["Destination"]),
            source=Path(mount["Source"]) if mount.get("Source") else None,
            volume=mount["Name"] if by_name and mount["Type"] == "volume" else None,
            subpath=Path(subpaths.get(Path(mount["Destination"]), "")),
        )
        for mount in about["Mounts"]
    ]
    # Those of `--tmpfs` are not among the others.
    mounts += [Mount(Path(inside), None) for inside in about["HostConfig"].get("Tmpfs") or ()]
    return Placement(about["Name"].lstrip("/"), mounts)
