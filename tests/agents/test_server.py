"""Keys, retries and failures."""

import contextlib
import socket
import subprocess
import sys
import threading
import traceback

import httpx
import pytest
import trio
import trio.testing

from orchestrator import Code, TentError
from orchestrator.base.config import Config
from orchestrator.turns.ready import ready_agents
from tests.agents.stand_in import StandIn
from tests.support.model_server import Call, Fail, Say, in_order

KEY = "sk-hunter2"
SOON = {"retry-after-ms": "1"}


def agents(**settings):
    return ready_agents(Config.model_validate({"agents": {"builder": settings}}))


async def failure(settings):
    with pytest.raises(TentError) as caught:
        await StandIn().play(settings)
    assert caught.value.code is Code.AGENT_FAILED
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return f"{caught.value.message} {caught.value.fix}"


async def test_a_server_gets_its_own_key_and_nothing_else_of_the_environment(
    server, settings, monkeypatch
):
    names = ["API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "PROFILE"]
    for prefix in ("ANTHROPIC", "OPENAI"):
        for name in names:
            monkeypatch.setenv(f"{prefix}_{name}", "secret")
        monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "Authorization: secret\nX-Gate: secret")
    monkeypatch.setenv("BUILDER_KEY", f"{KEY}\r\n")
    server.script = in_order(Say("Done."))
    await StandIn().play(settings)
    await StandIn().play(settings | {"key_env": "BUILDER_KEY"})
    assert [one.headers.get("authorization") for one in server.requests] == [None, f"Bearer {KEY}"]
    assert "secret" not in repr(server.requests)


def test_a_missing_key_is_an_error_at_the_start(provider, monkeypatch):
    usual = f"{provider.upper()}_API_KEY"
    monkeypatch.delenv(usual, raising=False)
    with pytest.raises(TentError, match=f"{usual} is empty or not set"):
        agents(provider=provider, model="m")
    monkeypatch.setenv(usual, KEY)
    with pytest.raises(TentError, match=r"that agents\.builder\.key_env names is empty"):
        agents(provider=provider, model="m", key_env="hunter2")
    monkeypatch.setenv(usual, f"“{KEY}”")
    with pytest.raises(TentError, match="a character that no key has"):
        agents(provider=provider, model="m")


async def test_an_agent_has_a_cap_on_calls_and_the_memory_that_was_set(server, tmp_path):
    plain = agents(**server.settings(budget={"tokensOut": 5}))["builder"]
    assert (plain.budget, plain.memory) == ({"calls": 200, "tokensOut": 5}, None)
    own = agents(**server.settings(budget={"calls": 900}, memory={"file": tmp_path / "a.db"}))
    assert own["builder"].budget == {"calls": 900}
    assert await own["builder"].memory.list("t") == []
    assert (tmp_path / "a.db").exists()


def test_no_sdk_is_loaded_until_an_agent_runs(server):
    program = f"""
import sys
from orchestrator.turns.ready import Config, ready_agents
ready_agents(Config(agents={{"builder": {server.settings()}}}))
print({{"anthropic", "openai", "httpx2"}} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


async def test_a_busy_server_is_asked_again_within_one_call(server, settings):
    answers = [*(Fail(status, headers=SOON) for status in (429, 500, 503, 529)), Say("Done.")]
    server.script = lambda _: answers.pop(0)
    run = StandIn()
    assert await run.play(settings) == "Done."
    assert (len(server.requests), len(run.replies)) == (5, 1)


async def test_it_waits_as_long_as_it_is_told_and_tries_again_after_a_hang_up(
    server, settings, mock_clock
):
    answers, times = [Fail(429, headers={"retry-after": "30"}), Fail(0), Say("Done.")], []

    def script(_):
        times.append(mock_clock.current_time())
        return answers.pop(0)

    async def pass_time():
        while True:
            await trio.testing.wait_all_tasks_blocked(0.005)
            mock_clock.jump(1)

    server.script = script
    async with trio.open_nursery() as nursery:
        nursery.start_soon(pass_time)
        assert await StandIn().play(settings | {"timeout": "100h"}) == "Done."
        nursery.cancel_scope.cancel()
    assert times[1] - times[0] >= 30


@pytest.mark.parametrize(
    ("answer", "tries", "told"),
    [
        (Fail(529, "Overloaded", headers=SOON), 3, "answered 529: Overloaded. Try again later."),
        (Fail(401, f"Wrong key {KEY}."), 1, "Wrong key [the key]. Check the key that agents."),
        (Fail(404, "No such\n\x1b[2Jmodel"), 1, "No such \\u001b[2Jmodel. Check url and model"),
        (Fail(400, "image input is not supported"), 1, "agents.builder.pictures = false"),
        (Fail(307, headers={"location": "/elsewhere"}), 1, "answered 307"),
        (Fail(200, body=b"<html>Welcome"), 1, "no model's reply: <html>Welcome. Check url and"),
        (Fail(200, f"No credit for {KEY}"), 1, "no model's reply: No credit for [the key]"),
        (Fail(200, body=b'{"choices": [], "content": 5}'), 1, "no model's reply"),
        (Fail(200, body=b"[" * 100_000), 1, "no model's reply: [[["),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_failure_has_its_cause_and_a_fix_and_no_key(
    server, settings, monkeypatch, answer, tries, told
):
    monkeypatch.setenv("BUILDER_KEY", KEY)
    server.script = in_order(answer)
    assert told in await failure(settings | {"key_env": "BUILDER_KEY", "retries": 2})
    assert len(server.requests) == tries


async def test_an_endless_answer_is_cut_short(server, settings):
    server.script = in_order(Fail(200, body=b" " * 17_000_000))
    told = await failure(settings | {"retries": 0})
    assert told.startswith(f"The agent builder failed: {settings['url']} sent over 16 MB.")


async def test_a_server_that_is_down_is_named(settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"{url} cannot be reached" in await failure(settings | {"url": url, "retries": 0})


async def test_a_silent_server_is_given_up_on(server, settings, mock_clock):
    with contextlib.ExitStack() as stack:
        stack.callback((over := threading.Event()).set)
        token = trio.lowlevel.current_trio_token()
        server.script = lambda _: (token.run_sync_soon(mock_clock.jump, 601), over.wait(), Say())[2]
        assert "gave no reply within 600 s" in await failure(settings)


async def test_the_limit_goes_by_the_name_that_the_server_takes(server):
    said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    renamed = Fail(400, said, "unsupported_parameter")
    server.script = lambda request: renamed if "max_tokens" in request.body else Say("Done.")
    assert await StandIn().play(server.settings("openai")) == "Done."
    assert [request.max_tokens for request in server.requests] == [16_000, 16_000]


async def test_anthropics_address_may_end_in_v1(server):
    server.script = in_order(Say("Done."))
    url = server.settings("openai")["url"] + "/"
    assert await StandIn().play(server.settings("anthropic", url=url)) == "Done."


async def test_the_scripted_server_refuses_a_call_without_its_result(server, settings, provider):
    server.script = in_order(Say(calls=[Call("read")]), Say("Done."))
    await StandIn().play(settings)
    body, headers = server.requests[1].body, {"anthropic-version": "2026-10-21"}
    body["messages"][-1] = {"role": "user", "content": "Go on."}
    url = settings["url"] + ("/chat/completions" if provider == "openai" else "/v1/messages")
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        assert (await client.post(url, json=body, headers=headers)).status_code == 400
    assert "result" in server.refused.pop()
