"""Does what a room asks for: rows, mail and calls to services."""

import json

from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.engine.calls.call import told
from orchestrator.engine.calls.frames import READS, Frame
from orchestrator.engine.calls.scope import Standing
from orchestrator.engine.calls.trial import Trial, check_changes_nothing
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.store import Store, Transaction, View
from orchestrator.engine.values import nearest, parse

Ask = dict[str, object]


def read_ask(frame: Frame) -> Ask:
    ask = parse(frame.body, "What the room asked")
    if not isinstance(ask, dict):
        raise TentError(
            Code.BAD_INPUT, "What the room asked is no object.", "Use the `tent` module."
        )
    ask["op"] = frame.word
    return ask


class Asks:
    """Nothing in an ask names a workspace or a side: those are the link's."""

    def __init__(self, definitions: Definitions, holdings: Holdings, trial: Trial | None) -> None:
        self.is_open = False
        self.trial = trial
        """Until the room's version has taken over, and its tables with it."""
        self._definitions = definitions
        self._holdings = holdings
        self._view: View | None = None

    async def open(self) -> None:
        if self._definitions.tables:
            self._view = await (self.trial or self.store).view(self._definitions)
        self.is_open = True

    @property
    def store(self) -> Store:
        return (self.trial or self._holdings).store

    @property
    def view(self) -> View:
        if not self._view:
            fix = "Export one from tent.ts."
            raise TentError(Code.NOT_FOUND, "This project declares no table.", fix)
        return self._view

    def table_of(self, ask: Ask) -> str | None:
        table = ask.get("table")
        return table if isinstance(table, str) and table in self._definitions.tables else None

    async def for_rows(self, ask: Ask, standing: Standing, within: Transaction | None) -> bytes:
        """Outside a transaction, a write is one of its own."""
        store, view = self.store, self.view
        if within:
            return await within.run(ask, self._caller(ask, standing))
        caller = self._caller(ask, standing)
        if ask["op"] in READS:
            return await store.read(view, ask, caller)
        async with store.transaction(view) as transaction:
            return await transaction.run(ask, caller)

    async def glance(self, ask: Ask, standing: Standing) -> bytes | None:
        return await self.store.glance(self.view, ask, self._caller(ask, standing))

    async def for_outside(self, ask: Ask) -> bytes:
        if self.trial:
            check_changes_nothing(ask)
        if ask["op"] == "mail":
            return await self._holdings.mail.send(ask)
        name, services = str(ask.get("service"))[:80], self._definitions.services
        if name not in services:
            message = f"{name!r} is not a service of this project{nearest(name, services)}."
            raise TentError(Code.NOT_FOUND, message, "Export it from tent.ts.")
        return await self._holdings.services.call(name, services[name], ask)

    def for_caller(self, standing: Standing) -> bytes:
        return json.dumps(told(standing())).encode()

    def _caller(self, ask: Ask, standing: Standing) -> Caller | None:
        """Work that outlasts its request goes on as nobody's, where that changes nothing."""
        try:
            return standing()
        except TentError:
            if self.view.is_owned(self.table_of(ask) or ""):
                raise
            return None
