"""Durations and sizes, as people write them."""

import re

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30

_AMOUNT = r"(\d{1,15}(?:\.\d+)?|\.\d+)\s*([a-z]+)"
_SECONDS = {
    name: seconds
    for names, seconds in {
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
    }.items()
    for name in names.split()
}
# As in Docker, a megabyte is 1024 * 1024 bytes however it is spelled.
_BYTES = {"b": 1, "byte": 1, "bytes": 1} | {
    spelling: 1 << 10 * power
    for power, prefix in enumerate(("kilo", "mega", "giga", "tera"), start=1)
    for spelling in (
        *(prefix[0] + ending for ending in ("", "b", "i", "ib")),
        f"{prefix}byte",
        f"{prefix}bytes",
    )
}


def parse_duration(value: object) -> float:
    """Seconds, from a number of them or from text such as "1h 30m"."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    text = value.strip().lower() if isinstance(value, str) else ""
    parts = re.findall(_AMOUNT, text)
    if not parts or re.sub(_AMOUNT, "", text).strip() or any(u not in _SECONDS for _, u in parts):
        raise ValueError('should be a duration with its unit, such as "30s" or "1h 30m"')
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)


def parse_size(value: object) -> int:
    """Bytes, from a number of them or from text such as "512 MiB"."""
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    found = re.fullmatch(_AMOUNT, value.strip().lower()) if isinstance(value, str) else None
    if not found or found[2] not in _BYTES:
        raise ValueError('should be a size with its unit, such as "512MB" or "1.5 GiB"')
    return int(float(found[1]) * _BYTES[found[2]])


def format_size(size: int) -> str:
    for unit, name in ((GB, "GB"), (MB, "MB"), (KB, "KB")):
        if size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return f"{size} bytes"
