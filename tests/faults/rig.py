"""An orchestrator on a disk and a daemon of its own, and how all of it is taken down."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

from orchestrator.boxes.recipes import BROWSER, TENT
from tests.faults.daemon import Daemon, own_daemon
from tests.faults.disk import Disk, small_disk
from tests.faults.strangers import Strangers
from tests.support.orchestrator import Orchestrator


class Mortal(Orchestrator):
    """An orchestrator that can tell a client whether its death explains a broken connection."""

    def __init__(self, home, log, **options):
        super().__init__(home, **options)
        self._output = log  # not beside the home, where a full disk would swallow tracebacks
        self.process = None
        self.life = None
        """The process id while it is meant to answer, and otherwise None."""

    def start(self):
        super().start()
        self.life = self.process.pid

    def kill(self):
        self.life = None
        if self.process:
            super().kill()

    def ask(self, path):
        """The value of an API call that only looks, and that no fault excuses."""
        answer = self.api("GET", path, headers={"connection": "close"})
        assert answer.is_success, f"GET {path}: {answer.text}"
        return answer.json()["value"]

    def descriptors(self):
        """What each leads to. A Unix socket that was bound or accepted goes by its file's name."""
        rows = (line.split() for line in Path("/proc/net/unix").read_text().splitlines())
        names = {f"socket:[{row[6]}]": Path(row[7]).name for row in rows if len(row) == 8}
        targets = []
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(link))
        return [names.get(target, target) for target in targets]


@dataclass(frozen=True)
class Rig:
    disk: Disk
    daemon: Daemon
    strangers: Strangers
    tentbox: Mortal

    def containers(self):
        """What Docker itself has, the strangers apart. By no label, which a leak might lack."""
        with self.daemon.client() as client:
            rows = client.containers(all=True)
        return [row for row in rows if row["Id"] not in self.strangers.ids]


@contextlib.contextmanager
def open_rig(config):
    if os.geteuid() != 0:
        raise PermissionError(
            "The fault tests mount a file system and start a Docker daemon, so they need root. "
            "To run the other tests: make test ARGS=\"-m 'not needs_root'\""
        )
    with _undisturbed_exit_stack() as stack:
        # Not in pytest's folder, which can be too deep for the daemon's socket.
        name = f"tentbox-faults-{secrets.token_hex(4)}"
        folder = Path(tempfile.gettempdir()).resolve() / name
        folder.mkdir(0o700)
        stack.callback(shutil.rmtree, folder)
        disk = stack.enter_context(small_disk(folder / "disk"))
        # After the disk, as the daemon sees only the mounts that are older than its namespace.
        daemon = stack.enter_context(own_daemon(folder / "docker", name))
        for recipe in (TENT, BROWSER):
            daemon.borrow_image(recipe.tag)
        home = disk.path / "home"
        strangers = Strangers(daemon, TENT.tag, home)
        env = {"DOCKER_HOST": daemon.address, "TENTBOX_IMAGE_REGISTRY": "none"}
        tentbox = Mortal(home, folder / "tentbox.log", config=config, env=env)
        stack.callback(tentbox.kill)
        tentbox.start()
        yield Rig(disk, daemon, strangers, tentbox)


@contextlib.contextmanager
def _undisturbed_exit_stack():
    """SIGTERM and SIGHUP unwind it as Ctrl-C does, and while it unwinds all three are ignored."""
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with contextlib.ExitStack() as stack:
        for number in endings:
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        try:
            yield stack
        finally:
            for number in endings:
                signal.signal(number, signal.SIG_IGN)
