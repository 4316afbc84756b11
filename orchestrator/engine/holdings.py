"""What the engine holds for one side, outside every box: its store, mail and services."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from pathlib import Path

import trio

from orchestrator.base.config import Config
from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.publishing import Effect
from orchestrator.base.shapes.workspaces import Side
from orchestrator.boxes.tenant import Tenant
from orchestrator.engine.calls.budget import Budget
from orchestrator.engine.calls.changes import Changes
from orchestrator.engine.outside.mail import Mail
from orchestrator.engine.outside.secret import Secret
from orchestrator.engine.outside.services import Services
from orchestrator.engine.store import Changing, Store, View


class Holdings:
    """Each part is made when it is first needed, since most workspaces never need it."""

    def __init__(
        self,
        folder: Path,
        scratch: Path,
        side: Side,
        config: Config,
        tenant: Tenant,
        secrets: Callable[[], Awaitable[Mapping[str, Secret]]],
        check_space: Callable[[], None],
    ) -> None:
        self.scratch = scratch
        self.side = side
        self.budget = Budget()
        self.changes = Changes()
        self._folder = folder
        self._config = config
        self._tenant = tenant
        self._secrets = secrets
        self._check_space = check_space

    @cached_property
    def store(self) -> Store:
        size = self._config.store.size
        return Store(self._folder / "store.db", size, self._check_space, self.changes.note)

    @cached_property
    def mail(self) -> Mail:
        return Mail(self._folder, self.side, self._config, self._tenant, self._check_space)

    @cached_property
    def services(self) -> Services:
        return Services(self._tenant, self._secrets)

    def spare_store(self, path: Path) -> Store:
        """One with the same limits, of which no page is told."""
        return Store(path, self._config.store.size, self._check_space, lambda tables: None)

    @property
    def has_store(self) -> bool:
        return (self._folder / "store.db").exists()

    async def count_of_changes(self) -> int:
        return await self.store.count_of_changes() if self.has_store else 0

    async def until_no_change_is_under_way(self) -> None:
        async with self.store.transaction(View()):
            pass

    async def would_change_tables(self, definitions: Definitions | None) -> bool:
        """Raises if the change would be refused."""
        if not (definitions and definitions.tables) and not self.has_store:
            return False
        with trio.move_on_after(self._config.boxes.build_timeout):
            return await self.store.would_change(definitions)
        raise self._too_slow()

    async def impact(
        self, definitions: Definitions | None, *, setting_aside: bool
    ) -> tuple[Effect, ...] | None:
        """None if the tables would not change. Raises if the change would be refused."""
        with trio.move_on_after(self._config.boxes.build_timeout):
            return await self.store.impact(definitions, setting_aside=setting_aside)
        raise self._too_slow()

    async def change_tables(
        self, definitions: Definitions | None, how: Changing | None = None
    ) -> None:
        with trio.move_on_after(self._config.boxes.build_timeout):
            await self.store.apply(definitions, how or Changing())
            return
        raise self._too_slow()

    async def rest(self) -> None:
        if "store" in vars(self):
            await self.store.rest()
        if "services" in vars(self):
            await self.services.rest()

    async def close(self) -> None:
        await self.rest()
        await self.store.close()

    def _too_slow(self) -> TentError:
        return TentError(
            Code.OUT_OF_TIME,
            f"The tables were not changed within {self._config.boxes.build_timeout:g} s.",
            "Change less at once, or raise boxes.build_timeout.",
        )
