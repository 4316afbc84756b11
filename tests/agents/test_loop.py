"""The ready agent's work, through each provider's real SDK."""

import json

import pytest

from orchestrator import Code, TentError
from orchestrator.base.shapes.turns import ToolAnswer
from tests.agents.stand_in import StandIn, StoppedError, message
from tests.support.model_server import Call, Fail, Result, Say, in_order

READ = Call("read", {"path": "a.txt"})
WRITE = Call("write", {"path": "b.txt", "text": "é ✓"})


def in_turn(server, *answers):
    """By the count of requests, for answers that leave no trace in the next one."""
    server.script = lambda _: answers[len(server.requests) - 1]


async def test_it_calls_tools_until_the_model_has_no_call(server, settings):
    server.script = in_order(Say("Looking.", [READ, WRITE], cached=51), Say("Done."))
    run = StandIn()
    assert await run.play(settings | {"instructions": "Speak French."}) == "Done."
    assert run.ran == [("read", READ.arguments), ("write", WRITE.arguments)]
    assert [reply.text for reply in run.replies] == ["Looking.", "Done."]
    assert (run.used("tokensIn"), run.used("tokensOut")) == (251, 20)
    last = server.requests[-1]
    assert last.results == [
        Result("read", "read done", False),
        Result("write", "write done", False),
    ]
    assert (last.users, last.tools) == (["Make a shop."], ["read", "write", "shot"])
    assert last.system.startswith("You build")
    assert last.system.endswith("Speak French.")


async def test_a_replayed_run_sends_what_the_first_one_sent(server, settings):
    calls = [Call("read", id=None), Call("write", "{")]
    server.script = in_order(Say("A", calls, thinking="Hm."), Say(calls=calls), Say("Done."))
    first = StandIn()
    await first.play(settings)
    again = StandIn(replies=first.replies[:2])
    assert await again.play(settings) == "Done."
    assert (again.ran, len(server.requests)) == (first.ran, 4)
    assert server.requests[3].body == server.requests[2].body

    other = server.settings("openai" if settings["provider"] == "anthropic" else "anthropic")
    with pytest.raises(TentError, match="changed in the middle of this turn"):
        await StandIn(replies=first.replies).play(other)


async def test_any_thread_becomes_one_that_the_api_takes(server, settings):
    server.script = in_order(Say("Mended."))
    roles = ["agent", "person", "person", "agent", "check"]
    await StandIn(*map(message, ["Hello.", "One.", "Two \ud83d", " ", "T9101"], roles)).play(
        settings
    )
    assert (server.requests[0].users, server.requests[0].replies) == (["One.\n\nTwo ?", "T9101"], 1)


async def test_malformed_calls_are_answered_and_not_run(server, settings):
    broken = ['{"path": "a', "[1]", '{"a": NaN}', '{"a": 1e999}', "[" * 5000, 7]
    calls = [
        *(Call("write", arguments) for arguments in broken),
        Call("functions.write<|x|>"),
        Call(None),
        Call("read", "", id=None),
        Call("read", '{"path": "\\ud83d"}', id="same"),
        Call("read", None, id="same"),
    ]
    server.script = in_order(Say(calls=calls), Say(calls=[Call("shot", id="same")]), Say("Done."))
    run = StandIn()
    assert await run.play(settings) == "Done."
    assert run.ran == [("read", {}), ("read", {"path": "?"}), ("read", {}), ("shot", {})]
    results = server.requests[-1].results
    assert [result.failed for result in results] == [True] * 8 + [False] * 4
    assert "not JSON" in results[0].text
    assert "not a JSON object" in results[1].text


async def test_a_call_that_the_token_limit_cut_off_is_not_run(server, settings):
    server.script = in_order(Say(calls=[READ, WRITE], end="cut"), Say("Done."))
    run = StandIn()
    await run.play(settings)
    assert run.ran == [("read", READ.arguments)]
    assert "cut off by the token limit" in server.requests[1].results[1].text


async def test_a_call_that_used_every_token_counts_as_cut_whatever_the_server_says(server):
    server.script = in_order(Say(calls=[WRITE], usage=(100, 50)), Say("Done."))
    run = StandIn()
    await run.play(server.settings("openai", max_tokens=50))
    assert run.ran == []


async def test_a_model_that_is_always_cut_off_fails_with_the_fix(server, settings):
    server.script = lambda _: Say("And then", end="cut")
    with pytest.raises(TentError) as caught:
        await StandIn().play(settings)
    assert (caught.value.fix, len(server.requests)) == ("Raise agents.builder.max_tokens.", 3)


async def test_an_empty_reply_is_asked_for_once_more(server, settings):
    in_turn(server, Say(" \n", thinking="Hm."), Say("Writing.", [WRITE]), Say(), Say())
    assert await StandIn(answer=lambda *_: ToolAnswer("")).play(settings) == "Writing."
    assert "was empty" in server.requests[1].message

    server.script = lambda _: Say()
    with pytest.raises(TentError, match="only empty replies"):
        await StandIn().play(settings)


async def test_thinking_goes_back_to_the_model_and_not_to_people(server, settings):
    server.script = in_order(
        Say(calls=[READ], thinking="Let me see."), Say("Done.", thinking="So.")
    )
    run = StandIn()
    assert await run.play(settings) == "Done."
    assert [reply.text for reply in run.replies] == ["", "Done."]
    assert "Let me see." in json.dumps(server.requests[1].body)


@pytest.mark.parametrize(
    "answer",
    [
        Say("No.", [WRITE], end="refusal"),
        Say(calls=[WRITE], end="filter"),
        Fail(400, "Output blocked by content filtering policy", "content_filter"),
    ],
)
async def test_a_refusal_stops_the_turn(server, settings, answer):
    server.script = in_order(answer)
    run = StandIn()
    with pytest.raises(StoppedError, match="refused"):
        await run.play(settings)
    assert run.ran == []


async def test_it_asks_for_no_more_output_than_is_left(server, settings):
    server.script = lambda request: Say(calls=[READ], usage=(9, min(40, request.max_tokens)))
    with pytest.raises(StoppedError, match="budget"):
        await StandIn(budget={"tokensOut": 100}).play(settings | {"max_tokens": 80})
    assert [request.max_tokens for request in server.requests] == [80, 60, 20]


@pytest.mark.parametrize(("unit", "amount"), [("tokensIn", 1500), ("tokensOut", 100)])
@pytest.mark.parametrize("usage", [None, (0, -5)])
async def test_a_server_that_does_not_count_still_uses_up_a_budget(
    server, settings, usage, unit, amount
):
    server.script = lambda _: Say(calls=[READ], usage=usage)
    with pytest.raises(StoppedError):
        await StandIn(budget={unit: amount}).play(settings)
    assert 1 < len(server.requests) < 6


@pytest.mark.parametrize(
    ("pictures", "png", "shown"),
    [(True, "UE5H", 1), (False, "UE5H", 0), (True, "A" * 5_000_004, 0)],
    ids=["shown", "off", "too large"],
)
async def test_a_picture_goes_to_a_model_that_takes_it(server, settings, pictures, png, shown):
    server.script = in_order(Say(calls=[Call("shot"), READ]), Say("Done."))
    run = StandIn(answer=lambda name, _: ToolAnswer("Here.", png=png if name == "shot" else None))
    await run.play(settings | {"pictures": pictures})
    assert server.requests[1].pictures == [png] * shown
    assert ("left out" in server.requests[1].results[0].text) != shown


async def test_anthropic_is_asked_to_cache_the_prompt_and_the_conversation(server):
    server.script = in_order(Say("Done."))
    await StandIn().play(server.settings("anthropic"))
    body = server.requests[0].body
    assert body["cache_control"] == body["system"][-1]["cache_control"] == {"type": "ephemeral"}


def reading(server, steps):
    def script(_):
        done = len(server.requests) > steps
        call = Call("read", {"path": f"{len(server.requests)}.txt"})
        return Say("Done.") if done else Say(calls=[call], thinking="Hm.")

    return script


async def test_a_long_thread_and_a_long_run_stay_within_the_context(server, settings):
    server.script = reading(server, 20)
    thread = [message(f"{n} " * 100, "agent" if n % 2 else "person") for n in range(1000)]
    sizes = iter([3000] * 19 + [500_000])
    run = StandIn(*thread, message("Go."), answer=lambda *_: ToolAnswer("x" * next(sizes)))
    assert await run.play(settings | {"context_tokens": 12_000}) == "Done."
    for request in server.requests:
        assert len(json.dumps(request.body)) / 3.3 + request.max_tokens < 12_000
        assert request.message.startswith("Go.")
        assert request.users[-2].startswith("998 ")
    assert "read 18.txt, read 19.txt" in server.requests[-1].message
    assert server.requests[-1].results[-1].text.endswith("x\n[The rest is cut for room.]")


async def test_it_sends_less_when_the_server_has_less_context_than_was_said(server, settings):
    too_long = Fail(
        400, "prompt is too long: 9000 tokens > 8192 maximum", "context_length_exceeded"
    )
    script = reading(server, 20)
    server.script = lambda one: too_long if len(json.dumps(one.body)) > 20_000 else script(one)
    run = StandIn(answer=lambda *_: ToolAnswer("x" * 4000))
    assert await run.play(settings) == "Done."
    assert run.used("tokensIn") == 100 * (len(run.ran) + 1) < 100 * len(run.replies)

    server.script = lambda _: too_long
    with pytest.raises(TentError, match="overflow its model's context"):
        await StandIn().play(settings)


async def test_a_message_that_cannot_fit_is_refused_and_not_cut(server, settings):
    with pytest.raises(TentError) as caught:
        await StandIn(message("word " * 100_000)).play(settings)
    assert (caught.value.code, server.requests) == (Code.AGENT_FAILED, [])
    assert "Shorten the message" in caught.value.fix
