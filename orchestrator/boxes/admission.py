"""How many boxes the host takes, and each owner may have, and which one gives way past that."""

import math
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager

from orchestrator.base.errors import Code
from orchestrator.base.quantities import MB
from orchestrator.boxes.accounts import Accounts
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import HostFullError
from orchestrator.boxes.host import Host
from orchestrator.boxes.queue import FairQueue
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.tenant import Tenant

# One workspace's build box, room and browser box run however little memory the host reports.
ALWAYS_ADMITTED = 3
# A young box has yet to take the memory that it will, so it is counted at a usual size.
YOUNG_SECONDS = 10.0
USUAL_MEMORY = {
    Kind.BUILD: 300 * MB,
    Kind.ROOM: 50 * MB,
    Kind.BROWSER: 300 * MB,
    Kind.PACKAGE: 300 * MB,
}


class Admission:
    def __init__(self, host: Host, accounts: Accounts, boxes_are_here: bool) -> None:
        self._host = host
        self._boxes_are_here = boxes_are_here
        self._accounts = accounts
        self._config = host.config
        setting = "boxes.max_boxes or boxes.total_memory, or add memory"
        self.queue = FairQueue[Box](
            self._make_room,
            self._config.queue_timeout,
            "box",
            setting,
            self._must_stand_aside,
            self._over_the_quota,
        )

    def admitted(self, owner: str, box: Box) -> AbstractAsyncContextManager[None]:
        return self.queue.entered(owner, box)

    def has_room_to_spare(self, kind: Kind, tenant: Tenant | None = None) -> bool:
        if self.in_the_way(tenant, kind):
            return False
        crowded = kind is Kind.BROWSER and not self._takes_another_browser()
        return not self.queue.waiting and not crowded and self._fits(kind)

    def boxes_of(self, owner: str | None) -> list[Box]:
        return [box for box in self.queue.inside if box.tenant and box.tenant.owner == owner]

    def in_the_way(self, tenant: Tenant | None, kind: Kind) -> list[Box]:
        """The owner's boxes of which one must go, before their quota allows another."""
        if not tenant or (most := self._accounts.most_boxes(tenant.owner)) is None:
            return []
        theirs = self.boxes_of(tenant.owner)
        browsers = [box for box in theirs if box.spec.kind is Kind.BROWSER]
        # As on the host, browser boxes alone must never fill it.
        if kind is Kind.BROWSER and len(browsers) >= most - 1:
            return browsers
        return theirs if len(theirs) >= most else []

    def relieve_the_host(self) -> None:
        """Boxes grow after they were admitted, and other programs do too."""
        if len(self.queue.inside) > ALWAYS_ADMITTED and self._spare_memory() < 0:
            _put_one_to_sleep(self.queue.inside)
        self.queue.look_again()

    def _make_room(self, owner: str, box: Box) -> bool:
        if self._fits(box.spec.kind):
            return True
        if box.tenant:
            _put_one_to_sleep(self.queue.inside)
        else:
            box.stop()  # a warm box is not worth another's sleep
        return False

    def _must_stand_aside(self, box: Box) -> bool:
        if in_the_way := self.in_the_way(box.tenant, box.spec.kind):
            _put_one_to_sleep(in_the_way)
            return True
        return self._is_a_browser_too_many(box)

    def _over_the_quota(self, box: Box) -> HostFullError | None:
        if not box.tenant or not self.in_the_way(box.tenant, box.spec.kind):
            return None
        return HostFullError(
            Code.OVER_LIMIT,
            f"The owner's quota of boxes is {self._accounts.most_boxes(box.tenant.owner):,},"
            f" and none came free in {self._config.queue_timeout:g} s.",
            "Try again later. The operator can raise quotas.boxes.",
        )

    def _is_a_browser_too_many(self, box: Box) -> bool:
        if box.spec.kind is not Kind.BROWSER or self._takes_another_browser():
            return False
        _put_one_to_sleep(self._browsers())
        return True

    def _takes_another_browser(self) -> bool:
        """An eval holds its browser box while it waits for a build or a room.

        So browser boxes alone must never fill the host, or all would wait for each other.
        """
        config, browsers = self._config, self._browsers()
        largest = max(Kind.BUILD, Kind.ROOM, key=lambda kind: config.limits(kind).memory)
        if not self._within_the_caps(browsers, Kind.BROWSER, largest):
            return False
        return len(browsers) < len(self.queue.inside) or self._has_memory_for(Kind.BROWSER)

    def _fits(self, kind: Kind) -> bool:
        boxes = self.queue.inside
        is_awaited = kind is not Kind.BROWSER and len(self._browsers()) == len(boxes)
        return self._within_the_caps(boxes, kind) and (is_awaited or self._has_memory_for(kind))

    def _within_the_caps(self, boxes: Collection[Box], *more: Kind) -> bool:
        config = self._config
        limits = [*(box.spec.limits for box in boxes), *map(config.limits, more)]
        memory = sum(one.memory for one in limits)
        return len(limits) <= config.max_boxes and memory <= (config.total_memory or memory)

    def _has_memory_for(self, kind: Kind) -> bool:
        boxes = self.queue.inside
        young = [box.spec.kind for box in boxes if box.age < YOUNG_SECONDS]
        coming = sum(USUAL_MEMORY[one] for one in (*young, kind))
        return len(boxes) < ALWAYS_ADMITTED or coming <= self._spare_memory()

    def _spare_memory(self) -> float:
        """A cluster's memory is its scheduler's concern."""
        return self._host.spare_memory() if self._boxes_are_here else math.inf

    def _browsers(self) -> list[Box]:
        return [box for box in self.queue.inside if box.spec.kind is Kind.BROWSER]


def _put_one_to_sleep(boxes: Collection[Box]) -> None:
    if any(box.failure for box in boxes):
        return  # one is on its way out, which may be enough
    if idle := [box for box in boxes if box.can_give_way]:
        max(idle, key=lambda box: (not box.tenant, not _is_live(box), box.idle_seconds)).stop()


def _is_live(box: Box) -> bool:
    return bool(box.tenant and box.tenant.side == "live" and box.spec.kind is Kind.ROOM)
