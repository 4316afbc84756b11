"""Holds a value to its declared shape, for a call's input and for a row alike."""

import json
import math
import operator
import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from itertools import takewhile

from orchestrator.base.definitions import Shape
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.text import SURROGATE

MAX_JSON = MB
MAX_VALUES = 50_000
MAX_DEPTH = 64
MOST_COMPARED = 100

_TIME = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d))?", re.ASCII)


class MisfitError(Exception):
    """Its text reads on from the value's name, and never quotes the value."""


def parse(text: bytes, what: str, *, size: int = MAX_JSON, values: int = MAX_VALUES) -> object:
    """A stranger's JSON, if it is small enough to be read on the event loop."""
    if len(text) > size:
        raise TentError(Code.TOO_LARGE, f"{what} is over {format_size(size)}.", "Send less.")
    if len(text) > values and count_values(text, values) > values:
        raise TentError(Code.TOO_LARGE, f"{what} holds more than {values:,} values.", "Send less.")
    try:
        return _DECODER.decode(text.decode("utf-8-sig"))
    except RecursionError:
        message = f"{what} is nested more than {MAX_DEPTH} deep."
        raise TentError(Code.TOO_LARGE, message, "Flatten it.") from None
    except ValueError as error:
        fix = 'Send JSON in UTF-8, such as {"body": "Hello"}.'
        raise TentError(Code.BAD_INPUT, f"{what} is not JSON: {error}.", fix) from None


def fitted(shape: Shape, value: object) -> object:
    """The value as it is kept: a time in UTC, all else as it is. Raises MisfitError."""
    if value is None:
        if shape.optional:
            return None
        raise MisfitError("is required")
    match shape.type:
        case "text":
            return _text(shape, value)
        case "number":
            return _number(shape, value)
        case "boolean":
            if not isinstance(value, bool):
                raise MisfitError("should be true or false")
        case "time":
            return as_time(value)
        case "json":
            check_json(value, MAX_DEPTH)
    return value


def fitted_fields(
    shapes: Mapping[str, Shape], given: object, what: str, *, partly: bool = False
) -> dict[str, object]:
    """With defaults, unless `partly`. One error names all that is wrong with `what`."""
    if not isinstance(given, dict):
        fix = f"Give an object with {', '.join(shapes) or 'nothing in it'}."
        raise TentError(Code.BAD_INPUT, f"{what} is not an object.", fix)
    fields, wrong = {}, []
    for name, shape in shapes.items():
        if name in given or not partly:
            try:
                fields[name] = fitted(shape, given.get(name, shape.default))
            except MisfitError as misfit:
                wrong.append(f"{name} {misfit}")
    if unknown := [name for name in given if name not in shapes][:3]:
        wrong += [f"{name[:80]!r} is not declared{nearest(name, shapes)}" for name in unknown]
    if wrong:
        fix = "Give values that fit what tent.ts declares."
        raise TentError(Code.BAD_INPUT, f"{what} does not fit: {'; '.join(wrong[:10])}.", fix)
    return fields


def nearest(name: str, known: Collection[str]) -> str:
    """To follow the words that `name` is unknown. Any visitor can ask, so it must be cheap."""
    typed, by_folded = name[:80].lower(), {one.lower(): one for one in known}
    slips = (one for folded, one in by_folded.items() if _is_a_slip(typed, folded))
    meant = by_folded.get(typed) or (next(slips, None) if len(known) <= MOST_COMPARED else None)
    return f" (but {meant} is)" if meant else ""


def _is_a_slip(typed: str, meant: str) -> bool:
    """Whether they differ only in two letters that stand together."""
    start = _shared(typed, meant)
    end = _shared(typed[start:][::-1], meant[start:][::-1])
    return max(len(typed), len(meant)) - start - end <= min(2, start + end)


def _shared(one: str, other: str) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def as_time(value: object) -> str:
    """As JavaScript's `toISOString` spells it, so that times sort as texts do."""
    try:
        if isinstance(value, str) and _TIME.fullmatch(value):
            moment = datetime.fromisoformat(value)
            return spelled_time(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        pass
    raise MisfitError('should be a time with its zone, such as "2026-01-31T09:30:00Z"')


def spelled_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _text(shape: Shape, value: object) -> str:
    if not isinstance(value, str):
        raise MisfitError("should be a text")
    if not value.isascii() and SURROGATE.search(value):
        raise MisfitError("holds half of a character, as when an emoji is cut in two")
    if shape.min is not None and len(value) < shape.min:
        raise MisfitError(f"should have at least {shape.min:,} characters, and has {len(value):,}")
    if shape.max is not None and len(value) > shape.max:
        raise MisfitError(f"should have at most {shape.max:,} characters, and has {len(value):,}")
    if shape.one_of is not None and value not in shape.one_of:
        raise MisfitError(f"should be one of {json.dumps(shape.one_of[:10])[1:-1]:.300}")
    return value


def _number(shape: Shape, value: object) -> float:
    if not isinstance(value, int | float) or isinstance(value, bool) or not math.isfinite(value):
        raise MisfitError("should be a number")
    if shape.integer and value != int(value):
        raise MisfitError("should be a whole number")
    if shape.min is not None and value < shape.min:
        raise MisfitError(f"should be at least {shape.min}")
    if shape.max is not None and value > shape.max:
        raise MisfitError(f"should be at most {shape.max}")
    return value


def check_json(value: object, depth: int) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise MisfitError(f"is nested more than {MAX_DEPTH} deep")
        for inner in value.values() if isinstance(value, dict) else value:
            check_json(inner, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise MisfitError("holds a number that is too large")


def count_values(text: bytes, enough: int) -> int:
    """Nearly, and without parsing them."""
    parts = text.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * enough)
    outside_texts = b"".join(parts[::2])
    return sum(map(outside_texts.count, b",[{"))


def _whole_number(digits: str) -> float:
    """As JavaScript would read it."""
    return int(digits) if len(digits) < 16 else float(digits)


def _no_constant(name: str) -> None:
    raise ValueError(f"it has no {name}")


_DECODER = json.JSONDecoder(parse_int=_whole_number, parse_constant=_no_constant)
