"""Calling a workspace's functions, and reading its rows and its mail."""

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.shapes.data import Letter, Rows
from orchestrator.engine.calls.call import Call
from orchestrator.engine.calls.plain_values import input_from, value_from
from orchestrator.engine.engine import Engine
from orchestrator.workspaces.operations.base import Operations, checked_limit


class DataOperations(Operations):
    async def call(
        self,
        id: str,
        name: str,
        input: object = None,
        *,
        as_user: Caller | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> object:
        """Call a function as a page would: as `as_user`, or else as nobody. Returns its value."""
        engine = await self._engine(id, live, caller)
        if as_user:
            self._grounds.access.check_may_act_as(caller, check_caller(as_user))
        return value_from(await engine.call(Call(str(name), as_user, input_from(input))))

    async def rows(
        self,
        id: str,
        table: str,
        *,
        limit: int = 100,
        after: str | None = None,
        live: bool = False,
        caller: Caller | None = None,
    ) -> Rows:
        """A page of a table, whoever owns its rows. `after` takes the `next` of the page before."""
        engine, seconds = (
            await self._engine(id, live, caller),
            self._grounds.config.boxes.call_timeout,
        )
        definitions = (await engine.served()).description.definitions
        if not definitions or not definitions.tables:
            raise TentError(Code.NOT_FOUND, f"{id} has no tables.", "Declare one in tent.ts.")
        store = engine.holdings.store
        with trio.move_on_after(seconds):
            view = await store.view(definitions)
            return await store.rows(view, table, limit=checked_limit(limit), after=after)
        message = f"The rows were not read in {seconds:g} s."
        raise TentError(Code.OUT_OF_TIME, message, "Ask for fewer, or raise boxes.call_timeout.")

    async def mail(self, id: str, *, limit: int = 20, caller: Caller | None = None) -> list[Letter]:
        """The test side's mailbox, with the newest letter first."""
        return await (await self._get(id, caller)).holdings.mail.letters(checked_limit(limit))

    async def _engine(self, id: str, live: bool, caller: Caller | None) -> Engine:
        workspace = await self._get(id, caller)
        if live and not workspace.live_version:
            fix = f"Run `tentbox publish {id}`, or ask its test side."
            raise TentError(Code.NOT_FOUND, f"{id} is not published.", fix)
        return workspace.live.side.engine if live else workspace.engine
