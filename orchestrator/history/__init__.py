"""A project's points: its files as they were, stored by content."""
