"""Releases, and what a publish does to the live data."""

from dataclasses import dataclass
from typing import Literal

from orchestrator.base.errors import Finding

EffectKind = Literal["added", "renamed", "changed", "returned", "hidden", "dropped"]


@dataclass(frozen=True, slots=True)
class Effect:
    """One part of a publish's impact."""

    kind: EffectKind
    name: str
    """A table, or `table.column`."""
    rows: int
    """How many of the live rows it touches."""
    needs_accepting: bool
    """It hides data, or changes who sees it."""
    words: str
    """All of that, for people."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Published:
    version: str
    previous: str | None
    """What was live before."""
    url: str
    point: int | None
    """What was built. None for a version that another Tentbox built."""
    impact: tuple[Effect, ...] = ()
    findings: tuple[Finding, ...] = ()
    dry_run: bool = False
    target: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Release:
    number: int
    version: str
    time: str
    point: int | None
    message: str | None
    caller: str | None
    is_live: bool
