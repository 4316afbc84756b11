"""Starts `tentbox` as a fork of a process that has done its imports.

They are most of a start's CPU time, and the tests make hundreds of starts. What is forked is a
process of its own that runs the real entry point. `pytest --no-forks` starts each one afresh.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

TENTBOX = str(Path(sys.executable).with_name("tentbox"))
TOP = Path(__file__).parents[2]
# Apart, so that a client command has no more loaded than it would have by itself.
CLIENT = ("orchestrator.cli.commands",)
SERVER = (*CLIENT, "orchestrator.cli.serving", "orchestrator.cli.doctor", "orchestrator.library")

_servers = {}


@contextlib.contextmanager
def forking():
    """Outside this block, as in a benchmark, `start` forks nothing."""
    with contextlib.ExitStack() as stack:
        stack.callback(_servers.clear)
        for modules in (CLIENT, SERVER):
            _servers[modules] = stack.enter_context(contextlib.closing(ForkServer(modules)))
        yield


def start(command, *, stdin, stdout, stderr, env=None, cwd=None):
    """Like `subprocess.Popen`, with open files for the streams.

    The program may be a Python script that stands in for `tentbox`.
    """
    command = list(map(str, command))
    python = [sys.executable, "-P"] if command[0].endswith(".py") else []
    if not _servers or not (python or command[0] == TENTBOX):
        return subprocess.Popen(
            python + command, stdin=stdin, stdout=stdout, stderr=stderr, env=env, cwd=cwd
        )
    server = _servers[CLIENT if {"serve", "dev", "doctor"}.isdisjoint(command) else SERVER]
    order = [command, dict(os.environ if env is None else env), os.path.abspath(cwd or ".")]
    return server.fork(order, (stdin, stdout, stderr))


class ForkServer:
    """It is started at the first need, and ends with its socket, so it outlives no test run."""

    def __init__(self, modules):
        self._modules = modules
        self._process = None
        self._starting = threading.Lock()

    def fork(self, order, streams):
        with self._starting:
            if not self._process:
                self._start()
        reports, theirs = _socket_pair()
        with theirs:
            descriptors = [one.fileno() for one in (*streams, theirs)]
            socket.send_fds(self._orders, [json.dumps(order).encode()], descriptors)
        if not (pid := reports.recv(32)):
            reports.close()
            raise AssertionError(f"The fork server has ended: {self._process.stderr.read()}")
        return Forked(order[0], int(pid), reports)

    def close(self):
        if self._process:
            with self._process:
                self._orders.close()

    def _start(self):
        self._orders, theirs = _socket_pair()
        command = [sys.executable, "-m", "tests.support.fork_server", str(theirs.fileno())]
        # Python sets its streams up for what they are now, and a pipe's way suits any file.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with theirs:
            self._process = subprocess.Popen(
                [*command, *self._modules], cwd=TOP, pass_fds=[theirs.fileno()], text=True, **pipes
            )


class Forked:
    """What the tests use of a `subprocess.Popen`."""

    def __init__(self, args, pid, reports):
        self.args = args
        self.pid = pid
        self.returncode = None
        self._ended = threading.Event()
        threading.Thread(target=self._await_the_end, args=(reports,), daemon=True).start()

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if not self._ended.wait(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _await_the_end(self, reports):
        with reports:
            # With no report, a signal to the whole process group has ended its parent too.
            self.returncode = int(reports.recv(32) or -signal.SIGTERM)
        self._ended.set()


def _socket_pair():
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
