"""What an eval ends in, and the words of every error that the page did not throw."""

import re
from dataclasses import dataclass

from .errors import Ending

MOST_BYTES = 16 * 2**20
# An error is plain text, and `cat` would hand these to a terminal. In a value, JSON escapes them.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool


TOO_LARGE = Result("Error: The result is larger than 16 MB. Return less of it.", failed=True)


def value(text: str) -> Result:
    return _checked(text, failed=False)


def error(text: str) -> Result:
    return _checked(_CONTROL_CHARACTERS.sub(_escape, text[: MOST_BYTES + 1]), failed=True)


def cut_short(ending: Ending) -> Result:
    return error(f"Error: The eval was cut short: {ending.value}.")


def not_ready(stage: str, reason: str) -> Result:
    return error(f"Error: {stage.capitalize()} document readiness timed out: {reason}.")


def _checked(text: str, *, failed: bool) -> Result:
    encoded = text.encode(errors="backslashreplace")  # A lone surrogate becomes \ud83d.
    return Result(encoded.decode(), failed) if len(encoded) <= MOST_BYTES else TOO_LARGE


def _escape(character: re.Match[str]) -> str:
    return f"\\x{ord(character[0]):02x}"
