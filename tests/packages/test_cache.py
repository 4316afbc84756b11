import os
import stat

import pytest

from orchestrator.base.errors import TentError
from orchestrator.base.quantities import GB, MB
from orchestrator.builds.packages import trees
from orchestrator.builds.packages.cache import Cache
from orchestrator.builds.packages.manifest import Ask
from tests.support.orchestrator import write_files


@pytest.fixture
def seal(tmp_path):
    """Takes in a set as a package box would have left it."""

    def seal(cache, key, files, meddle=lambda folder: None):
        tree = write_files(tmp_path / key / "tree", {"package-lock.json": "{}"})
        meddle(write_files(tree / "node_modules", files))
        return cache.seal(key, Ask("{}", None), (), tree.parent)

    return seal


def cache_in(tmp_path, limit=GB):
    return Cache(tmp_path / "cache", limit, lambda: None)


def test_only_folders_and_plain_files_come_out_of_a_package_box(tmp_path, seal):
    def meddle(folder):
        (folder / "a/link").symlink_to(write_files(tmp_path / "outside", {"secret": "s"}))
        os.mkfifo(folder / "a/pipe")
        (folder / "a/program").chmod(0o4777)

    files = {"a/program": "same", "a/text": "same", ".package-lock.json": "npm's own"}
    sealed = seal(cache_in(tmp_path), "key", files, meddle)
    (tmp_path / "key/tree/node_modules/a/text").write_text("changed afterwards")
    (box := tmp_path / "box").mkdir()
    sealed.lay_out(box, as_copy=False)

    laid = {path.name: stat.filemode(path.lstat().st_mode) for path in box.glob("*/**/*")}
    assert laid == {"a": "drwxr-xr-x", "program": "-rwxr-xr-x", "text": "-rw-r--r--"}
    assert (box / "node_modules/a/text").read_text() == "same"


def test_a_copy_can_be_written_to_without_harm(tmp_path, seal):
    sealed = seal(cache_in(tmp_path), "key", {"a/index.js": "sound"})
    sealed.lay_out(tmp_path, as_copy=True)
    (tmp_path / "node_modules/a/index.js").write_text("spoiled")
    assert (sealed.folder / "node_modules/a/index.js").read_text() == "sound"


async def test_a_set_that_is_too_large_leaves_nothing(tmp_path, seal, monkeypatch):
    monkeypatch.setattr(trees, "MAX_TOTAL", MB)
    cache = cache_in(tmp_path)
    with pytest.raises(TentError, match="T0003: The packages are over 1 MB"):
        seal(cache, "key", {name: name * (MB // 2) for name in "abc"})
    await cache.prune()
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


async def test_the_least_needed_sets_go_until_the_rest_fit(tmp_path, seal):
    cache, keys = cache_in(tmp_path, limit=5 * MB + MB // 2), ["held", "room", "used", "old", "new"]
    for age, key in enumerate(keys):
        sealed = seal(cache, key, {"shared": "s" * MB, "own": key[0] * MB})
        os.utime(sealed.folder, (age, age))
    os.link(tmp_path / "cache/sets/room/ask.json", tmp_path / "a-version.packages")
    cache.find("used")

    with cache.holding("held"):
        await cache.prune()
    assert [key for key in keys if not cache.find(key)] == ["old"]
    assert len(os.listdir(tmp_path / "cache/files")) == 5

    await cache_in(tmp_path, limit=MB).prune()
    assert os.listdir(tmp_path / "cache/files") == os.listdir(tmp_path / "cache/sets") == []
