import os
import random
import shutil

import pytest

from orchestrator import TentError
from orchestrator.base.project import MAX_FILE
from orchestrator.builds.sources import Copy, Scanner, Sources
from tests.support.orchestrator import write_files


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("seed", range(5))
def test_the_copy_equals_the_project_after_any_edits(tmp_path, seed):
    project, given, dice = tmp_path / "project", tmp_path / "in", random.Random(seed)
    project.mkdir()
    given.mkdir()
    scanner, copy, digests = Scanner(project), Copy(given), {}
    for _ in range(150):
        # Few names and one size, so files become folders and edits fall within one clock tick.
        path = project.joinpath(*dice.choices("ab", k=dice.randint(1, 3)))
        for above in (*path.parents[:2], path):
            if above.is_file():
                above.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if dice.random() < 0.8:
            write_files(path.parent, {path.name: dice.choice("xyz")})
        digest = copy.update(project, scanner.scan()).digest
        assert tree(given) == tree(project)
        assert digests.setdefault(digest, tree(project)) == tree(project)


def test_an_unchanged_file_is_not_copied_again(tmp_path):
    project = write_files(tmp_path / "project", {"same": "1", "edited": "1"})
    scanner, copy = Scanner(project), Copy(tmp_path)
    copy.update(project, scanner.scan())
    before = (tmp_path / "same").stat().st_ino
    write_files(project, {"same": "1", "edited": "2"})
    copy.update(project, scanner.scan())
    assert ((tmp_path / "same").stat().st_ino, (tmp_path / "edited").read_text()) == (before, "2")


def test_a_copy_that_failed_half_way_is_mended_by_the_next(tmp_path):
    project = write_files(tmp_path / "project", {"edited": "1"})
    (given := tmp_path / "in").mkdir()
    copy = Copy(given)
    copy.update(project, Scanner(project).scan())
    later = {"edited": "2", "new": "", "grown": "", "never/reached": ""}
    write_files(project, later)
    os.truncate(project / "grown", MAX_FILE + 1)
    with pytest.raises(TentError, match="grown is over"):
        copy.update(project, Sources(later, ()))
    assert tree(given) == {"edited": b"2", "new": b""}
    write_files(project, {**dict.fromkeys(later), "edited": "1"})
    copy.update(project, Scanner(project).scan())
    assert tree(given) == {"edited": b"1"}


def test_links_pipes_and_names_that_are_not_utf8_are_left_out_with_a_warning(tmp_path):
    write_files(tmp_path, {"plain": "", os.fsdecode(b"caf\xe9"): ""})
    (tmp_path / "link").symlink_to("plain")
    os.mkfifo(tmp_path / "pipe")
    sources = Scanner(tmp_path).scan()
    assert list(sources.hashes) == ["plain"]
    assert [finding.where.file for finding in sources.left_out] == ["caf\\udce9", "link", "pipe"]


def test_a_file_past_the_limit_is_refused_by_name(tmp_path):
    os.truncate(write_files(tmp_path, {"film.mp4": ""}) / "film.mp4", MAX_FILE + 1)
    with pytest.raises(TentError, match=r"T0003: film\.mp4 is over 100 MB"):
        Scanner(tmp_path).scan()
