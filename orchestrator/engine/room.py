"""One room: a box that runs one version's server and functions."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.definitions import Function
from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import disk_errors, link_or_copy, make_readable
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.box import Box
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.view import Boxes
from orchestrator.door import Exchange, Pool, Response
from orchestrator.engine.calls.call import Call
from orchestrator.engine.calls.desk import Desk
from orchestrator.engine.calls.trial import Trial
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.reload import script_tag

PING_TIMEOUT = 5.0
# Streams and WebSockets never finish by themselves.
DRAIN_TIMEOUT = 300.0

_NO_VISITOR = contextlib.nullcontext()


@dataclass(frozen=True, slots=True)
class Supplies:
    """What a room needs beside its bundle."""

    env: Callable[[], Mapping[str, str]]
    packages: Callable[[Box, Bundle], Awaitable[None]]
    """Lays them in its folder."""
    holdings: Holdings


class Room:
    def __init__(
        self,
        boxes: Boxes,
        bundle: Bundle,
        supplies: Supplies,
        on_end: Callable[["Room", TentError], None],
        env: Mapping[str, str] | None = None,
        *,
        on_trial: bool = False,
    ) -> None:
        """`env` stands in for the side's own."""
        assert bundle.description.server
        self.box = boxes.start(Kind.ROOM)
        self.box.on_failure = lambda failure: on_end(self, failure)
        self.bundle = bundle
        self._server = bundle.description.server
        self._supplies = supplies
        self._env = dict(supplies.env() if env is None else env)
        self._timeout = boxes.config.call_timeout
        self._connections = Pool(self._connect)
        self._desk: Desk | None = None
        if bundle.description.definitions:
            self._desk = Desk(self.box, bundle, supplies.holdings, self._timeout, on_trial=on_trial)
            self.box.link.on_engine = self._desk.attend
        self._is_listening = False
        self._starting = boxes.background.start(self._start)
        boxes.background.start(self._keep_connections)

    @property
    def is_ready(self) -> bool:
        return self._is_listening and self.box.is_ready

    @property
    def used_trial(self) -> Trial | None:
        trial = self._desk.asks.trial if self._desk else None
        return trial if trial and trial.is_used else None

    def end_trial(self) -> bool:
        """False if it cannot go on: it has met the copy of the data, or the env was set since."""
        if self.used_trial or self._env != self._supplies.env():
            return False
        if self._desk:
            self._desk.asks.trial = None
        return True

    @contextlib.contextmanager
    def about_to_take_over(self) -> Iterator[None]:
        """It does not give way during the block, and is stopped if that fails."""
        try:
            with self.box.usage:
                yield
        except BaseException:
            self.box.stop()
            raise

    async def ready(self) -> None:
        """Wait until it has started or, if it is paused, resumed."""
        with self.box.usage:
            await self._starting.result()
            await self.box.ready()

    async def answer(
        self, exchange: Exchange, if_not_found: Response | None, reloading: bool
    ) -> None:
        tail = script_tag(self.bundle.version) if reloading else b""
        desk, visitor = self._desk, exchange.caller
        with self.box.usage, desk.visited_by(visitor) if desk and visitor else _NO_VISITOR:
            if desk and not desk.asks.is_open:
                await desk.asks.open()
            try:
                await exchange.forward(
                    self._connections,
                    head_timeout=self._timeout,
                    if_not_found=if_not_found,
                    page_tail=tail,
                )
            except TentError as error:
                if error.code in (Code.BAD_ANSWER, Code.OUT_OF_TIME):
                    await self.raise_if_dead_or_stuck()
                raise

    async def call(self, call: Call, function: Function, message: bytes) -> bytes:
        assert self._desk
        with self.box.usage:
            if not self._desk.asks.is_open:
                await self._desk.asks.open()
            return await self._desk.call(call, function, message)

    async def drain(self) -> None:
        """Stop once the requests under way have finished."""
        with trio.move_on_after(DRAIN_TIMEOUT):
            await self.box.usage.until_unused()
        self.box.stop()

    async def _start(self) -> None:
        try:
            with self.box.usage:
                await self._supplies.packages(self.box, self.bundle)
            await self.box.use_folders(self._link_files)
            await self.box.ready()
            with trio.move_on_after(self._timeout) as waiting:
                state = await self.box.ask("start", entry=self._server.entry, env=self._env)
                if state == "listening":
                    self._is_listening = True
                    return
            why = f"{self._timeout:g} s passed" if waiting.cancelled_caught else "it ran to its end"
            raise TentError(
                Code.NEVER_LISTENED,
                f"The server never listened: {why}.",
                "Have it listen on any port, or `export default { fetch(request) { … } }`.",
            )
        except TentError as error:
            raise self.box.stop(error) from None

    def _link_files(self) -> None:
        top = self.box.spec.given
        with disk_errors("hand the server's files to its room"):
            for path, content in self._server.files.items():
                make_readable(top, (top / path).parent)
                link_or_copy(self.bundle.files / content, top / path)

    async def _connect(self) -> trio.SocketStream:
        with trio.move_on_after(self._timeout):
            return await self.box.dial()
        raise self._too_slow()

    async def raise_if_dead_or_stuck(self) -> None:
        with trio.move_on_after(PING_TIMEOUT):
            await self.box.ask("ping")
            return
        raise self.box.stop(self._too_slow())

    def _too_slow(self) -> TentError:
        return TentError(
            Code.OUT_OF_TIME,
            f"The server is stuck: it did not answer in {self._timeout:g} s.",
            "Look for a loop that never ends, or raise boxes.call_timeout.",
        )

    async def _keep_connections(self) -> None:
        async with open_nursery() as nursery:
            nursery.start_soon(self._connections.keep_tidy)
            await self.box.gone.wait()
