"""All the boxes of one home."""

import contextlib
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import trio

from orchestrator.base.config import Config
from orchestrator.base.errors import TentError
from orchestrator.base.events import Events
from orchestrator.base.folders import disk_errors
from orchestrator.base.home import Home
from orchestrator.base.tasks import one_round, open_nursery
from orchestrator.boxes.accounts import Accounts
from orchestrator.boxes.admission import Admission
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import StoppedError
from orchestrator.boxes.host import Host
from orchestrator.boxes.keeper import Keeper
from orchestrator.boxes.ledger import Ledger
from orchestrator.boxes.lifecycle import State
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.queue import slots
from orchestrator.boxes.quota import Quota
from orchestrator.boxes.reaper import Reaper
from orchestrator.boxes.runtime import BoxSpec, Kind, Runtime
from orchestrator.boxes.tenant import Tenant
from orchestrator.boxes.warm import WarmBoxes

ROUND_INTERVAL = 0.5
MEASURING_THREADS = 2


@dataclass(frozen=True, slots=True)
class Runtimes:
    boxed: Runtime
    local: Runtime

    def choose(self, tenant: Tenant | None, kind: Kind) -> Runtime:
        """A page can load anybody's script, so even a trusted workspace's browser has a box."""
        return self.local if tenant and tenant.trusted and kind is not Kind.BROWSER else self.boxed


class Pool:
    def __init__(
        self,
        home: Home,
        config: Config,
        runtimes: Runtimes,
        ledger: Ledger,
        events: Events,
        nursery: trio.Nursery,
    ) -> None:
        self.config = boxes = config.boxes
        self.runtimes = runtimes
        self.host = Host(home.path, boxes)
        self.accounts = Accounts(home, config.quotas)
        self.admission = Admission(self.host, self.accounts, runtimes.boxed.is_on_this_host)
        timeout = boxes.queue_timeout
        self.starts = slots(boxes.parallel_starts, timeout, "start", "boxes.parallel_starts")
        self.builds = slots(boxes.parallel_builds, timeout, "build", "boxes.parallel_builds")
        # Apart from the builds', or a few long installations would hold up every save.
        self.installs = slots(
            boxes.parallel_builds, timeout, "installation", "boxes.parallel_builds"
        )
        self._settings = config
        self._ledger = ledger
        self._events = events
        self._nursery = nursery
        self._boxes: dict[str, Box] = {}
        self._by_workspace: defaultdict[str, list[Box]] = defaultdict(list)
        self._warm = WarmBoxes(0 if boxes.runtime == "none" else boxes.warm)
        self._measuring = trio.CapacityLimiter(MEASURING_THREADS)
        self._mending: defaultdict[Runtime, trio.Lock] = defaultdict(trio.Lock)
        self._failed_looks = 0
        self.reaper = Reaper((runtimes.boxed, runtimes.local), ledger, self._boxes)

    def start(self, kind: Kind, tenant: Tenant, on_visit: OnVisit | None = None) -> Box:
        """Returns at once, so that the caller can fill the box's folder while it starts."""
        warm = self._warm.take(kind) if self._may_be_warm(kind, tenant) else None
        box = warm or self._new_box(kind, self.runtimes.choose(tenant, kind))
        self._by_workspace[tenant.workspace].append(box)
        box.assign(tenant, on_visit)
        self._nursery.start_soon(self._ledger.add, box.spec, tenant.workspace)
        return box

    def has_warm(self, kind: Kind, tenant: Tenant) -> bool:
        """Whether `start` would give one."""
        return self._may_be_warm(kind, tenant) and self._warm.has(kind)

    def all(self) -> list[Box]:
        return list(self._boxes.values())

    def boxes(self, workspace: str) -> list[Box]:
        return list(self._by_workspace.get(workspace, ()))

    async def until_mended(self, runtime: Runtime) -> bool:
        """Wait until the runtime answers and the disk has room. False if they did at once."""
        before = self._failed_looks
        async with self._mending[runtime]:  # so that one asks for all
            while True:
                with contextlib.suppress(TentError):
                    self.host.check_space()
                    await runtime.list()
                    return self._failed_looks != before
                self._failed_looks += 1
                await trio.sleep(1)

    async def do_the_rounds(self) -> NoReturn:
        while True:
            await trio.sleep(ROUND_INTERVAL)
            # A disk that refuses may do better next time.
            with one_round("the pool"), contextlib.suppress(TentError):
                self.admission.relieve_the_host()
                if self.host.space().shortage:
                    self._free_the_disk()
                elif not any(box.state is State.STARTING for box in self._boxes.values()):
                    self._warm.refill(self._start_warm)

    def _may_be_warm(self, kind: Kind, tenant: Tenant) -> bool:
        # A warm box has been admitted already, as nobody's.
        is_boxed = self.runtimes.choose(tenant, kind) is self.runtimes.boxed
        return is_boxed and not self.admission.in_the_way(tenant, kind)

    def _start_warm(self, kind: Kind) -> Box | None:
        has_room = self.admission.has_room_to_spare(kind)
        return self._new_box(kind, self.runtimes.boxed) if has_room else None

    def _free_the_disk(self) -> None:
        for box in self.all():
            if box.quota and box.state is State.PAUSED and box.can_give_way:
                box.stop()

    def _new_box(self, kind: Kind, runtime: Runtime) -> Box:
        box_id = secrets.token_hex(6)
        spec = BoxSpec(box_id, kind, self.config.limits(kind), runtime.folder / box_id)
        with disk_errors("make a box's folders"):
            runtime.folder.mkdir(0o700, exist_ok=True)
            spec.make_given()
        disk = Host(runtime.folder, self.config, is_remote=not runtime.is_on_this_host)
        quota = Quota(spec, disk, self._measuring) if kind.writes else None
        box = self._boxes[box_id] = Box(
            spec, quota, self._on_state, self.admission.queue.look_again
        )
        self._nursery.start_soon(self._keep, box, runtime)
        return box

    async def _keep(self, box: Box, runtime: Runtime) -> None:
        try:
            if not await Keeper(box, runtime, self._settings).keep(self.admission, self.starts):
                self.reaper.hurry()
        finally:
            del self._boxes[box.spec.id]
            if box.workspace:
                self._by_workspace[box.workspace].remove(box)
                if not self._by_workspace[box.workspace]:
                    del self._by_workspace[box.workspace]
                with trio.CancelScope(shield=True):
                    await self._ledger.remove(box.spec.id)

    def _on_state(self, box: Box) -> None:
        data: dict[str, object] = {"kind": box.spec.kind.value, "box": box.spec.id}
        if box.tenant:
            data["side"] = box.tenant.side
        if box.container:
            data["container"] = box.container.id
        if box.state is State.GONE and box.failure and not isinstance(box.failure, StoppedError):
            data["error"] = box.failure.to_json()
        self._events.emit("box", box.workspace, box.state.value, **data)


async def remove(boxes: Sequence[Box]) -> None:
    for box in boxes:
        box.stop()
    for box in boxes:
        await box.gone.wait()


@contextlib.asynccontextmanager
async def open_pool(
    home: Home, config: Config, runtimes: Runtimes, ledger: Ledger, events: Events
) -> AsyncIterator[Pool]:
    async with contextlib.AsyncExitStack() as at_last, open_nursery() as nursery:
        pool = Pool(home, config, runtimes, ledger, events, nursery)
        at_last.push_async_callback(pool.reaper.finish)
        nursery.start_soon(pool.reaper.run)
        nursery.start_soon(pool.do_the_rounds)
        nursery.start_soon(pool.accounts.keep_measuring)
        yield pool
