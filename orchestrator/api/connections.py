"""How many connections the API keeps, and for how long it waits for each."""

import contextlib
import math
from collections.abc import Iterator

import trio

# To send the head of a request with a key.
STRANGER_TIMEOUT = 10.0
# Longer than front proxies and clients keep one, or we would close it under their next request.
IDLE_TIMEOUT = 150.0


class Connection:
    """It is closed once `scope` is cancelled."""

    def __init__(self, timeout: float, first_timeout: float) -> None:
        self.timeout = timeout
        self.scope = trio.CancelScope(deadline=trio.current_time() + first_timeout)
        self.is_known = False
        self.requests = 0
        self._idle_until = self.scope.deadline
        self._sends: list[float] = []

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        """A request that has shown its key."""
        self.is_known = True
        self.requests += 1
        self._set_deadline()
        try:
            yield
        finally:
            self.requests -= 1
            self._idle_until = trio.current_time() + IDLE_TIMEOUT
            self._set_deadline()

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        self._sends.append(deadline := trio.current_time() + self.timeout)
        self._set_deadline()
        try:
            yield
        finally:
            self._sends.remove(deadline)
            self._set_deadline()

    def _set_deadline(self) -> None:
        self.scope.deadline = min([math.inf if self.requests else self._idle_until, *self._sends])


class Connections:
    def __init__(self, most: float = math.inf, timeout: float = math.inf) -> None:
        self.most = most
        self._timeout = timeout
        self._open: dict[Connection, None] = {}

    def make_room(self) -> bool:
        """Those without a key give way first, so that they cannot keep anybody out."""
        if len(self._open) < self.most:
            return True
        idle = (one for one in self._open if not one.requests)
        if oldest := min(idle, key=lambda one: (one.is_known, one.scope.deadline), default=None):
            oldest.scope.cancel()
            del self._open[oldest]
        return oldest is not None

    @contextlib.contextmanager
    def opened(self) -> Iterator[Connection]:
        connection = Connection(self._timeout, min(self._timeout, STRANGER_TIMEOUT))
        self._open[connection] = None
        try:
            with connection.scope:
                yield connection
        finally:
            self._open.pop(connection, None)
