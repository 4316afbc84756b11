"""A program of its own: the parent of one command in a box, and of every orphan that it leaves.

    python box_init.py STATUS_FD OPEN_FILES FILE_SIZE COMMAND...

It writes the command's exit code to STATUS_FD, and stays for as long as it has a descendant. So
whatever detaches itself can still be found. There is one for each box, so it imports little.
"""

import ctypes
import os
import resource
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "This kernel lets no process adopt orphans")


def limit(what: int, most: int) -> None:
    _, allowed = resource.getrlimit(what)
    if allowed != resource.RLIM_INFINITY:
        most = min(most, allowed)
    resource.setrlimit(what, (most, most))


def start(command: list[str]) -> int:
    environment = {**os.environ, "TENT_INIT": str(os.getpid())}
    environment.pop("LC_CTYPE", None)  # Python's own addition
    return os.posix_spawn(
        "/usr/bin/env",  # which says on stderr that a program is missing
        ["env", "--", *command],
        environment,
        setsid=True,  # so that a signal to its own group spares us
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
    )


def reap(command: int, status: int) -> None:
    while True:
        try:
            pid, ending = os.wait()
        except ChildProcessError:
            return
        if pid == command:
            code = os.waitstatus_to_exitcode(ending)
            try:  # noqa: SIM105
                os.write(status, bytes([code if code >= 0 else 128 - code]))
            except BrokenPipeError:  # the orchestrator is gone, and the next one will look for us
                pass


def main() -> None:
    status, open_files, file_size = map(int, sys.argv[1:4])
    os.set_inheritable(status, False)
    adopt_orphans()
    limit(resource.RLIMIT_NOFILE, open_files)
    limit(resource.RLIMIT_FSIZE, file_size)
    limit(resource.RLIMIT_CORE, 0)
    reap(start(sys.argv[4:]), status)


if __name__ == "__main__":
    main()
