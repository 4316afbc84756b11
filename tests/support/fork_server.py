"""Imports the modules that it is given, and then forks a `tentbox` for each order.

An order is `[argv, environment, folder]` as JSON, with four descriptors: the three standard
streams, and a socket that is told the process id and later the exit code.
"""

import contextlib
import importlib
import json
import os
import runpy
import signal
import socket
import sys

from orchestrator.cli.loading import loading
from orchestrator.cli.main import main

MAX_ORDER = 1 << 20


def serve(orders):
    """Returns only in a new process, which has become the one that was ordered."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the commands
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        order, descriptors, *_ = socket.recv_fds(orders, MAX_ORDER, 4)
        if not order:
            os._exit(0)
        if os.fork() == 0:
            orders.close()
            *streams, report = descriptors
            fork_and_report(streams, report)
            become(*json.loads(order), streams)
            return
        for descriptor in descriptors:
            os.close(descriptor)


def fork_and_report(streams, report):
    """Returns only in the child. Its parent is there to learn how it ends."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if (pid := os.fork()) == 0:
        os.close(report)
        return
    for stream in streams:
        os.close(stream)
    with contextlib.suppress(OSError):  # the test has gone
        os.write(report, b"%d" % pid)
        os.write(report, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def become(argv, environment, folder, streams):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = argv


if __name__ == "__main__":
    sys.modules["httpx._main"] = None  # as `main` does
    with loading():
        for module in sys.argv[2:]:
            importlib.import_module(module)
    serve(socket.socket(fileno=int(sys.argv[1])))
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        main()
