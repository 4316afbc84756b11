import dataclasses
import importlib
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.turns.ready.conversation import Conversation, estimate
from orchestrator.turns.ready.model import Call, Exchange, Question, Said
from tests.agents.stand_in import StandIn, message
from tests.support.model_server import PROVIDERS

ODD = st.sampled_from([None, 0, -1, True, "", "a", "a b", "{", "{}", "[]", [], [1], {}, {"a": 1}])
SIZES = st.sampled_from([0, 10, 1000, 5000, 20_000])


@given(st.sampled_from(PROVIDERS), st.lists(st.tuples(ODD, ODD, ODD), max_size=4), ODD)
def test_any_calls_become_ones_that_can_be_stored_and_sent_back(provider, calls, usage):
    listed = [{"id": id, "function": {"name": n, "arguments": a}} for id, n, a in calls]
    reply = {
        "content": [{"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in calls],
        "choices": [{"message": {"tool_calls": listed}}],
        "usage": {"input_tokens": usage, "prompt_tokens": usage},
    }
    api = importlib.import_module(f"orchestrator.turns.ready.{provider}_api")
    said = api._read(reply, Question("", [], [], [], 100))
    assert len({call.id for call in said.calls}) == len(calls)
    assert all(re.fullmatch(r"[\w-]{1,64}", call.name) for call in said.calls)
    assert all(isinstance(call.arguments, dict) for call in said.calls)
    assert json.loads(json.dumps(dataclasses.asdict(said))) == dataclasses.asdict(said)


@given(
    st.lists(st.tuples(st.sampled_from(["person", "agent", "check"]), SIZES), max_size=6),
    st.lists(st.tuples(SIZES, st.lists(SIZES, max_size=3), st.booleans()), max_size=8),
)
def test_a_question_always_fits_and_holds_the_persons_message(earlier, steps):
    thread = [*(message("é" * size, role) for role, size in earlier), message("Go.")]
    conversation = Conversation("Build.", StandIn.tools, thread, 6000)
    for written, sizes, has_picture in steps:
        calls = [Call(str(number), "write", {"path": "a"}) for number in range(len(sizes))]
        answers = [ToolAnswer('"' * size, png="AAAA" if has_picture else None) for size in sizes]
        conversation.add(Exchange(Said(calls=calls, echo="x" * written), answers))
        question = conversation.question(16_000)
        assert conversation.fits
        sent = [[one.said.echo, [a.text for a in one.answers]] for one in question.exchanges]
        assert estimate([sent, [one.text for one in question.thread]]) + question.max_tokens <= 6000
        assert question.max_tokens >= 1500
        assert "Go." in question.thread[-1].text
        roles = [one.role for one in question.thread]
        assert roles == ["user", *["assistant", "user"] * (len(roles) // 2)]
