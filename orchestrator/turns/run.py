"""One round's run. Each call is stored as it ends, and is replayed after a restart."""

import hashlib
import itertools
import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NoReturn, Protocol

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.turns import Amounts, Step, Stopped, Tool, ToolAnswer, now
from orchestrator.base.text import clipped
from orchestrator.base.usage import Usage
from orchestrator.turns.agent import Message, Reply
from orchestrator.turns.asking import checked_amounts
from orchestrator.turns.records import StepRow, TurnRow
from orchestrator.turns.tools import TOOLS, Toolbox

MAX_STEPS = 2000
MAX_OUTCOME = 24 * MB
SHOWN_TEXT, SHOWN_ARGUMENT = 8000, 2000

logger = logging.getLogger(__name__)


class Keeper(Protocol):
    """The turn that a run belongs to."""

    row: TurnRow
    calls: Usage

    async def earlier(self, number: int) -> StepRow | None: ...

    async def keep(self, step: StepRow, used: Amounts | None = None) -> None: ...

    async def before_a_call(self) -> None: ...

    async def halt(self, why: Stopped, error: TentError | None = None) -> NoReturn: ...


@dataclass(frozen=True, slots=True)
class _Outcome:
    value: Any
    text: str = ""
    failed: bool = False
    used: Amounts | None = None


@dataclass(slots=True)
class _Notes:
    keeper: Keeper
    row: StepRow
    earlier: object

    async def keep(self, note: object) -> None:
        await self.keeper.keep(replace(self.row, note=note))


class LoggedRun:
    tools: Sequence[Tool] = TOOLS

    def __init__(
        self, keeper: Keeper, workspace: str, messages: Sequence[Message], toolbox: Toolbox
    ) -> None:
        turn = keeper.row.turn
        self.workspace, self.turn, self.round = workspace, turn.id, turn.rounds
        self.caller = Caller(turn.caller, keeper.row.roles) if turn.caller else None
        self.messages, self.message = messages, keeper.row.prompt
        self._keeper = keeper
        self._toolbox = toolbox
        self._numbers = itertools.count(1)
        # As far as this run has come, so that a replay sees what the first run saw.
        self._used = Counter[str](keeper.row.used_before)
        self._models_at_work = 0

    @property
    def left(self) -> Amounts:
        budget = self._keeper.row.turn.budget
        return {unit: max(amount - self._used[unit], 0) for unit, amount in budget.items()}

    async def model(self, call: Callable[[], Awaitable[Reply]], /) -> Reply:
        async def ask(notes: _Notes) -> _Outcome:
            reply = await call()
            if not isinstance(reply, Reply):
                raise _agents_fault(f"Its call of a model gave {reply!r:.80}, which is no Reply.")
            used = {"calls": 1, **checked_amounts(reply.used, "what a model has used")}
            return _Outcome(asdict(replace(reply, used=used)), str(reply.text), used=used)

        reply = Reply(**await self._once("model", "", None, ask))
        if reply.refused:
            await self._keeper.halt("refused")
        return reply

    async def tool(self, name: str, arguments: object = None, /) -> ToolAnswer:
        async def use(notes: _Notes) -> _Outcome:
            answer = await self._toolbox.call(name, arguments, notes)
            return _Outcome(asdict(answer), answer.text, answer.failed)

        return ToolAnswer(**await self._once("tool", name, arguments, use))

    async def step(self, name: str, work: Callable[[], Awaitable[Any]], /) -> Any:
        async def do(notes: _Notes) -> _Outcome:
            return _Outcome(await work())

        return await self._once("step", name, None, do)

    async def _once(
        self,
        kind: Literal["model", "tool", "step"],
        name: object,
        arguments: object,
        work: Callable[[_Notes], Awaitable[_Outcome]],
    ) -> Any:
        keeper, number = self._keeper, next(self._numbers)
        if number > MAX_STEPS:
            message = f"The run made more than {MAX_STEPS:,} calls."
            await keeper.halt("error", TentError(Code.OVER_LIMIT, message, "Ask for less."))
        digest = hashlib.sha256(ascii((kind, name, arguments)).encode()).hexdigest()
        row = await keeper.earlier(number)
        if row and row.digest != digest:
            message = f"After a restart, its call {number} was not the one that it had made before."
            await keeper.halt("error", _agents_fault(message))
        if not row or not row.step.done:
            step = Step(
                round=self.round,
                number=number,
                kind=kind,
                name=clipped(str(name), 100),
                input=_shown(arguments),
                time=now(),
            )
            row = await self._do(StepRow(step, digest, row.note if row else None), work)
        self._used.update(row.step.used)
        if "error" in row.outcome:
            raise TentError.from_json(row.outcome["error"])
        return row.outcome["value"]

    async def _do(self, row: StepRow, work: Callable[[_Notes], Awaitable[_Outcome]]) -> StepRow:
        keeper, is_model = self._keeper, row.step.kind == "model"
        await keeper.before_a_call()
        if is_model and self._is_used_up():
            await keeper.halt("budget")
        self._models_at_work += is_model
        try:
            with keeper.calls:
                await keeper.keep(row)
                try:
                    done = await work(_Notes(keeper, row, row.note))
                    outcome = {"value": _as_replayed(done.value)}
                except Exception as failure:
                    error = as_agents_error(failure)
                    done = _Outcome(None, str(error), True, {"calls": 1} if is_model else None)
                    outcome = {"error": error.to_json()}
                text, used = clipped(done.text, SHOWN_TEXT), done.used or {}
                step = replace(row.step, text=text, failed=done.failed, used=used, done=True)
                row = StepRow(step, row.digest, None, outcome)
                await keeper.keep(row, used)
        finally:
            self._models_at_work -= is_model
        return row

    def _is_used_up(self) -> bool:
        turn = self._keeper.row.turn
        used = Counter[str](turn.used) + Counter(calls=self._models_at_work)
        return any(used[unit] >= amount for unit, amount in turn.budget.items())


def as_agents_error(failure: Exception) -> TentError:
    """The product's own exception may hold anything, so only its log gets the text."""
    while isinstance(failure, ExceptionGroup):
        failure = failure.exceptions[0]
    if isinstance(failure, TentError):
        return failure
    logger.error("An agent failed", exc_info=failure)
    message = f"The agent raised {type(failure).__name__}."
    return TentError(Code.AGENT_FAILED, message, "The orchestrator's log has the cause.")


def _as_replayed(value: object) -> Any:
    """So that the first run and a replay get the very same."""
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise _agents_fault(f"One of its calls gave what is not plain JSON: {error}.") from None
    if len(text) > MAX_OUTCOME:
        raise _agents_fault(f"One of its calls gave over {format_size(MAX_OUTCOME)}.")
    return json.loads(text)


def _shown(arguments: object) -> object:
    def shown(value: object) -> object:
        if value is None or isinstance(value, bool):
            return value
        text = value if isinstance(value, str) else json.dumps(value, default=repr)
        return clipped(text, SHOWN_ARGUMENT)

    if not isinstance(arguments, dict):
        return shown(arguments)
    return {str(name)[:100]: shown(value) for name, value in list(arguments.items())[:20]}


def _agents_fault(what: str) -> TentError:
    return TentError(Code.AGENT_FAILED, f"The agent cannot go on. {what}", "Mend the agent's code.")
