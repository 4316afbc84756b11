"""The Runtime interface, on plain child processes."""

import contextlib
import os
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import psutil
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.sockets import accept, listen_unix
from orchestrator.boxes.local import layout, processes
from orchestrator.boxes.local.command import Command
from orchestrator.boxes.local.install import install_tent
from orchestrator.boxes.local.node import find_node
from orchestrator.boxes.runtime import (
    SOCKET,
    BoxSpec,
    Exit,
    Kind,
    Listed,
    OnOutput,
    OnProgress,
    Stats,
)

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class LocalContainer:
    can_pause = True

    def __init__(
        self,
        id: str,
        home: Path,
        spec: BoxSpec,
        environment: dict[str, str],
        listener: trio.SocketListener,
        program: Command,
    ) -> None:
        self.id = id
        self.work_path = str(spec.work)
        self._home = home
        self._spec = spec
        self._environment = environment
        self._listener = listener
        self._program = program
        self._commands = [program]
        self._stopped: set[psutil.Process] = set()
        self._ended = False
        # So that no command starts behind the back of a pause or a kill.
        self._changing = trio.Lock()

    async def accept(self) -> trio.SocketStream:
        return await accept(self._listener)

    async def wait(self, on_output: OnOutput) -> Exit:
        code = await self._program.follow(on_output)
        await self.kill()  # a box ends with its program
        return Exit(code, out_of_memory=False)

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        async with self._changing:
            if self._ended or self._stopped:
                state = "has ended" if self._ended else "is paused"
                raise TentError(Code.BOX_STOPPED, f"The box {state}.", "Try again.")
            started = await Command.start(command, self._spec, self._environment)
            self._commands.append(started)
        code = await started.follow(on_output)
        started.close()
        self._commands = [one for one in self._commands if not one.is_over]
        return code

    async def stats(self) -> Stats:
        return await _among_processes(processes.measure, self._inits())

    async def pause(self) -> None:
        async with self._changing:
            self._stopped = await _among_processes(processes.pause, self._inits())

    async def resume(self) -> None:
        async with self._changing:
            await _among_processes(processes.resume, self._stopped)
            self._stopped = set()

    async def kill(self) -> None:
        async with self._changing:
            self._ended = True
            await _among_processes(processes.kill, self._home, self.id)
            for command in self._commands:
                await command.reap()

    async def remove(self) -> None:
        try:
            with trio.CancelScope(shield=True):
                await self.kill()
        finally:
            self._listener.socket.close()
            for command in self._commands:
                command.close()

    def _inits(self) -> list[psutil.Process]:
        return [command.init for command in self._commands]


class LocalRuntime:
    is_on_this_host = True

    def __init__(self, home: Path, on_progress: OnProgress) -> None:
        self.folder = Home(home).boxes
        self._home = home
        self._on_progress = on_progress
        self._tools: layout.Tools | None = None
        self._preparing = trio.Lock()
        self._may_have_strays = True

    async def refusal(self) -> None:
        return None

    async def prepare(self, kind: Kind) -> None:
        await self._tools_for(kind)

    async def start(self, spec: BoxSpec) -> LocalContainer:
        tools = await self._tools_for(spec.kind)
        listed = Listed(secrets.token_hex(32), spec.id)
        environment = layout.environment(spec, tools) | processes.mark(self._home, listed)
        with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
            with disk_errors("make a box's folders"):
                layout.make_folders(spec)
                listener = listen_unix(spec.link / SOCKET, 0o600)
                on_failure.callback(listener.socket.close)
                # The box inherits this, for an address that is short however deep the home is.
                folder = os.open(spec.link, os.O_PATH | os.O_DIRECTORY)
                always.callback(os.close, folder)
            command = layout.program(spec, tools, f"/proc/self/fd/{folder}/{SOCKET}")
            program = await Command.start(command, spec, environment, [folder])
            on_failure.pop_all()
        return LocalContainer(listed.id, self._home, spec, environment, listener, program)

    async def list(self) -> Sequence[Listed]:
        # Most hosts have no trusted workspace, and one look through their processes is enough.
        if self._tools or self._may_have_strays:
            found = await _among_processes(processes.containers_of, self._home)
            self._may_have_strays = bool(found)
            return found
        return []

    async def remove(self, container_id: str) -> None:
        await _among_processes(processes.kill, self._home, container_id)

    async def _tools_for(self, kind: Kind) -> layout.Tools:
        if kind is Kind.BROWSER:
            raise TentError(
                Code.REFUSED_BY_POLICY,
                f"A {kind} box is never run as a plain process.",
                'Set boxes.runtime = "docker".',
            )
        if kind is Kind.BUILD and {"#", "?"} & set(str(self._home)):
            raise TentError(
                Code.BAD_INPUT,
                f"A trusted workspace cannot be built in {self._home}: Vite takes a # or a ? for"
                " the end of a path.",
                "Use a home whose path has neither.",
            )
        async with self._preparing:
            # A cache may be emptied, and a Node upgraded, at any time.
            if not (self._tools and self._tools.node.exists() and self._tools.tent.exists()):
                node = await find_node()
                self._tools = layout.Tools(node, await install_tent(node, self._on_progress))
            return self._tools


async def _among_processes(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    try:
        return await trio.to_thread.run_sync(work, *arguments)
    except OSError as error:
        message = f"The host's processes cannot be read: {error.strerror}."
        raise TentError(Code.NO_RUNTIME, message, "Check the limit on open files.") from error


@contextlib.asynccontextmanager
async def open_local(home: Path, on_progress: OnProgress) -> AsyncIterator[LocalRuntime]:
    """Looks for no Node yet: a host with no trusted workspace needs none."""
    yield LocalRuntime(home, on_progress)
