"""A project's points: its files as they were, stored by content."""

from orchestrator.history.archive import Archive

__all__ = ["Archive"]
