"""What a change of tables does to the rows, from the catalogs before and after it."""

from collections.abc import Iterator
from dataclasses import replace

from orchestrator.base.shapes.publishing import Effect, EffectKind
from orchestrator.base.text import counted
from orchestrator.engine.store.catalog import Catalog, Kept, KeptColumn, KeptTable
from orchestrator.engine.store.evidence import Evidence
from orchestrator.engine.store.file import Connection


def impact_of(
    connection: Connection | None, before: Catalog, after: Catalog, going_back: bool
) -> tuple[Effect, ...]:
    """The store must still be as `before` has it."""
    olds, news = ({one.number: one for one in catalog.tables} for catalog in (before, after))
    effects: list[Effect] = []
    for number in sorted(olds.keys() | news.keys()):
        old, new = olds.get(number), news.get(number)
        rows = Evidence(connection if old else None, number)
        effects += _of_a_name(old, new, "", rows, None)
        if old and new and old.state != "dropped" and new.state == "used":
            if old.owned != new.owned:
                effects.append(_of_owning(old, new, rows.count(), going_back))
            effects += _of_columns(old, new, rows)
    # To go back is to ask for no more than the older version shows, and it is often urgent.
    return tuple(
        replace(one, needs_accepting=False) if going_back and one.kind == "hidden" else one
        for one in effects
    )


def _of_owning(old: KeptTable, new: KeptTable, count: int, going_back: bool) -> Effect:
    if not new.owned:
        is_grave, what = True, "no longer keeps its rows to their owners"
    elif not old.owned:
        is_grave, what = not going_back, "now keeps its rows to their owners"
    else:
        is_grave, what = False, "has other rules for who gets at a row"
    words = f"{new.name} {what} ({_rows(count)})."
    return Effect("changed", new.name, count, is_grave and count > 0, words)


def _of_columns(old: KeptTable, new: KeptTable, rows: Evidence) -> Iterator[Effect]:
    olds, news = ({one.number: one for one in table.columns} for table in (old, new))
    for number in sorted(olds.keys() | news.keys()):
        yield from _of_a_column(olds.get(number), news.get(number), f"{new.name}.", rows)


def _of_a_column(
    old: KeptColumn | None, new: KeptColumn | None, scope: str, rows: Evidence
) -> Iterator[Effect]:
    if new and new.state == "used" and _state(old) == "dropped":
        count = 0 if new.declared.default is None else rows.count()
        filled = f", with its default in {_rows(count)}" if count else ""
        yield Effect(
            "added", scope + new.name, count, False, f"{scope}{new.name} is added{filled}."
        )
        return
    yield from _of_a_name(old, new, scope, rows, old.number if old else None)
    if old and new and new.state == "used" and old.declared != new.declared:
        name, count = scope + new.name, rows.count(old.number)
        yield Effect("changed", name, count, False, f"{name} has other options ({_rows(count)}).")


def _of_a_name(
    old: Kept | None, new: Kept | None, scope: str, rows: Evidence, column: int | None
) -> Iterator[Effect]:
    was, now = (scope + one.name if one else "" for one in (old, new))
    kind: EffectKind
    match _state(old), _state(new):
        case "dropped", "used":
            yield Effect("added", now, 0, False, f"{now} is added.")
            return
        case "used", "dropped":
            yield Effect("dropped", was, 0, False, f"{was} is dropped. It holds no data.")
            return
        case "used", "aside":
            kind, words = "hidden", f"{was} is set aside: its data is kept, and out of reach"
        case "aside", "used":
            kind, words = "returned", f"{now} returns with the data that was set aside"
        case "used", "used" if was != now:
            kind, words = "renamed", f"{was} is renamed to {now}"
        case _:
            return
    count = rows.count(column)
    yield Effect(kind, now, count, kind == "hidden" and count > 0, f"{words} ({_rows(count)}).")


def _state(kept: Kept | None) -> str:
    return kept.state if kept else "dropped"


def _rows(count: int) -> str:
    return counted(count, "row")
