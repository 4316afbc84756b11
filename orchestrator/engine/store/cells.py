"""How a value is kept in a row, and how SQLite spells it as JSON again.

SQLite prints a double with too few digits, or on some builds with wrong ones. So a number has two
cells: `c7` to compare, and `s7` with its exact spelling unless it is a whole number.
"""

import json

from orchestrator.base.definitions import Shape
from orchestrator.base.quantities import MB

MAX_ROW = MB

Cell = str | int | float | None


def cell_names(number: int, shape: Shape) -> tuple[str, ...]:
    return (f"c{number}", f"s{number}") if shape.type == "number" else (f"c{number}",)


def cells(number: int, shape: Shape, value: object) -> dict[str, Cell]:
    """Of a value that has been fitted."""
    kept = cell(shape, value)
    if shape.type != "number":
        return {f"c{number}": kept}
    return {f"c{number}": kept, f"s{number}": repr(kept) if isinstance(kept, float) else None}


def cell(shape: Shape, value: object) -> Cell:
    if value is None:
        return None
    if shape.type == "json":
        return _as_json(value)
    if isinstance(value, int | float):
        number = float(value)
        return int(number) if number.is_integer() and abs(number) <= 2**53 else number
    return str(value)


def spelling(name: str, shape: Shape) -> str:
    match shape.type:
        case "number":
            return f"coalesce(s{name[1:]}, {name}, 'null')"
        case "boolean":
            return f"CASE {name} WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE 'null' END"
        case "json":
            return f"ifnull({name}, 'null')"
    return f"json_quote({name})"


def _as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # UTF-8 has no spelling for half of a character, but JSON has this one.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
