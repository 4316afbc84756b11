"""How often evals may publish."""

import contextlib
import math
from collections.abc import Iterator

import trio

from orchestrator.base.errors import Code, TentError

INTERVAL = 10.0


class PublishLimit:
    def __init__(self) -> None:
        self._next = -math.inf

    @contextlib.contextmanager
    def once(self) -> Iterator[None]:
        """Counted from the end of a publish. One that was refused does not count."""
        if (wait := self._next - trio.current_time()) > 0:
            when = "once that has ended" if math.isinf(wait) else f"in {math.ceil(wait)} s"
            raise TentError(
                Code.OVER_LIMIT,
                f"Evals publish at most once in {INTERVAL:g} s, and one has just done so.",
                f"Try again {when}.",
            )
        self._next, pause = math.inf, INTERVAL
        try:
            yield
        except TentError:
            pause = 0
            raise
        finally:
            self._next = trio.current_time() + pause
