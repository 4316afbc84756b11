"""Whether the limits that Docker took are in force, and what to do for each that is not."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import format_size
from orchestrator.boxes.in_force import limits_not_in_force
from orchestrator.boxes.trial import Trial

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
    limits = trial.spec.limits
    if dropped := await limits_not_in_force(trial):
        raise TentError(
            Code.REFUSED_BY_POLICY,
            f"Docker took a box's limits, but these are not in force: {', '.join(dropped)}.",
            " ".join(dict.fromkeys(_FIXES[name] for name in dropped)),
        )
    return (
        f"in force: {format_size(limits.memory)} of memory with no swap, {limits.cpus:g} CPU,"
        f" {limits.pids} processes, {limits.open_files} open files"
    )
