"""The test data as it was before and after each of the latest turns."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import trio

from orchestrator.engine.holdings import Holdings


class Snapshots:
    __slots__ = ("_folder", "_holdings", "_latest")

    def __init__(self, folder: Path, holdings: Holdings) -> None:
        self._folder = folder
        self._holdings = holdings
        self._latest: Path | None = None

    async def take(self, turn: str, when: Literal["before", "after"]) -> int:
        """Gives the store's count of changes. Data that has not changed takes no more space."""
        path = self._folder / f"{turn}.{when}"
        like = self._latest if self._latest and self._latest.exists() else None
        count = await self._holdings.store.snapshot(path, like)
        self._latest = path
        return count

    def has(self, turn: str) -> bool:
        return (self._folder / f"{turn}.before").exists()

    async def restore(self, turn: str) -> None:
        await self._holdings.store.restore(self._folder / f"{turn}.before")

    async def keep_only(self, turns: Collection[str]) -> None:
        def prune() -> None:
            with contextlib.suppress(OSError):  # The next turn tries again.
                for name in os.listdir(self._folder):
                    if name.partition(".")[0] not in turns:
                        (self._folder / name).unlink()

        await trio.to_thread.run_sync(prune)
