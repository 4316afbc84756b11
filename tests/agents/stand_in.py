"""A plain `Run`, with a log that a second one can replay."""

import json

from orchestrator.base.config import Config
from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.turns.agent import Message, Reply
from orchestrator.turns.ready import ready_agents

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


class StoppedError(Exception):
    pass


def message(text, role="person", id="m", thread="t"):
    return Message(id, thread, "builder", "shop", None, "turn1", role, text, "2026-01-01T00:00:00Z")


class StandIn:
    tools = tuple(Tool(name, f"Does {name}.", SCHEMA) for name in ("read", "write", "shot"))

    def __init__(self, *thread, budget=(), answer=None, replies=()):
        self.messages = thread or [message("Make a shop.")]
        self.left = {"calls": 100, **dict(budget)}
        self.replies = []
        self.ran = []
        self._answer = answer or (lambda name, arguments: ToolAnswer(f"{name} done"))
        self._earlier = list(replies)

    async def play(self, settings):
        agent = ready_agents(Config.model_validate({"agents": {"builder": settings}}))["builder"]
        return await agent.run(self)

    def used(self, unit):
        return sum(reply.used.get(unit, 0) for reply in self.replies)

    async def model(self, call):
        if min(self.left.values()) <= 0:
            raise StoppedError("budget")
        got = self._earlier.pop(0) if self._earlier else await call()
        stored = json.dumps([got.value, got.used, got.text], allow_nan=False, ensure_ascii=False)
        self.replies.append(reply := Reply(*json.loads(stored.encode()), got.refused))
        for unit in self.left:
            self.left[unit] -= {"calls": 1, **reply.used}.get(unit, 0)
        if reply.refused:
            raise StoppedError("refused")
        return reply

    async def tool(self, name, arguments=None):
        if name not in [tool.name for tool in self.tools]:
            return ToolAnswer(f"There is no tool {name}.", failed=True)
        self.ran.append((name, arguments))
        return self._answer(name, arguments)
