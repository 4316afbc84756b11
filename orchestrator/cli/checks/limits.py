"""Asks the kernel, from inside a box, which limits it enforces. Docker's word is not enough."""

import math
import re
from collections.abc import Iterator

from orchestrator.base.config import BoxLimits
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import format_size
from orchestrator.boxes.docker.isolation import host_has_swap
from orchestrator.cli.checks.trial import Trial

# Prints `file:line`. With cgroup v2 and the host's cgroup namespace, the box's own lies deeper.
_READ_BACK = """
cd /sys/fs/cgroup
own=.$(sed -n 's/^0:://p' /proc/self/cgroup)
[ -e "$own/cgroup.controllers" ] && cd "$own"
grep -sH . memory.max memory.swap.max cpu.max pids.max \\
  memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes \\
  cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us pids/pids.max /proc/self/limits
"""
_ENABLE = (
    "Enable the kernel's {} cgroup controller{}. If Docker itself runs in a container or without"
    " root, delegate that controller to it."
)
_ULIMITS = "Check that nothing between Tentbox and the kernel, such as a proxy, drops `--ulimit`."
_FIXES = {
    "memory": _ENABLE.format("memory", " (boot with cgroup_enable=memory)"),
    "swap": "Boot with swapaccount=1, or turn swap off with `swapoff -a`.",
    "CPU": _ENABLE.format("cpu", " (CONFIG_CFS_BANDWIDTH)"),
    "processes": _ENABLE.format("pids", ""),
    "open files": _ULIMITS,
    "file size": _ULIMITS,
}


async def check_limits(trial: Trial) -> str:
    _, said = await trial.sh(_READ_BACK)
    limits = trial.spec.limits
    if dropped := list(dropped_limits(said, limits, has_swap=host_has_swap())):
        raise TentError(
            Code.REFUSED_BY_POLICY,
            f"Docker took a box's limits, but these are not in force: {', '.join(dropped)}.",
            " ".join(dict.fromkeys(_FIXES[name] for name in dropped)),
        )
    return (
        f"in force: {format_size(limits.memory)} of memory with no swap, {limits.cpus:g} CPU,"
        f" {limits.pids} processes, {limits.open_files} open files"
    )


def dropped_limits(said: str, asked: BoxLimits, *, has_swap: bool) -> Iterator[str]:
    """The limits that are looser than was asked. Each has a place in cgroup v2, and one in v1."""

    def number(*starts: str) -> float:
        """`max`, `unlimited`, -1 and a missing file all mean no limit."""
        found = re.search(rf"^(?:{'|'.join(starts)}) *(\d+)", said, re.MULTILINE)
        return int(found[1]) if found else math.inf

    if number("memory.max:", "memory/memory.limit_in_bytes:") > asked.memory:
        yield "memory"
    swap = min(
        number("memory.swap.max:"), number("memory/memory.memsw.limit_in_bytes:") - asked.memory
    )
    if has_swap and swap > 0:
        yield "swap"
    quota = number("cpu.max:", "cpu/cpu.cfs_quota_us:")
    period = number(r"cpu.max:\w+", "cpu/cpu.cfs_period_us:")
    if quota == math.inf or quota > math.ceil(asked.cpus * period):
        yield "CPU"
    if number("pids.max:", "pids/pids.max:") > asked.pids:
        yield "processes"
    # The second column is the hard limit, up to which a process may raise its own.
    if number(r"/proc/self/limits:Max open files +\w+ ") > asked.open_files:
        yield "open files"
    if number(r"/proc/self/limits:Max file size +\w+ ") > asked.disk:
        yield "file size"
