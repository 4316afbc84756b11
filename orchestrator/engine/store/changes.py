"""Works out the catalog that a version's tables lead to, or all that stands against it."""

import difflib
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from orchestrator.base.definitions import MAX_TABLES, Column, Definitions, Table
from orchestrator.base.quantities import format_size
from orchestrator.engine.store.catalog import Catalog, KeptColumn, KeptTable, bare
from orchestrator.engine.store.cells import MAX_ROW, Cell, cell, cells
from orchestrator.engine.store.evidence import Evidence
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.matching import K, Matching
from orchestrator.engine.store.problems import Places, Problems
from orchestrator.engine.values import MisfitError, fitted

# With the 100 columns of each of 5 layouts, at two cells each, this stays under SQLite's 2,000.
MAX_COLUMNS_ASIDE = 300
MAX_TABLES_ASIDE = MAX_TABLES

_MEND_FIRST = "Update or remove such rows with the version before, and build again"


class Fill(NamedTuple):
    """A default, for the rows that have no value in its column."""

    table: int
    column: int
    cells: dict[str, Cell]


class Change:
    """Edits the catalog that it is given, and only reads the store."""

    def __init__(
        self,
        connection: Connection | None,
        catalog: Catalog,
        problems: Problems,
        setting_aside: bool,
    ) -> None:
        """`setting_aside` has all that is gone set aside, as if `removed` named it."""
        self._setting_aside = setting_aside
        self._connection = connection
        self._catalog = catalog
        self._problems = problems
        self._last_made = catalog.last_number
        self.fills: list[Fill] = []

    def plan(self, definitions: Definitions) -> None:
        # A declaration outranks `removed`.
        tables, removed = self._catalog.tables, set(definitions.removed) - definitions.tables.keys()
        matching = Matching({n: t.was for n, t in definitions.tables.items()}, tables, removed)

        def has_rows(table: KeptTable) -> bool:
            return bool(self._rows(table).any_row())

        self._settle(matching, definitions.tables, tables, removed, has_rows, "", [definitions])
        for name, table in definitions.tables.items():
            kept = matching.found.get(name)
            if not kept:
                kept = KeptTable(number=self._catalog.next_number(), name=name)
                tables.append(kept)
            is_in_use = kept.state != "dropped"
            kept.use_as(name, table.was)
            names = {name, *(one for one in kept.former if one not in definitions.tables)}
            parts = (one.partition(".") for one in removed)
            columns = {column for scope, _, column in parts if scope in names}
            columns -= table.columns.keys()
            if not is_in_use:
                for column in kept.columns:
                    column.state = "dropped"
            self._change_table(kept, table, columns, [table, definitions])
        self._bound_aside(tables, has_rows, MAX_TABLES_ASIDE, "tables", [definitions])

    def _settle(
        self,
        matching: Matching[K],
        declared: Mapping[str, Table] | Mapping[str, Column],
        kept: list[K],
        removed: Collection[str],
        has_data: Callable[[K], bool],
        scope: str,
        places: Places,
    ) -> set[str]:
        """Deals with what is gone. Gives the new names that may be renames."""
        problems, in_doubt = self._problems, set()
        for first, second in matching.rivals:
            problems.rivals(scope, first, second, declared[second].was, [declared[second], *places])
        for name in sorted(matching.swapped)[:1]:
            problems.swap(scope, name, declared[name].was, [declared[name], *places])
        new = matching.new
        for one in matching.gone:
            one.state = "aside" if one.name in removed or self._setting_aside else "dropped"
            kept.sort(key=lambda other: other is one)  # the latest to go is the first to return
            if one.state == "aside":
                continue
            if one.name in declared:
                if has_data(one):
                    problems.would_replace(scope + one.name, [declared[one.name], *places])
            elif new:
                [likely] = difflib.get_close_matches(one.name, new[:20], 1, cutoff=0)
                problems.unstated_rename(scope, one.name, likely, [declared[likely], *places])
                in_doubt.add(likely)
            elif has_data(one):
                problems.would_lose(scope + one.name, places)
        return in_doubt

    def _change_table(
        self, kept: KeptTable, table: Table, removed: Collection[str], places: Places
    ) -> None:
        rows = self._rows(kept)
        if table.owned and (row_id := rows.without_owner()):
            fix = "Remove such rows with the version before, or take `owned` away."
            self._problems.misfit(
                f"{kept.name} is owned", row_id, "was added by nobody", fix, places
            )
        kept.owned = table.owned

        def has_values(column: KeptColumn) -> bool:
            return bool(rows.with_value(column.number))

        matching = Matching(
            {name: column.was for name, column in table.columns.items()},
            kept.columns,
            removed,
            lambda name, column: column.declared.type == table.columns[name].type,
        )
        scope = f"{kept.name}."
        in_doubt = self._settle(
            matching, table.columns, kept.columns, removed, has_values, scope, places
        )
        some_return = any(column.state == "aside" for column in matching.found.values())
        fills_before = len(self.fills)
        for name, column in table.columns.items():
            if name not in in_doubt:  # to ask for a default would only mislead
                self._change_column(kept, matching.found.get(name), name, column, [column, *places])
        if (fills := self.fills[fills_before:]) or some_return:
            self._check_sizes(kept, fills, places)
        self._bound_aside(
            kept.columns, has_values, MAX_COLUMNS_ASIDE, f"columns of {kept.name}", places
        )

    def _change_column(
        self, table: KeptTable, kept: KeptColumn | None, name: str, column: Column, places: Places
    ) -> None:
        full, former = f"{table.name}.{name}", []
        if kept and kept.declared.type != column.type:
            if row_id := self._rows(table).with_value(kept.number):
                fix = f"Nothing is converted. Give the {column.type} column another name"
                fix += f", and set this one aside with removed: ['{table.name}.{kept.name}']."
                fault = f"holds a {kept.declared.type} value"
                self._problems.misfit(f"{full} is now {column.type}", row_id, fault, fix, places)
                return
            kept.state, former, kept = "dropped", [kept.name, *kept.former], None
        if not kept:
            number = self._catalog.next_number()
            kept = KeptColumn(
                number=number, name=name, former=former, state="dropped", declared=bare(column)
            )
            table.columns.append(kept)
        if kept.state != "used" or kept.declared != bare(column):
            self._check_rows(table, kept, column, full, places)
        kept.declared = bare(column)
        kept.use_as(name, column.was)

    def _check_rows(
        self, table: KeptTable, kept: KeptColumn, column: Column, name: str, places: Places
    ) -> None:
        rows, misfit = self._rows(table), self._problems.misfit
        is_new, is_back = kept.state == "dropped", kept.state == "aside"
        default = None
        if column.default is not None and (is_new or (is_back and not column.optional)):
            try:
                default = fitted(column, column.default)
            except (MisfitError, OverflowError):
                return  # which is among the contradictions
            self.fills.append(Fill(table.number, kept.number, cells(kept.number, column, default)))
        if not column.optional and default is None:
            if kept.state != "used":
                fix = "Give it a default, as in { default: … }, or make it { optional: true }."
            else:
                fix = f"{_MEND_FIRST}, or keep {{ optional: true }}."
            if row_id := rows.any_row() if is_new else rows.without_value(kept.number):
                misfit(f"{name} is required", row_id, "has no value for it", fix, places)
        if not is_new and (found := rows.misfit(kept.number, column)):
            fix = f"{_MEND_FIRST}, or loosen the column."
            misfit(
                f"{name} {found[1]}".partition(", and has")[0],
                found[0],
                "does not fit",
                fix,
                places,
            )
        if column.unique and not (kept.state == "used" and kept.declared.unique):
            fix = f"{_MEND_FIRST}, or take `unique` away."
            if default is not None:
                fix = "Make it { optional: true } with no default, or take `unique` away."
            if row_id := rows.sharing(None if is_new else kept.number, cell(column, default)):
                misfit(f"{name} is unique", row_id, "shares its value with another", fix, places)

    def _check_sizes(self, table: KeptTable, fills: list[Fill], places: Places) -> None:
        made = [
            c.number for c in table.columns if c.state == "used" and c.number <= self._last_made
        ]
        defaults = [
            (fill.column if fill.column in made else None, len(str(value).encode()))
            for fill in fills
            for value in [fill.cells[f"c{fill.column}"]]
        ]
        if row_id := self._rows(table).too_large(made, defaults):
            rule = f"A row of {table.name} may hold {format_size(MAX_ROW)}"
            fault = "would hold more with the added columns"
            self._problems.misfit(rule, row_id, fault, f"{_MEND_FIRST}.", places)

    def _bound_aside(
        self, kept: list[K], has_data: Callable[[K], bool], most: int, what: str, places: Places
    ) -> None:
        aside = [one for one in kept if one.state == "aside"]
        excess = len(aside) - most
        for one in aside:
            if excess > 0 and not has_data(one):
                one.state = "dropped"
                excess -= 1
        if excess > 0:
            example = next(one.name for one in aside if one.state == "aside")
            self._problems.too_much_aside(what, most, example, places)

    def _rows(self, table: KeptTable) -> Evidence:
        return Evidence(self._connection if table.number <= self._last_made else None, table.number)
