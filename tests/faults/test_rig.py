import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.daemon import CGROUPS
from tests.faults.rig import open_rig

HOLD_A_RIG = """
import signal
from tests.faults.rig import open_rig

with open_rig(config=None) as rig, rig.daemon.client() as client:
    client.pause(rig.strangers.ids[0])
    rig.daemon.kill()
    print(rig.disk.path.parent, flush=True)
    signal.pause()
"""


def traces_of(folder):
    traces = {"folder"} if folder.exists() else set()
    if str(folder) in Path("/proc/mounts").read_text():
        traces.add("mount")
    if [*CGROUPS.glob(folder.name), *CGROUPS.glob(f"*/{folder.name}")]:
        traces.add("cgroup")
    for process in Path("/proc").glob("[0-9]*"):
        for part, trace in (("cmdline", "process"), ("cgroup", "container")):
            with contextlib.suppress(OSError):
                if folder.name.encode() in (process / part).read_bytes():
                    traces.add(trace)
    return traces


@pytest.mark.slow
@pytest.mark.needs_root
def test_ctrl_c_leaves_nothing_of_a_rig_with_a_dead_daemon_and_a_paused_container(images, request):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_RIG],
        stdout=subprocess.PIPE,
        text=True,
        cwd=request.config.rootpath,
    ) as holder:
        folder = Path(holder.stdout.readline().strip())
        before = traces_of(folder)
        holder.send_signal(signal.SIGINT)
    assert before == {"folder", "mount", "cgroup", "process", "container"}
    assert traces_of(folder) == set()


def test_without_root_the_rig_says_what_it_needs(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(PermissionError, match="need root"), open_rig(config=None):
        pass
