"""Which room answers for one side. It starts on need, and again after a new version or a death."""

import math
from collections.abc import Mapping

import trio

from orchestrator.base.backoff import Backoff
from orchestrator.base.bundle import Bundle
from orchestrator.base.errors import TentError
from orchestrator.boxes.failures import is_no_fault_of_the_project
from orchestrator.boxes.view import Boxes
from orchestrator.engine.calls.desk import OverdueError
from orchestrator.engine.room import Room, Supplies

MAX_DRAINING = 4
SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
# A request sits out a pause up to this long. During a longer one it is told the cause at once.
LONGEST_HELD = 2.0
# A room that lives this long is not one that keeps dying.
PROVEN_AFTER = 60.0
# How long those under way are waited for. Streams would never end.
LAST_REQUESTS = 2.0


class Rooms:
    def __init__(self, boxes: Boxes, supplies: Supplies) -> None:
        self._boxes = boxes
        self._supplies = supplies
        self._room: Room | None = None
        self._on_trial: Room | None = None
        self._draining: list[Room] = []
        self._backoff = Backoff(SHORTEST_PAUSE, LONGEST_PAUSE)
        self._cause: TentError | None = None

    async def try_out(
        self, bundle: Bundle, env: Mapping[str, str] | None = None, seconds: float = 0
    ) -> Room:
        """A room that has started and stayed up for `seconds`. It is on trial until `swap`."""
        room = Room(self._boxes, bundle, self._supplies, self._note_end, env, on_trial=True)
        self._on_trial = room
        with room.about_to_take_over():
            await room.ready()
            if seconds:
                await trio.sleep(seconds)
                if trial := room.used_trial:  # Its time begins once it has its rows.
                    async with trial.copying:
                        pass
                    await trio.sleep(seconds)
                await room.raise_if_dead_or_stuck()
        return room

    def swap(self, room: Room | None, *, even_if_unneeded: bool = False) -> None:
        if room and not room.end_trial():
            room.box.stop()
            room = None
        old, self._room, self._on_trial = self._room, room, None
        self.forgive()
        if old and old.box.alive:
            self._drain(old)
        elif room and not even_if_unneeded:
            room.box.stop()  # it was a trial: no request has needed a room

    async def let_requests_end(self) -> list[Room]:
        """Wait a little for those under way. Gives the rooms that had any, or might have."""
        rooms = [*self._draining, *([self._room] if self._room else [])]
        with trio.move_on_after(LAST_REQUESTS):
            for room in rooms:
                await room.box.usage.until_unused()
        return rooms

    async def stop_all(self) -> None:
        for room in await self.let_requests_end():
            room.box.stop()

    async def sit_out_a_pause(self) -> None:
        """Wait until a room may start, or raise why the last one died."""
        if self._room and not self._is_up and not self._room.box.failure:
            with self._room.box.until_stopped():  # its link has closed, and the cause is to come
                await trio.sleep_forever()
        while self._cause and not self._is_up and (left := self._backoff.seconds_left):
            if left > LONGEST_HELD:
                again = f"It keeps failing, so the next start is in {math.ceil(left)} s."
                raise TentError(self._cause.code, self._cause.message, f"{self._cause.fix} {again}")
            await trio.sleep(left)

    def at_hand(self) -> Room | None:
        """The room, if it can take a request this instant."""
        room = self._room
        return room if room and room.is_ready and room.box.alive else None

    def current(self, bundle: Bundle) -> Room:
        if not self._room or not self._room.box.alive:
            self._room = self._start(bundle)
        return self._room

    def touch(self) -> None:
        if self._room:
            self._room.box.usage.touch()

    def forgive(self) -> None:
        self._backoff.reset()
        self._cause = None

    def rest(self) -> None:
        self._draining = [old for old in self._draining if old.box.alive]
        if not self._is_up:
            self._room = None

    @property
    def _is_up(self) -> bool:
        return bool(self._room and self._room.box.alive)

    def _start(self, bundle: Bundle) -> Room:
        return Room(self._boxes, bundle, self._supplies, self._note_end)

    def _note_end(self, room: Room, failure: TentError) -> None:
        if room is self._on_trial:
            self._on_trial = None
            return
        if not self._room or room.bundle.version != self._room.bundle.version:
            return  # an old version's
        if room.box.age > PROVEN_AFTER:
            self.forgive()
        if not is_no_fault_of_the_project(failure) and not isinstance(failure, OverdueError):
            self._cause = failure
            self._backoff.note_failure()

    def _drain(self, room: Room) -> None:
        self._draining = [old for old in self._draining if old.box.alive] + [room]
        if len(self._draining) > MAX_DRAINING:
            self._draining[0].box.stop()
        self._boxes.background.start(room.drain)
