"""When to try again something that keeps failing."""

import trio


class Backoff:
    """The first failure is tried again at once. Then each pause is twice the last."""

    def __init__(self, shortest: float, longest: float) -> None:
        self.failures = 0
        self._shortest = shortest
        self._longest = longest
        self._pause = 0.0
        self._until = float("-inf")

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._until - trio.current_time())

    def note_failure(self) -> None:
        self.failures += 1
        self._until = trio.current_time() + self._pause
        self._pause = min(max(2 * self._pause, self._shortest), self._longest)

    def reset(self) -> None:
        self.failures, self._pause, self._until = 0, 0.0, float("-inf")
