"""A Docker daemon of the test's own, to be killed at will.

It lives in network, mount and process namespaces of its own. So it can touch no bridge and finds
no other containerd, and when the first process in there ends, the kernel takes every other
process and every mount with it.
"""

import contextlib
import io
import json
import os
import select
import signal
import socket
import struct
import subprocess
import tarfile
from pathlib import Path

import docker
import docker.errors

from tests.support.orchestrator import PATIENCE, eventually

CGROUPS = Path("/sys/fs/cgroup")

# The namespaces' first process. Each line of its input is a command, and the end of its input,
# which comes however the test dies, is its own.
_KEEPER = """
mount -t tmpfs run /run || exit
while read -r command; do eval "$command" </dev/null; done
"""


@contextlib.contextmanager
def own_daemon(folder, name):
    """`name` is that of its cgroup and of its containerd namespace."""
    folder.mkdir()
    daemon = Daemon(folder, name)
    try:
        daemon.start()
        yield daemon
    finally:
        daemon.close()


class Daemon:
    def __init__(self, folder, name):
        self.address = f"unix://{folder}/docker.sock"
        self._folder = folder
        self._name = name
        settings = {
            "hosts": [self.address],
            "data-root": str(folder / "data"),
            "exec-root": "/run/docker",
            "pidfile": "/run/docker.pid",
            "containerd-namespace": name,
            "cgroup-parent": f"/{name}",
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "storage-driver": "overlay2",
            "bridge": "none",
            "iptables": False,
        }
        (folder / "daemon.json").write_text(json.dumps(settings))
        namespaces = ["--net", "--mount", "--pid", "--fork", "--mount-proc"]
        with (folder / "log").open("w") as log:
            self._keeper = subprocess.Popen(
                ["unshare", *namespaces, "bash", "-c", _KEEPER],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=folder,
                env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
                bufsize=0,
                start_new_session=True,  # Ctrl-C is for the test, which ends things in order
            )

    def client(self):
        return contextlib.closing(docker.APIClient(self.address, self._version, PATIENCE))

    def start(self):
        # A process id that the last daemon left may be another program's by now.
        forget = "rm -f /run/docker.pid /run/docker/containerd/containerd.pid"
        self._keeper.stdin.write(f"{forget}; dockerd --config-file daemon.json &\n".encode())
        try:
            eventually(self._pid)
            with contextlib.closing(docker.APIClient(self.address, "auto", PATIENCE)) as client:
                self._version = client.api_version
        except (AssertionError, docker.errors.DockerException) as error:
            log = (self._folder / "log").read_text()[-2000:]
            raise AssertionError(f"The test's Docker daemon did not start:\n{log}") from error

    def kill(self):
        """Its containers run on, until the next daemon stops them."""
        pid = self._pid()
        assert pid, "The test's Docker daemon has died by itself."
        process = os.pidfd_open(pid)
        try:
            signal.pidfd_send_signal(process, signal.SIGKILL)
            select.select([process], [], [])
        finally:
            os.close(process)

    def borrow_image(self, tag):
        """Have an image that the usual daemon has."""
        with contextlib.closing(docker.from_env()) as usual, self.client() as client:
            image = usual.api.inspect_image(tag)
            if image.get("GraphDriver", {}).get("Name") != "overlay2":
                list(client.load_image(usual.api.get_image(tag)))
                return
            # To copy the browser's would take longer than the short campaign. So an empty image
            # gets the same name and settings, and the real layers, read-only, over its only one.
            repository, version = tag.split(":")
            settings = [
                f"ENV {name}={json.dumps(value)}"
                for name, _, value in (pair.partition("=") for pair in image["Config"]["Env"])
            ]
            client.import_image_from_data(_layer_of_its_own(version), repository, version, settings)
            empty = client.inspect_image(tag)["GraphDriver"]["Data"]["UpperDir"]
        layers = image["GraphDriver"]["Data"]
        options = f"ro,lowerdir={layers['UpperDir']}:{layers['LowerDir']}"
        inside = ["nsenter", "--mount", "--target", str(self._pid())]
        subprocess.run([*inside, "mount", "-t", "overlay", "-o", options, tag, empty], check=True)

    def close(self):
        self._keeper.stdin.close()

        def all_have_ended():
            # Under cgroup v1, a paused process cannot die.
            for cgroup in self._cgroups():
                with contextlib.suppress(OSError):
                    if (state := cgroup / "freezer.state").exists():
                        state.write_text("THAWED")
            return self._keeper.poll() is not None

        def cgroups_are_gone():
            for cgroup in self._cgroups():
                with contextlib.suppress(OSError):
                    cgroup.rmdir()
            return not self._cgroups()

        eventually(all_have_ended)
        eventually(cgroups_are_gone)

    def _cgroups(self):
        """The innermost first."""
        tops = [CGROUPS / self._name, *CGROUPS.glob(f"*/{self._name}")]
        return [Path(path) for top in tops for path, _, _ in os.walk(top, topdown=False)]

    def _pid(self):
        """Of whoever listens on the daemon's socket, as numbered outside its namespace."""
        assert self._keeper.poll() is None
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(self._folder / "docker.sock")):
                return None
            return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[
                0
            ]


def _layer_of_its_own(name):
    """Docker would keep two equal layers as one."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return buffer.getvalue()
