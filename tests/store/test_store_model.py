"""Random work on a store, beside the same work on a list of dictionaries."""

import json
import operator
import random

import pytest

from orchestrator.base.errors import TentError
from orchestrator.engine.store import search, zones
from tests.store.shelf import ADA, ADMIN, BOB, ask, boolean, number, project, table, text

POOLS = {
    "score": [None, -1, 0, 0.5, 2, 1e300],
    "tag": [None, "", "a", "ab", "b", "b\0b", "é" * 64 + "\U0010ffff!"],
    "done": [True, False],
    "slug": [None] * 20 + [f"s{n}" for n in range(40)],
}
COMPARISONS = {
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "contains": operator.contains,
    "startsWith": str.startswith,
}


class UndoError(Exception):
    pass


def passes(value, condition, operand):
    if condition in COMPARISONS:
        return value is not None and COMPARISONS[condition](value, operand)
    return value in operand if condition == "in" else (value == operand) == (condition == "eq")


class Model:
    def __init__(self, chance, owned):
        self.chance, self.owned = chance, owned
        self.rows, self.changes = [], 0

    def declare(self):
        """The same columns, with other indexes each time."""

        def indexed():
            return self.chance.random() < 0.6

        return table(
            owned={"othersWrite": {"to": "role", "role": "admin"}} if self.owned else None,
            score=number(optional=True, indexed=indexed()),
            tag=text(optional=True, indexed=indexed()),
            done=boolean(indexed=indexed()),
            slug=text(optional=True, unique=True),
        )

    def seen_by(self, caller):
        return [
            r for r in self.rows if not self.owned or caller is ADMIN or r["owner"] == caller.id
        ]

    def some_where(self):
        chance, where = self.chance, {}
        for name in chance.sample(list(self.rows[0]), chance.choice([0, 1, 1, 2, 3])):
            for _ in range(chance.choice([1, 1, 2])):
                values = [chance.choice(self.rows)[name] for _ in range(3)]
                conditions = ["eq", "ne", "in"]
                if values[0] is not None:
                    conditions += list(COMPARISONS)[: 6 if name in ("tag", "slug") else 4]
                condition = chance.choice(conditions)
                where.setdefault(name, {})[condition] = values if condition == "in" else values[0]
        return where

    async def check_a_list(self, run, caller):
        chance, where = self.chance, self.some_where()
        names = chance.sample(list(self.rows[0]), chance.choice([0, 1, 1, 2, 3]))
        order = [chance.choice(["", "-"]) + name for name in names]
        expected = [
            row
            for row in self.seen_by(caller)
            if all(passes(row[name], *one) for name in where for one in where[name].items())
        ]
        assert await run(ask("count", where=where), caller) == len(expected), where
        if order and order[-1].startswith("-"):
            expected.reverse()
        for name, key in reversed(list(zip(names, order, strict=True))):
            expected.sort(key=lambda row: (row[name] is not None, row[name]), reverse=key != name)
        parts = {"limit": chance.choice([0, 1, 3, 100]), "offset": chance.choice([0, 0, 2])}
        if expected and chance.random() < 0.6:
            last = chance.randrange(len(expected))
            parts["after"], expected = expected[last]["id"], expected[last + 1 :]
        listed = await run(ask("list", where=where, order=order, **parts), caller)
        assert listed == expected[parts["offset"] :][: parts["limit"]], (where, order, parts)

    async def check_a_write(self, run, caller):
        chance = self.chance
        op = chance.choice(["add", "add", "add", "update", "remove"]) if self.rows else "add"
        given = {name: chance.choice(pool) for name, pool in POOLS.items()}
        row = None if op == "add" else chance.choice(self.rows)
        reached = row is None or row in self.seen_by(caller)
        if op == "remove":
            assert await run(ask(op, id=row["id"]), caller) is reached
            self.rows = [other for other in self.rows if not reached or other is not row]
            self.changes += reached
            return
        answer = await run(ask(op, values=given, **({"id": row["id"]} if row else {})), caller)
        if not reached:
            assert answer == "T0001"
        elif given["slug"] and any(r["slug"] == given["slug"] for r in self.rows if r is not row):
            assert answer == "T0005"
        else:
            self.changes += 1
            if row:
                assert answer == row | given | {"updatedAt": answer["updatedAt"]}
                self.rows = [answer if other is row else other for other in self.rows]
            else:
                assert answer == answer | given | ({"owner": caller.id} if self.owned else {})
                self.rows = [*self.rows, answer]


def answering(run):
    async def answer(asked, caller):
        try:
            return json.loads(await run(asked, caller))
        except TentError as error:
            return error.code

    return answer


@pytest.mark.parametrize("seed", range(4))
async def test_the_store_does_what_a_list_of_rows_would(shelf, monkeypatch, seed):
    monkeypatch.setattr(search, "_FIRST_TRY", 2)  # so that few rows take every way
    monkeypatch.setattr(zones, "_BITS", 2)
    chance = random.Random(seed)
    model = Model(chance, owned=seed % 2)
    read = answering(lambda asked, caller: shelf.store.read(shelf.view, asked, caller))
    for turn in range(24):
        if turn % 4 == 0:
            await chance.choice([shelf.restart, shelf.store.rest])()
            await shelf.apply(notes=model.declare())
        before = model.rows, model.changes
        try:
            async with shelf.transaction() as transaction:
                for _ in range(8):
                    caller = chance.choice([ADA, BOB, ADMIN])
                    await model.check_a_write(answering(transaction.run), caller)
                    if model.rows:
                        await model.check_a_list(answering(transaction.run), caller)
                if chance.random() < 0.2:
                    raise UndoError
        except UndoError:
            model.rows, model.changes = before
        assert await shelf.store.count_of_changes() == model.changes
        for _ in range(15 if model.rows else 0):
            await model.check_a_list(read, chance.choice([ADA, BOB, ADMIN]))
    assert len(model.rows) > 20


def some_version(chance):
    def was(names):
        return chance.choice(names) if chance.random() < 0.3 else None

    def column():
        kind = text if chance.random() < 0.9 else number
        return kind(optional=True, unique=chance.random() < 0.3, was=was("abcd"))

    tables = {
        name: table(was=was("xyz"), **{one: column() for one in "abcd" if chance.random() < 0.6})
        for name in "xyz"
        if chance.random() < 0.6
    }
    absent = [f"{t}.{c}" for t in tables for c in "abcd" if c not in tables[t]["columns"]]
    absent += [name for name in "xyz" if name not in tables]
    return tables, [name for name in absent if chance.random() < 0.7]


@pytest.mark.parametrize("seed", range(3))
async def test_no_run_of_versions_loses_a_value_or_applies_a_rename_twice(shelf, seed):
    chance, written, applied = random.Random(seed), [], 0
    for _ in range(80):
        tables, removed = some_version(chance)
        before = shelf.dump()
        try:
            await shelf.apply(**tables, removed=removed)
        except TentError as error:
            assert error.findings, error  # noqa: PT017
            assert shelf.dump() == before
            continue
        applied += 1
        for name, one in tables.items():
            texts = [c for c, shape in one["columns"].items() if shape["type"] == "text"]
            given = {c: f"value {applied}{name}{c}" for c in texts if chance.random() < 0.5}
            await shelf.add(name, **given)
            written += given.values()
        rows = {name: await shelf.do("list", name) for name in tables}
        for more in ({"unrelated": table()}, {}):
            assert await shelf.store.would_change(project(**tables, **more))
            await shelf.apply(**tables, **more)
            assert {name: await shelf.do("list", name) for name in tables} == rows, tables
    kept = str([line for line in shelf.dump() if "zones" not in line])
    assert [value for value in written if value not in kept] == []
    assert applied > 10
