"""OpenAI's Chat Completions API, which many other servers speak too."""

from collections.abc import Iterator
from typing import Any

import openai
from pydantic import BaseModel, ConfigDict, Field

from orchestrator.base.config import AgentConfig
from orchestrator.turns.ready.model import (
    NOTHING,
    CallReader,
    Exchange,
    Question,
    Said,
    encode_json,
    tokens_among,
)
from orchestrator.turns.ready.server import RejectedError, Server

# Where servers put a model's thinking, of a message or of a call. Some insist on getting it back.
_THINKING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


class _WithThinking(BaseModel):
    model_config = ConfigDict(extra="allow")

    @property
    def thinking(self) -> dict[str, Any]:
        extra = self.model_extra or {}
        return {key: extra[key] for key in _THINKING if extra.get(key) is not None}


class _Call(_WithThinking):
    id: Any = None
    function: dict[str, Any] | None = None


class _Message(_WithThinking):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text") or "") for part in self.content).strip()
        return (self.content or "").strip()


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


class Api:
    def __init__(self, agent: str, settings: AgentConfig, key: str | None) -> None:
        url = "https://api.openai.com/v1"
        self._server = Server(agent, settings, key, openai, openai.AsyncOpenAI, url)
        self._model = settings.model
        # OpenAI refuses the old name. Other servers ignore the new one, and then have no limit.
        self._limit = "max_tokens" if settings.url else "max_completion_tokens"

    async def aclose(self) -> None:
        await self._server.aclose()

    async def ask(self, question: Question) -> Said:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in question.tools
        ]
        body = {
            "model": self._model,
            self._limit: question.max_tokens,
            "tools": [{"type": "function", "function": function} for function in functions],
            "messages": [
                {"role": "system", "content": question.system},
                *({"role": one.role, "content": one.text} for one in question.thread),
                *(message for one in question.exchanges for message in _messages(one)),
            ],
        }
        try:
            return await self._server.post("/chat/completions", body, lambda r: _read(r, question))
        except RejectedError as rejected:
            is_renamed = "unsupported_parameter" in rejected.body and "max_tokens" in rejected.body
            if not is_renamed or self._limit != "max_tokens":
                return self._server.explain(rejected)
        self._limit = "max_completion_tokens"
        return await self.ask(question)


def _messages(exchange: Exchange) -> Iterator[dict[str, Any]]:
    yield exchange.said.echo or {"role": "assistant", "content": NOTHING}
    pictures: list[dict[str, Any]] = []
    for call, answer in zip(exchange.said.calls, exchange.answers, strict=True):
        text = f"Error: {answer.text}" if answer.failed else answer.text
        yield {"role": "tool", "tool_call_id": call.id, "content": text}
        if answer.png:
            pictures += [
                {"type": "text", "text": f"The picture from {call.name} ({call.id}):"},
                {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{answer.png}"}},
            ]
    if pictures or exchange.nudge:  # only a user's message may hold a picture
        yield {"role": "user", "content": pictures or exchange.nudge}


def _read(got: object, question: Question) -> Said:
    reply = _Reply.model_validate(got)
    message, finish = reply.choices[0].message, reply.choices[0].finish_reason
    tokens_in = tokens_among(reply.usage, ["prompt_tokens"])  # the cached ones are among them
    tokens_out = tokens_among(reply.usage, ["completion_tokens"])
    if message.refusal or finish == "content_filter":
        return Said(message.refusal or message.text, [], "refused", None, tokens_in, tokens_out)
    # Some servers say "tool_calls" even when the limit cut one short.
    is_cut = finish == "length" or ((tokens_out or 0) >= question.max_tokens and finish != "stop")
    reader, given = CallReader(question), message.tool_calls or []
    echo: dict[str, Any] = {"role": "assistant", "content": message.text, **message.thinking}
    calls = []
    for one in given:
        name, arguments = ((one.function or {}).get(key) for key in ("name", "arguments"))
        calls.append(call := reader.read(one.id, name, arguments, cut=is_cut and one is given[-1]))
        function = {"name": call.name, "arguments": encode_json(call.arguments).decode()}
        mended = {"id": call.id, "type": "function", "function": function, **one.thinking}
        echo.setdefault("tool_calls", []).append(mended)
    kept = echo if message.text or calls else None
    return Said(message.text, calls, "cut" if is_cut else "whole", kept, tokens_in, tokens_out)
