"""A workspace's addresses."""

import re
from collections.abc import Mapping
from enum import Enum

from orchestrator.base.config import DoorConfig, host_of
from orchestrator.base.errors import Code, TentError
from orchestrator.door import Site


class Entrance(Enum):
    """A value is part of the signed links to it."""

    TEST = "test"
    LIVE = "live"
    PLAYGROUND = "playground"


class Addresses:
    def __init__(self, door: DoorConfig, port: int) -> None:
        self._port = port
        self._framed_by = door.framed_by
        self._origins = {
            Entrance.TEST: door.address,
            Entrance.LIVE: door.live,
            Entrance.PLAYGROUND: door.playground,
        }

    def url(self, workspace_id: str, entrance: Entrance) -> str:
        return self._fill(self._origins[entrance], workspace_id)

    def framers(self, workspace_id: str) -> list[str]:
        return [self._fill(origin, workspace_id) for origin in self._framed_by]

    def by_host(self, workspace_id: str, sites: Mapping[Entrance, Site]) -> dict[str, Site]:
        return {host_of(self.url(workspace_id, entrance)): sites[entrance] for entrance in sites}

    def _fill(self, origin: str, workspace_id: str) -> str:
        return origin.format(id=workspace_id, port=self._port)


def spelled_origin(origin: str) -> str:
    """As a browser spells it."""
    spelled = origin.strip().lower().removesuffix("/")
    if not re.fullmatch(
        r"https?://([a-z0-9._-]{1,253}|\[[0-9a-f:]{2,39}\])(:[0-9]{1,5})?", spelled
    ):
        fix = 'Give a scheme and a host with no path, as in "https://example.com".'
        raise TentError(Code.BAD_INPUT, f"{origin!r:.80} is not an origin.", fix)
    return spelled.removesuffix(":443" if spelled.startswith("https:") else ":80")
