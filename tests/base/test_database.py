import contextlib
import sqlite3

import pytest

from orchestrator import Code, TentError
from orchestrator.base.database import MIGRATIONS, open_database
from orchestrator.base.shapes.workspaces import SecretInfo
from orchestrator.workspaces.parts.secrets import Secrets
from orchestrator.workspaces.records import Records, StoredSettings


async def test_a_database_is_versioned_and_keeps_its_rows(tmp_path):
    async with open_database(tmp_path / "db") as database:
        await database.run("INSERT INTO workspaces (id, roles, created) VALUES (?, '[]', '')", "a")
    async with open_database(tmp_path / "db") as database:
        assert [row["id"] for row in await database.run("SELECT id FROM workspaces")] == ["a"]
        assert (await database.run("PRAGMA user_version"))[0][0] == len(MIGRATIONS)


async def test_a_database_from_a_later_release_is_refused_untouched(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("PRAGMA user_version = 999")
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(TentError, match="has format 999"):
        async with open_database(tmp_path / "db"):
            pass
    assert (tmp_path / "db").read_bytes() == before


async def test_a_file_that_is_no_database_is_a_clear_error(tmp_path):
    (tmp_path / "db").write_text("not a database, " * 100)
    with pytest.raises(TentError) as caught:
        async with open_database(tmp_path / "db"):
            pass
    assert caught.value.code is Code.DISK


@pytest.mark.parametrize("format", range(1, len(MIGRATIONS)))
async def test_a_database_of_an_earlier_format_opens_whole(tmp_path, format):
    row = ("shop", "u1", '["staff"]', "2026-01-01T00:00:00+00:00", None, 1, 1, "v", "s", "[]")
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.executescript(MIGRATIONS[0])
        connection.execute("INSERT INTO workspaces VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        connection.executescript(f"{''.join(MIGRATIONS[1:format])} PRAGMA user_version = {format};")
    async with open_database(tmp_path / "db") as database:
        (found,) = await database.run("SELECT * FROM workspaces")
        assert tuple(found)[: len(row)] == row
        assert (len(found["signing_key"]), found["usage"]) == (48, "{}")
        assert (found["title"], found["allows_publish"]) == (None, 0)
        (record,) = await Records(database).all()
        assert record.settings == StoredSettings()
        settings = StoredSettings({"live": b'{"A":"1"}'}, ("api.example.com",))
        await Records(database).set_settings("shop", settings)
        assert (await Records(database).all())[0].settings == settings
        assert await database.run("SELECT * FROM boxes") == []
        secrets = Secrets("shop", Records(database))
        assert await secrets.listed("test") == []
        await secrets.set("test", "KEY", "a value", "api.example.com")
        assert await secrets.listed("test") == [SecretInfo("KEY", "api.example.com")]
