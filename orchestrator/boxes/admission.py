"""How many boxes the host takes, and which one gives way when it is full."""

from contextlib import AbstractAsyncContextManager

from orchestrator.base.quantities import MB
from orchestrator.boxes.box import Box
from orchestrator.boxes.host import Host
from orchestrator.boxes.queue import FairQueue
from orchestrator.boxes.runtime import Kind

# One workspace's build box, room and browser box run however little memory the host reports.
ALWAYS_ADMITTED = 3
# A young box has yet to take the memory that it will, so it is counted at a usual size.
YOUNG_SECONDS = 10.0
USUAL_MEMORY = {Kind.BUILD: 300 * MB, Kind.ROOM: 50 * MB, Kind.BROWSER: 300 * MB}


class Admission:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._config = host.config
        setting = "boxes.max_boxes or boxes.total_memory, or add memory"
        self.queue = FairQueue[Box](self._make_room, self._config.queue_timeout, "box", setting)

    def admitted(self, owner: str, box: Box) -> AbstractAsyncContextManager[None]:
        return self.queue.entered(owner, box)

    def has_room_to_spare(self, kind: Kind) -> bool:
        return not self.queue.waiting and self._fits(kind)

    def relieve_the_host(self) -> None:
        """Boxes grow after they were admitted, and other programs do too."""
        if len(self.queue.inside) > ALWAYS_ADMITTED and self._host.spare_memory() < 0:
            self._put_one_to_sleep()
        self.queue.look_again()

    def _make_room(self, owner: str, box: Box) -> bool:
        if self._fits(box.spec.kind):
            return True
        if box.tenant:
            self._put_one_to_sleep()
        else:
            box.stop()  # a warm box is not worth another's sleep
        return False

    def _fits(self, kind: Kind) -> bool:
        boxes, config = self.queue.inside, self._config
        limits = sum(box.spec.limits.memory for box in boxes) + config.limits(kind).memory
        if len(boxes) >= config.max_boxes or limits > (config.total_memory or limits):
            return False
        young = [box.spec.kind for box in boxes if box.age < YOUNG_SECONDS]
        coming = sum(USUAL_MEMORY[one] for one in (*young, kind))
        return len(boxes) < ALWAYS_ADMITTED or coming <= self._host.spare_memory()

    def _put_one_to_sleep(self) -> None:
        boxes = self.queue.inside
        if not all(box.alive for box in boxes):
            return  # one is on its way out, which may be enough
        if idle := [box for box in boxes if box.can_give_way]:
            max(idle, key=lambda box: (not box.tenant, box.idle_seconds)).stop()
