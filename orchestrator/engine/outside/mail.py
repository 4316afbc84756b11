"""One side's mail. The test side keeps its letters, and the live side sends them."""

import contextlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import trio

from orchestrator.base.config import Config
from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.data import Letter
from orchestrator.base.shapes.workspaces import Side
from orchestrator.boxes.network.allowance import Allowance
from orchestrator.boxes.network.complaints import Complaints
from orchestrator.boxes.tenant import Tenant
from orchestrator.engine.outside.letters import letter_from
from orchestrator.engine.outside.mailbox import HOUR, Mailbox
from orchestrator.engine.outside.smtp import deliver
from orchestrator.engine.outside.threads import Threads

KEPT_IN_AN_HOUR = 3600
SENT_AT_ONCE = 4

_filing = Threads("filing mail", 4)
T = TypeVar("T")


class _Desk:
    """What a side needs only once its mail is used."""

    def __init__(self, folder: Path, tenant: Tenant) -> None:
        self.mailbox = Mailbox(folder)
        self.complaints = Complaints(tenant, "room")
        self.keeping = Allowance(KEPT_IN_AN_HOUR / HOUR, KEPT_IN_AN_HOUR)
        self.sending = trio.Semaphore(SENT_AT_ONCE)
        self._one_at_a_time = trio.Lock()

    async def file(self, work: Callable[[], T]) -> T:
        async with self._one_at_a_time:
            return await _filing.run(work)


class Mail:
    __slots__ = ("_check_space", "_config", "_folder", "_opened", "_side", "_tenant")

    def __init__(
        self,
        folder: Path,
        side: Side,
        config: Config,
        tenant: Tenant,
        check_space: Callable[[], None],
    ) -> None:
        self._folder = folder
        self._side = side
        self._config = config
        self._tenant = tenant
        self._check_space = check_space
        self._opened: _Desk | None = None

    async def send(self, ask: Mapping[str, object]) -> bytes:
        desk, really = self._desk, self._side == "live" or self._config.mail
        try:
            letter = await desk.file(lambda: letter_from(ask.get("letter")))
            if really and self._config.smtp.host:
                await desk.file(lambda: desk.mailbox.count_attempt(self._config.smtp.per_hour))
            if self._side == "test":
                await self._keep(letter)
            if really:
                await self._deliver(letter)
        except TentError as failure:
            desk.complaints.tell(f"{failure} {failure.fix}")
            raise
        return json.dumps({"id": letter.id, "sent": really}).encode()

    async def letters(self, limit: int) -> list[Letter]:
        """The newest first."""
        return await self._desk.file(lambda: self._desk.mailbox.newest(limit))

    @property
    def _desk(self) -> _Desk:
        self._opened = self._opened or _Desk(self._folder, self._tenant)
        return self._opened

    async def _keep(self, letter: Letter) -> None:
        desk = self._desk
        if desk.keeping.is_spent:
            message = f"The mailbox takes {KEPT_IN_AN_HOUR:,} letters an hour."
            raise TentError(Code.OVER_LIMIT, message, "Look for a loop that sends them.")
        desk.keeping.spend(1)
        await desk.file(self._check_space)
        await desk.file(lambda: desk.mailbox.keep(letter))

    async def _deliver(self, letter: Letter) -> None:
        desk = self._desk
        async with desk.sending:
            await deliver(letter, self._config.smtp, self._tenant.workspace)
        for address in (*letter.to, *letter.cc, *letter.bcc):
            self._tenant.outings.tell(f"Mail was sent to {address}.")
        if self._side == "test":
            # It has gone, and an error now would have it sent again.
            with trio.CancelScope(shield=True), contextlib.suppress(TentError):
                await desk.file(lambda: desk.mailbox.mark_sent(letter))
