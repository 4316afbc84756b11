import contextlib
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
import tracemalloc
import types

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.base.errors import Code, TentError
from orchestrator.base.folders import MAX_DEPTH, Folder
from orchestrator.base.project import MAX_ENTRIES, MAX_FILE
from orchestrator.base.quantities import MB
from orchestrator.history import scan
from orchestrator.history.objects import PIECE_SIZE
from tests.history.attic import Attic
from tests.store.shelf import refused

NAMES = [
    "a",
    "A",
    "b",
    ".GIT",
    "git~1",
    ".gitignore",
    "é",
    "e\u0301",
    "🏕",
    "a\nb",
    "a\\b",
    " ",
    "-",
]
CONTENTS = st.binary(max_size=40) | st.sampled_from(
    [b"", b"*\n", b"\xef\xbb\xbfa\r\nb\r\n", *(bytes(PIECE_SIZE + n) for n in (-1, 0, 1))]
)
PATHS = st.lists(st.sampled_from(NAMES[:3]) | st.sampled_from(NAMES), min_size=1, max_size=3)
TREES = st.dictionaries(PATHS.map("/".join), CONTENTS, max_size=8).map(
    lambda files: {
        path: content
        for path, content in files.items()
        if not any(other.startswith(f"{path}/") for other in files)
    }
)


@pytest.fixture
def settled(monkeypatch):
    """As if each save came long after the edits before it."""

    def later():
        time.sleep(0.011)  # the kernel's tick, so that the next edit gets another time
        return time.time_ns() + scan.SETTLES_IN_NS

    monkeypatch.setattr(scan, "time", types.SimpleNamespace(time_ns=later))


@pytest.fixture
def files_read(monkeypatch):
    names, real = [], Folder.file
    monkeypatch.setattr(Folder, "file", lambda self, name: names.append(name) or real(self, name))
    return names


@settings(max_examples=25)
@example([{"a": b"1"}, {"a/b/c": b"1"}, {"a/b": b"1"}, {}])
@given(st.lists(TREES, min_size=2, max_size=4))
def test_any_files_come_back_exactly_from_any_others(tmp_path_factory, versions):
    attic = Attic(tmp_path_factory.mktemp("attic"))
    trees = [attic.save_only(files) for files in versions]
    old, new = versions[:2]
    assert (trees[0] == trees[1]) == (old == new)
    assert attic.changes(*trees[:2]) == {
        path: "added" if path not in old else "changed" if path in new else "removed"
        for path in old.keys() | new.keys()
        if old.get(path) != new.get(path)
    }
    for number, (files, tree) in enumerate(zip(versions, trees, strict=True)):
        assert attic.go_to(tree) == files
        assert attic.archive.save() == tree
        attic.archive.prune(trees[number + 1 :])


def test_what_is_remembered_between_saves_never_hides_a_change(attic, settled):
    chance = random.Random(8)
    afresh = Attic(attic.top).archive
    for _ in range(60):
        path, other = (
            attic.project.joinpath(*chance.choices("ab", k=chance.randint(1, 3))) for _ in "12"
        )
        act, *given = chance.choice(
            [
                *[(path.write_bytes, chance.randbytes(1))] * 3,
                *[(os.makedirs, path)] * 2,
                (path.rename, other),
                (path.symlink_to, "nowhere/at/all"),
                (path.unlink,),
                (path.rmdir,),
            ]
        )
        with contextlib.suppress(OSError):
            act(*given)
        afresh.rest()
        assert attic.archive.save() == afresh.save()


def test_only_what_has_changed_is_read_again(attic, settled, files_read):
    before = attic.save({"src/a": b"1", "src/b": b"1", "c": b"1"})
    was = (attic.project / "src/a").stat()
    files_read.clear()
    attic.write({"src/a": b"2"})
    os.utime(attic.project / "src/a", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert attic.changes(before, attic.archive.save()) == {"src/a": "changed"}
    assert files_read == ["a"]


def test_an_edit_within_one_tick_of_the_clock_is_not_missed(attic, monkeypatch):
    monkeypatch.setattr(scan, "_stamp", lambda status: (status.st_ino, status.st_size, 0, 0))
    before = attic.save({"a": b"1"})
    assert attic.changes(before, attic.save({"a": b"2", "b": b""})) == {
        "a": "changed",
        "b": "added",
    }


def test_only_plain_source_files_are_saved_and_the_rest_is_left_alone(attic, tmp_path):
    empty = attic.archive.save()
    others = dict.fromkeys([".git/HEAD", "x/node_modules/y", "o.eval.js", "a~", "\udcff"], b"1")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret").write_text("secret")
    (attic.project / "folder").symlink_to(tmp_path / "outside")
    (attic.project / "file").symlink_to(tmp_path / "outside/secret")
    os.mkfifo(attic.project / "pipe")
    assert attic.changes(empty, attic.save(others | {"x/a": b"1"})) == {"x/a": "added"}
    assert attic.go_to(empty) == others | {"file": b"secret"}


@pytest.mark.parametrize("is_first_save", [True, False])
@pytest.mark.parametrize("excess", ["over 100", "nested", "more than"])
def test_a_project_over_a_limit_is_refused(attic, is_first_save, excess):
    if not is_first_save:
        attic.save({"b": b""})
    attic.write({"a": b""})
    if excess == "over 100":
        os.truncate(attic.project / "a", MAX_FILE + 1)
    elif excess == "nested":
        attic.write({"d/" * (MAX_DEPTH + 1) + "a": b""})
    else:
        for number in range(MAX_ENTRIES):
            os.link(attic.project / "a", f"{attic.project}/{number}")
    with refused("T0003", excess):
        attic.archive.save()


def test_a_large_file_is_never_whole_in_memory_and_its_unchanged_pieces_are_stored_once(attic):
    content = os.urandom(12 * MB)
    empty = attic.archive.save()
    attic.write({"film": content})
    tracemalloc.start()
    try:
        edit = attic.archive.edit(empty, attic.archive.save(), attic.top / "scratch")
        assert tracemalloc.get_traced_memory()[1] < 3 * MB
    finally:
        tracemalloc.stop()
    assert edit.files["film"].read_bytes() == content
    attic.save({"film": content + b"more", "copy": content})
    assert attic.file.stat().st_size < 13 * MB
    attic.archive.prune([empty])
    assert attic.file.stat().st_size < MB


def test_a_file_that_is_written_while_it_is_read_is_read_again(attic):
    attic.write({"a": b"1" * 2 * PIECE_SIZE})
    rewritten = {"a": b"2" * 3 * PIECE_SIZE}
    attic.on_check_space = lambda: attic.write(rewritten)
    tree = attic.archive.save()
    attic.on_check_space = lambda: None
    attic.save_only({})
    assert attic.go_to(tree) == rewritten


def test_saves_beside_a_busy_writer_and_a_reader_are_all_whole(attic):
    empty, done, trees = attic.archive.save(), threading.Event(), []

    def churn():
        while not done.is_set():
            attic.write({"d/a": os.urandom(PIECE_SIZE + 1)})
            (attic.project / "d").rename(attic.project / "e")
            attic.archive.diff(empty, trees[-1] if trees else empty)
            (attic.project / "e/a").unlink()

    writer = threading.Thread(target=churn)
    writer.start()
    try:
        trees += (attic.archive.save() for _ in range(15))
    finally:
        done.set()
        writer.join()
    for tree in trees:
        attic.go_to(tree)
        assert attic.archive.save() == tree


def test_a_save_on_a_full_disk_is_refused_and_the_next_one_misses_nothing(attic, settled):
    def full():
        raise TentError(Code.DISK, "The disk is nearly full.", "Free some space.")

    before = attic.save({"a": b"1"})
    attic.on_check_space = full
    assert attic.archive.save() == before
    with refused("T0022"):
        attic.save({"a": b"2"})
    attic.archive.prune([before])
    attic.on_check_space = lambda: None
    after = attic.archive.save()
    assert [attic.go_to(before), attic.go_to(after)] == [{"a": b"1"}, {"a": b"2"}]


def test_a_pruned_tree_is_gone_until_it_is_saved_again(attic, settled):
    first, second = attic.save({"d/a": b"1"}), attic.save({"e/b": b"2"})
    attic.archive.prune([first])
    for tree in (second, "../nonsense"):
        with refused("T0001"):
            attic.archive.changes(first, tree)
    assert attic.archive.save() == second
    assert attic.changes(first, second) == {"e/b": "added"}


def test_a_newer_or_damaged_archive_is_refused_with_the_cause(attic):
    attic.archive.save()
    with contextlib.closing(sqlite3.connect(attic.file)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with refused("T0002", "format 2", "Upgrade"):
        attic.archive.save()
    attic.file.write_bytes(b"nonsense" * 1000)
    with refused("T0022", "not a database"):
        attic.archive.save()


SAVES_FOR_EVER = """
import os, sys, pathlib
from tests.history.attic import Attic
attic, first = Attic(pathlib.Path(sys.argv[1])), sys.argv[2]
while True:
    attic.archive.prune([first, attic.save({"d/b": os.urandom(1_000_000)})])
    print(flush=True)
"""


@pytest.mark.slow
def test_a_kill_while_saving_or_pruning_harms_no_kept_tree(attic):
    files = {"a": os.urandom(MB), "d/b": b"1"}
    first, chance = attic.save(files), random.Random(8)
    for _ in range(15):
        command = [sys.executable, "-c", SAVES_FOR_EVER, attic.top, first]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.stdout.readline()
            time.sleep(chance.random() / 10)
            child.kill()
        attic.archive.rest()
        last, left = attic.archive.save(), attic.files()
        attic.save_only({})
        assert [attic.go_to(last), attic.go_to(first)] == [left, files]
