"""All that the door knows of a workspace."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from orchestrator.base.names import Caller
from orchestrator.door.exchange import Exchange
from orchestrator.door.framers import FrameRule
from orchestrator.door.messages import Request
from orchestrator.door.traffic import Traffic


class Site(Protocol):
    """One side of one workspace. A `TentError` from either method becomes a refusal."""

    @property
    def live(self) -> bool: ...

    @property
    def frames(self) -> FrameRule: ...

    @property
    def traffic(self) -> Traffic:
        """Has every request that `identify` does not refuse."""

    def identify(self, request: Request, /, *, anonymous: bool) -> Awaitable[Caller | None]:
        """The user, or None for nobody. Called for every request, before `answer`.

        An `anonymous` request came from another origin's page, and is nobody's whatever it holds.
        """

    def answer(self, exchange: Exchange, /) -> Awaitable[None]: ...


LookUp = Callable[[str], Site | None]
"""Finds the site at a `Request.host`."""
