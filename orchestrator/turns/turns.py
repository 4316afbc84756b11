"""One workspace's turns: beginning, stopping, listing and undoing them."""

import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

from orchestrator.base.database import Statement
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.turns import (
    Amounts,
    FileDiff,
    Foreseen,
    Point,
    Step,
    Then,
    Turn,
    Undone,
    WentBack,
    now,
)
from orchestrator.base.tasks import Job
from orchestrator.turns import asking, threads
from orchestrator.turns.agent import Agent
from orchestrator.turns.floor import Floor, Ticket
from orchestrator.turns.outings import Outings
from orchestrator.turns.records import Return, TurnRow
from orchestrator.turns.returning import Returning, found
from orchestrator.turns.site import Parts
from orchestrator.turns.working import Working, tell

T = TypeVar("T")


class Turns:
    def __init__(self, parts: Parts) -> None:
        self.news = parts.news
        self.points = parts.points
        self._parts = parts
        self._background = parts.site.boxes.background
        self._account = parts.site.boxes.account
        self._note_turn = partial(self._account.note_turn, parts.site.id)
        self._floor = Floor()
        self._is_closing = False
        self._outings = Outings(parts.records, self._background)
        self._working: tuple[Working, Job[Turn]] | None = None
        parts.site.boxes.tenant.outings.append(self._outings.note)

    @property
    def agents(self) -> Sequence[str]:
        return list(self._parts.staff.agents)

    @property
    def working(self) -> str | None:
        return self._working[0].row.turn.id if self._working else None

    async def start(
        self,
        agent: str,
        message: str,
        *,
        caller: Caller | None = None,
        budget: Amounts | None = None,
        thread: str | None = None,
        rounds: int = 3,
        at: Mapping[str, object] | None = None,
        wait: bool = True,
        then: Then | None = None,
    ) -> Turn:
        chosen = self._agent(agent)
        asking.check_options(thread, rounds, then)
        budget = {**chosen.budget, **asking.checked_amounts(budget or {}, "a budget")}
        message = asking.checked_message(message) + await asking.pointing(self._parts.site, at)
        # A table of the wrong shape shows here, before anything is made.
        await threads.read_thread(chosen.memory or self._parts.staff.memory, thread or "")
        turn = _new_turn(agent, message, caller, thread, budget)
        working, job = await self._begin(turn, caller, then, rounds)
        return await job.result() if wait else working.row.turn

    async def open_bracket(
        self, message: str, caller: Caller | None, thread: str | None, then: Then | None
    ) -> Turn:
        asking.check_options(thread, 1, then)
        turn = _new_turn(None, asking.checked_message(message), caller, thread, {})
        return (await self._begin(turn, caller, then, 1))[0].row.turn

    async def close_bracket(self, turn: str | None) -> Turn:
        working, job = self._the_working(turn)
        if agent := working.row.turn.agent:
            message = f"The turn {self.working} is the agent {agent}'s, and ends by itself."
            raise TentError(Code.TURN_IS_WORKING, message, "Wait for it, or use turn-stop.")
        working.bracket_closed.set()
        return await job.result()

    async def stop(self, turn: str | None = None) -> Turn:
        working, job = self._the_working(turn)
        working.stop()
        return await job.result()

    async def listed(self, limit: int = 100) -> list[Turn]:
        return [row.turn for row in await self._parts.records.turns(limit)]

    async def history(self, limit: int) -> list[Point]:
        return await self._parts.records.points(limit)

    async def steps(self, turn: str, start: int = 0) -> list[Step]:
        return await self._parts.records.steps((await found(self._parts, turn)).turn.id, start)

    async def diff(self, turn: str) -> list[FileDiff]:
        asked, points = (await found(self._parts, turn)).turn, self.points
        after = await points.find(asked.after) if asked.after else None
        return await points.diff(await points.find(asked.before), after)

    async def save(self, name: str | None) -> Point:
        await self._account.take_space(self._parts.site.id)
        point = await self.points.save(name)
        await self.tidy_if_due()
        return point

    async def tidy_if_due(self) -> None:
        if await self.points.are_too_many() and not self._floor.is_taken:
            await self._with_floor(self._tidy)

    async def foresee(self, turn: str) -> Foreseen:
        return await Returning(self._parts).foresee(turn)

    async def undo(self, turn: str, *, data: Literal["back"] | None = None) -> Undone:
        if data not in (None, "back"):
            fix = 'Give "back" to restore the data whoever has changed it, or leave it out.'
            raise TentError(Code.BAD_INPUT, f"`data` cannot be {data!r:.80}.", fix)
        returning, force_data = Returning(self._parts), data == "back"
        if self._floor.is_taken:  # A refusal must not have stopped a turn.
            await returning.rehearse(turn, force_data=force_data)
        undo = partial(returning.undo, turn, force_data=force_data)
        return await self._with_floor(undo, urgent=True)

    async def back(self, point: int | str) -> WentBack:
        target = await self.points.find(point)
        await self._account.take_space(self._parts.site.id)
        if self._working:
            raise self._busy("Wait for it, or stop or undo it.")
        return await self._with_floor(partial(Returning(self._parts).back, target))

    async def resume(self) -> None:
        """Go on with what an earlier orchestrator left, before anything is served."""
        parts = self._parts
        if decided := await parts.records.unfinished_return():
            paused = contextlib.ExitStack()
            paused.enter_context(parts.site.engine.paused)
            finish = partial(self._finish_return, decided, paused)
            self._background.start(partial(self._holding, self._floor.join(), finish))
        for row in await parts.records.turns(1):
            if row.turn.state == "working":
                self._carry_on(row, self._floor.join())

    async def wind_down(self) -> None:
        """The next orchestrator goes on with the working turn."""
        self._is_closing = True
        if self._working:
            working, job = self._working
            await working.wind_down()
            await job.cancel()

    async def _begin(
        self, turn: Turn, caller: Caller | None, then: Then | None, rounds: int
    ) -> tuple[Working, Job[Turn]]:
        if then == "refuse" and self._floor.is_taken:
            raise self._busy("Wait for it, or leave `then` out to queue.")

        async def begin(ticket: Ticket) -> tuple[Working, Job[Turn]]:
            try:
                self._account.check_turn()
                if turn.agent:
                    self._account.take_an_agents_turn()
                self._note_turn(working=True)
                row = await self._first_row(turn, caller, rounds)
            except BaseException:
                self._note_turn(working=False)
                self._floor.leave(ticket)
                raise
            return self._carry_on(row, ticket)

        await self._account.take_space(self._parts.site.id)
        ticket = await self._queue(urgent=then == "stop")
        return await self._background.start(partial(begin, ticket)).result()

    async def _first_row(self, turn: Turn, caller: Caller | None, rounds: int) -> TurnRow:
        parts, config = self._parts, self._parts.staff.config
        keeps = config.turns_kept > 0
        count = await (
            parts.snapshots.take(turn.id, "before") if keeps else parts.count_of_changes()
        )
        row = TurnRow(
            turn=replace(turn, started=now()),
            most_rounds=rounds,
            roles=tuple(caller.roles) if caller else (),
            prompt=turn.message,
            used_before={},
            deadline=None if turn.agent else time.time() + config.turn_timeout,
            count_at_start=count,
            count_at_run=count,
        )

        def beginning(before: Point) -> list[Statement]:
            nonlocal row
            row = replace(row, turn=replace(row.turn, before=before.id), count_at_run=count_at_run)
            return [parts.records.saving_turn(row), parts.records.ending_return()]

        tree = await parts.points.present()
        count_at_run = await parts.count_of_changes()
        await parts.points.make("before", turn=turn.id, tree=tree, along=beginning)
        self._outings.begin_anew()
        return row

    def _carry_on(self, row: TurnRow, ticket: Ticket) -> tuple[Working, Job[Turn]]:
        parts, working = self._parts, Working(self._parts, row)
        self._note_turn(working=True)
        ticket.on_stop = working.stop
        if ticket.must_stop:
            working.stop()

        async def carry_on() -> Turn:
            try:
                with parts.site.boxes.tenant.usage:
                    await parts.tidy_snapshots()
                    ended = await working.carry_on()
            finally:
                self._working = None
                self._note_turn(working=False)
            tell(parts, ended, ended.state, stopped=ended.stopped)
            await self._tidy()
            return ended

        self._working = working, self._background.start(partial(self._holding, ticket, carry_on))
        tell(parts, row.turn, "working")
        return self._working

    async def _queue(self, *, urgent: bool) -> Ticket:
        ticket = self._floor.join(urgent=urgent)
        try:
            await ticket.is_up.wait()
            self._background.check_open()
            if self._is_closing:
                raise TentError(
                    Code.NOT_RUNNING, "The orchestrator is stopping.", "Try again later."
                )
        except BaseException:
            self._floor.leave(ticket)
            raise
        return ticket

    async def _with_floor(self, work: Callable[[], Awaitable[T]], *, urgent: bool = False) -> T:
        """Once it has begun, the work outlasts a caller who gives up."""
        ticket = await self._queue(urgent=urgent)
        return await self._background.start(partial(self._holding, ticket, work)).result()

    async def _holding(self, ticket: Ticket, work: Callable[[], Awaitable[T]]) -> T:
        try:
            await ticket.is_up.wait()
            return await work()
        finally:
            self._floor.leave(ticket)

    async def _finish_return(self, decided: Return, paused: contextlib.ExitStack) -> None:
        with paused:
            try:
                await Returning(self._parts).finish(decided)
            except TentError as error:
                self._parts.site.boxes.log.write("tentbox", f"An undo was given up. {error}")

    async def _tidy(self) -> None:
        with contextlib.suppress(TentError):  # The next point tries again.
            if await self.points.are_too_many():
                await self.points.tidy()

    def _agent(self, name: str) -> Agent:
        agents = self._parts.staff.agents
        if agent := agents.get(name):
            return agent
        fix = (
            f"Pick one of: {', '.join(agents)}."
            if agents
            else "Add one under [agents] in tentbox.toml."
        )
        raise TentError(Code.NOT_FOUND, f"There is no agent {name!r:.80}.", fix)

    def _the_working(self, turn: str | None) -> tuple[Working, Job[Turn]]:
        if self._working and turn in (None, self.working):
            return self._working
        id = self._parts.site.id
        which = "No turn is" if turn is None else f"The turn {turn!r:.80} is not"
        raise TentError(Code.NOT_FOUND, f"{which} working in {id}.", f"See `tentbox turns {id}`.")

    def _busy(self, fix: str) -> TentError:
        return TentError(Code.TURN_IS_WORKING, f"A turn is working in {self._parts.site.id}.", fix)


def _new_turn(
    agent: str | None, message: str, caller: Caller | None, thread: str | None, budget: Amounts
) -> Turn:
    id = f"t{secrets.token_hex(6)}"
    return Turn(
        id=id,
        agent=agent,
        thread=thread or id,
        message=message,
        caller=caller.id if caller else None,
        run=f"{id}.1",
        budget=budget,
        before=0,
        started="",
    )
