"""A workspace's addresses, and the way back from a host name."""

from enum import Enum, auto

from orchestrator.base.config import DoorConfig, host_pattern


class Entrance(Enum):
    TEST = auto()
    LIVE = auto()
    PLAYGROUND = auto()


class Addresses:
    def __init__(self, door: DoorConfig, port: int) -> None:
        self._port = port
        self._framed_by = door.framed_by
        self._origins = {
            Entrance.TEST: door.address,
            Entrance.LIVE: door.live,
            Entrance.PLAYGROUND: door.playground,
        }
        self._patterns = [(host_pattern(o), entrance) for entrance, o in self._origins.items()]

    def url(self, workspace_id: str, entrance: Entrance) -> str:
        return self._fill(self._origins[entrance], workspace_id)

    def framers(self, workspace_id: str) -> list[str]:
        return [self._fill(origin, workspace_id) for origin in self._framed_by]

    def find(self, host: str) -> tuple[str, Entrance] | None:
        for pattern, entrance in self._patterns:
            if found := pattern.fullmatch(host):
                return found[1], entrance
        return None

    def _fill(self, origin: str, workspace_id: str) -> str:
        return origin.format(id=workspace_id, port=self._port)
