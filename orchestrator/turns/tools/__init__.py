"""What an agent can do to a workspace's project and its test side."""

from orchestrator.turns.tools.toolbox import TOOLS, Toolbox
from orchestrator.turns.tools.worksite import Notes, Worksite

__all__ = ["TOOLS", "Notes", "Toolbox", "Worksite"]
