"""All that is wrong with a change of tables, and the words for it."""

from collections.abc import Sequence

from orchestrator.base.definitions import Declared, Definitions
from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.quantities import format_size
from orchestrator.engine.store.cells import MAX_ROW, cell
from orchestrator.engine.values import MisfitError, fitted

MAX_INDEXED = 1000  # every connection holds all of SQLite's schema in memory

Places = Sequence[Declared]
"""The nearest first: a column, its table, the project."""


class Problems:
    def __init__(self) -> None:
        self._findings: list[Finding] = []

    def add(self, code: Code, message: str, fix: str, places: Places) -> None:
        place = next((one.place for one in places if one.place), None)
        self._findings.append(Finding(code.value, "error", message, fix, place))

    def raise_any(self) -> None:
        if self._findings:
            first, others = self._findings[0], len(self._findings) - 1
            more = f" The tables have {others} more problem{'s' * (others > 1)}." if others else ""
            raise TentError(Code(first.code), first.message + more, first.fix or "", self._findings)

    def would_lose(self, name: str, places: Places) -> None:
        message = f"{name} holds data, and is gone from the project."
        fix = f"Declare it again, or set it aside with project({{ removed: ['{name}'] }})."
        self.add(Code.WOULD_LOSE_DATA, message, fix, places)

    def would_replace(self, name: str, places: Places) -> None:
        message = f"{name} holds data, and `was` gives its name to another."
        fix = f"Take `was` away, or first build a version with project({{ removed: ['{name}'] }})."
        self.add(Code.WOULD_LOSE_DATA, message, fix, places)

    def unstated_rename(self, scope: str, gone: str, new: str, places: Places) -> None:
        message = f"{scope}{gone} is gone and {scope}{new} is new, which may be a rename."
        fix = (
            f"If it is, give {new} the option was: '{gone}'."
            f" If not, write project({{ removed: ['{scope}{gone}'] }})."
        )
        self.add(Code.UNSTATED_RENAME, message, fix, places)

    def rivals(self, scope: str, first: str, second: str, was: str | None, places: Places) -> None:
        message = f"Both {scope}{first} and {scope}{second} say was: '{was}'."
        self.add(Code.BAD_INPUT, message, f"Take was: '{was}' away from one of them.", places)

    def swap(self, scope: str, name: str, was: str | None, places: Places) -> None:
        """Going back from one would look the same as tidying `was` away, and mix the data up."""
        message = f"{scope}{name} and {scope}{was} trade names, which one version cannot do."
        fix = (
            f"Call this one {name}Next with was: '{was}' and build."
            f" Then call it {name} with was: '{name}Next'."
        )
        self.add(Code.BAD_INPUT, message, fix, places)

    def misfit(self, rule: str, row_id: str, fault: str, fix: str, places: Places) -> None:
        self.add(Code.ROWS_DO_NOT_FIT, f"{rule}, but the row {row_id} {fault}.", fix, places)

    def too_much_aside(self, what: str, most: int, example: str, places: Places) -> None:
        message = f"More than {most} {what} with data would be set aside."
        fix = (
            f"Declare one again, such as {example}, and empty it."
            " Then take it out of the project without naming it in `removed`."
        )
        self.add(Code.OVER_LIMIT, message, fix, places)


def contradictions(definitions: Definitions) -> Problems:
    """What is wrong whatever the store holds."""
    problems = Problems()
    columns = (column for table in definitions.tables.values() for column in table.columns.values())
    if sum(column.indexed or column.unique for column in columns) > MAX_INDEXED:
        message = f"More than {MAX_INDEXED:,} columns are indexed or unique."
        fix = "Keep { indexed: true } for the columns that large tables are searched by."
        problems.add(Code.TOO_LARGE, message, fix, [definitions])
    for table_name, table in definitions.tables.items():
        for name, column in table.columns.items():
            name, places = f"{table_name}.{name}", (column, table, definitions)
            if column.type == "json" and (column.unique or column.indexed):
                message = f"{name} is a json column, which cannot be unique or indexed."
                problems.add(Code.BAD_INPUT, message, "Take that option away.", places)
            try:
                if column.default is not None:
                    kept = cell(column, fitted(column, column.default))
                    if len(str(kept).encode()) > MAX_ROW:
                        raise MisfitError(f"is over {format_size(MAX_ROW)}")
            except (MisfitError, OverflowError) as error:
                fault = error if isinstance(error, MisfitError) else "is too large"
                fix = "Give a default that fits the column."
                problems.add(Code.BAD_INPUT, f"The default of {name} {fault}.", fix, places)
    return problems
