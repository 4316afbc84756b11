"""Finds a box's processes among the host's. All of it blocks.

No pid is ever stored: a process is known by the mark in its environment, or by its descent from
one that has it. psutil checks before each signal that a pid still means the same process.
"""

import contextlib
import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.runtime import Listed, Stats

INIT = Path(__file__).with_name("box_init.py")
KILL_TIMEOUT = 10.0

_HOME = "TENTBOX_BOX_HOME"
_BOX = "TENTBOX_BOX"
_CONTAINER = "TENTBOX_CONTAINER"


@dataclass(frozen=True, slots=True)
class _Seen:
    process: psutil.Process
    parent: int
    mark: Listed | None


def mark(home: Path, listed: Listed) -> dict[str, str]:
    """The variables that stand in for a container's labels."""
    return {_HOME: str(home), _BOX: listed.box, _CONTAINER: listed.id}


def containers_of(home: Path) -> list[Listed]:
    return list({seen.mark for seen in _look(home) if seen.mark})


def kill(home: Path, container_id: str) -> None:
    """Returns once nothing of the container runs."""
    deadline = time.monotonic() + KILL_TIMEOUT
    while members := _members(home, container_id):
        if time.monotonic() > deadline:
            raise TentError(
                Code.NO_RUNTIME,
                f"Process {members[0].pid} of a box did not end when it was killed.",
                "See with `ps` whether it waits for a disk, or belongs to another user.",
            )
        # Inits go last: until then they catch what the others fork, and reap them.
        _send(signal.SIGKILL, [one for one in members if not _is_init(one)] or members)
        time.sleep(0.005)


def pause(inits: Sequence[psutil.Process]) -> set[psutil.Process]:
    """Returns what `resume` needs."""
    stopped: set[psutil.Process] = set()
    while running := set(_descendants(inits)) - stopped:  # one may fork before it is stopped
        _send(signal.SIGSTOP, running)
        stopped |= running
    return stopped


def resume(stopped: Iterable[psutil.Process]) -> None:
    _send(signal.SIGCONT, stopped)


def measure(inits: Sequence[psutil.Process]) -> Stats:
    memory, seconds, threads = 0, 0.0, 0
    for process in [*inits, *_descendants(inits)]:
        with contextlib.suppress(psutil.Error), process.oneshot():
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                pages, times = process.memory_info(), process.cpu_times()
                memory += pages.rss - pages.shared
                seconds += times.user + times.system + times.children_user + times.children_system
                threads += process.num_threads()  # as a cgroup counts
    return Stats(memory, seconds, threads)


def _descendants(inits: Sequence[psutil.Process]) -> Iterator[psutil.Process]:
    for init in inits:
        with contextlib.suppress(psutil.Error):
            yield from init.children(recursive=True)


def _members(home: Path, container_id: str) -> list[psutil.Process]:
    members: list[psutil.Process] = []
    others: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for seen in _look(home):
        if seen.mark and seen.mark.id == container_id:
            members.append(seen.process)
        else:
            others[seen.parent].append(seen.process)
    for member in members:
        members.extend(others.pop(member.pid, ()))
    return members


def _look(home: Path) -> Iterator[_Seen]:
    """The host's living processes."""
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            with process.oneshot():
                if process.status() != psutil.STATUS_ZOMBIE:
                    yield _Seen(process, process.ppid(), _mark_of(process, home))


def _mark_of(process: psutil.Process, home: Path) -> Listed | None:
    if process.uids().real != os.getuid():
        return None
    try:
        environment = process.environ()
    except psutil.Error:
        return None
    if environment.get(_HOME) != str(home) or _CONTAINER not in environment:
        return None
    return Listed(environment[_CONTAINER], environment.get(_BOX, ""))


def _is_init(process: psutil.Process) -> bool:
    try:
        # By the end of its path: an earlier orchestrator may have been installed elsewhere.
        return any(word.endswith(f"/{INIT.name}") for word in process.cmdline()[:4])
    except psutil.Error:
        return False


def _send(number: signal.Signals, processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
