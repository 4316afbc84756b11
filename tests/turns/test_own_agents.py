"""A product's own agents and memory tables, through the library."""

import sqlite3

import pytest
import trio

from orchestrator import Agent, Caller, MemoryTable, Reply, TentError, open_workspaces

OPTIONS = {"port": 0, "boxes": {"warm": 0}}


async def code_of(operation):
    with pytest.raises(TentError) as raised:
        await operation
    return raised.value.code


class Notebook:
    def __init__(self):
        self.messages = {}

    def add(self, message):
        self.messages.setdefault(message.id, message)

    def list(self, thread):
        return [message for message in self.messages.values() if message.thread == thread]


@pytest.mark.trio
async def test_an_agent_is_replayed_and_held_to_its_budget_and_its_threads_to_their_owner(
    images, tmp_path, caplog
):
    done, left, is_waiting, notebook = [], [], trio.Event(), Notebook()

    async def note(what):
        done.append(what)
        return Reply(what, {"pennies": 2})

    async def patient(run):
        await run.step("charge", lambda: trio.to_thread.run_sync(done.append, "charged"))
        reply = await run.model(lambda: note("asked"))
        left.append(run.left)
        await run.tool("write", {"path": "index.html", "text": f"{reply.value} by {run.caller.id}"})
        if not is_waiting.is_set():
            is_waiting.set()
            await trio.sleep_forever()

    async def stubborn(run):
        while True:
            try:
                async with trio.open_nursery() as nursery:
                    for _ in range(5):
                        nursery.start_soon(run.model, lambda: note("again"))
            except Exception:
                continue

    async def nosy(run):
        return " ".join(message.text for message in run.messages)

    async def faulty(run):
        raise KeyError("the product's own secret")

    with sqlite3.connect(tmp_path / "own.db") as own:
        own.execute("CREATE TABLE messages (body TEXT)")
    own.close()
    agents = {
        "patient": Agent(patient, notebook, {"pennies": 5}),
        "stubborn": stubborn,
        "nosy": Agent(nosy, notebook),
        "faulty": faulty,
        "misshapen": Agent(faulty, MemoryTable(tmp_path / "own.db")),
    }
    ada, bob = Caller("ada", ["staff"]), Caller("bob")
    async with open_workspaces(tmp_path / "home", agents=agents, **OPTIONS) as workspaces:
        await workspaces.create("shop", owner=ada)
        begun = await workspaces.turn("shop", "patient", "Go", caller=ada, thread="t", wait=False)
        await is_waiting.wait()

    anybody = {"may": lambda caller, id: caller.id == "bob"}
    async with open_workspaces(
        tmp_path / "home", agents=agents, **anybody, **OPTIONS
    ) as workspaces:
        spent = await workspaces.turn("shop", "stubborn", "Go", budget={"calls": 3})
        resumed, _ = await workspaces.turns("shop")
        assert (resumed.id, resumed.state, resumed.used) == (
            begun.id,
            "done",
            {"calls": 1, "pennies": 2},
        )
        assert (done[:2], left) == (["charged", "asked"], [{"pennies": 3}] * 2)
        assert await workspaces.read("shop", "index.html") == b"asked by ada"
        assert [message.text for message in notebook.list("t")] == ["Go"]
        assert spent.stopped == "budget"
        assert done.count("again") <= 3

        failed = await workspaces.turn("shop", "faulty", "Go")
        assert (failed.stopped, failed.error["code"]) == ("error", "T7104")
        assert "secret" not in str(failed)
        assert "secret" in caplog.text
        assert await code_of(workspaces.turn("shop", "misshapen", "Go")) == "T7007"
        assert await code_of(workspaces.undo("shop", begun.id, caller=Caller("eve"))) == "T3101"
        assert (await workspaces.fork("shop", "bobs", caller=bob)).owner == "bob"
        assert (await workspaces.turn("bobs", "nosy", "Peek", thread="t")).answer == "Peek"
        assert (await workspaces.turn("shop", "nosy", "Look", thread="t")).answer == "Go Look"

    shapeless = open_workspaces(tmp_path / "home", agents={"a": Agent(faulty, {})}, **OPTIONS)
    assert await code_of(shapeless.__aenter__()) == "T7007"
