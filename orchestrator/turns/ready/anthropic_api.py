"""Anthropic's Messages API."""

from collections.abc import Iterator
from typing import Any

import anthropic
from pydantic import BaseModel

from orchestrator.base.config import AgentConfig
from orchestrator.base.shapes.turns import ToolAnswer
from orchestrator.turns.ready.model import (
    NOTHING,
    Call,
    CallReader,
    Exchange,
    Question,
    Said,
    tokens_among,
)
from orchestrator.turns.ready.server import RejectedError, Server

_CACHED = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class _Reply(BaseModel):
    content: list[dict[str, Any]]
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None
    usage: Any = None


class Api:
    def __init__(self, agent: str, settings: AgentConfig, key: str | None) -> None:
        url = "https://api.anthropic.com"
        self._server = Server(agent, settings, key, anthropic, anthropic.AsyncAnthropic, url)
        self._model = settings.model
        # The SDK's address leaves /v1 out and OpenAI's has it, so people write both.
        self._path = "/messages" if (settings.url or url).endswith("/v1") else "/v1/messages"

    async def aclose(self) -> None:
        await self._server.aclose()

    async def ask(self, question: Question) -> Said:
        body = {
            "model": self._model,
            "max_tokens": question.max_tokens,
            # One mark after what all turns share, and one that follows the conversation's end.
            "system": [{"type": "text", "text": question.system, "cache_control": _CACHED}],
            "cache_control": _CACHED,
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in question.tools
            ],
            "messages": [
                *({"role": one.role, "content": one.text} for one in question.thread),
                *(message for one in question.exchanges for message in _messages(one)),
            ],
        }
        try:
            return await self._server.post(self._path, body, lambda got: _read(got, question))
        except RejectedError as rejected:
            return self._server.explain(rejected)


def _messages(exchange: Exchange) -> Iterator[dict[str, Any]]:
    # A thinking block is signed together with all that came before it.
    dropped = _THINKING if exchange.uprooted else ()
    blocks = [block for block in exchange.said.echo or () if block["type"] not in dropped]
    yield {"role": "assistant", "content": blocks or NOTHING}
    results = [*map(_result, exchange.said.calls, exchange.answers)]
    yield {"role": "user", "content": results or exchange.nudge}


def _result(call: Call, answer: ToolAnswer) -> dict[str, Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": answer.text}]
    if answer.png and not answer.failed:  # an error may hold only text
        source = {"type": "base64", "media_type": "image/png", "data": answer.png}
        content.append({"type": "image", "source": source})
    return {
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": content,
        "is_error": answer.failed,
    }


def _read(got: object, question: Question) -> Said:
    reply = _Reply.model_validate(got)
    is_cut = reply.stop_reason in ("max_tokens", "model_context_window_exceeded")
    reader = CallReader(question)
    texts, calls = [], []
    echo: list[dict[str, Any]] = []
    for block in reply.content:
        match block:
            case {"type": "text", "text": str(text)} if text.strip():
                texts.append(text)
                echo.append({"type": "text", "text": text})
            case {"type": "tool_use"}:
                cut = is_cut and block is reply.content[-1]
                call = reader.read(block.get("id"), block.get("name"), block.get("input"), cut=cut)
                calls.append(call)
                echo.append({**block, "id": call.id, "name": call.name, "input": call.arguments})
            case {"type": "thinking" | "redacted_thinking"}:
                echo.append(block)
    tokens = tokens_among(reply.usage, _INPUT), tokens_among(reply.usage, ["output_tokens"])
    text = "\n\n".join(texts).strip()
    if reply.stop_reason == "refusal":
        explanation = str((reply.stop_details or {}).get("explanation") or "")
        return Said(explanation or text, [], "refused", None, *tokens)
    return Said(text, calls, "cut" if is_cut else "whole", echo if text or calls else None, *tokens)
