"""What each owner has, held against their quotas. A workspace without an owner has none."""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import trio

from orchestrator.base.config_quotas import QuotasConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.base.names import Caller
from orchestrator.base.quantities import format_size
from orchestrator.base.tasks import one_round
from orchestrator.base.worker import in_worker
from orchestrator.boxes.failures import HostFullError
from orchestrator.boxes.quota import REST_FACTOR, measure

ROUND_INTERVAL = 1.0
# A workspace is measured in every round for this long after it has asked for space,
BUSY_FOR = 60.0
# and otherwise this often, for what is written or removed without asking.
MEASURED_EVERY = 600.0
DAY = 86_400.0


@dataclass(slots=True)
class _Held:
    """One workspace."""

    folder: Path
    roles: Sequence[str]
    bytes: int = 0
    asked: float = -math.inf
    measured: float = -math.inf
    has_a_turn: bool = False


class Account:
    def __init__(self, config: QuotasConfig, threads: trio.CapacityLimiter) -> None:
        self.quotas = config.of(())
        self.held: dict[str, _Held] = {}
        self.bytes = 0
        self._config = config
        self._threads = threads
        self._measuring = trio.Lock()
        self._turns_begun = deque[float]()

    @property
    def turns(self) -> int:
        return sum(one.has_a_turn for one in self.held.values())

    @property
    def turns_in_a_day(self) -> int:
        while self._turns_begun and self._turns_begun[0] + DAY <= trio.current_time():
            self._turns_begun.popleft()
        return len(self._turns_begun)

    def add(self, workspace: str, folder: Path, roles: Sequence[str]) -> None:
        self.held[workspace] = _Held(folder, roles)
        if self._config.roles.keys() & roles:
            self._settle_quotas()

    def remove(self, workspace: str) -> None:
        gone = self.held.pop(workspace)
        self.bytes -= gone.bytes
        if self._config.roles.keys() & gone.roles:
            self._settle_quotas()

    def check_turn(self) -> None:
        if self.quotas.turns is not None and self.turns >= self.quotas.turns:
            raise TentError(
                Code.OVER_LIMIT,
                f"The owner's quota of working turns is {self.quotas.turns:,}, and it is used up.",
                "Wait for one to end, or stop it. The operator can raise quotas.turns.",
            )

    def take_an_agents_turn(self) -> None:
        if (most := self.quotas.turns_per_day) is None:
            return
        if self.turns_in_a_day >= most:
            raise TentError(
                Code.OVER_LIMIT,
                f"The owner's quota of turns in 24 hours is {most:,}, and it is used up.",
                "Try again later. The operator can raise quotas.turns_per_day.",
            )
        self._turns_begun.append(trio.current_time())

    def note_turn(self, workspace: str, *, working: bool) -> None:
        if held := self.held.get(workspace):
            held.has_a_turn, held.asked = working, time.monotonic()

    def check_disk(self, workspace: str) -> None:
        """By the last measuring. Any thread may call it."""
        if held := self.held.get(workspace):
            held.asked = time.monotonic()
        if not self.has_space_for(0):
            raise self._over_the_disk(0)

    def has_space_for(self, more: int) -> bool:
        return self.quotas.disk is None or self.bytes + more <= self.quotas.disk

    async def take_space(self, workspace: str, more: int = 0) -> None:
        """It counts at once, so that quick writes cannot slip between two measurings."""
        await self.measure_if_short(more)
        if not self.has_space_for(more):
            raise self._over_the_disk(more)
        if held := self.held.get(workspace):
            held.asked = time.monotonic()
            held.bytes += more
            self.bytes += more

    async def measure_if_short(self, more: int = 0) -> None:
        """So that nothing is refused for what has been removed since."""
        if not self.has_space_for(more):
            await self.measure(self.held)

    async def measure(self, workspaces: Iterable[str]) -> None:
        for workspace in list(workspaces):
            async with self._measuring:  # One owner gets one of the threads.
                if held := self.held.get(workspace):
                    await self._measure(workspace, held)

    def due(self) -> list[str]:
        now = time.monotonic()
        return [
            workspace
            for workspace, held in self.held.items()
            if now - held.asked < BUSY_FOR or now - held.measured > MEASURED_EVERY
        ]

    async def _measure(self, workspace: str, held: _Held) -> None:
        before, held.measured = held.bytes, time.monotonic()
        with contextlib.suppress(OSError):  # It is being made or removed. The last figure stands.
            found = await trio.to_thread.run_sync(
                in_worker, measure, held.folder, math.inf, limiter=self._threads
            )
            if self.held.get(workspace) is held:
                held.bytes += found.bytes - before  # What was taken meanwhile stays counted.
                self.bytes += found.bytes - before

    def _settle_quotas(self) -> None:
        self.quotas = self._config.of({role for one in self.held.values() for role in one.roles})

    def _over_the_disk(self, more: int) -> HostFullError:
        needed = f", this needs {format_size(more)} more" if more else ""
        return HostFullError(
            Code.OVER_LIMIT,
            f"The owner's workspaces take {format_size(self.bytes)} of the disk{needed},"
            f" and their quota is {format_size(self.quotas.disk or 0)}.",
            "Remove files, rows or a workspace. The operator can raise quotas.disk.",
        )


class Accounts:
    def __init__(self, home: Home, config: QuotasConfig) -> None:
        self._home = home
        self._config = config
        self._by_owner: dict[str, Account] = {}
        self._threads = trio.CapacityLimiter(2)
        self._nobodys = Account(QuotasConfig(), self._threads)

    def of(self, owner: str | None) -> Account:
        """An empty one for an owner of nothing, and one without limits for nobody."""
        if owner is None:
            return self._nobodys
        return self._by_owner.get(owner) or Account(self._config, self._threads)

    def most_boxes(self, owner: str | None) -> int | None:
        account = self._by_owner.get(owner or "")
        return account.quotas.boxes if account else None

    def check_another_workspace(self, owner: Caller | None) -> None:
        """By the roles that they have now, whichever their older workspaces were made with."""
        most = self._config.of(owner.roles).workspaces if owner else None
        if owner and most is not None and len(self.of(owner.id).held) >= most:
            raise TentError(
                Code.OVER_LIMIT,
                f"The owner's quota of workspaces is {most:,}, and it is used up.",
                "Remove one. The operator can raise quotas.workspaces.",
            )

    def add(self, workspace: str, owner: Caller | None) -> None:
        if owner:
            account = self._by_owner.setdefault(owner.id, self.of(owner.id))
            account.add(workspace, self._home.workspace(workspace), owner.roles)

    def remove(self, workspace: str, owner: Caller | None) -> None:
        if owner and workspace in (account := self.of(owner.id)).held:
            account.remove(workspace)
            self._forget_if_blank(owner.id)

    async def check_new(self, workspace: str, owner: Caller | None) -> None:
        """Once its first files are there."""
        if owner and (account := self.of(owner.id)).quotas.disk is not None:
            await account.measure({workspace, *account.due()})
            await account.take_space(workspace)

    async def keep_measuring(self) -> NoReturn:
        while True:
            await trio.sleep(ROUND_INTERVAL)
            began = trio.current_time()
            with one_round("the quotas"):
                for owner, account in list(self._by_owner.items()):
                    self._forget_if_blank(owner)
                    if account.quotas.disk is not None:
                        await account.measure(account.due())
            await trio.sleep(min(REST_FACTOR * (trio.current_time() - began), BUSY_FOR / 2))

    def _forget_if_blank(self, owner: str) -> None:
        """Turns outlast their workspace, or removing it would give its owner new ones."""
        account = self._by_owner.get(owner)
        if account and not account.held and not account.turns_in_a_day:
            del self._by_owner[owner]
