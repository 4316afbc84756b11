"""The tools that reach the test side's functions and rows."""

from abc import abstractmethod
from typing import Annotated, Any

import trio
from pydantic import Field, field_validator

from orchestrator.base.definitions import Function
from orchestrator.base.errors import Code, TentError, errors_among
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.base.text import counted
from orchestrator.engine.calls.call import Call
from orchestrator.engine.calls.plain_values import input_from, value_from
from orchestrator.engine.values import parse
from orchestrator.turns.tools.answers import ROOM, as_json, cut, explained, fitting, shown
from orchestrator.turns.tools.use import Use
from orchestrator.turns.tools.worksite import Notes, Worksite

ROWS_TIMEOUT = 30.0


def cut_short(what: str) -> TentError:
    return TentError(
        Code.NOT_RUNNING,
        f"A restart cut {what} short. It may have taken effect, and was not run again.",
        "Look at what it did, with `rows` or `logs`, before you repeat it.",
    )


class _OfTheLatestVersion(Use):
    @abstractmethod
    async def ask(self, site: Worksite, notes: Notes) -> str: ...

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        errors, warning = errors_among(await site.up_to_date()), ""
        if errors and site.engine.version:
            warning = (
                "[The latest build failed, so an OLDER version answered, without your latest"
                f" edits. `check` says more than this:\n{shown(str(errors[0]))[:2000]}]\n"
            )
        try:
            return ToolAnswer(warning + await self.ask(site, notes))
        except TentError as error:
            return ToolAnswer(warning + explained(error), failed=True)


class Run(_OfTheLatestVersion):
    """Call a query, a change or an action of tent.ts on the test data, as a page would, once all
    edits are built. The answer is its value as JSON."""

    name: Annotated[str, Field(description="The function's name")]
    input: dict[str, Any] = Field(default_factory=dict, description="Its input, by name")
    user: Annotated[
        str, Field(alias="as", description="Any id, to call as that test user; otherwise as nobody")
    ] = ""
    roles: Annotated[tuple[str, ...], Field(description="The roles of that user")] = ()

    @field_validator("input", mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        """Small models often send an inner object as its JSON."""
        if isinstance(given, str):
            return parse(given.encode(errors="backslashreplace") or b"{}", "`input`")
        return given

    async def ask(self, site: Worksite, notes: Notes) -> str:
        count_of_changes = site.holdings.store.count_of_changes
        match notes.earlier:
            case {"changes": int(before)}:
                if await count_of_changes() != before:
                    return (
                        f"[A restart cut {self.name} short. The data has changed since it began,"
                        " so it counts as done, but its value is lost. `rows` shows the data.]"
                    )
            case {"begun": True}:
                raise cut_short(f"the action {self.name}")
        call = Call(
            self.name, self._caller(), await trio.to_thread.run_sync(input_from, self.input)
        )
        match (await _function_for(site, call)).kind:
            case "change":
                await notes.keep({"changes": await count_of_changes()})
            case "action":
                await notes.keep({"begun": True})
        try:
            value = await site.engine.call(call)
        except TentError as error:
            if error.code is Code.CALL_FAILED:
                error.fix = "`logs` has where it was thrown."
            raise
        text = await trio.to_thread.run_sync(lambda: as_json(value_from(value)))
        return cut(text, "Have it return less, or read the table with `rows`.")

    def _caller(self) -> Caller | None:
        if self.roles and not self.user:
            raise TentError(Code.BAD_INPUT, "Only a user has roles.", "Give `as` with `roles`.")
        return check_caller(Caller(self.user, self.roles)) if self.user else None


async def _function_for(site: Worksite, call: Call) -> Function:
    """Raises as the call would, so that no note is kept of one that cannot begin."""
    try:
        function = call.function_in(await site.engine.served())
    except TentError as error:
        if error.code is Code.FORBIDDEN:
            error.fix = (
                "Call it `as` a user with the `roles` that its `access` in tent.ts asks for."
            )
        raise
    call.message_for(function)
    return function


class Rows(_OfTheLatestVersion):
    """Read the test data in a table, oldest first, whoever owns the rows. Each line is a row as
    JSON."""

    table: Annotated[str, Field(description="The table's name")]
    limit: Annotated[int, Field(ge=1, le=1000, description="How many rows; 50 if left out")] = 50
    after: Annotated[str, Field(description="A row's id, to go on after it")] = ""

    async def ask(self, site: Worksite, notes: Notes) -> str:
        definitions = (await site.engine.served()).description.definitions
        if not definitions or not definitions.tables:
            raise TentError(Code.NOT_FOUND, "The project has no tables.", "Declare one in tent.ts.")
        data = site.holdings.store
        with trio.move_on_after(ROWS_TIMEOUT):
            view = await data.view(definitions)
            page = await data.rows(view, self.table, limit=self.limit, after=self.after or None)
            return await trio.to_thread.run_sync(self._shown, page.rows, page.total, page.next)
        message = f"The rows were not read in {ROWS_TIMEOUT:g} s."
        raise TentError(Code.OUT_OF_TIME, message, "Ask for fewer.")

    def _shown(self, rows: list[dict[str, Any]], total: int, more: str | None) -> str:
        rest = "A query can return a part of the row."
        lines = fitting(cut(as_json(row), rest, ROOM // 2) for row in rows)
        if more or len(lines) < len(rows):
            last = as_json(rows[len(lines) - 1]["id"])
            lines.append(
                f"[Cut after {counted(len(lines), 'row')}. Call again with after: {last}.]"
            )
        return "\n".join([f"{self.table} has {counted(total, 'row')}.", *lines])
