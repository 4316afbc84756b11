import io
import os
import subprocess
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.archives import members
from orchestrator.workspaces.seeds import choose_seed
from tests.support.orchestrator import tar_of, write_files

END = bytes(1024)


def header(name, kind=tarfile.REGTYPE, size=0):
    member = tarfile.TarInfo(name)
    member.type, member.size = kind, size
    return member.tobuf(tarfile.GNU_FORMAT)


def read(archive):
    return {member.path: b"".join(member.chunks()) for member in members(io.BytesIO(archive))}


def unpack(archive, project):
    return choose_seed(None, None, io.BytesIO(archive))(project)


@pytest.mark.parametrize("form", ["gnu", "pax", "ustar"])
def test_what_tar_writes_is_read_whole(tmp_path, form):
    files = {"a": b"", "é b.txt": os.urandom(300_000), "long/" * 30 + "name": b"x" * 512}
    command = ["tar", f"--format={form}", "-C", write_files(tmp_path, files), "-cf", "-", "."]
    assert read(subprocess.check_output(command)) == files


names = st.text("ab/é =\n", min_size=1, max_size=150).filter(lambda name: name[-1] != "/")


@given(st.dictionaries(names, st.binary(max_size=600), min_size=1, max_size=3), st.data())
def test_an_archive_is_read_exactly_and_one_that_is_cut_is_refused(files, data):
    archive = tar_of(files)
    assert read(archive) == files
    with pytest.raises(TentError, match="cut short"):
        read(archive[: data.draw(st.integers(0, len(archive.rstrip(b"\0"))))])


@pytest.mark.parametrize(
    "archive",
    [
        header("x", tarfile.XHDTYPE, 100_000) + b"1" * 102_400 + END,
        header("x", tarfile.GNUTYPE_LONGNAME, 1 << 50) + END,
        header("folder", tarfile.DIRTYPE, -(1 << 40)) + END,
        header("holes", tarfile.GNUTYPE_SPARSE) + END,
    ],
    ids=["long attribute", "long name", "negative size", "sparse"],
)
def test_a_header_that_would_cost_more_than_its_bytes_is_refused(archive):
    with pytest.raises(TentError, match="T0002"):
        read(archive)


def test_folders_that_are_only_implied_count_too(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.workspaces.seeds.MAX_ENTRIES", 100)
    with pytest.raises(TentError) as caught:
        unpack(tar_of({f"{n}/{'d/' * 30}file": "" for n in range(4)}), tmp_path)
    assert caught.value.code is Code.TOO_LARGE


def test_what_is_skipped_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.base.project.MAX_FILE", 10)
    assert unpack(tar_of({"node_modules/big": "x" * 11, "kept": ""}), tmp_path) == ()
    assert os.listdir(tmp_path) == ["kept"]
