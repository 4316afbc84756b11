import contextlib
import sqlite3
from dataclasses import replace

import pytest
import trio

from orchestrator import Code, TentError
from orchestrator.turns.memory import MemoryTable
from tests.agents.stand_in import message

COLUMNS = "id, thread, agent, workspace, owner, turn, role, text, time"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a file?mode=ro.db"


def sql(file, script, query="SELECT 1"):
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(script)
        return database.execute(query).fetchall()


async def refusal(file):
    with pytest.raises(TentError) as caught:
        await MemoryTable(file).add(message("Hello."))
    return caught.value


async def test_a_thread_is_listed_in_the_order_of_adding_and_each_id_once(file):
    memory = MemoryTable(file)
    assert not file.exists()
    first, second = message("é\0'\n", id="z"), replace(message("", "agent", "007"), owner="ann")
    for one in (first, message("Other.", id="o", thread="u"), second, replace(first, text="Again")):
        await memory.add(one)
    await memory.add(message("\ud83d", id="half", thread="u"))
    await memory.close()
    assert await MemoryTable(str(file)).list("t") == [first, second]
    assert [one.text for one in await memory.list("u")] == ["Other.", "?"]
    assert await memory.list("none") == []


async def test_a_file_of_its_own_is_private_and_has_a_format(file):
    await MemoryTable(file).list("t")
    assert file.stat().st_mode & 0o777 == 0o600
    sql(file, "UPDATE tentbox_memory_format SET version = version + 1")
    assert "has format 2, and this Tentbox reads up to 1" in (await refusal(file)).message


async def test_several_agents_may_start_on_one_new_file_at_once(file):
    async with trio.open_nursery() as nursery:
        for number in range(8):
            nursery.start_soon(MemoryTable(file).add, message("Hi.", id=str(number // 2)))
    assert len(await MemoryTable(file).list("t")) == 4


async def test_in_a_products_database_it_touches_only_its_table(file):
    columns = "n INTEGER PRIMARY KEY NOT NULL, seen INT, kind TEXT NOT NULL DEFAULT 'a'"
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 1200)"
    rows += " SELECT i, 't', 'a', 'w', NULL, 'u', 'person', 'row ' || i, 'now' FROM n"
    script = f"CREATE TABLE Chat ({columns}, {COLUMNS.upper()} DATETIME); PRAGMA user_version = 7;"
    sql(file, f"{script} INSERT INTO chat ({COLUMNS}) {rows}")
    file.chmod(0o640)
    memory = MemoryTable(file, "chat")
    await memory.add(message("Last."))
    texts = [one.text for one in await memory.list("t")]
    assert (len(texts), texts[0], texts[-1]) == (1000, "row 202", "Last.")
    assert sql(file, "", "SELECT DISTINCT tbl_name FROM sqlite_master") == [("Chat",)]
    assert sql(file, "", "SELECT * FROM pragma_user_version, pragma_journal_mode") == [
        (7, "delete")
    ]
    assert file.stat().st_mode & 0o777 == 0o640
    for column in ("id", "thread"):
        query = f"EXPLAIN QUERY PLAN SELECT * FROM chat WHERE {column} = 't' ORDER BY rowid DESC"
        [(*_, plan)] = sql(file, "", query)
        assert "USING INDEX" in plan


@pytest.mark.parametrize(
    ("definition", "told"),
    [
        ("(id, thread, agent, workspace, turn, role, time)", "it lacks owner, text."),
        (f"({COLUMNS}, price INT NOT NULL)", "price is NOT NULL"),
        (f"({COLUMNS.replace('owner', 'owner NOT NULL')})", "owner is NOT NULL"),
        (f"({COLUMNS.replace('id', 'id INTEGER PRIMARY KEY')})", "id is INTEGER, not TEXT"),
        (f"({COLUMNS}, PRIMARY KEY (id)) WITHOUT ROWID", "no rowid"),
        (f"({COLUMNS}, CHECK (role = 'user'))", "it refuses a message"),
    ],
)
async def test_a_table_of_the_wrong_shape_is_refused(file, definition, told):
    sql(file, f"CREATE TABLE messages {definition}")
    error = await refusal(file)
    assert error.code is Code.WRONG_MEMORY
    assert told in error.message
    assert COLUMNS in error.fix


async def test_a_row_that_is_no_message_is_named(file):
    memory = MemoryTable(file)
    await memory.add(message("Hello."))
    sql(file, "UPDATE messages SET role = 'user'")
    with pytest.raises(TentError, match=r"T7007.*the row 'm'"):
        await memory.list("t")


@pytest.mark.parametrize("name", ['x"; DROP TABLE users; --', "main.users", "select", "?1 '`]"])
async def test_a_hostile_name_stays_a_name(file, name):
    sql(file, "CREATE TABLE users (name)")
    memory = MemoryTable(file, name)
    await memory.add(message("Hello."))
    assert await memory.list("t") == [message("Hello.")]
    tables = sql(file, "", "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert tables == [("users",), (name,)]


@pytest.mark.parametrize("name", ["", "a\0b", "SQLite_master"])
def test_a_name_that_sqlite_cannot_have_is_refused(file, name):
    with pytest.raises(TentError, match="cannot name a table"):
        MemoryTable(file, name)


async def test_a_file_that_cannot_be_used_is_named_and_left_alone(file):
    file.write_text("A letter, and no database. " * 9)
    assert "not a database" in (await refusal(file)).message
    assert file.read_text() == "A letter, and no database. " * 9
    assert "No such file" in (await refusal(file.parent / "missing" / "a.db")).message
