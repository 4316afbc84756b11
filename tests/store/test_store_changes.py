import json

import pytest

from orchestrator.engine.store import changes, search
from orchestrator.engine.store.catalog import LAYOUTS_KEPT
from tests.store.shelf import (
    ADA,
    BOB,
    PROJECT_LINE,
    anything,
    boolean,
    number,
    project,
    refused,
    table,
    text,
    time,
)

NOTES = table(body=text())


def codes_and_lines(findings):
    return [(finding.code, finding.where.line) for finding in findings]


async def test_a_project_that_never_had_a_table_gets_no_file(shelf):
    for definitions in (None, project(removed=["old"])):
        assert not await shelf.store.would_change(definitions)
        await shelf.store.apply(definitions)
    await shelf.store.view(project())
    assert await shelf.store.would_change(project(notes=NOTES))
    assert await shelf.store.count_of_changes() == 0
    assert not shelf.path.parent.exists()


async def test_moving_a_table_in_its_file_is_no_change(shelf):
    await shelf.apply(notes=table(a=text(), b=text()), tags=NOTES)
    assert not await shelf.store.would_change(project(tags=NOTES, notes=table(b=text(), a=text())))
    assert await shelf.store.would_change(project(tags=NOTES, notes=table(b=text(), a=text(max=9))))


async def test_additions_just_work(shelf):
    await shelf.apply(notes=NOTES)
    row = await shelf.add(body="a")
    added = {
        "tag": text(optional=True, unique=True),
        "score": number(default=0.1 + 0.2, indexed=True),
        "done": boolean(default=False, optional=True),
        "due": time(default="2026-01-31"),
        "extra": anything(default={"a": [1]}),
    }
    await shelf.apply(notes=table(body=text(), **added), tags=NOTES)
    defaults = {"tag": None, "score": 0.1 + 0.2, "done": False, "extra": {"a": [1]}}
    assert await shelf.do("list") == [row | defaults | {"due": "2026-01-31T00:00:00.000Z"}]
    assert (await shelf.store.count_of_changes(), len(shelf.changes)) == (1, 1)


async def test_every_problem_is_told_at_once_with_its_place_and_what_to_type(shelf):
    await shelf.apply(notes=table(body=text(), old=text()), tags=table(label=text()), gone=NOTES)
    row = await shelf.add(body="long", old="x")
    await shelf.add("gone", body="x")
    found = await shelf.problems(notes=table(body=text(max=2)), tags=table(name=text()))
    assert codes_and_lines(found) == [
        ("T2003", PROJECT_LINE),
        ("T2003", 100),
        ("T2005", 101),
        ("T2004", 201),
    ]
    assert "removed: ['gone']" in found[0].fix
    assert "removed: ['notes.old']" in found[1].fix
    assert row["id"] in found[2].message
    assert "was: 'label'" in found[3].fix
    assert await shelf.do("list") == [row]
    with refused("T2003", "notes"):
        await shelf.store.apply(None)


async def test_what_is_gone_and_empty_is_dropped(shelf):
    await shelf.apply(
        notes=table(body=text(), spare=number(optional=True, indexed=True)), tags=NOTES
    )
    await shelf.add(body="a")
    for most in range(LAYOUTS_KEPT):
        await shelf.apply(notes=table(body=text(max=most + 1)))
    assert await shelf.column("body") == ["a"]
    await shelf.apply(notes=table(body=text(), score=number(optional=True)))
    assert await shelf.column("score") == [None]
    [(made,)] = shelf.sql("SELECT sql FROM sqlite_master WHERE type = 'table' AND name GLOB 't*'")
    assert made.partition("owner")[2].count(",") == 3  # the new column took the old one's cells


async def test_what_is_removed_is_set_aside_constrains_nothing_and_comes_back(shelf):
    first = {"notes": table(body=text(), slug=text(unique=True)), "tags": NOTES}
    await shelf.apply(**first)
    row, tag = await shelf.add(body="a", slug="x"), await shelf.add("tags", body="t")
    await shelf.apply(notes=NOTES, removed=["notes.slug", "tags", "never.there"])
    await shelf.apply(notes=table(body=text(max=9)))
    later = await shelf.add(body="b")
    assert "slug" not in later
    with refused("T0002"):
        await shelf.do("list", "tags")

    [problem] = await shelf.problems(**first)
    assert (problem.code, later["id"] in problem.message) == ("T2005", True)
    [problem] = await shelf.problems(notes=table(body=text(), slug=text(unique=True, default="x")))
    assert "unique" in problem.message
    await shelf.apply(notes=table(body=text(), slug=text(unique=True, default="y")), tags=NOTES)
    assert await shelf.do("list") == [row, later | {"slug": "y"}]
    assert await shelf.do("list", "tags") == [tag]
    with refused("T0005", "slug"):
        await shelf.add(body="c", slug="x")


async def test_a_column_of_another_type_leaves_the_one_that_is_set_aside_alone(shelf):
    await shelf.apply(notes=table(size=text()))
    row = await shelf.add(size="large")
    await shelf.apply(notes=table(), removed=["notes.size"])
    await shelf.apply(notes=table(size=number(default=3)))
    assert await shelf.column("size") == [3]
    await shelf.apply(notes=table(), removed=["notes.size"])
    await shelf.apply(notes=table(size=text()))
    assert await shelf.do("list") == [row]


@pytest.mark.parametrize("has_rows", [False, True])
async def test_a_rename_must_be_stated(shelf, has_rows):
    await shelf.apply(notes=NOTES)
    if has_rows:
        await shelf.add(body="a")
    assert codes_and_lines(await shelf.problems(posts=NOTES)) == [("T2004", 100)]
    for was in (None, "misspelt"):
        found = await shelf.problems(notes=table(words=text(was=was)))
        assert codes_and_lines(found) == [("T2004", 101)]
    await shelf.apply(notes=table(words=text(optional=True)), removed=["notes.body"])
    assert await shelf.column("words") == [None] * has_rows


async def test_a_rename_keeps_the_rows_there_and_back_and_there_again(shelf):
    await shelf.apply(notes=NOTES)
    await shelf.add(body="a")
    for _ in range(2):
        await shelf.apply(posts=table(was="notes", words=text(was="body")))
        await shelf.apply(posts=table(was="notes", words=text(was="body", max=9)))
        await shelf.apply(posts=table(words=text()))
        await shelf.apply(items=table(was="notes", line=text(was="words")))
        assert await shelf.column("line", "items") == ["a"]
        await shelf.restart()
        await shelf.apply(notes=NOTES)
        assert await shelf.column("body") == ["a"]


async def test_a_store_that_is_newer_than_a_rename_can_go_back_before_it(shelf):
    await shelf.apply(posts=table(was="notes", words=text(was="body")))
    await shelf.add("posts", words="a")
    await shelf.apply(notes=NOTES)
    assert await shelf.column("body") == ["a"]


async def test_a_renamed_columns_name_can_be_used_again(shelf):
    await shelf.apply(notes=table(a=text()))
    await shelf.add(a="first")
    for most in (8, 9):
        await shelf.apply(notes=table(b=text(was="a", max=most), a=text(default="second")))
    await shelf.apply(notes=table(c=text(was="b"), b=text(was="a")))
    assert [await shelf.column(name) for name in "cb"] == [["first"], ["second"]]


async def test_a_swap_takes_two_versions_and_each_can_be_undone(shelf):
    start = table(a=text(), b=text())
    halfway = table(aNext=text(was="b"), b=text(was="a"))
    await shelf.apply(notes=start)
    await shelf.add(a="A", b="B")
    [problem] = await shelf.problems(notes=table(a=text(was="b"), b=text(was="a")))
    assert (problem.code, "aNext with was: 'b'" in problem.fix) == ("T0002", True)
    for version, expected in [
        (halfway, {"aNext": "B", "b": "A"}),
        (start, {"a": "A", "b": "B"}),
        (halfway, {"aNext": "B", "b": "A"}),
        (table(a=text(was="aNext"), b=text(was="a")), {"a": "B", "b": "A"}),
        (start, {"a": "B", "b": "A"}),
    ]:
        await shelf.apply(notes=version)
        [row] = await shelf.do("list")
        assert row == row | expected


async def test_a_rename_that_is_still_stated_is_not_undone(shelf):
    await shelf.apply(notes=table(a=text(), b=text()))
    await shelf.add(a="A", b="B")
    await shelf.apply(notes=table(c=text(was="b"), b=text(was="a")))
    [problem] = await shelf.problems(notes=table(b=text(was="a"), a=text(default="")))
    assert (problem.code, "notes.c is gone" in problem.message) == ("T2004", True)


async def test_renames_that_contradict_each_other_are_refused(shelf):
    await shelf.apply(notes=table(a=text(), b=text()))
    await shelf.add(a="A", b="B")
    twice = table(b=text(), c=text(was="a"), d=text(was="a", optional=True))
    assert codes_and_lines(await shelf.problems(notes=twice)) == [("T0002", 103)]
    assert codes_and_lines(await shelf.problems(notes=table(b=text(was="a")))) == [("T2003", 101)]
    found = await shelf.problems(notes=table(b=text(was="a")), removed=["notes.b"])
    assert codes_and_lines(found) == [("T2003", 101)]


async def test_removed_has_no_effect_on_what_is_declared_until_the_declaration_goes(shelf):
    both = {"notes": table(a=text(), b=text()), "tags": table(a=text())}
    removed = ["notes", "notes.b", "tags", "never", "never.there"]
    await shelf.apply(**both, removed=removed)
    await shelf.add(a="A", b="B")
    await shelf.add("tags", a="T")
    await shelf.apply(notes=table(a=text()), removed=removed)
    assert await shelf.column("a") == ["A"]
    await shelf.apply(**both, removed=removed)
    assert [await shelf.column("b"), await shelf.column("a", "tags")] == [["B"], ["T"]]


async def test_a_removed_column_of_a_renamed_table_goes_by_either_name(shelf):
    await shelf.apply(notes=table(a=text(), b=text()))
    await shelf.add(a="A", b="B")
    await shelf.apply(posts=table(was="notes"), removed=["notes.a", "posts.b"])
    await shelf.apply(notes=table(a=text(), b=text()))
    assert [await shelf.column(name) for name in "ab"] == [["A"], ["B"]]


async def test_a_type_changes_only_while_its_column_is_empty(shelf):
    await shelf.apply(notes=table(size=text(optional=True)))
    row = await shelf.add()
    await shelf.apply(notes=table(size=number(default=1.5)))
    assert await shelf.column("size") == [1.5]
    [problem] = await shelf.problems(notes=table(size=text()))
    assert (problem.code, row["id"] in problem.message) == ("T2005", True)


@pytest.mark.parametrize(
    ("kind", "fits", "misfit", "tightened"),
    [
        (text, "a\0b", "ab", {"min": 3}),
        (text, "🏕🏕", "a\0b", {"max": 2}),
        (text, "a", "A", {"oneOf": ["a", "b"]}),
        (text, "a", None, {"optional": False}),
        (number, 0.5, 0.25, {"min": 0.5}),
        (number, 1, 1e300, {"max": 1}),
        (number, 1e300, 0.5, {"integer": True}),
    ],
)
async def test_a_tighter_column_names_a_row_that_does_not_fit(shelf, kind, fits, misfit, tightened):
    await shelf.apply(notes=table(value=kind(optional=True)))
    await shelf.add(value=fits)
    row = await shelf.add(value=misfit)
    tighter = table(value=kind(optional=True) | tightened)
    [problem] = await shelf.problems(notes=tighter)
    assert (problem.code, row["id"] in problem.message) == ("T2005", True)
    await shelf.do("remove", id=row["id"])
    await shelf.apply(notes=tighter)
    assert await shelf.column("value") == [fits]


async def test_rows_can_stand_against_unique_required_owned_and_a_large_default(shelf):
    await shelf.apply(notes=NOTES)
    mine, nobodys = await shelf.add(body="a", by=ADA), await shelf.add(body="a")
    for version in (
        table(body=text(unique=True)),
        table(body=text(), tag=text()),
        table(body=text(), tag=text(unique=True, default="")),
        table(body=text(), a=text(default="x" * 600_000), b=text(default="x" * 600_000)),
    ):
        [problem] = await shelf.problems(notes=version)
        assert problem.code == "T2005"
        assert mine["id"] in problem.message or nobodys["id"] in problem.message
    [problem] = await shelf.problems(notes=table(owned={}, body=text()))
    assert nobodys["id"] in problem.message
    await shelf.do("remove", id=nobodys["id"])
    await shelf.apply(notes=table(owned={}, body=text(unique=True)))
    assert await shelf.do("list", by=ADA) == [mine | {"owner": "ada"}]
    assert await shelf.do("list", by=BOB) == []
    await shelf.apply(notes=NOTES)
    await shelf.add(body="a")


async def test_a_description_that_no_build_would_write_is_refused(shelf):
    hostile = table(
        a=text(default=1),
        b=number(default=10**400),
        c=text(default="long", max=1),
        d=anything(unique=True),
        e=time(default="soon"),
        f=anything(default=json.loads("[" * 70 + "]" * 70)),
        g=text(default="x" * 2_000_000),
    )
    assert codes_and_lines(await shelf.problems(notes=hostile)) == [
        ("T0002", line) for line in range(101, 108)
    ]


@pytest.mark.slow
async def test_columns_can_come_and_go_for_ever(shelf):
    """Each version has 100 new number columns, which take 200 of SQLite's 2,000."""
    removed = []
    for version in range(12):
        columns = {f"v{version}n{n}": number(optional=True) for n in range(100)}
        await shelf.apply(notes=table(**columns), removed=removed)
        removed = [f"notes.{name}" for name in columns]
    assert len(await shelf.add()) == 103


async def test_only_so_much_data_is_set_aside(shelf, monkeypatch):
    monkeypatch.setattr(changes, "MAX_COLUMNS_ASIDE", 1)
    monkeypatch.setattr(changes, "MAX_TABLES_ASIDE", 0)
    await shelf.apply(notes=table(a=text(), b=text()))
    await shelf.add(a="", b="")
    for tables, removed in (({"notes": table()}, ["notes.a", "notes.b"]), ({}, ["notes"])):
        [problem] = await shelf.problems(**tables, removed=removed)
        assert (problem.code, "empty it" in problem.fix) == ("T7102", True)


async def test_an_outdated_view_keeps_its_names_and_meets_the_new_definitions(shelf):
    first = {"notes": table(body=text(), spare=text(optional=True), old=text()), "tags": NOTES}
    await shelf.apply(**first)
    newer = table(was="notes", words=text(was="body", max=3, unique=True), score=number(default=1))
    await shelf.apply(posts=newer, removed=["posts.old", "posts.spare", "tags"])
    await shelf.restart()
    old = await shelf.store.view(project(**first))
    assert await shelf.store.would_change(project(**first))

    row = await shelf.add(body="abc", old="x", view=old)
    assert await shelf.do("list", view=old) == [row]
    assert [await shelf.column(name, "posts") for name in ("words", "score")] == [["abc"], [1]]
    assert shelf.changes == [{"posts"}]
    with refused("T0025", "at most 3"):
        await shelf.do("update", id=row["id"], values={"body": "abcd"}, view=old)
    with refused("T0005", "body"):
        await shelf.add(body="abc", old="x", view=old)
    with refused("T0025", "tags is gone"):
        await shelf.add("tags", body="a", view=old)

    await shelf.apply(posts=table(words=text(), score=number()))
    with refused("T0025", "score now is required"):
        await shelf.add(body="b", old="x", view=old)


async def test_an_outdated_view_writes_nothing_that_would_be_lost_or_forbidden(shelf):
    old = await shelf.apply(notes=table(spare=text(optional=True)))
    await shelf.apply(notes=table(owned={}))
    row = await shelf.add(by=ADA, view=old)
    with refused("T0025", "spare is gone"):
        await shelf.add(by=ADA, spare="x", view=old)
    with refused("T0025", "owner"):
        await shelf.add(view=old)
    with refused("T0025", "owner"):
        await shelf.do("remove", id=row["id"], by=BOB, view=old)
    for version in range(LAYOUTS_KEPT):
        await shelf.apply(notes=table(owned={}, body=text(optional=True, max=version)))
    await shelf.apply(notes=table(owned={}, body=text(optional=True), new=text(default="secret")))
    with refused("T0025"):
        await shelf.do("list", view=old)


async def test_a_view_of_tables_that_were_never_applied_applies_them(shelf):
    shelf.view = await shelf.store.view(project(notes=NOTES))
    await shelf.add(body="a")
    assert not await shelf.store.would_change(project(notes=NOTES))


async def test_an_outdated_view_finds_rows_by_an_index_that_is_gone(shelf, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_TRY", 1)
    old = await shelf.apply(notes=table(score=number(indexed=True)))
    await shelf.apply(notes=table(score=number()))
    for score in range(8):
        await shelf.add(score=score)
    assert await shelf.column("score", where={"score": {"gt": 3}}, limit=1, view=old) == [4]


async def test_only_so_many_columns_are_indexed(shelf):
    wide = table(**{f"n{n}": text(indexed=True) for n in range(100)})
    found = await shelf.problems(**{f"t{n}": wide for n in range(11)})
    assert codes_and_lines(found) == [("T0003", PROJECT_LINE)]
