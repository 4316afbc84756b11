"""Boxes as plain child processes, for workspaces whose owners are trusted. It isolates nothing."""
