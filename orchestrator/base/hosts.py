"""The entries of an allow-list."""


def checked_entry(text: str) -> str:
    """As it is kept. Raises ValueError, whose text reads on from the entry: "should be …"."""
    if not (entry := text.strip().lower()):
        raise ValueError('should be a host, such as "api.example.com"')
    return entry
