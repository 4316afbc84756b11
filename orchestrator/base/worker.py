"""A second process, for the work on many files that each build brings.

In a thread, such work holds up the door: the event loop needs Python's lock after every system
call, and a thread that has lost its core to a build may have it.
"""

import contextlib
import logging
import os
import pickle
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar, TypeVarTuple, cast

logger = logging.getLogger(__name__)
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_CUT_OFF = (OSError, EOFError, pickle.UnpicklingError)

_worker: socket.socket | None = None
"""Each call sends it one end of a connection of its own."""


def in_worker(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Blocks. With no worker, or if that ends meanwhile, the work is done here.

    So it must bear being done twice. It gets copies of its arguments, made by pickle.
    """
    if worker := _worker:
        try:
            value, error = _ask(worker, pickle.dumps((work, arguments)))
        except BrokenPipeError:
            _do_without()
        except _CUT_OFF:
            pass  # It has just ended, or there is no descriptor to spare.
        else:
            if error:
                raise error
            return cast(T, value)
    return work(*arguments)


@contextlib.contextmanager
def forked_worker() -> Iterator[None]:
    """For a program with its imports done, which the worker then shares, and no thread yet."""
    global _worker
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        ours.close()
        _serve(theirs)
    theirs.close()
    try:
        with ours:
            _worker = ours
            yield
    finally:
        _worker = None
        with contextlib.suppress(ChildProcessError):  # if we were started with SIGCHLD ignored
            os.waitpid(pid, 0)


def _ask(worker: socket.socket, question: bytes) -> tuple[Any, Exception | None]:
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as answer:
        socket.send_fds(worker, [b"?"], [theirs.fileno()])
        theirs.close()
        ours.sendall(question)
        return cast(tuple[Any, Exception | None], pickle.load(answer))


def _do_without() -> None:
    global _worker
    _worker = None
    logger.warning("The worker process has ended. Until a restart, builds slow the door more.")


def _serve(calls: socket.socket) -> NoReturn:
    """Ends at once with the orchestrator, however that ends, since a new one may take the home."""
    try:
        os.setsid()  # Linux shares the cores out between sessions, so the door keeps all its share.
        while descriptors := socket.recv_fds(calls, 1, 1)[1]:
            threading.Thread(target=_answer, args=descriptors).start()
    finally:
        os._exit(0)


def _answer(descriptor: int) -> None:
    with (
        contextlib.suppress(*_CUT_OFF),  # The orchestrator was killed, and so this is ending too.
        socket.socket(fileno=descriptor) as caller,
        caller.makefile("rb") as question,
    ):
        work, arguments = pickle.load(question)
        try:
            answer = pickle.dumps((work(*arguments), None))
        except Exception as error:
            error.add_note("".join(traceback.format_tb(error.__traceback__)))
            answer = pickle.dumps((None, error))
        caller.sendall(answer)
