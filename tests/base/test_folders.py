import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import TentError
from orchestrator.base.folders import MAX_DEPTH, Folder, remove_tree
from orchestrator.base.project import is_plain_path, is_source
from orchestrator.base.text import printable
from tests.support.orchestrator import write_files


@pytest.fixture
def outside(tmp_path):
    return write_files(tmp_path / "outside", {"secret": "host"})


@pytest.fixture
def top(tmp_path, outside):
    top = write_files(tmp_path / "top", {"a/plain": "mine"})
    (top / "file-link").symlink_to(outside / "secret")
    (top / "a/folder-link").symlink_to(outside)
    os.mkfifo(top / "pipe")
    return top


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("file-link", "it is a link"),
        ("a/folder-link/secret", "Not a directory"),
        ("../outside/secret", "leaves its folder"),
        ("pipe", "it is a pipe"),
        ("a", "it is a folder"),
    ],
)
def test_only_a_regular_file_inside_is_read(top, path, cause):
    with Folder.open(top) as folder:
        assert folder.read("a/plain", 10) == b"mine"
        with pytest.raises(OSError, match=cause):
            folder.read(path, 10)


def test_a_walk_names_links_and_does_not_enter_them(top):
    with Folder.open(top) as folder:
        paths = {entry.path for entry in folder.walk(10)}
    assert paths == {"a", "a/plain", "a/folder-link", "file-link", "pipe"}


def test_size_count_and_depth_are_capped(top):
    with Folder.open(top) as folder:
        with pytest.raises(TentError, match="over 3 bytes"):
            folder.read("a/plain", 3)
        with pytest.raises(TentError, match="more than 4 files"):
            list(folder.walk(4))
        (top / ("d/" * (MAX_DEPTH + 1))).mkdir(parents=True)
        with pytest.raises(TentError, match="nested"):
            list(folder.walk(1000))


def test_a_new_file_replaces_a_link_and_does_not_write_through_it(top, outside):
    with Folder.open(top) as folder, folder.create("file-link") as file:
        file.write(b"new")
    assert (outside / "secret").read_text() == "host"
    assert not (top / "file-link").is_symlink()


def test_a_tree_is_removed_however_deep_or_locked_and_nothing_beyond_it(top, outside):
    with Folder.open(top) as folder, folder.folder("d/" * 3000, make=True):
        (top / "a").chmod(0)
    remove_tree(top)
    assert not top.exists()
    assert (outside / "secret").read_text() == "host"


@pytest.mark.parametrize(
    "path",
    [
        *("o.eval.js", "io.eval.json", "o.eval.js.tmp", "o.eval.json.crswap", "📜.json"),
        *("📷.png.tmp", ".tentbox/status.json", ".git/HEAD", "a/node_modules/b", "src/.a.ts.swp"),
    ],
)
def test_the_shares_files_and_those_of_tools_are_no_sources(path):
    assert not is_source(path)


@pytest.mark.parametrize("path", ["src/o.eval.js", "foo.eval.js", ".env", ".gitignore", "é b.js"])
def test_look_alikes_are_sources(path):
    assert is_source(path)


@given(st.text("./a\0\udc80", max_size=12))
def test_a_plain_path_stays_below_its_folder(path):
    if is_plain_path(path):
        assert os.path.normpath(f"/top/{path}") == f"/top/{path}"


@given(st.text(st.characters(max_codepoint=0x100) | st.sampled_from("\x1b[m\u202e\ud800")))
def test_printable_text_holds_nothing_that_steers_a_terminal(text):
    shown = printable(text).encode().decode()
    assert all(c in "\n\t" or 0x20 <= ord(c) < 0x7F or 0xA0 <= ord(c) <= 0x100 for c in shown)
