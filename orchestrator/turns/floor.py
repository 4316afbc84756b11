"""Who may change a workspace next: one turn, undo or `back` at a time."""

from collections.abc import Callable

import trio

from orchestrator.base.errors import Code, TentError

MAX_WAITING = 20


class Ticket:
    def __init__(self, *, urgent: bool) -> None:
        self.urgent = urgent
        self.is_up = trio.Event()
        self.must_stop = False
        self.on_stop: Callable[[], None] = lambda: None

    def stop(self) -> None:
        self.must_stop = True
        self.on_stop()


class Floor:
    """An urgent ticket goes before those who queue, and asks whoever has the floor to stop."""

    __slots__ = ("_tickets",)

    def __init__(self) -> None:
        self._tickets: list[Ticket] = []

    @property
    def is_taken(self) -> bool:
        return bool(self._tickets)

    def join(self, *, urgent: bool = False) -> Ticket:
        tickets, ticket = self._tickets, Ticket(urgent=urgent)
        place = 1 + sum(one.urgent for one in tickets[1:]) if urgent else len(tickets)
        if place > MAX_WAITING:
            message = f"{MAX_WAITING} turns already wait for this workspace."
            raise TentError(Code.OVER_LIMIT, message, "Try again when some have ended.")
        tickets.insert(place, ticket)
        self._call_up()
        return ticket

    def leave(self, ticket: Ticket) -> None:
        self._tickets.remove(ticket)
        self._call_up()

    def _call_up(self) -> None:
        if tickets := self._tickets:
            tickets[0].is_up.set()
            if len(tickets) > 1 and tickets[1].urgent:
                tickets[0].stop()
