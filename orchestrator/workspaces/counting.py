"""Keeps each side's totals, and tells the `counting` hook what has been added to them."""

import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import astuple
from operator import add, sub
from typing import Any, NoReturn, get_args

import trio

from orchestrator.base.config import DoorConfig
from orchestrator.base.counts import Counted, Stopwatch
from orchestrator.base.errors import TentError
from orchestrator.base.shapes.workspaces import Counts, Side
from orchestrator.base.tasks import called, open_nursery
from orchestrator.door import Traffic
from orchestrator.workspaces.records import Record, Records

INTERVAL = 5.0
HOOK_TIMEOUT = 10.0

CountingHook = Callable[[Counted], Awaitable[object] | object]
# The fields of `Counts` in order. Thousands of sleepers are read in each round, and this is cheap.
_Reading = tuple[Any, ...]
_NOTHING: _Reading = astuple(Counts())

logger = logging.getLogger(__name__)


class Meter:
    """One side's."""

    def __init__(self, record: Record, side: Side, door: DoorConfig) -> None:
        self.workspace = record.id
        self.side = side
        self.traffic = Traffic(door.rate, door.open_requests)
        self.build_time, self.box_time = Stopwatch(), Stopwatch()
        self.stored = self.reported = _NOTHING
        self._owner = record.owner.id if record.owner else None
        self._earlier = astuple(record.usage[side]) if side in record.usage else _NOTHING

    def read(self) -> _Reading:
        """Since this orchestrator began."""
        traffic = self.traffic
        passed = (traffic.requests, traffic.calls, traffic.bytes_in, traffic.bytes_out)
        return (*passed, self.build_time.seconds, self.box_time.seconds)

    def total(self) -> Counts:
        return Counts(*_rounded(map(add, self._earlier, self.read())))

    def unreported(self, reading: _Reading) -> Counted:
        added = _rounded(map(sub, reading, self.reported))
        return Counted(*added, workspace=self.workspace, side=self.side, owner=self._owner)


Meters = Mapping[Side, Meter]


def totals(meters: Meters) -> dict[Side, Counts]:
    return {side: meter.total() for side, meter in meters.items()}


class Counting:
    def __init__(self, records: Records, door: DoorConfig, hook: CountingHook | None) -> None:
        self._records = records
        self._door = door
        self._hook = hook
        self._by_workspace: dict[str, Meters] = {}
        self._of_the_removed: list[Meter] = []

    def meters(self, record: Record) -> Meters:
        if record.id not in self._by_workspace:
            sides = get_args(Side)
            self._by_workspace[record.id] = {one: Meter(record, one, self._door) for one in sides}
        return self._by_workspace[record.id]

    def all(self) -> list[Meter]:
        return [meter for meters in self._by_workspace.values() for meter in meters.values()]

    def forget(self, workspace_id: str) -> None:
        """The hook still hears of what it used last."""
        meters = self._by_workspace.pop(workspace_id)
        if self._hook:
            self._of_the_removed += meters.values()

    async def store(self) -> None:
        changed = {meter: now for meter in self.all() if (now := meter.read()) != meter.stored}
        usage = {one.workspace: totals(self._by_workspace[one.workspace]) for one in changed}
        with contextlib.suppress(TentError):  # A full disk: the next round tries again.
            if usage:
                await self._records.set_usage(usage)
            for meter, reading in changed.items():
                meter.stored = reading

    async def report(self) -> None:
        """What the hook fails to take is part of its next call."""
        failure = None
        for meter in [*self._of_the_removed, *self.all()]:
            if self._hook and (reading := meter.read()) != meter.reported:
                try:
                    # Shielded: a call cut short may have taken effect, and would be repeated.
                    with trio.fail_after(HOOK_TIMEOUT, shield=True):
                        await called(self._hook(meter.unreported(reading)))
                    meter.reported = reading
                except Exception as error:
                    failure = error
                await trio.lowlevel.checkpoint()
        self._of_the_removed = [
            one for one in self._of_the_removed if one.traffic.open or one.read() != one.reported
        ]
        if failure:
            logger.error("The counting hook failed, and will be called again.", exc_info=failure)


@contextlib.asynccontextmanager
async def open_counting(
    records: Records, door: DoorConfig, hook: CountingHook | None
) -> AsyncIterator[Counting]:
    counting = Counting(records, door, hook)
    try:
        async with open_nursery() as nursery:
            # Apart, so that a slow hook does not keep the totals from the disk.
            nursery.start_soon(_again_and_again, counting.store)
            if hook:
                nursery.start_soon(_again_and_again, counting.report)
            yield counting
    finally:
        with trio.move_on_after(HOOK_TIMEOUT, shield=True):
            await counting.store()
            await counting.report()


async def _again_and_again(work: Callable[[], Awaitable[None]]) -> NoReturn:
    while True:
        await trio.sleep(INTERVAL)
        await work()


def _rounded(values: Iterator[Any]) -> _Reading:
    return tuple(round(value, 6) for value in values)
