"""A copy of a whole home as one tar file, and the way back from one. All of it blocks."""

from orchestrator.backup.restoring import Restored, restore
from orchestrator.backup.taking import Backup, back_up_at_rest

__all__ = ["Backup", "Restored", "back_up_at_rest", "restore"]
