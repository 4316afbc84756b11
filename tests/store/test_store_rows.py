import json
import random
import struct
import tracemalloc

import pytest

from orchestrator.base.errors import TentError
from orchestrator.base.quantities import MB
from orchestrator.engine.store import writing
from tests.store.shelf import (
    ADA,
    ADMIN,
    BOB,
    anything,
    ask,
    boolean,
    number,
    refused,
    table,
    text,
    time,
)

EVERY_TYPE = table(
    body=text(optional=True),
    score=number(optional=True, indexed=True),
    done=boolean(default=False),
    due=time(optional=True),
    extra=anything(optional=True),
)


async def test_a_row_is_added_read_updated_and_removed(shelf):
    await shelf.apply(notes=EVERY_TYPE)
    row = await shelf.add(body="Hello", due="2026-01-31T10:30:00+01:00")
    built_in = {"id": row["id"], "createdAt": row["createdAt"], "updatedAt": row["createdAt"]}
    given = {"body": "Hello", "score": None, "done": False, "due": "2026-01-31T09:30:00.000Z"}
    assert row == built_in | given | {"extra": None}
    assert await shelf.do("get", id=row["id"]) == row

    updated = await shelf.do("update", id=row["id"], values={"done": True, "body": None})
    assert updated == row | {"done": True, "body": None, "updatedAt": updated["updatedAt"]}
    assert await shelf.do("list") == [updated]

    assert [await shelf.do("remove", id=row["id"]) for _ in range(2)] == [True, False]
    assert [await shelf.do("get", id=row["id"]), await shelf.do("count")] == [None, 0]
    with refused("T0001", row["id"]):
        await shelf.do("update", id=row["id"], values={})
    assert await shelf.store.count_of_changes() == 3
    assert shelf.changes == [{"notes"}] * 3


async def test_values_come_back_exactly(shelf):
    await shelf.apply(notes=EVERY_TYPE)
    chance = random.Random(1)
    doubles = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(300)]
    doubles = [double for double in doubles if double - double == 0]
    doubles += [0.1 + 0.2, 5e-324, 1.7976931348623157e308, 2**53, 2**53 - 1, 2.0**63, -1e21, 0, 7]
    texts = ["", "a\0b", "\0", "🏕️ é", '"\\/\n\x1f\x7f\u2028', "%s %n", "123", "null", "\ufeffx"]
    extras = [{"half": "\ud83c", "\udc00": ["\\\ud800", "é\0"]}, 0.1 + 0.2, "", False, 0, [], "1"]
    given = [{"score": one} for one in doubles]
    given += [{"body": one} for one in texts] + [{"extra": one} for one in extras]
    async with shelf.transaction() as transaction:
        added = [json.loads(await transaction.run(ask("add", values=one), None)) for one in given]
    listed = await shelf.store.read(shelf.view, ask("list", limit=1000), None)
    assert json.loads(listed.decode()) == added
    assert [
        {name: row[name] for name in one} for row, one in zip(added, given, strict=True)
    ] == given
    assert await shelf.column("score", order="score", where={"score": {"ne": None}}, limit=999) == (
        sorted(doubles)
    )
    for body in texts:
        assert await shelf.column("body", where={"body": body}) == [body]


async def test_patterns_are_plain_text_and_case_counts(shelf):
    await shelf.apply(notes=table(body=text(indexed=True)))
    bodies = ["100%", "a_b", "Axb", "a\0z", "a\U0010ffffz", "b", "*?["]
    for body in bodies:
        await shelf.add(body=body)
    for pattern in ["%", "_", "a", "A", "\0z", "a\0", "a\U0010ffff", "*", "", "z"]:
        assert await shelf.column("body", where={"body": {"contains": pattern}}) == [
            body for body in bodies if pattern in body
        ]
        assert await shelf.column("body", where={"body": {"startsWith": pattern}}) == [
            body for body in bodies if body.startswith(pattern)
        ]


async def test_paging_goes_on_after_a_row_that_was_removed(shelf):
    await shelf.apply(notes=table(score=number()), others=table())
    rows = [await shelf.add(score=score) for score in range(3)]
    await shelf.do("remove", id=rows[1]["id"])
    assert await shelf.column("score", after=rows[1]["id"]) == [2]
    assert await shelf.column("score", after=rows[1]["id"], order="-createdAt") == [0]
    await shelf.do("remove", id=rows[2]["id"])
    await shelf.add(score=3)
    assert await shelf.column("score", after=rows[2]["id"]) == [3]
    with refused("T0001", "start again"):
        await shelf.do("list", after=rows[1]["id"], order="score")
    for strange in ("a" * 32, "", (await shelf.add("others"))["id"]):
        with refused("T0001"):
            await shelf.do("list", after=strange)


async def test_times_never_decrease_when_the_clock_is_set_back(shelf, monkeypatch):
    await shelf.apply(notes=table())
    first = await shelf.add()
    monkeypatch.setattr(writing, "_now", lambda: "2001-01-01T00:00:00.000Z")
    assert (await shelf.add())["createdAt"] == first["createdAt"]
    assert await shelf.do("update", id=first["id"], values={}) == first


async def test_an_owned_table_keeps_rows_to_their_owners(shelf):
    admin = {"to": "role", "role": "admin"}
    await shelf.apply(
        notes=table(owned={}, body=text()),
        posts=table(owned={"othersRead": {"to": "anyone"}}, body=text()),
        tickets=table(owned={"othersWrite": admin}, body=text()),
    )
    assert [shelf.view.is_owned(name) for name in ("notes", "unknown")] == [True, False]
    note, post, ticket = [
        await shelf.add(t, by=ADA, body="") for t in ("notes", "posts", "tickets")
    ]
    assert note["owner"] == "ada"
    with refused("T3101", "Sign in"):
        await shelf.add(body="")
    with refused("T0002", "owner"):
        await shelf.do("update", id=note["id"], values={"owner": "bob"}, by=ADA)

    for other in (BOB, ADMIN, None):
        assert await shelf.do("get", id=note["id"], by=other) is None
        assert await shelf.do("list", where={"owner": "ada"}, by=other) == []
        assert await shelf.do("count", where={"id": note["id"]}, by=other) == 0
        assert await shelf.do("remove", id=note["id"], by=other) is False
        with refused("T0001"):
            await shelf.do("update", id=note["id"], values={}, by=other)
        with refused("T0001"):
            await shelf.do("list", after=note["id"], order="body", by=other)
        assert await shelf.do("list", "posts", by=other) == [post]
        with refused("T3101", "othersWrite"):
            await shelf.do("remove", "posts", id=post["id"], by=other)

    assert await shelf.do("list", "tickets", by=BOB) == []
    assert await shelf.do("list", "tickets", by=ADMIN) == [ticket]
    updated = await shelf.do("update", "tickets", id=ticket["id"], values={"body": "x"}, by=ADMIN)
    assert (updated["owner"], updated["body"]) == ("ada", "x")


async def test_the_operator_pages_through_every_owners_rows(shelf):
    await shelf.apply(notes=table(owned={}, body=text()))
    added = [await shelf.add(by=caller, body="x" * 900_000) for caller in (ADA, BOB) * 3]
    first = await shelf.store.rows(shelf.view, "notes", limit=100, after=None)
    second = await shelf.store.rows(shelf.view, "notes", limit=100, after=first.next)
    assert first.columns == ["id", "createdAt", "updatedAt", "owner", "body"]
    assert (first.rows + second.rows, first.total, second.next) == (added, 6, None)
    with refused("T0001", "but notes is"):
        await shelf.store.rows(shelf.view, "Notes", limit=1, after=None)


async def test_rows_and_answers_have_a_largest_size(shelf):
    await shelf.apply(notes=table(a=text(), b=text(default="")))
    row = await shelf.add(a="x" * 900_000)
    async with shelf.transaction() as transaction:
        with refused("T0003", "1 MB"):
            await transaction.run(ask("update", id=row["id"], values={"b": "x" * 200_000}), None)
        for size in (200_000, 900_000, 5 * MB):  # each NUL takes six bytes in JSON
            with refused("T0003", "1 MB"):
                await transaction.run(ask("add") | {"values": {"a": "\0" * size}}, None)
        for _ in range(19):
            await transaction.run(ask("add", values={"a": row["a"]}), None)
        with refused("T0003", "4 MB", "limit"):
            await transaction.run(ask("list"), None)
    tracemalloc.start()
    with refused("T0003", "4 MB", "limit"):
        await shelf.do("list", order="a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MB
    assert await shelf.column("b", limit=4) == [""] * 4
    assert await shelf.do("count") == 20


async def test_names_stay_names(shelf):
    names = ["select", "rowid", "n", "c1", "owner", "created", "Body", "body", "constructor"]
    one = table(**{name: text(unique=True) for name in names})
    await shelf.apply(catalog=one, sqlite_master=one, Catalog=one, t1=one)
    for name in ("catalog", "sqlite_master", "Catalog", "t1"):
        given = {column: f"{name}'); DROP TABLE t1; --{column}" for column in names}
        row = await shelf.do("add", name, values=given, by=ADA)
        assert await shelf.do("list", name, where=given, order=names[:4]) == [row | given]
    assert "constructor" not in str(shelf.sql("SELECT sql FROM sqlite_master"))


async def test_mistaken_asks_are_told_what_is_wrong(shelf):
    await shelf.apply(notes=EVERY_TYPE)
    for code, word, parts in [
        ("T0002", "but body is", {"where": {"Body": "x"}}),
        ("T0002", "no condition", {"where": {"body": {}}}),
        ("T0002", "'like'", {"where": {"body": {"like": "x"}}}),
        ("T0002", "should be a number", {"where": {"score": "1"}}),
        ("T0002", "json column", {"where": {"extra": 1}}),
        ("T0002", "1,000 characters", {"where": {"body": {"contains": "x" * 1001}}}),
        ("T0003", "1,000 values", {"where": {"score": {"in": list(range(1001))}}}),
        ("T0002", "'filter'", {"filter": {"body": "x"}}),
        ("T0002", "up to 4", {"order": ["body"] * 5}),
        ("T0002", "1,000", {"limit": 1001}),
        ("T0002", "100,000", {"offset": 100_001}),
    ]:
        with refused(code, word):
            await shelf.do("list", **parts)
    with refused("T3101", "change("):
        await shelf.store.read(shelf.view, ask("add", values={}), None)
    assert await shelf.do("list", where={"score": {"in": list(range(1000))}}, offset=100_000) == []


@pytest.mark.parametrize("seed", range(2))
async def test_an_ask_of_any_shape_is_answered_or_refused(shelf, seed):
    await shelf.apply(notes=EVERY_TYPE | {"owned": {} if seed else None})
    row_id = (await shelf.add(by=ADA))["id"]
    chance = random.Random(seed)
    columns = ["id", "createdAt", "updatedAt", "owner", *EVERY_TYPE["columns"]]
    words = [*columns, "eq", "ne", "gt", "lte", "in", "contains", "startsWith", "\ud800", "{0}"]
    atoms = [
        None,
        True,
        0,
        -1,
        2,
        0.5,
        1e300,
        10**30,
        "",
        "-",
        "\0",
        "2026-01-01",
        "-score",
        row_id,
    ]

    def some(depth=3):
        kind, size = chance.random(), chance.randrange(3)
        if not depth or kind < 0.45:
            return chance.choice(chance.choice([atoms, atoms, words]))
        if kind < 0.6:
            return [some(depth - 1) for _ in range(size)]
        keys = columns if depth == 3 else words
        return {chance.choice(keys): some(depth - 1) for _ in range(size)}

    options = {"get": ["id"], "remove": ["id"], "add": ["values"], "update": ["id", "values"]}
    options |= {"count": ["where"], "list": ["where", "order", "limit", "offset", "after"]}
    answered = 0
    async with shelf.transaction() as transaction:
        for _ in range(1500):
            op = chance.choice([*options, "list", "list"])
            parts = {name: some() for name in options[op] if chance.random() < 0.5}
            hostile = ask(op, **parts)
            if chance.random() < 0.1:
                hostile[chance.choice(["op", "table", "\ud800"])] = some()
            try:
                json.loads(await transaction.run(hostile, ADA))
                answered += 1
            except TentError as error:
                assert error.code in ("T0001", "T0002"), hostile  # noqa: PT017
                f"{error.message}{error.fix}".encode()
    assert 200 < answered < 1300
