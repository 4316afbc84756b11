"""What evals and shares know of their workspace."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from orchestrator.base.errors import Finding
from orchestrator.base.events import Listeners
from orchestrator.base.logs import Log


@dataclass(frozen=True, slots=True)
class Build:
    state: Literal["building", "succeeded", "failed"]
    version: str | None
    """What is served, which is older than the latest build unless that has succeeded."""
    findings: tuple[Finding, ...]


class Subject(Protocol):
    id: str
    project: Path
    log: Log
    changes: Listeners[()]
    """Told when the build, the files, the title or the share may have changed."""

    @property
    def url(self) -> str: ...

    @property
    def version(self) -> str | None: ...

    @property
    def build(self) -> Build: ...

    @property
    def progress(self) -> str | None:
        """How far the installation of its packages is, while there is one."""

    def note_edit(self) -> None:
        """The project's files may have changed, so a build is due."""

    async def up_to_date(self) -> tuple[Finding, ...]:
        """Wait until every edit saved so far has been built, and return that build's findings."""
