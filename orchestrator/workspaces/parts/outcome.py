"""How a build or a check went, and whether the same one could go better."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.boxes.failures import OF_THE_MACHINE, KilledError, is_no_fault_of_the_project
from orchestrator.workspaces.records import LastBuild

_MEND_THEM = "Mend the errors among the findings."


class Retry(Enum):
    AFTER_AN_EDIT = auto()
    """The outcome is the project's own."""
    WHEN_VISITED = auto()
    """The build was cut short or found the host full. Another would wake the workspace."""
    ONCE_MENDED = auto()
    """Docker, the disk or the registry failed."""


@dataclass(frozen=True, slots=True)
class Outcome:
    findings: tuple[Finding, ...]
    trouble: TentError | None = None
    """Why the build did not run to its end, or its server did not start."""
    retry: Retry = Retry.AFTER_AN_EDIT

    @classmethod
    def of_trouble(cls, error: TentError) -> Self:
        retry = Retry.AFTER_AN_EDIT
        if error.code in OF_THE_MACHINE:
            retry = Retry.ONCE_MENDED
        elif isinstance(error, KilledError) or is_no_fault_of_the_project(error):
            retry = Retry.WHEN_VISITED
        return cls(error.findings or (error.to_finding(),), error.copy(), retry)

    @classmethod
    def restored(cls, last: LastBuild) -> Self:
        if last.sources:
            return cls(last.findings)
        # With no finding at all, the orchestrator died during the first build.
        by_itself = all(finding.code in OF_THE_MACHINE for finding in last.findings)
        return cls(last.findings, None, Retry.ONCE_MENDED if by_itself else Retry.WHEN_VISITED)

    def raise_if_failed(self, what: str) -> None:
        if error := self.trouble:
            if error.findings:  # which say all that it does, and where
                raise TentError(error.code, f"The {what} failed.", _MEND_THEM, self.findings)
            raise TentError(error.code, error.message, error.fix, self.findings)
        if errors_among(self.findings):
            raise TentError(Code.CHECK_FAILED, f"The {what} failed.", _MEND_THEM, self.findings)
