"""Turns: one message to an agent, carried on until the check passes, and undone with its data."""
