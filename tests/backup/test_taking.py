import contextlib
import io
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import tarfile
import time

import pytest
import trio

from orchestrator import Caller, Client, TentError, open_workspaces
from orchestrator.backup import Backup, back_up_at_rest, restore, taking
from orchestrator.base.config import Config
from orchestrator.base.database import MIGRATIONS
from orchestrator.base.home import Home
from tests.support.forks import TENTBOX
from tests.support.orchestrator import eventually, run_tentbox, tar_of, write_files
from tests.support.targets import release

LARGE = random.Random(0).randbytes(8_000_000)
"""More than the sockets between an orchestrator and its client hold."""


def names_in(backup):
    with tarfile.open(fileobj=io.BytesIO(backup)) as archive:
        return archive.getnames()


def query(database, statement):
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


class Slow(io.BytesIO):
    """Does something once the first piece has come."""

    def __init__(self, meanwhile):
        super().__init__()
        self._meanwhile = meanwhile

    def write(self, piece):
        if not self.tell():
            self._meanwhile()
        return super().write(piece)


def test_the_file_is_private_and_what_is_left_out_is_named(served, tmp_path):
    app = served.create({"index.html": "", "run.sh": ""}, id="odd")
    app.save(
        {".git/HEAD": "ref", "node_modules/a/index.js": "", "o.eval.js": "1", "d/" * 45 + "x": ""}
    )
    (app.project / "run.sh").chmod(0o755)
    (app.project / "link").symlink_to(served.home / "tentbox.toml")
    os.mkfifo(app.project / "pipe")
    (app.project / os.fsdecode(b"\xff")).touch()
    (served.home / "notes.txt").touch()
    ran = served.run("backup", tmp_path / "b.tar")
    (served.home / "notes.txt").unlink()

    assert stat.S_IMODE((tmp_path / "b.tar").stat().st_mode) == 0o600
    for said in ("link is left out", "pipe is left out", "d/d/d", "not UTF-8", "notes.txt is left"):
        assert said in ran.stderr
    again = run_tentbox("restore", tmp_path / "b.tar", "--home", tmp_path / "new", check=True)
    assert "link is left out" in again.stderr
    project = tmp_path / "new/odd/project"
    assert set(os.listdir(project)) == {"index.html", "run.sh", ".git", "d"}
    assert stat.S_IMODE((project / "run.sh").stat().st_mode) == 0o755
    assert not list(served.home.glob("_backing-up"))


def test_a_slow_reader_holds_up_no_workspace_but_the_next_backup(served, tmp_path):
    first = served.create({"large.bin": LARGE}, id="a-first")
    last = served.create({"index.html": ""}, id="z-last")

    def meanwhile():
        assert first.call("POST", "/files", json={"files": {"late.txt": ""}})["ok"]
        assert first.rm()["ok"]
        assert last.rm()["ok"]
        assert served.run("backup", tmp_path / "b", "--json").json["error"]["code"] == "T0007"

    with Client(home=served.home) as client:
        client.backup(into := Slow(meanwhile))
    restored = restore(Home(tmp_path / "new"), io.BytesIO(into.getvalue()))
    assert restored.workspaces == ("a-first", "shop")
    assert os.listdir(tmp_path / "new/a-first/project") == ["large.bin"]


def test_a_reader_that_leaves_frees_the_place_and_the_disk(served):
    served.create({"large.bin": LARGE})

    def leave():
        raise KeyError

    with pytest.raises(KeyError), Client(home=served.home) as client:
        client.backup(Slow(leave))
    eventually(lambda: not (served.home / "_backing-up").exists())
    eventually(lambda: served.api("GET", "/backup").status_code == 200)


def test_a_failure_on_the_way_is_told_and_the_old_file_stays(served, tmp_path):
    served.create({"index.html": ""}, id="z-last")
    write_files(served.home, {"z-last/data/store.db": "Not SQLite's." * 100})
    file = write_files(tmp_path, {"b.tar": "old"}) / "b.tar"
    error = served.run("backup", file, "--json").json["error"]
    assert error["code"] == "T0022"
    assert "z-last/data/store.db" in error["message"]
    assert (os.listdir(tmp_path), file.read_text()) == (["b.tar"], "old")


def test_the_next_backup_takes_over_what_a_killed_one_left(served, tmp_path):
    write_files(tmp_path, {".b.tar.part": LARGE})
    served.run("backup", tmp_path / "b.tar", check=True)
    assert os.listdir(tmp_path) == ["b.tar"]
    assert (tmp_path / "b.tar").stat().st_size < len(LARGE)


def test_it_goes_through_pipes(served, tmp_path):
    pipes = '"$0" backup - --home "$1" | gzip | "$0" restore - --home "$2"'
    subprocess.run(["sh", "-c", pipes, TENTBOX, served.home, tmp_path / "new"], check=True)
    assert (tmp_path / "new/shop/project/index.html").read_text() == "<h1>Shop</h1>"


@pytest.mark.parametrize(
    ("file", "home", "cause"),
    [
        ("{home}/tentbox.db", "{home}", "lies in the home folder"),
        ("{tmp}/no/b.tar", "{home}", "No such file"),
        ("{tmp}", "{home}", "Is a directory"),
        ("-", "{home}", "along with --json"),
        ("{tmp}/b.tar", "{tmp}/typo", "is no home"),
    ],
)
def test_a_wrong_place_is_refused(served, tmp_path, file, home, cause):
    file, home = (one.format(home=served.home, tmp=tmp_path) for one in (file, home))
    assert cause in run_tentbox("backup", file, "--home", home, "--json").json["error"]["message"]
    assert os.listdir(tmp_path) == []


def test_a_home_at_rest_is_copied_in_its_own_format_with_equal_snapshots_once(tmp_path):
    home = write_files(tmp_path / "old", {"a/project/x": "", "a/snapshots/t1.before": LARGE})
    os.link(home / "a/snapshots/t1.before", home / "a/snapshots/t1.after")
    with contextlib.closing(sqlite3.connect(home / "tentbox.db")) as database:
        database.executescript(f"""{"".join(MIGRATIONS[:7])} PRAGMA user_version = 7;
            INSERT INTO workspaces (id, roles, created, whole) VALUES ('a', '[]', '', 1);
            INSERT INTO workspaces (id, roles, created, whole) VALUES ('half', '[]', '', 0);""")
    run_tentbox("backup", tmp_path / "b.tar", "--home", home, check=True)
    assert (tmp_path / "b.tar").stat().st_size < 2 * len(LARGE)
    run_tentbox("restore", tmp_path / "b.tar", "--home", tmp_path / "new", check=True)
    for one in (home, tmp_path / "new"):
        assert query(one / "tentbox.db", "PRAGMA user_version") == [(7,)]
    assert query(tmp_path / "new/tentbox.db", "SELECT id FROM workspaces") == [("a",)]
    assert (tmp_path / "new/a/snapshots/t1.after").stat().st_nlink == 2


def test_the_templates_and_memory_files_in_the_home_come_along(whole, tmp_path):
    restore(home := Home(tmp_path / "old"), io.BytesIO(whole))
    config = """templates.shop = "templates/shop"
    smtp = { host = "a.net", sender = "a@a.net", user = "a", password_env = "NOT_SET_HERE" }
    targets.far = { address = "https://a.net", key_env = "NOT_SET_HERE" }
    api = { listen = "127.0.0.1:0", keys.a.key_env = "NOT_SET_HERE" }
    agents.a = { provider = "openai", model = "m", memory.file = "chats.sqlite" }"""
    write_files(home.path, {"tentbox.toml": config, "templates/shop/index.html": "Hi"})
    for name in ("memory.db", "chats.sqlite"):
        query(home.path / name, "CREATE TABLE messages AS SELECT 'Hello' AS text")
    backup = io.BytesIO()
    assert back_up_at_rest(home, backup) == ()
    restore(new := Home(tmp_path / "new"), io.BytesIO(backup.getvalue()))
    assert (new.path / "templates/shop/index.html").read_text() == "Hi"
    for name in ("memory.db", "chats.sqlite"):
        assert query(new.path / name, "SELECT * FROM messages") == [("Hello",)]


def test_every_table_of_the_records_is_copied_but_that_of_boxes(whole, tmp_path):
    """A new table gets a row here by itself."""
    restore(home := Home(tmp_path / "old"), io.BytesIO(whole))
    tables = query(home.database, "SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = {name for (name,) in tables} - {"workspaces"}
    for table in tables:
        kinds = query(home.database, f"SELECT type FROM pragma_table_info('{table}')")
        row = ", ".join("77" if kind == "INTEGER" else "'shop'" for (kind,) in kinds)
        query(home.database, f"INSERT INTO {table} VALUES ({row})")

    def count(home, table):
        return query(home.database, f"SELECT count(*) FROM {table}")[0][0]

    back_up_at_rest(home, backup := io.BytesIO())
    restore(new := Home(tmp_path / "new"), io.BytesIO(backup.getvalue()))
    assert {table for table in tables if count(new, table) != count(home, table)} == {"boxes"}

    with contextlib.closing(Backup(home, Config(), backup := io.BytesIO(), lambda: None)) as taking:
        taking.begin()
        taking.set_aside("shop", in_place=False)
        taking.forget("shop")
        taking.end()
    restore(bare := Home(tmp_path / "bare"), io.BytesIO(backup.getvalue()))
    assert {table for table in tables if count(bare, table)} == {"spent_links"}


def test_a_turn_may_have_the_number_of_one_that_was_copied_and_then_removed(whole, tmp_path):
    restore(home := Home(tmp_path / "old"), io.BytesIO(whole))
    query(home.database, "INSERT INTO turns VALUES (1, 't1', 'shop', 'done', '{}')")
    with contextlib.closing(Backup(home, Config(), backup := io.BytesIO(), lambda: None)) as taking:
        taking.begin()
        taking.set_aside("shop", in_place=False)
        shutil.move(home.workspace("shop"), home.workspace("other"))
        query(home.database, "UPDATE workspaces SET id = 'other'")
        query(home.database, "UPDATE turns SET id = 't2', workspace = 'other'")
        taking.set_aside("other", in_place=False)
        taking.end()
    restore(new := Home(tmp_path / "new"), io.BytesIO(backup.getvalue()))
    assert query(new.database, "SELECT id FROM turns") == [("t1",), ("t2",)]


async def test_the_library_refuses_a_caller_and_leaves_out_a_folder_served_in_place(
    images, tmp_path
):
    folder, options = write_files(tmp_path / "app", {"index.html": ""}), {"warm": 0}
    async with open_workspaces(tmp_path / "old", port=0, boxes=options) as workspaces:
        await workspaces.dev(folder)
        with pytest.raises(TentError, match="T3101"):
            await workspaces.backup(backup := io.BytesIO(), caller=Caller("ada", ["admin"]))
        assert not backup.getvalue()
        [finding] = await workspaces.backup(backup)
    assert "serves in place" in finding.message
    assert "app/project" not in names_in(backup.getvalue())

    shutil.rmtree(folder)  # as on another machine
    await trio.to_thread.run_sync(restore, Home(tmp_path / "new"), io.BytesIO(backup.getvalue()))
    async with open_workspaces(tmp_path / "new", port=0, boxes=options) as workspaces:
        assert [info.project for info in await workspaces.ls()] == [folder]
        await workspaces.rm("app")


@pytest.mark.parametrize("removing", [False, True])
async def test_what_is_asked_while_a_workspace_is_copied_is_wholly_in_or_out(
    tmp_path, monkeypatch, removing
):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    stage_ours, backup = taking.stage_ours, io.BytesIO()

    def between_its_records_and_its_files(*arguments):
        trio.from_thread.run_sync(start_asking)
        time.sleep(0.3)  # Whatever is not held off has time to happen.
        stage_ours(*arguments)

    def start_asking():
        if removing:
            nursery.start_soon(workspaces.rm, "app")
        else:
            nursery.start_soon(workspaces.write, "app", {"late.txt": ""})
            nursery.start_soon(workspaces.save, "app")

    monkeypatch.setattr(taking, "stage_ours", between_its_records_and_its_files)
    async with open_workspaces(tmp_path / "old", port=0, boxes={"warm": 0}) as workspaces:
        await workspaces.create("app", template="static")
        async with trio.open_nursery() as nursery:
            await workspaces.backup(backup)
    restored = restore(Home(tmp_path / "new"), io.BytesIO(backup.getvalue()))
    names = set(names_in(backup.getvalue()))
    assert restored.workspaces == (() if removing else ("app",))
    assert ("app/project/index.html" in names) != removing
    assert names.isdisjoint({"app/project/late.txt", "app/history"})


async def test_no_release_comes_between_the_copies_of_the_records_and_the_files(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    stage_ours, backup = taking.stage_ours, io.BytesIO()

    def receive(page):
        return workspaces.receive("app", io.BytesIO(tar_of(release(page))))

    def between_its_records_and_its_files(*arguments):
        trio.from_thread.run_sync(nursery.start_soon, receive, "Late")
        time.sleep(0.5)  # If it is not held off, it has time to happen.
        stage_ours(*arguments)

    monkeypatch.setattr(taking, "stage_ours", between_its_records_and_its_files)
    async with open_workspaces(tmp_path / "home", port=0, boxes={"warm": 0}) as workspaces:
        first = await receive("First")
        async with trio.open_nursery() as nursery:
            await workspaces.backup(backup)
        assert len(await workspaces.releases("app")) == 2
    described = [name for name in names_in(backup.getvalue()) if name.startswith("app/live/b")]
    assert [name for name in described if name.endswith(".json")] == [
        f"app/live/bundles/{first.version}.json"
    ]
