"""A workspace's live side: what it serves, and what it keeps on disk."""

import contextlib
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.folders import disk_errors
from orchestrator.base.tasks import Job
from orchestrator.base.usage import Usage
from orchestrator.boxes.view import Boxes
from orchestrator.builds.bundles import Bundles
from orchestrator.builds.packages.dependencies import Dependencies
from orchestrator.door import AssetCache
from orchestrator.engine.engine import Engine
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.room import Supplies
from orchestrator.engine.rooms import Rooms


class LiveSide:
    def __init__(
        self,
        folder: Path,
        boxes: Boxes,
        holdings: Holdings,
        dependencies: Dependencies,
        env: Callable[[], Mapping[str, str]],
        cache: AssetCache,
        check_space: Callable[[], None],
    ) -> None:
        self.boxes = boxes
        self.holdings = holdings
        self.dependencies = dependencies
        self.bundles = Bundles(folder / "bundles", check_space)
        self.visits = Usage()
        self.rooms = Rooms(boxes, Supplies(env, dependencies.furnish, holdings))
        self.engine = Engine(self.rooms, holdings, cache, self.load, self.visits.touch, None)
        self._folder = folder
        self._waking: Job[None] | None = None

    @property
    def version(self) -> str | None:
        return self.engine.version

    async def load(self, version: str) -> Bundle:
        return await trio.to_thread.run_sync(self.bundles.load, version)

    async def adopt(self, bundle: Bundle) -> Bundle:
        with disk_errors("make the live side's folder"):
            await trio.Path(self._folder).mkdir(0o700, exist_ok=True)
        return await trio.to_thread.run_sync(self.bundles.adopt, bundle)

    async def take_snapshot(self, release: int) -> None:
        """Of the data as it is before this release."""
        if self.holdings.has_store:
            taken = await trio.to_thread.run_sync(self._snapshots)
            latest = taken[max(taken)] if taken else None
            await self.holdings.store.snapshot(self._folder / f"snapshots/{release}.db", latest)

    async def tidy(self, earlier: Collection[str], releases: Collection[int]) -> None:
        """Keep what is served, the bundles of these versions, and these releases' snapshots."""
        keep = [*self.engine.outgoing]
        if served := await self.engine.bundle():
            keep.append(served)
        for version in earlier:
            # One that cannot be read just now keeps all: its files are not known.
            keep.append(await self.load(version))

        def prune() -> None:
            self.bundles.prune(keep)
            kept = {path for number, path in self._snapshots().items() if number in releases}
            with contextlib.suppress(OSError):
                for path in {*(self._folder / "snapshots").iterdir()} - kept:
                    path.unlink()

        await trio.to_thread.run_sync(prune)

    def keep_up(self) -> None:
        """Start the room unless it is up, without waiting for it."""
        if not self._waking or self._waking.done.is_set():
            self._waking = self.boxes.background.start(self.engine.keep_up)

    async def rest(self) -> None:
        self.engine.rest()
        await self.holdings.rest()

    def _snapshots(self) -> dict[int, Path]:
        folder = self._folder / "snapshots"
        with disk_errors("list the live side's snapshots"):
            names = os.listdir(folder) if folder.exists() else []
        numbers = {name.removesuffix(".db"): folder / name for name in names}
        return {int(number): path for number, path in numbers.items() if number.isdecimal()}
