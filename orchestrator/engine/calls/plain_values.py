"""A call's input and value as Python's own objects, for the library."""

import json
from datetime import date

from orchestrator.base.errors import Code, TentError
from orchestrator.engine.calls.frames import MAX_VALUE
from orchestrator.engine.values import MAX_DEPTH, MisfitError, check_json, parse

# The longest page of the widest table, several times over.
MOST_VALUES = 500_000


def input_from(given: object) -> bytes:
    """As it would come through the door."""
    try:
        text = json.dumps(given, default=_spelled, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        fix = "Give a dictionary of texts, numbers, booleans, times, lists and dictionaries."
        raise TentError(Code.BAD_INPUT, f"The input has no JSON form: {error}.", fix) from None
    return text.encode(errors="backslashreplace")


def value_from(text: bytes) -> object:
    value = parse(text, "The function's value", size=MAX_VALUE, values=MOST_VALUES)
    try:
        check_json(value, 2 * MAX_DEPTH)
    except MisfitError:
        message = "The function ran, but its value is nested too deep or holds too large a number."
        raise TentError(Code.TOO_LARGE, message, "Have it return less.") from None
    return value


def _spelled(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"it holds a {type(value).__name__}")
