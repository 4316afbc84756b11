"""The cluster's programs: where they come from, and how they are run."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path("/var/cache/tentbox-cluster")
KUBERNETES, ETCD = "1.34.3", "3.4.16"
PREFIX = CACHE / f"kubernetes-{KUBERNETES}-etcd-{ETCD}"
PATH = f"{PREFIX}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Debian's release fixes their versions.
FROM_DEBIAN = {
    "/usr/lib/cni/ptp": "containernetworking-plugins",
    "catatonit": "catatonit",
    "containerd": "containerd",
    "curl": "curl",
    "ip": "iproute2",
    "nft": "nftables",
    "openssl": "openssl",
    "runc": "runc",
}
# Ending this one process ends all that runs under it, and takes its mounts away.
ENCLOSED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


@contextlib.contextmanager
def locked(path):
    with open(path, "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def install():
    missing = [name for one, name in FROM_DEBIAN.items() if not shutil.which(one, path=PATH)]
    if missing:
        if not shutil.which("apt-get"):
            sys.exit(f"The test cluster needs Debian's {', '.join(missing)}.")
        print("Installing", *missing, flush=True)
        run("apt-get", "update")
        run("apt-get", "install", "--yes", "--no-install-recommends", *missing)
    if not (PREFIX / "installed").exists():
        if not (micromamba := shutil.which("micromamba")):
            sys.exit("The test cluster needs micromamba, to fetch Kubernetes from conda-forge.")
        print(f"Installing Kubernetes {KUBERNETES} in {PREFIX}", flush=True)
        shutil.rmtree(PREFIX, ignore_errors=True)
        packages = [f"kubernetes-{part}={KUBERNETES}" for part in ("server", "node", "client")]
        create = [micromamba, "create", "--yes", "--override-channels", "--channel=conda-forge"]
        run(*create, "--prefix", PREFIX, *packages, f"etcd={ETCD}")
        (PREFIX / "installed").touch()


def run(*command, input=None):
    """Its standard output. A failure is an `AssertionError` with what it printed."""
    env = {**os.environ, "PATH": PATH, "DEBIAN_FRONTEND": "noninteractive"}
    command = list(map(str, command))
    done = subprocess.run(command, input=input or "", capture_output=True, text=True, env=env)
    assert done.returncode == 0, f"{' '.join(command)}\n{done.stdout}{done.stderr}"
    return done.stdout


class Daemon:
    """A program that runs until it is killed, out of the reach of Ctrl-C."""

    def __init__(self, log, *command):
        self.log = log
        self._command = list(map(str, command))
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(
                self._command, **streams, env={"PATH": PATH}, start_new_session=True
            )

    def check(self):
        assert self.process.poll() is None, f"{self.log}:\n{self.log.read_text()[-3000:]}"

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def flags(**values):
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
