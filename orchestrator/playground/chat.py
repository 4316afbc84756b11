"""What the chat in a person's playground may ask. No browser box gets any of it."""

import hmac
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from orchestrator.base.names import Caller
from orchestrator.base.shapes.turns import Foreseen, Step, Turn, Undone
from orchestrator.pages.calls import Call, call
from orchestrator.turns.turns import Turns

MAX_TURNS = 100
MAX_DIFFS = 200
MAX_PATCH = 100_000


class _Keyed(Protocol):
    @property
    def signing_key(self) -> bytes: ...


class Discussed(Protocol):
    """What a chat knows of its workspace."""

    id: str
    turns: Turns

    @property
    def record(self) -> _Keyed: ...


class Chat:
    def __init__(self, workspace: Discussed, person: Caller) -> None:
        self._workspace = workspace
        self._turns = workspace.turns
        self._person = person
        self.news = workspace.turns.news
        self.reading: dict[str, Call] = {"steps": self.steps}
        self.acting: dict[str, Call] = {
            "send": self.send,
            "stop": self.stop,
            "diff": self.diff,
            "foresee": self.foresee,
            "undo": self.undo,
        }

    @property
    def thread(self) -> str:
        """Threads outlive workspaces. A later one may have the same id, but has another key."""
        mark = hmac.digest(self._workspace.record.signing_key, b"chat", "sha256").hex()[:12]
        return f"chat-{self._workspace.id}-{mark}"

    async def latest(self, ids: Collection[str] | None) -> dict[str, object]:
        """All the turns that a page shows, or those among them that have these ids."""
        turns = await self._turns.listed(MAX_TURNS if ids is None else min(len(ids), MAX_TURNS))
        if ids is not None and any(turn.id not in ids for turn in turns):
            turns = [turn for turn in await self._turns.listed(MAX_TURNS) if turn.id in ids]
        return {"agents": list(self._turns.agents), "turns": list(map(_shown_turn, turns))}

    @call
    async def send(self, /, agent: str, message: str, at: dict[str, Any] | None = None) -> None:
        await self._turns.start(
            agent,
            message,
            caller=self._person,
            thread=self.thread,
            at=at,
            wait=False,
            then="refuse",
        )

    @call
    async def stop(self, /) -> None:
        await self._turns.stop()

    @call
    async def steps(
        self, /, turn: str, start: Annotated[int, Field(ge=0, lt=2**31)] = 0
    ) -> list[Step]:
        return await self._turns.steps(turn, start)

    @call
    async def diff(self, /, turn: str) -> dict[str, object]:
        diffs = await self._turns.diff(turn)
        files = [
            one if len(one.patch or "") <= MAX_PATCH else replace(one, patch=None)
            for one in diffs[:MAX_DIFFS]
        ]
        return {"files": files, "more": len(diffs) - len(files)}

    @call
    async def foresee(self, /, turn: str) -> Foreseen:
        return await self._turns.foresee(turn)

    @call
    async def undo(self, /, turn: str, data: Literal["back"] | None = None) -> Undone:
        return await self._turns.undo(turn, data=data)


def _shown_turn(turn: Turn) -> dict[str, object]:
    """Without its lists of files and findings, since it is sent again after each step."""
    return {
        "id": turn.id,
        "agent": turn.agent,
        "message": turn.message,
        "caller": turn.caller,
        "state": turn.state,
        "stopped": turn.stopped,
        "error": turn.error,
        "rounds": turn.rounds,
        "used": turn.used,
        "budget": turn.budget,
        "changed": len(turn.changes),
        "answer": turn.answer,
        "started": turn.started,
    }
