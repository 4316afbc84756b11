import random

import pytest

from orchestrator.base.errors import Code, TentError
from orchestrator.engine.store import Changing
from tests.store.shelf import ADA, number, project, refused, table, text

NOTES = table(body=text(), mood=text(optional=True))


async def effects(shelf, setting_aside=False, **tables):
    impact = await shelf.store.impact(project(**tables), setting_aside=setting_aside)
    assert all(one.name in one.words for one in impact)
    return [(one.kind, one.name, one.rows, one.needs_accepting) for one in impact]


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"notes": NOTES, "tags": NOTES}, [("added", "tags", 0, False)]),
        ({"memos": NOTES | {"was": "notes"}}, [("renamed", "memos", 2, False)]),
        ({"removed": ["notes"]}, [("hidden", "notes", 2, True)]),
        (
            {"notes": table(body=text()), "removed": ["notes.mood"]},
            [("hidden", "notes.mood", 1, True)],
        ),
        (
            {"notes": table(words=text(was="body", max=9), mood=text(optional=True))},
            [("renamed", "notes.words", 2, False), ("changed", "notes.words", 2, False)],
        ),
        (
            {"notes": table(**NOTES["columns"], n=number(default=0), m=number(optional=True))},
            [("added", "notes.n", 2, False), ("added", "notes.m", 0, False)],
        ),
        ({"notes": NOTES | {"owned": {}}}, [("changed", "notes", 2, True)]),
    ],
)
async def test_the_impact_names_each_change_with_its_rows(shelf, tables, expected):
    await shelf.apply(notes=NOTES)
    await shelf.add(body="a", mood="glad", by=ADA)
    await shelf.add(body="b", by=ADA)
    before = shelf.dump()
    assert await effects(shelf, **tables) == expected
    assert await shelf.store.impact(project(notes=NOTES)) is None
    assert shelf.dump() == before


async def test_going_back_needs_accepting_only_where_it_exposes_rows(shelf):
    owned = NOTES | {"owned": {}}
    await shelf.apply(notes=NOTES)
    await shelf.add(body="a", by=ADA)
    assert await effects(shelf, True) == [("hidden", "notes", 1, False)]
    assert await effects(shelf, True, notes=owned) == [("changed", "notes", 1, False)]
    await shelf.apply(notes=owned)
    assert await effects(shelf, True, notes=NOTES) == [("changed", "notes", 1, True)]


async def test_a_row_that_comes_after_the_impact_was_read_is_not_hidden_unasked(shelf):
    await shelf.apply(notes=NOTES)
    assert await effects(shelf) == [("dropped", "notes", 0, False)]
    assert await effects(shelf, removed=["notes"]) == [("hidden", "notes", 0, False)]
    await shelf.add(body="late")

    def vet(impact):
        if any(one.needs_accepting for one in impact):
            raise TentError(Code.NOT_PUBLISHED, "Not accepted.", "Accept it.")

    with refused("T9103"):
        await shelf.store.apply(project(removed=["notes"]), Changing(vet=vet))
    assert await shelf.store.is_at(project(notes=NOTES))
    assert await shelf.column("body") == ["late"]


@pytest.mark.parametrize("seed", range(6))
async def test_going_back_through_any_versions_gives_each_its_values_again(shelf, seed):
    chance, columns, stack = random.Random(seed), {"first": text(optional=True)}, []
    tables = {"notes": table(**columns)}
    await shelf.apply(**tables)
    row = await shelf.add(first="first")
    for step in range(1, 9):
        stack.append((tables, await shelf.do("get", id=row["id"])))
        name, old, removed = f"c{step}", chance.choice(sorted(columns)), []
        columns = {one: text(optional=True) for one in columns}
        way = chance.choice(["add", "rename", "replace"])
        if way != "add":
            del columns[old]
            removed = [f"notes.{old}"] * (way == "replace")
        columns[name] = text(optional=True, was=old if way == "rename" else None)
        tables = {"notes": table(**columns), f"t{step}": NOTES}
        await shelf.apply(**tables, removed=[*removed, f"t{step - 1}"])
        await shelf.add(f"t{step}", body="a")
        if way != "rename":
            await shelf.do("update", id=row["id"], values={name: name})
    for tables, then in reversed(stack):
        assert await effects(shelf, True, **tables)
        shelf.view = await shelf.store.apply(project(**tables), Changing(setting_aside=True))
        assert await shelf.do("get", id=row["id"]) | {"updatedAt": ""} == then | {"updatedAt": ""}
        for name in tables.keys() - {"notes"}:
            assert await shelf.column("body", name) == ["a"]
