"""What the ready agent sends to a model and gets back, whichever the provider."""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic_core import from_json

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.turns import Tool, ToolAnswer

NOTHING = "(nothing)"
"""Stands for an empty text, which the APIs refuse."""


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    fault: str | None = None
    """Why it must not be run."""


@dataclass(frozen=True, slots=True)
class Said:
    """One reply."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    end: Literal["whole", "cut", "refused", "overflow"] = "whole"
    """With "overflow", the server found the request too long and did not ask the model."""
    echo: Any = None
    """The reply as its API wants it back, thinking included."""
    tokens_in: int | None = None
    tokens_out: int | None = None


@dataclass(frozen=True, slots=True)
class Text:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class Exchange:
    said: Said
    answers: Sequence[ToolAnswer]
    """One for each call."""
    nudge: str | None = None
    """What the model is told if it made no call, and has not finished either."""
    uprooted: bool = False
    """What came before it has been trimmed since the model replied."""


@dataclass(frozen=True, slots=True)
class Question:
    system: str
    tools: Sequence[Tool]
    thread: Sequence[Text]
    """Starts and ends with the user, and the roles take turns."""
    exchanges: Sequence[Exchange]
    max_tokens: int


class Model(Protocol):
    async def ask(self, question: Question) -> Said: ...

    async def aclose(self) -> None: ...


class CallReader:
    """Mends the calls of one reply, so that the API takes them back in the next request."""

    def __init__(self, question: Question) -> None:
        self._taken = {call.id for one in question.exchanges for call in one.said.calls}

    def read(self, id: object, name: object, arguments: object, *, cut: bool) -> Call:
        if not isinstance(id, str) or not id or id in self._taken:
            # Nine letters and digits are what the strictest servers take.
            numbered = (f"call{number:05}" for number in itertools.count(len(self._taken)))
            id = next(one for one in numbered if one not in self._taken)
        self._taken.add(id)
        mended = re.sub(r"[^A-Za-z0-9_-]", "_", str(name or "unnamed")[:64])
        if cut:
            return Call(id, mended, {}, "it was cut off by the token limit. Work in smaller parts")
        try:
            value = (
                parse_json(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
            )
        except ValueError as error:
            return Call(id, mended, {}, f"its arguments are not JSON ({error})")
        if not isinstance(value, dict | None):
            return Call(id, mended, {}, "its arguments are not a JSON object")
        return Call(id, mended, value or {})


def parse_json(text: str | bytes) -> Any:
    """Only what can be stored and sent on: no NaN, no lone surrogate, at most 200 levels."""
    try:
        return from_json(encode_json(json.loads(text)))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")


def tokens_among(usage: object, keys: Iterable[str]) -> int | None:
    """Their sum, or None if the server did not count."""
    counts = [usage.get(key) for key in keys] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and 0 < count < 1e9) or None


def failure(agent: str, cause: str, fix: str) -> TentError:
    return TentError(Code.AGENT_FAILED, f"The agent {agent} failed: {cause}.", fix)
