"""Calls of a project's functions, and what its room asks of the engine meanwhile."""
