"""Runs pytest in namespaces of its own, where the `cluster` fixture may build a cluster.

The kernel takes processes, mounts and networks away with those namespaces. The run's folder and
its cgroups would stay, so a sweeper outlives this process, however that ends.
"""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.kubernetes.cluster import cgroups
from tests.kubernetes.cluster.programs import CACHE, ENCLOSED, install, locked

PYTEST = [sys.executable, "-m", "pytest", "-m", "kubernetes"]
TESTS = ["--override-ini", "testpaths=tests/kubernetes tests/boxes"]
# The first process of a namespace has to reap orphans, and to outlast Ctrl-C.
INIT = ["bash", "-c", 'trap : INT; "$@"; exit', "init"]


def sweep(folder):
    cgroups.remove(folder.name)
    shutil.rmtree(folder, ignore_errors=True)


def sweep_what_a_power_cut_left():
    for folder in CACHE.glob("tentbox-cluster-*"):
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            with open(folder / "lock", "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            sweep(folder)


@contextlib.contextmanager
def swept_folder():
    with locked(CACHE / "lock"):
        install()
        sweep_what_a_power_cut_left()
        folder = Path(tempfile.mkdtemp(prefix="tentbox-cluster-", dir=CACHE))
        lock = os.open(folder / "lock", os.O_CREAT | os.O_WRONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
    ended, alive = os.pipe()
    if not (sweeper := os.fork()):
        os.setsid()
        os.close(alive)
        os.read(ended, 1)
        sweep(folder)
        os._exit(0)
    try:
        yield folder
    finally:
        os.close(alive)
        os.waitpid(sweeper, 0)


def main(arguments):
    if os.geteuid() != 0:
        sys.exit("The test cluster needs root, to make namespaces and cgroups.")
    CACHE.mkdir(exist_ok=True)
    with swept_folder() as folder:
        # Ctrl-C reaches pytest too, which reports what has run.
        signal.signal(signal.SIGINT, lambda *_: None)
        enclosed = ["setpriv", "--pdeathsig=KILL", *ENCLOSED, "--net", *INIT]
        env = {**os.environ, "TENTBOX_TEST_CLUSTER": str(folder)}
        return subprocess.call([*enclosed, *PYTEST, *TESTS, *arguments], env=env)


sys.exit(main(sys.argv[1:]))
