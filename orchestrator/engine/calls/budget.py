"""How much of the orchestrator's memory a side's callers, or one room, may take at a time."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, MB, format_size

MAX_HELD = 64 * MB
# What a task costs, so that small messages are bounded too.
LEAST_CHARGED = 8 * KB


class Budget:
    __slots__ = ("_held",)

    def __init__(self) -> None:
        self._held = 0

    def take(self, size: int) -> None:
        if self._held + size > MAX_HELD:
            raise TentError(
                Code.OVER_LIMIT,
                f"The calls under way hold {format_size(MAX_HELD)} of inputs and values.",
                "Try again in a moment, and make fewer large calls at once.",
            )
        self._held += size

    def give_back(self, size: int) -> None:
        self._held -= size


class Charge:
    """`with Charge(budget) as charge:` gives back all that it has taken."""

    __slots__ = ("_budget", "_taken")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._taken = 0

    def __enter__(self) -> "Charge":
        return self

    def __exit__(self, *_: object) -> None:
        self._budget.give_back(self._taken)

    def add(self, size: int) -> None:
        self._budget.take(size)
        self._taken += size

    def add_anyway(self, size: int) -> None:
        """For the value of a change that is made, which must not be reported as failed."""
        self._budget.give_back(-size)
        self._taken += size
