"""All the boxes of one home."""

import contextlib
import logging
import os
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass

import trio

from orchestrator.base.config import BoxesConfig
from orchestrator.base.errors import TentError
from orchestrator.base.folders import disk_errors, remove_tree
from orchestrator.base.home import Home
from orchestrator.base.logs import Log
from orchestrator.base.tasks import Background, open_nursery
from orchestrator.boxes.box import Box
from orchestrator.boxes.link import OnVisit
from orchestrator.boxes.runtime import BoxSpec, Kind, Runtime

# Past this, a daemon starts each container more slowly than it would have by turns.
PARALLEL_STARTS = max(4, os.cpu_count() or 1)

logger = logging.getLogger(__name__)


class Pool:
    def __init__(
        self, home: Home, config: BoxesConfig, runtime: Runtime, nursery: trio.Nursery
    ) -> None:
        self.config = config
        self.runtime = runtime
        self._home = home
        self._nursery = nursery
        self._boxes: dict[str, Box] = {}
        self._starts = trio.CapacityLimiter(PARALLEL_STARTS)

    def start(self, kind: Kind, workspace: str, log: Log, on_visit: OnVisit | None = None) -> Box:
        """Returns at once, so that the caller can fill the box's folder while it starts."""
        box_id = secrets.token_hex(6)
        spec = BoxSpec(box_id, kind, self.config.limits(kind), self._home.boxes / box_id)
        with disk_errors("make a box's folders"):
            self._home.boxes.mkdir(0o700, exist_ok=True)
            spec.given.mkdir(parents=True)
            spec.given.chmod(0o755)
        box = self._boxes[box_id] = Box(spec, workspace, log, on_visit)
        self._nursery.start_soon(self._keep, box)
        return box

    def boxes(self, workspace: str | None = None) -> list[Box]:
        return [box for box in self._boxes.values() if workspace in (None, box.workspace)]

    async def remove(self, workspace: str) -> None:
        while boxes := self.boxes(workspace):
            for box in boxes:
                box.stop()
            await boxes[0].gone.wait()

    async def remove_strays(self) -> None:
        """Remove what an orchestrator that was killed left of this home's boxes."""
        try:
            for listed in await self.runtime.list():
                if listed.box not in self._boxes:
                    await self.runtime.remove(listed.id)
            with disk_errors("delete the folders of old boxes"):
                for folder in list(self._home.boxes.glob("*")):
                    if folder.name not in self._boxes:
                        await trio.to_thread.run_sync(remove_tree, folder)
        except TentError as error:
            logger.warning("%s %s", error.message, error.fix)

    async def _keep(self, box: Box) -> None:
        try:
            await box.live(self.runtime, self._starts)
        finally:
            del self._boxes[box.spec.id]


@dataclass(frozen=True, slots=True)
class Boxes:
    """One workspace's view of the pool. It starts no box once the workspace's work has ended."""

    pool: Pool
    workspace: str
    log: Log
    background: Background

    def start(self, kind: Kind, on_visit: OnVisit | None = None) -> Box:
        self.background.check_open()
        return self.pool.start(kind, self.workspace, self.log, on_visit)


@contextlib.asynccontextmanager
async def open_pool(home: Home, config: BoxesConfig, runtime: Runtime) -> AsyncIterator[Pool]:
    async with open_nursery() as nursery:
        pool = Pool(home, config, runtime, nursery)
        nursery.start_soon(pool.remove_strays)
        yield pool
