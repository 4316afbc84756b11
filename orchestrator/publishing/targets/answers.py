"""Reads what a target answers. None of it is taken on trust. All here blocks."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.publishing import Effect, EffectKind, Published
from orchestrator.base.text import clipped, tamed
from orchestrator.builds.report import MAX_MESSAGE, read_findings
from orchestrator.publishing.targets.archive import Version

# Megabytes of tiny values would take gigabytes to parse.
MAX_VALUES = 300_000

_Text = Annotated[str, AfterValidator(lambda text: tamed(text, MAX_MESSAGE))]


class _Claim(BaseModel):
    """Fields that a newer Tentbox adds are passed over."""

    model_config = ConfigDict(strict=True, frozen=True)


class _Effect(_Claim):
    kind: EffectKind
    name: _Text
    rows: Annotated[int, Field(ge=0, le=2**53)]
    needs_accepting: bool
    words: _Text


class _Published(_Claim):
    version: Version
    previous: Version | None
    # It becomes a link.
    url: Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?/?$")]
    impact: list[_Effect] = Field(default=[], fail_fast=True)
    findings: list[Any] = []
    dry_run: bool


class _Error(_Claim):
    code: _Text
    message: _Text
    fix: _Text
    findings: list[Any] = []


class _Success(_Claim):
    ok: Literal[True]


class _Publication(_Success):
    value: _Published


class _Failure(_Claim):
    ok: Literal[False]
    error: _Error


def is_success(body: bytes) -> bool:
    return _parsed(_Success, body) is not None


def read_published(body: bytes, target: str) -> Published | None:
    if not (answer := _parsed(_Publication, body)):
        return None
    value = answer.value
    return Published(
        version=value.version,
        previous=value.previous,
        url=value.url,
        point=None,
        impact=tuple(Effect(**dict(effect)) for effect in value.impact),
        findings=read_findings(value.findings),
        dry_run=value.dry_run,
        target=target,
    )


def read_refusal(body: bytes, target: str) -> TentError | None:
    if not (answer := _parsed(_Failure, body)):
        return None
    error = answer.error
    if error.code == Code.NO_KEY:  # Passed on, it would tell our own client that its key is wrong.
        return TentError(
            Code.TARGET_FAILED,
            f"The target {target} does not accept our key ({Code.NO_KEY}).",
            f"Give [targets.{target}] one of the keys under [api.keys] there.",
        )
    code = next((known for known in Code if known == error.code), None)
    said = error.message if code else f"{clipped(error.code, 32)}: {error.message}"
    findings = read_findings(error.findings)
    return TentError(
        code or Code.TARGET_FAILED, f"At the target {target}: {said}", error.fix, findings
    )


_Shape = TypeVar("_Shape", bound=_Claim)


def _parsed(shape: type[_Shape], body: bytes) -> _Shape | None:
    if body.count(b",") + body.count(b"[") > MAX_VALUES:
        return None
    try:
        return shape.model_validate_json(body)
    except ValidationError:
        return None
