"""Tentbox: builds, serves and questions web projects that nobody trusts, each in its own boxes."""

from importlib import import_module
from typing import TYPE_CHECKING

from orchestrator.base.errors import Code, Finding, Place, TentError
from orchestrator.base.names import Caller

if TYPE_CHECKING:
    from orchestrator.library import (
        Agent,
        Counted,
        Counts,
        Info,
        MemoryTable,
        Message,
        Reply,
        Request,
        Run,
        Turn,
        Workspaces,
        open_workspaces,
    )

__all__ = [
    "Agent",
    "Caller",
    "Code",
    "Counted",
    "Counts",
    "Finding",
    "Info",
    "MemoryTable",
    "Message",
    "Place",
    "Reply",
    "Request",
    "Run",
    "TentError",
    "Turn",
    "Workspaces",
    "open_workspaces",
]


def __getattr__(name: str) -> object:
    # On first use, since a client command must start without trio, Docker and FastAPI.
    if name in __all__:
        return getattr(import_module("orchestrator.library"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
