"""Rows and letters."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Rows:
    """A page of a table, the oldest first. `next` is what to give as `after` for the next."""

    columns: list[str]
    rows: list[dict[str, Any]]
    total: int
    next: str | None


@dataclass(frozen=True, slots=True)
class Letter:
    id: str
    time: str
    to: tuple[str, ...]
    cc: tuple[str, ...]
    bcc: tuple[str, ...]
    reply_to: tuple[str, ...]
    subject: str
    text: str
    html: str | None
    sent: bool
