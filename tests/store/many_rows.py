"""A large table, and the queries that must not notice. To time them on 1,000,000 rows:

python -m tests.store.many_rows
"""

import contextlib
import sqlite3
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import trio

from orchestrator.base.names import Caller
from orchestrator.engine.store.ids import new_id
from orchestrator.engine.values import spelled_time
from tests.store.shelf import Shelf, ask, boolean, number, table, text


def listing(where=lambda row: None, *, paged=False, **parts):
    return lambda row: ask(
        "list", where=where(row), after=row["id"] if paged else None, limit=20, **parts
    )


def near(row):
    return {"score": {"gte": row["score"], "lt": row["score"] + 40}}


QUERIES = {
    "get": lambda row: ask("get", id=row["id"]),
    "newest": listing(order="-createdAt"),
    "unique": listing(lambda row: {"slug": row["slug"]}),
    "ids": listing(lambda row: {"id": {"in": [row["id"], "other"]}}),
    "rare value": listing(lambda row: {"score": row["score"]}, order="-createdAt"),
    "common value": listing(lambda row: {"done": False}, order="-createdAt"),
    "common values": listing(lambda row: {"done": {"in": [True, False]}}),
    "common and rare value": listing(lambda row: {"done": row["done"], "score": row["score"]}),
    "null": listing(lambda row: {"tag": None}),
    "narrow range": listing(near),
    "narrow range, newest": listing(near, order="-createdAt"),
    "narrow open range": listing(lambda row: {"score": {"lt": 40}}),
    "wide range": listing(lambda row: {"score": {"gt": 40}}),
    "wide range, newest": listing(lambda row: {"score": {"gt": 40, "lt": 1e9}}, order="-createdAt"),
    "later half": listing(lambda row: {"slug": {"gte": row["slug"]}}),
    "earlier half, newest": listing(lambda row: {"slug": {"lt": row["slug"]}}, order="-createdAt"),
    "later half, with a common value": listing(lambda r: {"slug": {"gt": r["slug"]}, "done": True}),
    "prefix": listing(lambda row: {"slug": {"startsWith": row["slug"][:-1]}}),
    "since": listing(lambda row: {"createdAt": {"gte": row["createdAt"]}}),
    "until": listing(lambda row: {"createdAt": {"lt": row["createdAt"]}}, order="-createdAt"),
    "count of a range": lambda row: ask("count", where=near(row)),
    "by score": listing(order="-score"),
    "by score, with a common value": listing(lambda row: {"done": False}, order="score"),
    "after": listing(paged=True),
    "after, newest": listing(paged=True, order="-createdAt"),
    "after, with a common value": listing(lambda row: {"done": False}, paged=True),
    "after, by score": listing(lambda row: {"score": {"gt": 0}}, paged=True, order="score"),
    "after, in a range": listing(lambda row: {"score": {"gt": 40}}, paged=True),
    "after, by slug": listing(paged=True, order="-slug"),
    "after, among ties": listing(paged=True, order="-done"),
    "after, among nulls": listing(paged=True, order="tag"),
}


async def fill(shelf, size, *, owned):
    """Writes to the file itself, for speed, and gives a row of user1 from the middle."""
    columns = {
        "slug": text(unique=True),
        "done": boolean(indexed=True),
        "tag": text(optional=True, indexed=True),
        "score": number(indexed=True),
    }
    view = await shelf.apply(notes=table(owned={} if owned else None, **columns))
    notes, start = view.table("notes"), datetime(2026, 1, 1, tzinfo=UTC)

    def row(n):
        made = spelled_time(start + timedelta(seconds=n))
        built_in = n, new_id(notes.id_key, n), made, made, f"user{n % 2}"
        return *built_in, f"s{n:07}", n % 3 == 0, None, n * 7919 % size

    cells = ", ".join(notes.fields[name].sql for name in columns)
    statement = f"INSERT INTO {notes.sql} (n, id, created, updated, owner, {cells})"
    with contextlib.closing(sqlite3.connect(shelf.path)) as connection, connection:
        connection.execute("PRAGMA cache_size = -200000")
        connection.executemany(
            f"{statement} VALUES (?,?,?,?,?,?,?,?,?)", map(row, range(1, size + 1))
        )
    [middle] = await shelf.do("list", where={"slug": f"s{size // 2 + 1:07}"}, by=Caller("user1"))
    return middle


async def measure(folder, caller):
    filled = []
    for size in (1000, 1_000_000):
        (folder / str(size)).mkdir()
        shelf = Shelf(folder / str(size))
        filled.append((shelf, await fill(shelf, size, owned=bool(caller))))
    for name, query in QUERIES.items():
        times = [[], []]
        for _ in range(300):
            for (shelf, middle), taken in zip(filled, times, strict=True):
                asked, began = query(middle), time.perf_counter()
                await shelf.store.read(shelf.view, asked, caller)
                taken.append(time.perf_counter() - began)
        small, large = (1e6 * statistics.median(taken) for taken in times)
        print(f"{name:32}{small:6.0f} µs{large:8.0f} µs{large / small:6.2f}x")
    for shelf, _ in filled:
        await shelf.store.close()


if __name__ == "__main__":
    for caller in (None, Caller("user1")):
        print("An owned table" if caller else "A table", "of 1,000 and of 1,000,000 rows")
        with tempfile.TemporaryDirectory() as folder:
            trio.run(measure, Path(folder), caller)
