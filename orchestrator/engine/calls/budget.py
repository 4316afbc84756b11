"""How much of the orchestrator's memory one side's calls may take at a time."""

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, MB, format_size

MAX_HELD = 128 * MB
# What a task costs, so that small messages are bounded too.
LEAST_CHARGED = 8 * KB


class Budget:
    __slots__ = ("_held",)

    def __init__(self) -> None:
        self._held = 0

    def take(self, size: int) -> None:
        if self._held + size + LEAST_CHARGED > MAX_HELD:
            raise TentError(
                Code.OVER_LIMIT,
                f"The calls under way hold {format_size(MAX_HELD)} of inputs and values.",
                "Try again in a moment, and make fewer large calls at once.",
            )
        self._held += size + LEAST_CHARGED

    def take_anyway(self, size: int) -> None:
        """For the value of a change that is made, which must not be reported as failed."""
        self._held += size + LEAST_CHARGED

    def give_back(self, size: int) -> None:
        self._held -= size + LEAST_CHARGED
