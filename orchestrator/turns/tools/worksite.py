"""What the tools are handed. None of it leads to the live side, a secret or publishing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from orchestrator.base.edits import Edit
from orchestrator.base.errors import Finding
from orchestrator.base.shapes.turns import Point
from orchestrator.base.shapes.watching import LogLine
from orchestrator.engine.engine import Engine
from orchestrator.engine.holdings import Holdings
from orchestrator.evals.evaluator import Evaluator
from orchestrator.evals.sharing import Sharing


class Worksite(Protocol):
    project: Path
    engine: Engine
    holdings: Holdings
    evaluator: Evaluator
    sharing: Sharing

    async def edit(self, edit: Edit) -> None: ...

    async def up_to_date(self) -> tuple[Finding, ...]:
        """Wait until every edit so far has been built, and return that build's findings."""

    async def check(self) -> tuple[Finding, ...]: ...

    async def read_log(self) -> list[LogLine]: ...

    async def list_points(self, limit: int) -> Sequence[Point]:
        """The latest ones."""


class Notes(Protocol):
    """A step's memory across kill -9."""

    @property
    def earlier(self) -> object | None:
        """What was kept before a restart cut this very call short."""

    async def keep(self, note: object) -> None:
        """Plain JSON, which is on the disk when this returns."""


class NoNotes:
    """For a call that nobody makes again."""

    earlier = None

    async def keep(self, note: object) -> None:
        pass
