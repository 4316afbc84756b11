"""What a box's container may do. No setting adds a mount or a privilege to this."""

import os
import re
from pathlib import Path
from typing import Any

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes import contents
from orchestrator.boxes.docker.placement import Placement
from orchestrator.boxes.runtime import SOCKET, BoxSpec, Kind

HOSTS = "127.0.0.1 localhost\n"

HOME_LABEL = "tentbox.home"
BOX_LABEL = "tentbox.box"
KIND_LABEL = "tentbox.kind"

# A host that runs out of memory kills a box before the orchestrator. The most is 1000.
OOM_SCORE_ADJ = 900

_BROWSERS_PERIOD = 500_000  # µs


def hosts_file(spec: BoxSpec) -> Path:
    return spec.folder / "hosts"


def home_label(home: Path, placement: Placement) -> str:
    """The daemon's name for it, since two containers can each have a home at the same path."""
    return str(placement.daemon_path(home))


def container_config(
    spec: BoxSpec, *, image: str, home: Path, placement: Placement, oci_runtime: str
) -> dict[str, Any]:
    """The body of Docker's create call."""
    limits = spec.limits
    labels = {
        HOME_LABEL: home_label(home, placement),
        BOX_LABEL: spec.id,
        KIND_LABEL: spec.kind.value,
    }
    wanted = contents.mounts(spec)
    # Docker's set-up of the network "none" is over half of a start, and adds only the loopback and
    # /etc/hosts to an empty namespace. runc brings up the loopback by itself, and gVisor does not.
    needs_no_set_up = oci_runtime == "runc"
    if needs_no_set_up:
        wanted.append(contents.Mount(hosts_file(spec), "/etc/hosts"))
    mounts = [
        {**placement.source(one.source), "Target": one.target, "ReadOnly": not one.writable}
        for one in wanted
    ]
    ulimits = {"nofile": limits.open_files, "fsize": limits.disk, "core": 0}
    return {
        "Image": image,
        "Entrypoint": [""],
        "Cmd": contents.program(spec.kind, SOCKET),
        "WorkingDir": contents.working_folder(spec.kind),
        "User": "{}:{}".format(*contents.box_user()),
        "Hostname": "box",
        "Env": ["HOME=/tmp"],
        "Labels": labels,
        "NetworkDisabled": needs_no_set_up,
        "HostConfig": {
            "Runtime": oci_runtime,
            "NetworkMode": "none",
            "IpcMode": "private",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "Mounts": mounts,
            "Tmpfs": {"/tmp": f"rw,noexec,nosuid,nodev,mode=1777,size={limits.tmp}"},
            "ShmSize": limits.tmp,
            "Init": True,
            "Memory": limits.memory,
            "MemorySwap": limits.memory,  # memory and swap together, so no swap
            "OomScoreAdj": OOM_SCORE_ADJ,
            **_cpu_limit(spec),
            "PidsLimit": limits.pids,
            "Ulimits": [{"Name": name, "Soft": n, "Hard": n} for name, n in ulimits.items()],
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m", "max-file": "1"}},
        },
    }


def _cpu_limit(spec: BoxSpec) -> dict[str, int]:
    cpus = min(spec.limits.cpus, os.cpu_count() or 1)
    if spec.kind is not Kind.BROWSER:
        return {"NanoCpus": int(cpus * 1e9)}
    # The same share, of half a second and not of a tenth. Loading a page is a short burst in
    # several processes, which would be stopped halfway.
    return {"CpuPeriod": _BROWSERS_PERIOD, "CpuQuota": int(cpus * _BROWSERS_PERIOD)}


def check_nothing_was_dropped(warnings: list[str]) -> None:
    """Docker drops a limit that the kernel cannot enforce, and says so only in a warning."""
    for warning in warnings:
        if "swap limit" in warning and not host_has_swap():
            continue
        if re.search(r"limit|discard|quota", warning, re.IGNORECASE):
            raise TentError(
                Code.REFUSED_BY_POLICY,
                f"Docker cannot enforce a box's limits here: {warning}",
                "Enable the memory, cpu and pids cgroup controllers, with swap accounting.",
            )


def host_has_swap() -> bool:
    swaps = Path("/proc/swaps")
    return swaps.exists() and len(swaps.read_text().splitlines()) > 1
