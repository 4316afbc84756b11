"""Hands one room its calls, and holds what it asks to the calls that are under way."""

import contextlib
import itertools
import json
import logging
from collections.abc import Callable, Iterator
from functools import partial

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.definitions import Function
from orchestrator.base.errors import Code, TentError, internal_error
from orchestrator.base.names import Caller
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.box import Box
from orchestrator.engine.calls.asks import Ask, Asks, read_ask
from orchestrator.engine.calls.budget import Budget
from orchestrator.engine.calls.call import Call
from orchestrator.engine.calls.frames import ENDS, OUTSIDE, READS, WRITES, Frame, Frames
from orchestrator.engine.calls.scope import Scope, Standing, no_call_under_way
from orchestrator.engine.calls.thrown import read_thrown
from orchestrator.engine.calls.trial import Trial
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.store import Transaction

# How many of each a room has done for it at once, which bounds the replies that wait for it.
READS_AT_ONCE, OUTSIDE_AT_ONCE = 8, 16
# A longer ask, once parsed, could take far more memory than it is charged.
LONGEST_GLANCE = 512
# What a function waits for fails this much of the time early, so that it can, and keep its room.
SPARED = 0.05

logger = logging.getLogger(__name__)


class OverdueError(TentError):
    """A call passed its time. That says nothing of whether the next room will start."""


class Desk:
    def __init__(
        self, box: Box, bundle: Bundle, holdings: Holdings, timeout: float, *, on_trial: bool
    ) -> None:
        definitions, server = bundle.description.definitions, bundle.description.server
        assert definitions
        self.asks = Asks(definitions, holdings, Trial(holdings) if on_trial else None)
        self._box = box
        self._has_server = bool(server and server.entry)
        self._budget = Budget()
        self._timeout = timeout
        self._frames = Frames()
        self._numbers = itertools.count(1)
        self._scopes: dict[int, Scope] = {}
        self._visitors: dict[str, list[Caller]] = {}
        self._reading = trio.Semaphore(READS_AT_ONCE)
        self._writing = trio.Semaphore(1)
        self._going_out = trio.Semaphore(OUTSIDE_AT_ONCE)

    async def attend(self, stream: trio.SocketStream) -> None:
        try:
            async with open_nursery() as nursery:
                nursery.start_soon(self._frames.write, stream)
                await self._frames.read(stream, partial(self._take, nursery))
        finally:
            if trial := self.asks.trial:
                await trial.throw_away()

    async def call(self, call: Call, function: Function, message: bytes) -> bytes:
        """Its value as JSON, once all that it changed is on the disk."""
        box, deadline = self._box, trio.current_time() + self._timeout
        patience = deadline - SPARED * self._timeout
        scope = Scope(function.kind, lambda: call.caller, patience, call.tables_read)
        with box.until_stopped(deadline), self._open(scope) as number:
            self._frames.send(b"call", number, 0, message)
            end = await self._see_through(scope)
            if end.word == "throw":
                raise read_thrown(end.body, call.name, box.workspace or "")
            return end.body or b"null"
        raise box.stop(
            OverdueError(
                Code.OUT_OF_TIME,
                f"The {function.kind} {call.name} took more than {self._timeout:g} s,"
                " and its room was stopped.",
                "Look for a loop or a wait that never ends, or raise boxes.call_timeout.",
            )
        )

    @contextlib.contextmanager
    def visited_by(self, visitor: Caller) -> Iterator[None]:
        """The server may act as them meanwhile."""
        requests = self._visitors.setdefault(visitor.id, [])
        requests.append(visitor)
        try:
            yield
        finally:
            requests.remove(visitor)
            if not requests:
                del self._visitors[visitor.id]

    @contextlib.contextmanager
    def _open(self, scope: Scope) -> Iterator[int]:
        number = next(self._numbers)
        self._scopes[number] = scope
        try:
            yield number
        finally:
            del self._scopes[number]
            for left in scope.inbox:
                if isinstance(left, Frame):
                    self._budget.give_back(left.cost)
                    self._refuse(left, no_call_under_way())

    def _take(self, nursery: trio.Nursery, frame: Frame) -> None:
        scope, is_end = self._scopes.get(frame.scope), frame.word in ENDS
        is_the_servers = not frame.scope and self._has_server and not is_end
        try:
            if not scope and not is_the_servers:
                raise no_call_under_way()
            self._budget.take(frame.cost)
        except TentError as error:
            self._refuse(frame, error)
            if scope and is_end:
                scope.put(error)
            return
        if scope and (scope.kind != "action" or is_end):
            scope.put(frame)
        else:
            if trial := self.asks.trial:
                trial.is_used = True
            nursery.start_soon(self._answer_by_itself, frame, scope)

    async def _see_through(self, scope: Scope) -> Frame:
        """Answer its asks in order, up to its end. A `return` commits, and all else rolls back."""
        transaction: Transaction | None = None
        try:
            async with contextlib.AsyncExitStack() as stack:
                while True:
                    await scope.until_news()
                    if isinstance(frame := scope.inbox[0], TentError):
                        raise frame
                    if frame.word in ENDS:
                        self._done_with_first(scope)
                        if frame.word == "throw":
                            raise _ThrownError
                        return frame
                    with self._refusing(frame):
                        _check_allowed(frame, scope)
                        if scope.kind == "change" and not transaction:
                            transaction = await self._lock(stack, scope)
                        await self._answer_in_turn(frame, scope, transaction)
                    self._done_with_first(scope)
        except _ThrownError:
            pass
        assert isinstance(frame, Frame)
        return frame

    async def _lock(self, stack: contextlib.AsyncExitStack, scope: Scope) -> Transaction:
        with trio.move_on_at(scope.deadline):
            return await stack.enter_async_context(self.asks.store.transaction(self.asks.view))
        message = f"Other changes held the store for the {self._timeout:g} s that a call has."
        raise TentError(Code.OUT_OF_TIME, message, "Keep changes short, and wait in an action.")

    def _done_with_first(self, scope: Scope) -> None:
        frame = scope.inbox.popleft()
        assert isinstance(frame, Frame)
        self._budget.give_back(frame.cost)

    async def _answer_in_turn(self, frame: Frame, scope: Scope, within: Transaction | None) -> None:
        def standing_in(ask: Ask) -> Standing:
            if table := self.asks.table_of(ask):
                scope.tables_read.add(table)
            return scope.standing

        if not within:
            await self._read(frame, standing_in)
            return
        await self._frames.until_caught_up()
        ask = read_ask(frame)
        self._reply(frame, await self.asks.for_rows(ask, standing_in(ask), within))

    async def _read(self, frame: Frame, standing_in: Callable[[Ask], Standing]) -> None:
        """Outside a transaction. The store bounds what its glances hold, so they need no lane."""
        if len(frame.body) <= LONGEST_GLANCE:
            await self._frames.until_caught_up()
            ask = read_ask(frame)
            if rows := await self.asks.glance(ask, standing_in(ask)):
                self._reply(frame, rows)
                return
        async with self._reading:
            await self._frames.until_caught_up()
            ask = read_ask(frame)
            self._reply(frame, await self.asks.for_rows(ask, standing_in(ask), None))

    async def _answer_by_itself(self, frame: Frame, action: Scope | None) -> None:
        """For an action or the server, whose asks wait for no other."""
        word = frame.word
        deadline = action.deadline if action else trio.current_time() + self._timeout
        try:
            with self._refusing(frame):
                with trio.move_on_at(deadline):
                    if not self.asks.is_open:
                        await self.asks.open()
                    if word == "begin":
                        standing = self._standing(frame, action, read_ask(frame))
                        await self._transact(frame, Scope("change", standing, deadline))
                    elif word in READS:
                        await self._read(frame, partial(self._standing, frame, action))
                    else:
                        await self._do(frame, action)
                    return
                raise TentError(
                    Code.OUT_OF_TIME,
                    f"The {word.replace('begin', 'transaction')} did not end"
                    f" within the {self._timeout:g} s that a call has.",
                    "Ask for less, or raise boxes.call_timeout.",
                )
        finally:
            self._budget.give_back(frame.cost)

    async def _do(self, frame: Frame, action: Scope | None) -> None:
        word, asks = frame.word, self.asks
        lane = self._writing if word in WRITES else self._reading
        async with self._going_out if word in OUTSIDE else lane:
            await self._frames.until_caught_up()
            ask = read_ask(frame)
            standing = self._standing(frame, action, ask)
            if word == "caller":
                self._reply(frame, asks.for_caller(standing))
            elif word in OUTSIDE:
                self._reply(frame, await asks.for_outside(ask))
            else:
                self._reply(frame, await asks.for_rows(ask, standing, None))

    async def _transact(self, frame: Frame, scope: Scope) -> None:
        """`frame` is answered twice: with the transaction's number, and with how it ended."""
        with self._open(scope) as number:
            self._frames.send(b"begun", number, frame.ask, b"")
            await self._see_through(scope)
            self._reply(frame, b"null")

    def _standing(self, frame: Frame, action: Scope | None, ask: Ask) -> Standing:
        claimed = ask.pop("as", None)
        if claimed is not None and not isinstance(claimed, str):
            raise no_call_under_way()

        def standing() -> Caller | None:
            if action and frame.scope in self._scopes:
                return action.standing()
            if not action and claimed is None:
                return None
            if not action and claimed in self._visitors:
                return self._visitors[claimed][-1]
            raise no_call_under_way()

        return standing

    @contextlib.contextmanager
    def _refusing(self, frame: Frame) -> Iterator[None]:
        try:
            yield
        except TentError as error:
            self._refuse(frame, error)
        except Exception:
            logger.exception("A %s for %s failed", frame.word, self._box.workspace)
            self._refuse(frame, internal_error())

    def _reply(self, frame: Frame, value: bytes) -> None:
        self._frames.send(b"value", frame.scope, frame.ask, value)

    def _refuse(self, frame: Frame, error: TentError) -> None:
        if frame.word not in ENDS:
            self._frames.send(
                b"error", frame.scope, frame.ask, json.dumps(error.to_json()).encode()
            )


class _ThrownError(Exception):
    """Leaves a transaction's block without a commit."""


def _check_allowed(frame: Frame, scope: Scope) -> None:
    if frame.word in WRITES and scope.kind == "query":
        raise TentError(Code.FORBIDDEN, "A query cannot write.", "Make it a change.")
    if frame.word not in READS and frame.word not in WRITES:
        message = f"A {scope.kind} can only {'read' if scope.kind == 'query' else 'use'} tables."
        raise TentError(Code.FORBIDDEN, message, "Make it an action.")
