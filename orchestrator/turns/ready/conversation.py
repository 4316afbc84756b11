"""What a model is shown of a thread and a run, kept within its context."""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.turns.agent import Message
from orchestrator.turns.ready.model import NOTHING, Exchange, Question, Text, encode_json

BYTES_PER_TOKEN = 3
"""On the safe side for code and for prose."""
MAX_RECALLED = 20

_LEFT_OUT = "\n\n[Your earlier steps are left out for room. The last of them were: {}.]"


def estimate(value: object) -> int:
    """In tokens."""
    return len(encode_json(value)) // BYTES_PER_TOKEN + 1


class Conversation:
    """It only grows, until it is trimmed by a good deal at once. That keeps caches of use."""

    def __init__(
        self, system: str, tools: Sequence[Tool], thread: Sequence[Message], context: int
    ) -> None:
        self._system = system
        self._tools = tools
        self._thread = thread
        self._context = context
        self._fixed = estimate([system, [(t.name, t.description, t.schema) for t in tools]])
        self._exchanges: deque[tuple[Exchange, int]] = deque()
        self._dropped: deque[str] = deque(maxlen=MAX_RECALLED)
        self._note = ""
        self._choose_messages()

    @property
    def size(self) -> int:
        exchanges = sum(size for _, size in self._exchanges)
        return self._fixed + self._opening_size + estimate(self._note) + exchanges

    @property
    def fits(self) -> bool:
        return self.size <= self._room

    @property
    def _room(self) -> int:
        """The last quarter of the context is for the reply."""
        return self._context * 3 // 4

    def question(self, max_tokens: int) -> Question:
        exchanges = [exchange for exchange, _ in self._exchanges]
        asked = max(1, min(max_tokens, self._context - self.size))
        *earlier, last = self._opening
        thread = [*earlier, Text(last.role, last.text + self._note)]
        return Question(self._system, self._tools, thread, exchanges, asked)

    def add(self, exchange: Exchange) -> None:
        self._exchanges.append((exchange, _size(exchange)))
        if not self.fits:
            self._trim()

    def shrink(self, max_tokens: int) -> None:
        """The server's context is smaller than the last question and its reply would have been."""
        self._context = min(self._context, self.size + max_tokens) * 3 // 4
        self._choose_messages()
        self._trim()

    def _trim(self) -> None:
        kept = deque((replace(one, uprooted=True), size) for one, size in self._exchanges)
        self._exchanges = kept
        while len(kept) > 1 and self.size > self._room * 2 // 3:
            self._drop_oldest()
        if kept and not self.fits:
            last, _ = kept.pop()
            last = _shortened(last, self._room - self.size - estimate(last.said.echo))
            kept.append((last, _size(last)))
        if kept and not self.fits:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        exchange, _ = self._exchanges.popleft()
        for call in exchange.said.calls:
            self._dropped.append(f"{call.name} {call.arguments.get('path', '')!s:.80}".strip())
        self._note = _LEFT_OUT.format(", ".join(self._dropped))

    def _choose_messages(self) -> None:
        texts = _latest(self._thread, (self._room - self._fixed) // 3)
        self._opening = [
            Text(role, "\n\n".join(one.text for one in run))
            for role, run in itertools.groupby(texts, lambda one: one.role)
        ]
        self._opening_size = estimate([one.text for one in self._opening])


def _latest(thread: Sequence[Message], room: int) -> list[Text]:
    """The person's last message in full, what came after it in brief, and what fits before it."""
    asked = max((at for at, one in enumerate(thread) if one.role == "person"), default=0)
    since = thread[asked + 1 :][-4:]
    texts = [_text(one, _cut(one.text, room // len(since))) for one in since]
    texts.insert(0, Text("user", thread[asked].text.strip() or NOTHING))
    room -= estimate([one.text for one in texts])
    for message in reversed(thread[:asked]):
        if (room := room - estimate(message.text)) < 0:
            break
        texts.insert(0, _text(message, message.text))
    return [*itertools.dropwhile(lambda one: one.role == "assistant", texts)]


def _text(message: Message, text: str) -> Text:
    return Text("assistant" if message.role == "agent" else "user", text.strip() or NOTHING)


def _size(exchange: Exchange) -> int:
    texts = [exchange.said.echo, exchange.nudge, *(answer.text for answer in exchange.answers)]
    # A picture costs by its area. Its bytes count too, as a request may have only so many.
    pictures = (1600 + len(answer.png) // 200 for answer in exchange.answers if answer.png)
    return estimate(texts) + sum(pictures)


def _shortened(exchange: Exchange, room: int) -> Exchange:
    each = room * 3 // 4 // max(1, len(exchange.answers))
    answers = [
        ToolAnswer(
            _cut(one.text, each) + ("\n[No room for the picture.]" * bool(one.png)), one.failed
        )
        for one in exchange.answers
    ]
    return replace(exchange, answers=answers)


def _cut(text: str, tokens: int) -> str:
    if (size := estimate(text)) <= tokens:
        return text
    return f"{text[: max(0, len(text) * tokens // size)]}\n[The rest is cut for room.]"
