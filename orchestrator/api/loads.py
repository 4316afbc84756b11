"""How much of the API each caller holds at this moment."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import trio
from starlette.exceptions import HTTPException

from orchestrator.api.exchange import MAX_ARCHIVE, Exchange
from orchestrator.base.config_quotas import QuotasConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import format_size

# The bodies of a caller's open requests, which lie in memory or on the disk.
MAX_BODIES = 2 * MAX_ARCHIVE
# A file that is read lies in memory until it is sent, and an export on the disk.
MAX_DOWNLOADS = 4


@dataclass(slots=True)
class Load:
    """One caller's."""

    exchanges: set[Exchange] = field(default_factory=set)
    downloads: trio.Semaphore = field(default_factory=lambda: trio.Semaphore(MAX_DOWNLOADS))


class Loads:
    def __init__(self, quotas: QuotasConfig) -> None:
        self._quotas = quotas
        self._open: dict[str, Load] = {}

    @contextlib.contextmanager
    def holding(self, caller: Caller, exchange: Exchange) -> Iterator[Load]:
        load = self._open.get(caller.id) or Load()
        theirs, most = load.exchanges, self._quotas.of(caller.roles).requests
        if most is not None and len(theirs) >= most:
            raise TentError(
                Code.OVER_LIMIT,
                f"The caller's quota of open requests is {most:,}, and it is used up.",
                "Close a stream, or wait for an answer. The operator can raise quotas.requests.",
            )

        def check_bodies() -> None:
            if sum(one.received for one in theirs) > MAX_BODIES:
                limit = format_size(MAX_BODIES)
                raise HTTPException(429, f"the caller is sending over {limit} at once")

        exchange.on_received = check_bodies
        self._open[caller.id] = load
        theirs.add(exchange)
        try:
            yield load
        finally:
            theirs.remove(exchange)
            if not theirs:
                del self._open[caller.id]
