"""Asks the kernel, from inside a box, which limits it enforces. A runtime's word is not enough."""

import math
import re
from collections.abc import Iterator

from orchestrator.base.config import BoxLimits
from orchestrator.boxes.trial import Trial

# Prints `file:line`. With cgroup v2 and the host's cgroup namespace, the box's own lies deeper.
_READ_BACK = """
cd /sys/fs/cgroup
own=.$(sed -n 's/^0:://p' /proc/self/cgroup)
[ -e "$own/cgroup.controllers" ] && cd "$own"
grep -sH . memory.max memory.swap.max cpu.max pids.max \\
  memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes \\
  cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us pids/pids.max /proc/self/limits /proc/swaps
"""


async def limits_not_in_force(trial: Trial) -> list[str]:
    _, said = await trial.sh(_READ_BACK)
    has_swap = said.count("/proc/swaps:") > 1  # The first line is a heading.
    return list(dropped_limits(said, trial.spec.limits, has_swap=has_swap))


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
