"""One command in a box, under its init."""

import contextlib
import os
import select
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Literal, Self

import psutil
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB
from orchestrator.boxes.local.processes import INIT
from orchestrator.boxes.runtime import BoxSpec, OnOutput, Stream

# One read of this size empties a pipe.
PIPE_CAPACITY = MB

Pipe = Stream | Literal["status"]
PIPES: tuple[Pipe, ...] = ("stdout", "stderr", "status")


class Command:
    def __init__(self, init: trio.Process, pipes: dict[Pipe, int]) -> None:
        self.init = psutil.Process(init.pid)
        self._child = init
        self._pipes = pipes

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        spec: BoxSpec,
        environment: Mapping[str, str],
        inherited: Sequence[int] = (),
    ) -> Self:
        ours: dict[Pipe, int] = {}
        theirs: dict[Pipe, int] = {}
        with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
            try:
                for pipe in PIPES:
                    ours[pipe], theirs[pipe] = os.pipe()
                    on_failure.callback(os.close, ours[pipe])
                    always.callback(os.close, theirs[pipe])
                numbers = (theirs["status"], spec.limits.open_files, spec.limits.disk)
                init = await trio.lowlevel.open_process(
                    [sys.executable, "-I", "-S", INIT, *map(str, numbers), *command],
                    stdin=subprocess.DEVNULL,
                    stdout=theirs["stdout"],
                    stderr=theirs["stderr"],
                    pass_fds=(theirs["status"], *inherited),
                    cwd=spec.given,
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for the orchestrator, which drains first
                )
            except (OSError, ValueError) as error:
                raise TentError(
                    Code.NO_RUNTIME,
                    f"A box's process could not be started: {error}.",
                    "Check the command, and the host's limits on processes and open files.",
                ) from error
            on_failure.pop_all()
        return cls(init, ours)

    @property
    def is_over(self) -> bool:
        """Whether it is closed, and all that it started has ended."""
        return not self._pipes and self._child.poll() is not None

    async def follow(self, on_output: OnOutput) -> int:
        """Pass on its output until it exits. What it left running may hold the pipes for ever."""
        with contextlib.ExitStack() as stack:
            poll = stack.enter_context(select.epoll())
            pipes: dict[int, Pipe] = {}
            for pipe, original in self._pipes.items():
                descriptor = os.dup(original)  # since `close` may come at any moment
                stack.callback(os.close, descriptor)
                poll.register(descriptor, select.EPOLLIN)
                pipes[descriptor] = pipe
            status = None
            while status is None:
                await trio.lowlevel.wait_readable(poll.fileno())
                # All that it printed is readable by the time its status is.
                for descriptor, _ in poll.poll(0):
                    pipe, data = pipes[descriptor], os.read(descriptor, PIPE_CAPACITY)
                    if pipe == "status":
                        status = data
                    elif data:
                        await on_output(pipe, data)
                    else:
                        poll.unregister(descriptor)
        if status:
            return status[0]
        code = await self._child.wait()  # the init itself failed, or was killed
        return code if code >= 0 else 128 - code

    def close(self) -> None:
        while self._pipes:
            os.close(self._pipes.popitem()[1])

    async def reap(self) -> None:
        await self._child.wait()
