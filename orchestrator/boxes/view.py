"""One workspace's view of the pool."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from orchestrator.base.tasks import Background
from orchestrator.boxes.box import Box
from orchestrator.boxes.lifecycle import State
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.pool import Pool
from orchestrator.boxes.queue import FairQueue
from orchestrator.boxes.runtime import Kind
from orchestrator.boxes.tenant import Tenant


class Boxes:
    """It starts no box once the workspace's work has ended."""

    def __init__(self, pool: Pool, tenant: Tenant, background: Background) -> None:
        self.tenant = tenant
        self.workspace = tenant.workspace
        self.log = tenant.log
        self.config = pool.config
        self.background = background
        self.account = pool.accounts.of(tenant.owner)
        self._pool = pool
        self._builds_on = pool.runtimes.choose(tenant, Kind.BUILD)

    def start(self, kind: Kind, on_visit: OnVisit | None = None) -> Box:
        self.background.check_open()
        return self._pool.start(kind, self.tenant, on_visit)

    def has_warm(self, kind: Kind) -> bool:
        return self._pool.has_warm(kind, self.tenant)

    def are_any_awaited(self) -> bool:
        """Whether any workspace on the host has a box that is still starting."""
        return any(box.tenant and box.state is State.STARTING for box in self._pool.all())

    def all(self) -> list[Box]:
        """Those of this side."""
        return [box for box in self._pool.boxes(self.workspace) if box.tenant is self.tenant]

    def check_space(self) -> None:
        """On the host's disk, and within the owner's quota. Any thread may call it."""
        self._pool.host.check_space()
        self.account.check_disk(self.workspace)

    def building(self) -> AbstractAsyncContextManager[None]:
        """Hold one of the host's slots for builds."""
        return self._working(Kind.BUILD, self._pool.builds)

    def installing(self) -> AbstractAsyncContextManager[None]:
        return self._working(Kind.PACKAGE, self._pool.installs)

    async def until_mended(self) -> bool:
        return await self._pool.until_mended(self._builds_on)

    @asynccontextmanager
    async def _working(self, kind: Kind, slots: FairQueue[object]) -> AsyncIterator[None]:
        self._pool.host.check_space()
        await self.account.measure_if_short()
        if not any(box.spec.kind is kind and box.alive for box in self.all()):
            await self._builds_on.prepare(kind)  # which may take minutes, and needs no slot
        async with slots.entered(self.tenant.queues_as, self):
            with self.tenant.build_time:
                yield
