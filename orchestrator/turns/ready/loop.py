"""Model, tools, model, until the model has no more calls.

Every choice here follows from the replies and the tools' answers alone, since a run is replayed.
"""

import dataclasses
from typing import Any

from orchestrator.base.config import AgentConfig
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.turns.agent import Reply, Run
from orchestrator.turns.ready.conversation import Conversation, estimate
from orchestrator.turns.ready.model import NOTHING, Call, Exchange, Model, Said, failure
from orchestrator.turns.ready.prompt import SYSTEM

FORMAT = 1
MAX_PICTURE = 5_000_000
"""In Base64. Anthropic takes no more."""
MAX_CUT_IN_A_ROW = 3

_WAS_CUT = "Your reply was cut off by the token limit. Go on, in smaller parts."
_WAS_EMPTY = "Your reply was empty. Go on with the work, or tell the person what you did."


async def work(run: Run, model: Model, name: str, settings: AgentConfig) -> str | None:
    system = f"{SYSTEM}\n\n{settings.instructions}".strip()
    conversation = Conversation(system, run.tools, run.messages, settings.context_tokens)
    last_word, has_worked, was_empty, cut_in_a_row = None, False, False, 0
    while conversation.fits:
        said = await _ask(run, model, conversation, name, settings)
        if said.end == "overflow":
            conversation.shrink(settings.max_tokens)
            continue
        last_word = said.text or last_word
        is_over = said.end == "whole" and not said.calls
        if said.end == "refused" or (is_over and said.text):
            return last_word
        if is_over and was_empty:
            if has_worked or last_word:
                return last_word
            cause = "its model gives only empty replies"
            raise failure(name, cause, f"Check that agents.{name}.model can chat and call tools.")
        has_worked, was_empty = has_worked or bool(said.calls), is_over
        answers = [await _answer(run, call, settings.pictures) for call in said.calls]
        nudge = None if said.calls else _WAS_EMPTY if is_over else _WAS_CUT
        conversation.add(Exchange(said, answers, nudge))
        cut_in_a_row = cut_in_a_row + 1 if said.end == "cut" else 0
        # If the budget did the cutting, the next call stops the turn and says so.
        if cut_in_a_row >= MAX_CUT_IN_A_ROW and run.left.get("tokensOut", 1) > 0:
            cause = f"the token limit cut off {cut_in_a_row} replies in a row"
            raise failure(name, cause, f"Raise agents.{name}.max_tokens.")
    raise failure(
        name,
        "the message, the instructions and the tools alone overflow its model's context",
        f"Shorten the message. Or give the model more context, and agents.{name}.context_tokens.",
    )


async def _ask(
    run: Run, model: Model, conversation: Conversation, name: str, settings: AgentConfig
) -> Said:
    form = f"{settings.provider} {FORMAT}"

    async def call() -> Reply:
        most = min(settings.max_tokens, run.left.get("tokensOut", settings.max_tokens))
        said = await model.ask(conversation.question(int(most)))
        used = {
            "tokensIn": said.tokens_in or conversation.size,
            "tokensOut": said.tokens_out or estimate(said.echo),
        }
        value = {"format": form, **dataclasses.asdict(said)}
        return Reply(
            value, {} if said.end == "overflow" else used, said.text, said.end == "refused"
        )

    value: dict[str, Any] = dict((await run.model(call)).value)
    if value.pop("format", None) != form:
        cause = "its provider or Tentbox was changed in the middle of this turn"
        raise failure(name, cause, "Start a new turn.")
    return Said(**{**value, "calls": [Call(**call) for call in value["calls"]]})


async def _answer(run: Run, call: Call, takes_pictures: bool) -> ToolAnswer:
    if call.fault:
        return ToolAnswer(f"This call was not run: {call.fault}.", failed=True)
    answer = await run.tool(call.name, call.arguments)
    if answer.png and not (takes_pictures and len(answer.png) <= MAX_PICTURE):
        cause = "it is too large" if takes_pictures else "you take none. Look with `eval`"
        return ToolAnswer(f"{answer.text}\n[The picture is left out: {cause}.]", answer.failed)
    return answer if answer.text.strip() else dataclasses.replace(answer, text=NOTHING)
