"""What an owner has, and may have."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Use:
    used: int
    limit: int | None
    """None if there is none."""


@dataclass(frozen=True, slots=True)
class OwnerQuotas:
    owner: str
    workspaces: Use
    boxes: Use
    disk: Use
    """In bytes."""
    turns: Use
    """Those that are working."""
