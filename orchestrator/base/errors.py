"""The one error type, its stable codes, and the findings that it may carry."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Self


class Code(StrEnum):
    NOT_FOUND = "T0001"
    BAD_INPUT = "T0002"
    TOO_LARGE = "T0003"
    OTHER_ORIGIN = "T0004"
    ALREADY_EXISTS = "T0005"
    NOT_RUNNING = "T0006"
    IN_USE = "T0007"
    OUT_OF_TIME = "T0008"
    INTERNAL = "T0009"
    BUILD_SAID_NOTHING = "T0011"
    BROKEN_LINK = "T0012"
    BAD_BUNDLE = "T0013"
    NO_RUNTIME = "T0014"
    NO_IMAGE = "T0015"
    BOX_STOPPED = "T0016"
    UNKNOWN_HOST = "T0017"
    NEVER_LISTENED = "T0018"
    NOT_BUILT = "T0019"
    BAD_ANSWER = "T0020"
    EVAL_FAILED = "T0021"
    DISK = "T0022"
    LEFT_OUT = "T0023"
    NOT_SHARED = "T0024"
    CHANGED_MEANWHILE = "T0025"
    HOST_REFUSED = "T0026"
    REGISTRY_DOWN = "T0027"
    CALL_FAILED = "T0028"
    CALL_REFUSED = "T0029"
    SECRET_WITHHELD = "T0030"
    NOT_SENT = "T0031"
    TARGET_FAILED = "T0032"
    OUT_OF_MEMORY = "T0037"
    WOULD_LOSE_DATA = "T2003"
    UNSTATED_RENAME = "T2004"
    ROWS_DO_NOT_FIT = "T2005"
    FORBIDDEN = "T3101"
    NO_KEY = "T3102"
    WRONG_MEMORY = "T7007"
    OVER_LIMIT = "T7102"
    TURN_IS_WORKING = "T7103"
    AGENT_FAILED = "T7104"
    CHECK_FAILED = "T9101"
    NOT_PUBLISHED = "T9103"
    REFUSED_BY_POLICY = "T9105"
    NO_SINGLE_MATCH = "T9106"


@dataclass(frozen=True, slots=True)
class Place:
    """A spot in a project: `file` is relative to it, and lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    level: Literal["error", "warning", "note"]
    message: str
    fix: str | None = None
    where: Place | None = None

    def __str__(self) -> str:
        where = self.where
        place = f"{where.file}:{where.line}:{where.column}: " if where else ""
        fix = f"\n  fix: {self.fix}" if self.fix else ""
        return f"{place}{self.level} {self.code}: {self.message}{fix}"

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"code": self.code, "level": self.level, "message": self.message}
        if self.fix:
            fields["fix"] = self.fix
        if where := self.where:
            fields["where"] = {"file": where.file, "line": where.line, "column": where.column}
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Read what `to_json` wrote. What a box wrote goes through `builds.report` instead."""
        where = Place(**fields["where"]) if "where" in fields else None
        return cls(fields["code"], fields["level"], fields["message"], fields.get("fix"), where)


def errors_among(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


class TentError(Exception):
    """An expected failure: a stable code, what happened, and what to do about it."""

    def __init__(
        self, code: Code, message: str, fix: str, findings: Sequence[Finding] = ()
    ) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.fix = fix
        self.findings = tuple(findings)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.message, self.fix, self.findings)

    def copy(self) -> Self:
        """For raising one stored failure in many tasks, whose tracebacks would pile up on it."""
        return type(self)(self.code, self.message, self.fix, self.findings)

    def to_finding(self) -> Finding:
        return Finding(self.code.value, "error", self.message, self.fix)

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"code": self.code.value, "message": self.message, "fix": self.fix}
        if self.findings:
            fields["findings"] = [finding.to_json() for finding in self.findings]
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        findings = [Finding.from_json(finding) for finding in fields.get("findings", ())]
        return cls(Code(fields["code"]), fields["message"], fields["fix"], findings)


_STATUSES = {
    Code.NOT_FOUND: 404,
    Code.BAD_INPUT: 400,
    Code.TOO_LARGE: 413,
    Code.OTHER_ORIGIN: 403,
    Code.ALREADY_EXISTS: 409,
    Code.NOT_RUNNING: 503,
    Code.IN_USE: 409,
    Code.OUT_OF_TIME: 504,
    Code.INTERNAL: 500,
    Code.BUILD_SAID_NOTHING: 422,
    Code.BROKEN_LINK: 502,
    Code.BAD_BUNDLE: 422,
    Code.NO_RUNTIME: 503,
    Code.NO_IMAGE: 503,
    Code.BOX_STOPPED: 502,
    Code.UNKNOWN_HOST: 404,
    Code.NEVER_LISTENED: 502,
    Code.NOT_BUILT: 503,
    Code.BAD_ANSWER: 502,
    Code.EVAL_FAILED: 422,
    Code.DISK: 507,
    Code.LEFT_OUT: 422,
    Code.NOT_SHARED: 409,
    Code.CHANGED_MEANWHILE: 409,
    Code.HOST_REFUSED: 403,
    Code.REGISTRY_DOWN: 502,
    Code.CALL_FAILED: 500,
    Code.CALL_REFUSED: 422,
    Code.SECRET_WITHHELD: 403,
    Code.NOT_SENT: 502,
    Code.TARGET_FAILED: 502,
    Code.OUT_OF_MEMORY: 502,
    Code.WOULD_LOSE_DATA: 409,
    Code.UNSTATED_RENAME: 409,
    Code.ROWS_DO_NOT_FIT: 409,
    Code.FORBIDDEN: 403,
    Code.NO_KEY: 401,
    Code.WRONG_MEMORY: 422,
    Code.OVER_LIMIT: 429,
    Code.TURN_IS_WORKING: 409,
    Code.AGENT_FAILED: 502,
    Code.CHECK_FAILED: 422,
    Code.NOT_PUBLISHED: 409,
    Code.REFUSED_BY_POLICY: 403,
    Code.NO_SINGLE_MATCH: 409,
}


def http_status(code: Code) -> int:
    return _STATUSES[code]


def internal_error() -> TentError:
    """What a caller is told of a fault of ours. The cause goes to the log, never to them."""
    return TentError(
        Code.INTERNAL,
        "Tentbox met a fault of its own.",
        "The orchestrator's log has the cause. Please report it.",
    )


def later_format(what: object, found: object, ours: int) -> TentError:
    message = f"{what} has format {found}, and this Tentbox reads up to {ours}."
    return TentError(Code.BAD_INPUT, message, "Upgrade Tentbox.")
