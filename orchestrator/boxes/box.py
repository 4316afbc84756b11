"""A box as its users see it. `keeper` makes it happen."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.logs import Log
from orchestrator.base.quantities import format_size
from orchestrator.base.usage import Usage
from orchestrator.boxes.failures import StoppedError
from orchestrator.boxes.lifecycle import Happened, State, after
from orchestrator.boxes.link import Link, OnVisit, Question
from orchestrator.boxes.network.proxy import Proxy
from orchestrator.boxes.output import Output
from orchestrator.boxes.quota import Quota
from orchestrator.boxes.runtime import BoxSpec, Container, Exit, Kind, OnOutput
from orchestrator.boxes.tenant import Tenant

_ALIVE = (State.RUNNING, State.STARTING, State.PAUSED)

T = TypeVar("T")


class Box:
    """Each method counts as use, and resumes it. Once it has ended, each raises `failure`."""

    def __init__(
        self,
        spec: BoxSpec,
        quota: Quota | None,
        on_state: Callable[["Box"], None],
        on_idle: Callable[[], None],
    ) -> None:
        self.spec = spec
        self.quota = quota
        self.name = spec.kind.noun
        self.state = State.STARTING
        self.tenant: Tenant | None = None
        """None while it is warm."""
        self.container: Container | None = None
        self.failure: TentError | None = None
        self.on_failure: Callable[[TentError], None] = lambda failure: None
        self.exit: Exit | None = None
        self.output = Output(Log(), spec.kind.value)
        self.link = Link(spec.kind, lambda: self.note(Happened.LINKED), None)
        self.usage = Usage(self._on_usage)
        self.unpaused = Usage()
        """Keeps it from being paused, but not from sleep."""
        self.needed = trio.Event()
        self.gone = trio.Event()
        self._on_state = on_state
        self._on_idle = on_idle
        self._since: float | None = None
        self._running = trio.Event()
        self._waiting: set[trio.CancelScope] = set()
        self._folders = trio.Lock()

    @property
    def workspace(self) -> str | None:
        return self.tenant.workspace if self.tenant else None

    @property
    def alive(self) -> bool:
        return self.state in _ALIVE

    @property
    def is_ready(self) -> bool:
        return self._running.is_set() and not self.failure

    @property
    def age(self) -> float:
        """Seconds for which it has been up."""
        return 0.0 if self._since is None else trio.current_time() - self._since

    @property
    def idle_seconds(self) -> float:
        """A warm box is never idle: it has yet to be used."""
        return min(self.usage.idle_seconds, self.tenant.usage.idle_seconds) if self.tenant else 0.0

    @property
    def can_give_way(self) -> bool:
        return not self.tenant or not (self.usage.in_use or self.state is State.STARTING)

    def assign(self, tenant: Tenant, on_visit: OnVisit | None) -> None:
        """For good: a box that has served one workspace never serves another."""
        assert not self.tenant
        self.tenant = tenant
        self.output.log = tenant.log
        self.link.on_visit = on_visit
        if self.spec.kind in (Kind.ROOM, Kind.BROWSER):
            self.link.on_reach = Proxy(tenant, self.name).attend
        tenant.box_time.change(self.state is State.RUNNING)
        self.usage.touch()
        self._on_state(self)

    async def ready(self) -> Container:
        with self._in_use():
            await self._running.wait()
        assert self.container
        return self.container

    async def ask(self, op: str, **fields: object) -> object:
        with self._in_use():
            return await self.link.ask(op, **fields)

    async def tell(self, op: str, **fields: object) -> None:
        with self._in_use():
            await self.link.tell(op, **fields)

    async def pose(self, op: str, **fields: object) -> Question:
        """With `answer_to`, an `ask` that is no use of the box. A paused one hears it later."""
        with self.until_stopped():
            return await self.link.pose(op, **fields)
        raise self.stop()

    async def answer_to(self, question: Question) -> object:
        with self.until_stopped():
            return await question.wait()
        raise self.stop()

    async def dial(self) -> trio.SocketStream:
        with self._in_use():
            return await self.link.dial()

    async def exec(self, command: Sequence[str], on_output: OnOutput) -> int:
        with self._in_use():
            return await (await self.ready()).exec(command, on_output)

    async def use_folders(self, work: Callable[[], T]) -> T:
        """Run blocking work on the box's folders, which are not deleted meanwhile."""
        async with self._folders:
            if self.failure:
                raise self.failure.copy()
            return await trio.to_thread.run_sync(work)

    async def until_folders_are_free(self) -> None:
        async with self._folders:
            pass

    async def check_quota(self, *, afresh: bool = False) -> None:
        try:
            if self.quota and not self.failure:
                await self.quota.check(afresh=afresh)
        except TentError as error:
            raise self.stop(error) from None

    def stop(self, failure: TentError | None = None) -> TentError:
        """Begin to end the box, and return why it ended: the first reason given stands."""
        if self.failure is None:
            stopped = StoppedError(Code.BOX_STOPPED, f"The {self.name} was stopped.", "Try again.")
            self.failure = failure.copy() if failure else stopped
            if failure:
                self.output.log.write("tentbox", f"{failure.code}: {failure.message}")
            for scope in self._waiting:
                scope.cancel()
            self.note(Happened.ENDED)
            self.on_failure(self.failure)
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
        killed = self.exit and self.exit.out_of_memory
        if not killed and "JavaScript heap out of memory" not in stderr:
            return None
        return TentError(
            Code.OUT_OF_MEMORY,
            f"The {self.name} ran out of its {format_size(self.spec.limits.memory)} of memory.",
            f"Use less, or raise boxes.{self.spec.kind}.memory.",
        )

    def begin_to_pause(self) -> None:
        """From now on `ready` waits, and the next use sets `needed`."""
        self._running, self.needed = trio.Event(), trio.Event()

    async def until_running(self) -> None:
        """Unlike `ready`, this is no use of the box."""
        await self._running.wait()

    def note(self, happened: Happened) -> None:
        if (state := after(self.state, happened)) is self.state:
            return
        if self.tenant:
            self.tenant.box_time.change((state is State.RUNNING) - (self.state is State.RUNNING))
        self.state = state
        if state is State.RUNNING:
            self._since = self._since or trio.current_time()
            self.usage.touch()
            self._running.set()
        elif state is State.GONE:
            self.gone.set()
        self._on_state(self)

    @contextlib.contextmanager
    def until_stopped(self, deadline: float = math.inf) -> Iterator[None]:
        """A block that is cancelled once the box has its `failure`, or at the deadline."""
        with trio.CancelScope(deadline=deadline) as scope:
            if self.failure:
                scope.cancel()
            self._waiting.add(scope)
            try:
                yield
            finally:
                self._waiting.remove(scope)

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self.usage, self.until_stopped():
            yield
            return
        raise self.stop()

    def _on_usage(self) -> None:
        if self.usage.in_use:
            self.needed.set()
        else:
            self._on_idle()
