"""One box, from its folders being made until nothing of it is left."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import trio

from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.logs import Log
from orchestrator.base.quantities import format_size
from orchestrator.boxes.lifecycle import Happened, State, after
from orchestrator.boxes.link import BrokenLinkError, Link, OnVisit
from orchestrator.boxes.output import Output
from orchestrator.boxes.runtime import BoxSpec, Container, Exit, Kind, OnOutput, Runtime, Stream

START_TIMEOUT = 60.0
# How long the runtime may take to report an end, and a program to exit once its link has closed.
EXIT_TIMEOUT = 10.0

NAMES = {Kind.BUILD: "build box", Kind.ROOM: "room", Kind.BROWSER: "browser box"}

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Box:
    """Once it has ended, each of its methods raises `failure`, which says why."""

    def __init__(self, spec: BoxSpec, workspace: str, log: Log, on_visit: OnVisit | None) -> None:
        self.spec = spec
        self.workspace = workspace
        self.name = NAMES[spec.kind]
        self.state = State.STARTING
        self.container: Container | None = None
        self.failure: TentError | None = None
        self.gone = trio.Event()
        self._exit: Exit | None = None
        self._log = log
        self._output = Output(log, spec.kind.value)
        self._link = Link(spec.kind, self._on_linked, on_visit)
        self._linked = trio.Event()
        self._exited = trio.Event()
        self._living = trio.CancelScope()
        self._waiting: set[trio.CancelScope] = set()
        self._folders = trio.Lock()

    @property
    def alive(self) -> bool:
        return self.state in (State.STARTING, State.RUNNING)

    async def ready(self) -> Container:
        with self._until_it_ends():
            await self._linked.wait()
        assert self.container
        return self.container

    async def ask(self, op: str, **fields: object) -> object:
        with self._until_it_ends():
            return await self._link.ask(op, **fields)

    async def tell(self, op: str, **fields: object) -> None:
        with self._until_it_ends():
            await self._link.tell(op, **fields)

    async def dial(self) -> trio.SocketStream:
        with self._until_it_ends():
            return await self._link.dial()

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        container = await self.ready()
        with self._until_it_ends():
            return await container.exec(command, on_output)

    async def use_folders(self, work: Callable[[], T]) -> T:
        """Run blocking work on the box's folders, which are not deleted meanwhile."""
        async with self._folders:
            if self.failure:
                raise self.failure.copy()
            return await trio.to_thread.run_sync(work)

    def stop(self, failure: TentError | None = None) -> TentError:
        """Begin to end the box, and return why it ended: the first reason given stands."""
        if self.failure is None:
            self.failure = failure or TentError(
                Code.BOX_STOPPED, f"The {self.name} was stopped.", "Try again."
            )
            if failure:
                self._log.write("tentbox", f"{failure.code}: {failure.message}")
            self.state = after(self.state, Happened.ENDED)
            self._living.cancel()
            for scope in self._waiting:
                scope.cancel()
        return self.failure.copy()

    def stop_for_nonsense(self, what: str) -> TentError:
        return self.stop(
            TentError(
                Code.BROKEN_LINK,
                f"The {self.name} {what}, and was stopped.",
                "The project's code must leave the box's link alone.",
            )
        )

    def out_of_memory(self, stderr: str) -> TentError | None:
        """The error, if the kernel or V8 ended something in this box for its memory."""
        killed = self._exit and self._exit.out_of_memory
        if not killed and "JavaScript heap out of memory" not in stderr:
            return None
        return TentError(
            Code.OUT_OF_MEMORY,
            f"The {self.name} ran out of its {format_size(self.spec.limits.memory)} of memory.",
            f"Use less, or raise boxes.{self.spec.kind}.memory.",
        )

    async def live(self, runtime: Runtime, starts: trio.CapacityLimiter) -> None:
        """The box's whole life. However it goes, it ends here, with nothing left behind."""
        try:
            with self._living:
                await runtime.prepare(self.spec.kind)
                async with starts:
                    self.container = await runtime.start(self.spec)
            if self.container and not self.failure:
                await self._run(self.container)
        except TentError as error:
            self.stop(error)
        except Exception:
            logger.exception("The %s of %s failed", self.name, self.workspace)
            self.stop(internal_error())
        finally:
            self.stop()
            with trio.CancelScope(shield=True):
                await self._remove()

    async def _run(self, container: Container) -> None:
        self._living = trio.CancelScope(relative_deadline=START_TIMEOUT)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch, container)
            with self._living:
                try:
                    await self._link.run(container)
                except BrokenLinkError as broken:
                    self.stop_for_nonsense(str(broken))
                else:
                    # Its exit, which ends this wait, will say more than the closed link does.
                    self.state = after(self.state, Happened.ENDED)
                    await trio.sleep(EXIT_TIMEOUT)
                    self.stop_for_nonsense("closed its link")
            if not self.failure:
                message = f"The {self.name} did not start in {START_TIMEOUT:g} s."
                self.stop(TentError(Code.OUT_OF_TIME, message, "Run `tentbox doctor`."))
            if not self._exited.is_set():
                with trio.move_on_after(EXIT_TIMEOUT), contextlib.suppress(TentError):
                    await container.kill()
                    await self._exited.wait()
            nursery.cancel_scope.cancel()

    async def _watch(self, container: Container) -> None:
        async def on_output(stream: Stream, data: bytes) -> None:
            next_read = self._output.take(stream, data)
            if self.alive:  # what is left after its end is bounded, and holds its last words
                await trio.sleep_until(next_read)

        try:
            self._exit = await container.wait(on_output)
            self._output.flush()
            self.stop(self._explain(self._exit))
        except TentError as error:
            self.stop(error)
        self._exited.set()

    def _explain(self, ended: Exit) -> TentError:
        said = self._output.last_words
        return self.out_of_memory(said) or TentError(
            Code.BOX_STOPPED,
            f"The {self.name} ended with exit code {ended.code}.\n{said}".rstrip(),
            f"`tentbox logs {self.workspace}` has what it printed.",
        )

    async def _remove(self) -> None:
        try:
            if self.container:
                await self.container.remove()
            async with self._folders:
                with disk_errors("delete a box's folders"):
                    await trio.to_thread.run_sync(remove_tree, self.spec.folder)
        except TentError as error:
            logger.warning("Box %s is left for the next start to remove: %s", self.spec.id, error)
        finally:
            self.state = after(self.state, Happened.REMOVED)
            self.gone.set()

    def _on_linked(self) -> None:
        self.state = after(self.state, Happened.LINKED)
        self._living.relative_deadline = float("inf")
        self._linked.set()

    @contextlib.contextmanager
    def _until_it_ends(self) -> Iterator[None]:
        with trio.CancelScope() as scope:
            if self.failure:
                scope.cancel()
            self._waiting.add(scope)
            try:
                yield
            finally:
                self._waiting.remove(scope)
        if scope.cancelled_caught:
            raise self.stop()
