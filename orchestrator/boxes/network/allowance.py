"""How fast a workspace may call other hosts."""

import trio


class Allowance:
    """A token bucket."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = burst
        self._paid_until = trio.current_time() - burst / per_second

    @property
    def is_spent(self) -> bool:
        return self._paid_until > trio.current_time()

    def spend(self, amount: float) -> None:
        when_full = trio.current_time() - self._burst / self._per_second
        self._paid_until = max(self._paid_until, when_full) + amount / self._per_second

    async def until_paid(self) -> None:
        if self.is_spent:
            await trio.sleep_until(self._paid_until)
