"""What a product sets for one workspace."""

from collections.abc import Mapping

from orchestrator.base.counts import Side
from orchestrator.workspaces.records import Record, Records


class Settings:
    def __init__(self, record: Record, records: Records) -> None:
        self.allowed_hosts: tuple[str, ...] = ()
        self._env: dict[Side, Mapping[str, str]] = {}

    def env(self, side: Side) -> Mapping[str, str]:
        return self._env.get(side, {})
