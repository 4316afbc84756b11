"""The cgroups of a run's pods. They are the machine's, so no namespace takes them away."""

import contextlib
import os
import time
from pathlib import Path

TOP = Path("/sys/fs/cgroup")


def _in_each_hierarchy(name):
    version_2 = (TOP / "cgroup.controllers").exists()
    return [hierarchy / name for hierarchy in ([TOP] if version_2 else TOP.iterdir())]


def make(name):
    for cgroup in _in_each_hierarchy(name):
        cgroup.mkdir(parents=True, exist_ok=True)


def remove(name):
    # A cgroup is busy until its last process has ended.
    deadline = time.monotonic() + 60
    for cgroup in _in_each_hierarchy(name):
        while cgroup.exists() and time.monotonic() < deadline:
            for path, _, _ in os.walk(cgroup, topdown=False):
                with contextlib.suppress(OSError):
                    os.rmdir(path)
            time.sleep(0.01)
