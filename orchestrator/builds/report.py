"""Reads what `tent` says it found. All of it is the project's own claim."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from orchestrator.base.errors import Finding, Place, errors_among
from orchestrator.base.project import is_plain_path
from orchestrator.base.quantities import MB
from orchestrator.base.text import printable, tamed
from orchestrator.boxes.box import Box

MAX_STDOUT = 2 * MB
MAX_FINDINGS = 100
MAX_MESSAGE = 4000
MAX_FIX = 1000


class Ran(BaseModel):
    """A build or package box's answer to one command."""

    model_config = ConfigDict(strict=True, frozen=True)

    exit: int
    stdout: str
    stderr: str
    spent: bool = False

    @classmethod
    def of(cls, box: Box, answer: object) -> Self:
        try:
            return cls.model_validate(answer)
        except ValidationError:
            raise box.stop_for_nonsense("gave an answer of the wrong shape") from None


@dataclass(frozen=True, slots=True)
class Report:
    ok: bool
    findings: tuple[Finding, ...]


def read_report(ran: Ran) -> Report | None:
    """None, unless the command either succeeded or said what is wrong."""
    try:
        said = json.loads(ran.stdout) if len(ran.stdout) <= MAX_STDOUT else None
    except (ValueError, RecursionError):
        return None
    if not isinstance(said, dict) or not isinstance(said.get("findings"), list):
        return None
    findings = read_findings(said["findings"])
    if errors_among(findings):
        return Report(False, findings)
    return Report(True, findings) if ran.exit == 0 and said.get("ok") is True else None


def read_findings(claims: Sequence[object]) -> tuple[Finding, ...]:
    """Those of the right shape, the errors first."""
    read = filter(None, map(_finding, claims[: 10 * MAX_FINDINGS]))
    return tuple(sorted(read, key=lambda finding: finding.level != "error")[:MAX_FINDINGS])


def _finding(claim: object) -> Finding | None:
    match claim:
        case {"code": str(code), "level": "error" | "warning" | "note", "message": str(message)}:
            assert isinstance(claim, dict)
            fix = claim.get("fix")
            return Finding(
                re.sub(r"[^\w.-]", "?", code[:32], flags=re.ASCII),
                claim["level"],
                tamed(message, MAX_MESSAGE),
                tamed(fix, MAX_FIX) if isinstance(fix, str) else None,
                _place(claim.get("where")),
            )
    return None


def _place(claim: object) -> Place | None:
    match claim:
        case {"file": str(file), **rest} if is_plain_path(file):
            return Place(
                printable(file), _position(rest.get("line")), _position(rest.get("column"))
            )
    return None


def _position(claim: object) -> int:
    return claim if type(claim) is int and 0 < claim < 1 << 31 else 1
