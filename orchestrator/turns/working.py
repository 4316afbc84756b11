"""One turn, from its stored row to its end: run, check, and again. Each stage is stored first."""

import contextlib
import time
from collections import Counter
from dataclasses import replace
from typing import Any, NoReturn

import trio

from orchestrator.base.database import Statement
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.shapes.turns import Amounts, Point, Step, Stopped, Turn, now
from orchestrator.base.text import clipped, printable
from orchestrator.base.usage import Usage
from orchestrator.turns.agent import Agent, Message, Role
from orchestrator.turns.asking import MAX_MESSAGE
from orchestrator.turns.records import StepRow, TurnRow
from orchestrator.turns.run import MAX_STEPS, LoggedRun, as_agents_error
from orchestrator.turns.site import Parts
from orchestrator.turns.threads import read_thread, remember
from orchestrator.turns.tools import Toolbox

FINDINGS_TOLD = 30
CHANGES_LISTED = 1000
RETRY_AFTER = 5.0


class Working:
    def __init__(self, parts: Parts, row: TurnRow) -> None:
        self.row = row
        self.calls = Usage()
        self.bracket_closed = trio.Event()
        self._parts = parts
        self._scope = trio.CancelScope()
        self._saving = trio.StrictFIFOLock()
        self._halted: tuple[Stopped, TentError | None] | None = None
        self._is_winding_down = False

    def stop(self, why: Stopped = "person", error: TentError | None = None) -> None:
        self._halted = self._halted or (why, error)
        self._scope.cancel()

    async def wind_down(self) -> None:
        """Let the calls under way end, so that none is paid for again, and begin no other."""
        self._is_winding_down = True
        await self.calls.until_unused()

    async def carry_on(self) -> Turn:
        try:
            with self._scope:
                while self.row.stage != "end":
                    await (self._run() if self.row.stage == "run" else self._check())
        except Exception as failure:
            self.stop("error", as_agents_error(failure))
        while True:
            try:
                return await self._end()
            except TentError as error:  # Only the disk can fail here, and a turn must end.
                self._parts.site.boxes.log.write("tentbox", f"A turn cannot end yet. {error}")
                await trio.sleep(RETRY_AFTER)

    async def earlier(self, number: int) -> StepRow | None:
        return await self._parts.records.step(self.row.turn.id, self.row.turn.rounds, number)

    async def keep(self, step: StepRow, used: Amounts | None = None) -> None:
        await self._save(step=step, used=used)

    async def before_a_call(self) -> None:
        await trio.lowlevel.checkpoint()
        if self._is_winding_down:
            await trio.sleep_forever()

    async def halt(self, why: Stopped, error: TentError | None = None) -> NoReturn:
        """By cancelling, which no agent can take for an error to get over."""
        self.stop(why, error)
        await trio.sleep_forever()

    async def _run(self) -> None:
        row = self.row
        if row.deadline is not None:
            await self._until_closed(row.deadline)
            await self._end_run("check")
            return
        site, agent = self._parts.site, self._agent()
        asked = await self._remember(
            agent, "person" if row.turn.rounds == 1 else "check", row.prompt
        )
        thread = await read_thread(agent.memory or self._parts.staff.memory, row.turn.thread)
        thread = [message for message in thread if message.owner == asked.owner]
        # A replay must see the thread as the first run did, whatever has been added since.
        ids = [message.id for message in thread]
        messages = [*thread[: ids.index(asked.id) if asked.id in ids else None], asked]
        said = await agent.run(LoggedRun(self, site.id, messages, Toolbox(site)))
        answer = None if said is None else clipped(printable(str(said)), MAX_MESSAGE)
        if answer:
            await self._remember(agent, "agent", answer)
        await self._end_run("check", answer=answer)

    async def _until_closed(self, deadline: float) -> None:
        with trio.move_on_after(max(deadline - time.time(), 0)):
            await self.bracket_closed.wait()
            return
        fix = "Call turn-end when the work is done, or raise turn_timeout."
        await self.halt("error", TentError(Code.OUT_OF_TIME, "The turn was left open.", fix))

    async def _check(self) -> None:
        turn = self.row.turn
        step = Step(round=turn.rounds, number=MAX_STEPS + 1, kind="check", name="", time=now())
        await self._save(step=StepRow(step, ""))
        findings = await self._parts.site.verdict()
        errors = errors_among(findings)
        text = _told(errors) if errors else "The project passes its check."
        done = StepRow(
            replace(step, text=text, findings=findings, failed=bool(errors), done=True), ""
        )
        if not errors or turn.rounds >= self.row.most_rounds:
            ending = {"findings": findings, "stopped": "rounds" if errors else None}
            await self._save({"stage": "end"}, ending, step=done)
            return
        count, round = await self._parts.count_of_changes(), turn.rounds + 1
        await self._save(
            {"stage": "run", "prompt": text, "used_before": turn.used, "count_at_run": count},
            {"findings": findings, "rounds": round, "run": f"{turn.id}.{round}"},
            step=done,
        )

    async def _end_run(self, stage: str, **turn: Any) -> None:
        row, made = self.row, 0
        if row.stage == "run":
            with contextlib.suppress(TentError):  # Then its changes count as a hand's, and stay.
                made = await self._parts.count_of_changes() - row.count_at_run
        await self._save({"stage": stage, "changes_in_runs": row.changes_in_runs + made}, turn)

    async def _end(self) -> Turn:
        parts = self._parts
        if self.row.stage != "end":
            why, error = self._halted or ("error", None)
            said = error and {"code": error.code.value, "message": error.message, "fix": error.fix}
            await self._end_run("end", stopped=why, error=said)
        turn, records = self.row.turn, parts.records
        if turn.stopped == "person":  # who should not have to wait for a build
            parts.site.note_edit()
        elif turn.stopped not in (None, "rounds"):
            turn = replace(turn, findings=await parts.site.rebuild())
        ended = replace(turn, state="stopped" if turn.stopped else "done", ended=now())

        def ending(after: Point | None) -> list[Statement]:
            nonlocal ended
            ended = replace(ended, after=after.id if after else None)
            saving = records.saving_turn(replace(self.row, turn=ended))
            return [saving, records.forgetting_replays(turn.id)]

        try:
            if parts.staff.config.turns_kept:
                with contextlib.suppress(TentError):  # No undo needs this one.
                    await parts.snapshots.take(turn.id, "after")
            before, tree = await parts.points.find(turn.before), await parts.points.present()
            changes = await parts.points.changes(before.tree, tree)
            ended = replace(ended, changes=changes[:CHANGES_LISTED])
            await parts.points.make("after", turn=turn.id, tree=tree, along=ending)
        except TentError as error:
            ended = replace(ended, findings=(*ended.findings, error.to_finding()))
            await records.write(*ending(None))
        self.row = replace(self.row, turn=ended)
        return ended

    async def _save(
        self,
        row: dict[str, Any] | None = None,
        turn: dict[str, Any] | None = None,
        *,
        step: StepRow | None = None,
        used: Amounts | None = None,
    ) -> None:
        """In one step, and whoever stops the turn meanwhile: a finished call must be counted."""
        parts, records = self._parts, self._parts.records
        with trio.CancelScope(shield=True):
            async with self._saving:
                now_used = Counter[str](self.row.turn.used)
                now_used.update(used or {})
                changed = replace(self.row.turn, used=dict(now_used), **(turn or {}))
                saved = replace(self.row, turn=changed, **(row or {}))
                await records.write(
                    *([records.saving_turn(saved)] if saved != self.row else []),
                    *([records.saving_step(changed.id, step)] if step else []),
                )
                self.row = saved
        if step:
            shown = step.step
            about = {"kind": shown.kind, "name": shown.name, "done": shown.done}
            tell(parts, self.row.turn, "step", **about, round=shown.round, number=shown.number)

    def _agent(self) -> Agent:
        name = self.row.turn.agent or ""
        if agent := self._parts.staff.agents.get(name):
            return agent
        message = f"The agent {name} was no longer there after a restart."
        raise TentError(Code.NOT_FOUND, message, "Register it again, and send a new turn.")

    async def _remember(self, agent: Agent, role: Role, text: str) -> Message:
        turn, tenant = self.row.turn, self._parts.site.boxes.tenant
        message = Message(
            id=f"{turn.run}.{role}",
            thread=turn.thread,
            agent=turn.agent or "",
            workspace=tenant.workspace,
            owner=tenant.owner,
            turn=turn.id,
            role=role,
            text=text,
            time=now(),
        )
        await remember(agent.memory or self._parts.staff.memory, message)
        return message


def tell(parts: Parts, turn: Turn, state: str, **more: object) -> None:
    about = {"turn": turn.id, "agent": turn.agent, "thread": turn.thread}
    parts.staff.events.emit("turn", parts.site.id, state, **about, **more)
    parts.news.tell(turn.id)


def _told(errors: list[Finding]) -> str:
    lines = [
        "The project fails its check. Mend these errors:",
        "",
        *map(str, errors[:FINDINGS_TOLD]),
    ]
    if more := len(errors[FINDINGS_TOLD:]):
        lines.append(f"There are {more} more.")
    return clipped("\n".join(lines), MAX_MESSAGE)
