"""Reads what a room asks for. Any shape may come, and none of it enters SQL as text."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from orchestrator.base.definitions import Shape
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB
from orchestrator.engine.store.cells import Cell, cell
from orchestrator.engine.store.views import CREATED, POSITION, Field, TableView
from orchestrator.engine.values import MisfitError, fitted, nearest

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000
MAX_OFFSET = 100_000
MAX_ORDER = 4
MAX_TESTS = 100
MAX_AMONG = 1000
MAX_PATTERN = 1000

WRITES = ("add", "update", "remove")
_OPTIONS = {
    "get": ("id",),
    "list": ("where", "order", "limit", "offset", "after"),
    "count": ("where",),
    "add": ("values",),
    "update": ("id", "values"),
    "remove": ("id",),
}
_PARTS = {op: frozenset(("op", "table", *options)) for op, options in _OPTIONS.items()}
_ALL_PARTS = frozenset().union(*_PARTS.values())
_OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "contains", "startsWith")
_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_ANY = {kind: Shape(type=kind) for kind in ("text", "number", "boolean", "time")}

Reach = Literal["one", "some", "from", "to", "any"]


class Test(NamedTuple):
    """In `sql`, `{0}` is the column. `reach` is the part of its index that can pass."""

    field: Field
    sql: str
    values: tuple[Cell, ...]
    reach: Reach


class Key(NamedTuple):
    field: Field
    descending: bool


def operation(ask: Mapping[str, object]) -> str:
    op = ask.get("op")
    if not isinstance(op, str) or op not in _PARTS:
        raise _bad("That is no operation on a table.", f"Use one of {', '.join(_OPTIONS)}.")
    if not ask.keys() <= _PARTS[op]:
        # A misspelt `where` would match every row.
        for name, value in ask.items():
            if name not in _PARTS[op] and (value is not None or name not in _ALL_PARTS):
                fix = f"It takes {', '.join(_OPTIONS[op])}."
                raise _bad(f"{op} does not take {name[:80]!r}.", fix)
    return op


def row_id(value: object, what: str = "The id") -> str:
    if not isinstance(value, str):
        raise _bad(f"{what} is not a text.", "Give the `id` of a row.")
    return value if value.isascii() and len(value) < 100 else "?"  # which no row has either


def whole(value: object, what: str, default: int, most: int) -> int:
    if value is None:
        return default
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or not 0 <= value <= most:
        fix = "To read on, give `after` the id of the last row of the page before."
        raise _bad(f"{what} should be a whole number from 0 to {most:,}.", fix)
    return value


def keys(table: TableView, order: object) -> list[Key]:
    """The last is always the position, which is the order of `createdAt` too."""
    given = [] if order is None else order if isinstance(order, list) else [order]
    names = [name for name in given[:MAX_ORDER] if isinstance(name, str)]
    if len(names) < len(given):
        message = f"order should be a column's name, or a list of up to {MAX_ORDER}."
        raise _bad(message, "Write it as in order: '-createdAt'.")
    found = [Key(_field(table, name.removeprefix("-"), "order"), name[:1] == "-") for name in names]
    descending = bool(found) and found[-1].descending
    if found and found[-1].field is CREATED:
        found.pop()
    return [*found, Key(POSITION, descending)]


def tests(table: TableView, where: object) -> list[Test]:
    if where is None:
        return []
    if not isinstance(where, dict):
        raise _bad("where is not an object.", "Write it as in where: { done: false }.")
    found: list[Test] = []
    for name, wanted in where.items():
        field = _field(table, name, "where")
        by_operator = wanted if isinstance(wanted, dict) else {"eq": wanted}
        try:
            if not by_operator:
                raise MisfitError("has no condition")
            for operator, value in by_operator.items():
                found += _tests(field, operator, value)
        except MisfitError as misfit:
            fix = f"Give a value of the column's type, or an object with {', '.join(_OPERATORS)}."
            raise _bad(f"In where, {name} {misfit}.", fix) from None
    if len(found) > MAX_TESTS or sum(len(t.values) for t in found if t.reach == "some") > MAX_AMONG:
        message = f"where may hold {MAX_TESTS} conditions, and {MAX_AMONG:,} values under `in`."
        raise TentError(Code.TOO_LARGE, message, "Ask in several parts.")
    return found


def _tests(field: Field, operator: str, value: object) -> list[Test]:
    if operator == "eq":
        if value is None:
            return [Test(field, "{0} IS NULL", (), "one")]
        return [Test(field, "{0} = ?", (_operand(field, value),), "one")]
    if operator == "ne":
        return [
            Test(field, "{0} IS NOT ?", (None if value is None else _operand(field, value),), "any")
        ]
    if sign := _SIGNS.get(operator):
        if value is None:
            raise MisfitError(f"cannot be {operator} null")
        reach: Reach = "from" if sign[0] == ">" else "to"
        return [Test(field, f"{{0}} {sign} ?", (_operand(field, value),), reach)]
    if operator == "in":
        if not isinstance(value, list):
            raise MisfitError("should have a list under `in`")
        among = tuple(_operand(field, one) for one in value if one is not None)
        sql = f"{{0}} IN ({','.join('?' * len(among))})"
        return [Test(field, f"({sql} OR {{0}} IS NULL)" if None in value else sql, among, "some")]
    if operator not in _OPERATORS:
        raise MisfitError(f"has the unknown condition {operator[:80]!r}")
    if field.shape.type != "text":
        raise MisfitError(f"is no text, so it cannot take {operator}")
    if not isinstance(value, str) or len(value) > MAX_PATTERN:
        raise MisfitError(
            f"should have a text of up to {MAX_PATTERN:,} characters under {operator}"
        )
    pattern = (_operand(field, value),)
    if operator == "contains":
        return [Test(field, "instr({0}, ?)", pattern, "any")]
    # No text in UTF-8 has the byte FF.
    return [
        Test(field, "{0} >= ?", pattern, "from"),
        Test(field, "{0} < ? || x'ff'", pattern, "to"),
    ]


def _operand(field: Field, value: object) -> Cell:
    shape = _ANY[field.shape.type]
    if isinstance(value, str) and len(value) > MB:
        raise MisfitError("is compared with a text that no row could hold")
    return cell(shape, fitted(shape, value))


def _field(table: TableView, name: str, part: str) -> Field:
    field = table.fields.get(name)
    if not field:
        message = f"In {part}, {name[:80]!r} is no column of {table.name}"
        fix = f"Use one of {', '.join(table.fields)}."
        raise _bad(f"{message}{nearest(name, table.fields)}.", fix)
    if field.shape.type == "json":
        fix = "Keep the part that you need in a column of its own."
        raise _bad(f"{part} cannot use {name}, which is a json column.", fix)
    return field


def _bad(message: str, fix: str) -> TentError:
    return TentError(Code.BAD_INPUT, message, fix)
