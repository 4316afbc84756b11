"""Tentbox: builds, serves and questions web projects that nobody trusts, each in its own boxes."""

from importlib import import_module
from typing import TYPE_CHECKING

from orchestrator.base.errors import Code, Finding, Place, TentError
from orchestrator.base.names import Caller
from orchestrator.base.shapes.data import Letter, Rows
from orchestrator.base.shapes.publishing import Effect, Published, Release
from orchestrator.base.shapes.quotas import OwnerQuotas, Use
from orchestrator.base.shapes.turns import (
    FileChange,
    FileDiff,
    Point,
    Step,
    Tool,
    ToolAnswer,
    Turn,
    Undone,
    WentBack,
)
from orchestrator.base.shapes.watching import Diagnosis, Event, LogLine
from orchestrator.base.shapes.workspaces import (
    BoxInfo,
    BoxStats,
    Counts,
    FileInfo,
    Info,
    Pruned,
    SecretInfo,
    Status,
    Verdict,
)

if TYPE_CHECKING:
    from orchestrator.client.awaiting import AsyncClient
    from orchestrator.client.blocking import Client
    from orchestrator.library import (
        Agent,
        Counted,
        MemoryTable,
        Message,
        Reply,
        Request,
        Run,
        Workspaces,
        open_workspaces,
    )

__all__ = [
    "Agent",
    "AsyncClient",
    "BoxInfo",
    "BoxStats",
    "Caller",
    "Client",
    "Code",
    "Counted",
    "Counts",
    "Diagnosis",
    "Effect",
    "Event",
    "FileChange",
    "FileDiff",
    "FileInfo",
    "Finding",
    "Info",
    "Letter",
    "LogLine",
    "MemoryTable",
    "Message",
    "OwnerQuotas",
    "Place",
    "Point",
    "Pruned",
    "Published",
    "Release",
    "Reply",
    "Request",
    "Rows",
    "Run",
    "SecretInfo",
    "Status",
    "Step",
    "TentError",
    "Tool",
    "ToolAnswer",
    "Turn",
    "Undone",
    "Use",
    "Verdict",
    "WentBack",
    "Workspaces",
    "open_workspaces",
]

_CLIENTS = {"Client": "client.blocking", "AsyncClient": "client.awaiting"}


def __getattr__(name: str) -> object:
    # On first use, since a client must start without trio, Docker and FastAPI.
    if name in __all__:
        return getattr(import_module(f"orchestrator.{_CLIENTS.get(name, 'library')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
