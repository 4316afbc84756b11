"""What a pod uses, from its own cgroup. A cluster need have no metrics server."""

import re

from orchestrator.base.quantities import KB
from orchestrator.boxes.runtime import Stats

NOTHING = Stats(0, 0, 0)
LONGEST_ANSWER = 32 * KB
# Prints `file:line`. Each figure has a place in cgroup v2, and one in v1.
READ_STATS = """
cd /sys/fs/cgroup && exec grep -sH . memory.current memory.stat cpu.stat pids.current \\
  memory/memory.usage_in_bytes memory/memory.stat cpuacct/cpuacct.usage pids/pids.current
"""


def parse_stats(said: str) -> Stats:
    """The box can write to this command's output, so these figures are only its claims."""

    def number(*starts: str) -> int:
        found = re.search(rf"^(?:{'|'.join(starts)})([0-9]{{1,19}})$", said, re.MULTILINE)
        return int(found[1]) if found else 0

    used = number("memory.current:", "memory/memory.usage_in_bytes:")
    cache = number("memory.stat:inactive_file ", "memory/memory.stat:total_inactive_file ")
    seconds = number("cpu.stat:usage_usec ") / 1e6 or number("cpuacct/cpuacct.usage:") / 1e9
    return Stats(max(0, used - cache), seconds, number("pids.current:", "pids/pids.current:"))
