"""Plays one case against the rig, over socket pairs and on a clock that jumps."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from unittest import mock

import trio
import trio.testing

from orchestrator import Caller
from orchestrator.door import Pool
from tests.door.fuzz.cases import Case, Flaw, Leaving, Visitor, tail_for, user_for
from tests.door.fuzz.reading import asks_to_upgrade, read_request
from tests.door.rig import open_descriptors, open_rig

# Longer than any limit of the door's, which lets a begun response be silent for ever.
_ROOMS_PATIENCE = 200
_LONGEST_CASE = 3600
_LONGEST_FAREWELL = 10
_GONE = (trio.BrokenResourceError, trio.ClosedResourceError)


@dataclass
class Transcript:
    visitors_got: list[bytearray]
    rooms_got: list[bytearray] = field(default_factory=list)
    """By connection."""
    flaws: set[Flaw] = field(default_factory=set)
    """Of the answers that the room began."""
    troubles: list[str] = field(default_factory=list)
    """What was logged, never ended, or was left behind."""


def play(case: Case) -> Transcript:
    transcript = Transcript([bytearray() for _ in case.visitors])
    log, logger = BufferingHandler(1000), logging.getLogger("orchestrator")
    log.setLevel(logging.WARNING)
    # trio shuffles its tasks. These are the switches that it keeps for Hypothesis.
    scheduler = trio._core._run
    scheduler._r.seed(case.name)
    with (
        mock.patch.object(scheduler, "_ALLOW_DETERMINISTIC_SCHEDULING", True),
        mock.patch.object(logger, "handlers", [log]),
    ):
        trio.run(_Play(case, transcript).run, clock=trio.testing.MockClock(autojump_threshold=0))
    transcript.troubles += [f"logged: {log.format(record)}" for record in log.buffer]
    return transcript


class _Play:
    def __init__(self, case, transcript):
        self._case, self._transcript = case, transcript
        # Held, or the garbage collector would close what the door forgets to.
        self._doors_ends = []

    async def run(self):
        troubles = self._transcript.troubles
        async with open_rig() as rig:
            self._rig, before = rig, open_descriptors()
            rig.identify, rig.site = _identify, self._forward
            rig.pool = Pool(self._connect)
            with trio.move_on_after(_LONGEST_CASE) as limit:
                async with trio.open_nursery() as nursery:
                    for pair in zip(
                        self._case.visitors, self._transcript.visitors_got, strict=True
                    ):
                        nursery.start_soon(self._visit, *pair)
            if limit.cancelled_caught:
                troubles.append("the case never ended")
            rig.pool.close()
            await trio.sleep(_LONGEST_FAREWELL)
            left = {
                "descriptors": open_descriptors() - before,
                "open requests": rig.traffic.open,
                "seats": rig.door.connections,
            }
            troubles += [f"{what} left behind: {count}" for what, count in left.items() if count]
        for end in self._doors_ends:
            end.close()

    async def _forward(self, exchange):
        tail = tail_for(exchange.request.path.encode("latin-1"))
        await exchange.forward(self._rig.pool, head_timeout=30, page_tail=tail)

    def _socket_pair(self):
        ours, doors = trio.socket.socketpair()
        self._doors_ends.append(doors)
        return trio.SocketStream(ours), trio.SocketStream(doors)

    async def _visit(self, visitor: Visitor, got):
        ours, doors = self._socket_pair()
        farewell = trio.CancelScope()

        async def attend():
            with farewell:
                await self._rig.door.attend(doors, self._rig.look_up)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(attend)
            async with ours:
                await _be_a_visitor(visitor, ours, got)
            farewell.deadline = trio.current_time() + _LONGEST_FAREWELL
        if farewell.cancelled_caught:
            self._transcript.troubles.append("the door went on after its visitor had left")

    async def _connect(self):
        ours, doors = self._socket_pair()
        self._transcript.rooms_got.append(got := bytearray())
        self._rig.nursery.start_soon(self._be_a_room, ours, doors, got)
        return doors

    async def _be_a_room(self, stream, doors, got):
        async def receive():
            with trio.fail_after(_ROOMS_PATIENCE):
                data = await stream.receive_some(2**20)
            if not data:
                raise EOFError
            got.extend(data)

        with stream.socket, suppress(EOFError, trio.TooSlowError, *_GONE):
            start = 0
            while True:
                while not (asked := read_request(bytes(got[start:]))).head:
                    await receive()
                head = asked.head
                answer = self._case.answer(head.method, head.target, upgrade=asks_to_upgrade(head))
                self._transcript.flaws.add(answer.flaw)
                if answer.flaw is Flaw.EARLY:
                    await _send(stream, answer.packets)
                    if answer.closes:
                        return
                while not asked.is_whole:
                    await receive()
                    asked = read_request(bytes(got[start:]))
                start = len(got) - len(asked.rest)
                if answer.flaw is not Flaw.EARLY:
                    await _send(stream, answer.packets)
                if answer.flaw is Flaw.RESET:
                    await doors.send_all(b"left unread, which makes a reset of the close")
                if answer.closes:
                    return
                while asks_to_upgrade(head) and head.target.startswith(b"/socket"):
                    await receive()


async def _identify(request, *, anonymous):
    user = user_for(request.path.encode("latin-1"))
    return Caller(user) if user else None


async def _be_a_visitor(visitor, stream, got):
    async def listen():
        with suppress(*_GONE):
            async for data in stream:
                got.extend(data)

    async with trio.open_nursery() as nursery:
        if visitor.leaving is not Leaving.RESETTING:
            nursery.start_soon(listen)
        with suppress(*_GONE):
            await _send(stream, visitor.packets)
            await trio.sleep(visitor.stays)
            if visitor.leaving is Leaving.HALF_CLOSING:
                await stream.send_eof()
        if visitor.leaving is Leaving.CLOSING:
            nursery.cancel_scope.cancel()


async def _send(stream, packets):
    for pause, data in packets:
        if pause:
            await trio.sleep(pause)
        await stream.send_all(data)
