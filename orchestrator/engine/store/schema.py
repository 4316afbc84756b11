"""Brings SQLite's own tables and indexes into line with a catalog."""

from collections.abc import Iterator, Sequence

from orchestrator.engine.store import zones
from orchestrator.engine.store.catalog import Catalog, KeptTable
from orchestrator.engine.store.cells import cell_names
from orchestrator.engine.store.changes import Fill
from orchestrator.engine.store.file import Connection, StoreFile

# No column has a type, so that SQLite converts no value. No position is ever used twice.
_BUILT_IN = ("n", "id", "created", "updated", "owner")
_START = (
    "n INTEGER PRIMARY KEY AUTOINCREMENT, id NOT NULL, created NOT NULL, updated NOT NULL, owner"
)


def conform(
    connection: Connection, file: StoreFile, catalog: Catalog, fills: Sequence[Fill]
) -> None:
    """What goes, goes first: that works in a full store, and makes room."""
    indexes = {name: made for table in catalog.tables for name, made in _indexes(table)}
    file.lift_quota(connection)
    wanted = {*indexes, *(f"t{table.number}" for table in catalog.tables)}
    for name, kind in _made(connection).items():
        if name not in wanted:
            connection.give_up_if_unwanted()
            connection.execute(f"DROP {kind} {name}")
    growth: list[tuple[str, Sequence[object]]] = [
        (sql, ()) for sql in _additions(connection, catalog)
    ]
    for table, column, cells in fills:
        values = ", ".join(f"{name} = ?" for name in cells)
        growth.append((f"UPDATE t{table} SET {values} WHERE c{column} IS NULL", [*cells.values()]))
    made = _made(connection)
    growth += [(sql, ()) for name in indexes if name not in made for sql in indexes[name]]
    for statement, given in growth:
        connection.give_up_if_unwanted()
        file.hold_to_quota(connection)
        connection.execute(statement, given)
    file.lift_quota(connection)


def _additions(connection: Connection, catalog: Catalog) -> Iterator[str]:
    """Dropping a column would rewrite every row, so its empty cells wait to be used again."""
    for table in catalog.tables:
        name, wanted = f"t{table.number}", _cells(table)
        made = _cells_made(connection, name)
        if not made:
            yield f"CREATE TABLE {name} ({', '.join([_START, *wanted])})"
            continue
        spare = sorted(made - {*_BUILT_IN, *wanted})
        for cell in wanted:
            if cell not in made:
                change = f"RENAME {spare.pop()} TO" if spare else "ADD"
                yield f"ALTER TABLE {name} {change} {cell}"


def _indexes(table: KeptTable) -> Iterator[tuple[str, list[str]]]:
    def index(*cells: str, unique: bool = False) -> tuple[str, list[str]]:
        name = f"t{table.number}_{'_'.join(cells)}{'_unique' * unique}"
        on = f"t{table.number} ({', '.join(cells)})"
        return name, [f"CREATE {'UNIQUE ' * unique}INDEX {name} ON {on}"]

    yield index("id", unique=True)
    yield index("created")
    if table.state != "used":
        return
    if table.owned:
        yield index("owner")
    for column in table.columns:
        if column.state == "used" and (column.declared.unique or column.declared.indexed):
            yield index(f"c{column.number}", unique=column.declared.unique)
            if table.owned:
                yield index("owner", f"c{column.number}")
            yield from zones.parts(f"t{table.number}", f"c{column.number}", column.declared)


def _cells(table: KeptTable) -> list[str]:
    return [name for column in table.columns for name in cell_names(column.number, column.declared)]


def _made(connection: Connection) -> dict[str, str]:
    """The kind of each table, index and trigger, with the tables last."""
    ours = "SELECT name, type FROM sqlite_master WHERE name GLOB 't[0-9]*'"
    return dict(connection.execute(f"{ours} ORDER BY type = 'table'").fetchall())


def _cells_made(connection: Connection, table: str) -> set[str]:
    found = connection.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall()
    return {name for (name,) in found}
