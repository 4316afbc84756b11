import bz2
import contextlib
import gzip
import io
import json
import lzma
import os
import sqlite3
import stat
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import TentError
from orchestrator.backup import restore
from orchestrator.backup.format import END, Digest
from orchestrator.base.home import Home
from tests.support.orchestrator import Orchestrator, run_tentbox, tar_of, write_files


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.name != "tentbox.lock")
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def refusal(backup, folder):
    with pytest.raises(TentError) as raised:
        restore(Home(folder / "home"), io.BytesIO(backup))
    assert contents(folder) == {"home": False}
    return raised.value.message


def remade(backup, *, changed=None, added=()):
    """With a checksum that fits, so that only the other checks stand in its way."""
    digest, buffer = Digest(), io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(backup)) as old,
        tarfile.open(fileobj=buffer, mode="w") as new,
    ):

        def add(member, content):
            member.size = len(content)
            digest.begin(member)
            digest.update(content)
            new.addfile(member, io.BytesIO(content))

        for member in old.getmembers()[:-1]:
            content = old.extractfile(member).read() if member.isfile() else b""
            add(member, (changed or {}).get(member.name, content))
        for name, kind, target in added:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            add(member, b"")
        add(tarfile.TarInfo(END), json.dumps({"value": [], "sha256": digest.finish([])}).encode())
    return buffer.getvalue()


@pytest.fixture(scope="module")
def restored(whole, tmp_path_factory):
    restore(home := Home(tmp_path_factory.mktemp("restored")), io.BytesIO(whole))
    return contents(home.path)


def test_a_home_is_restored_at_another_path_and_served(served, whole, tmp_path):
    (tmp_path / "b.tar").write_bytes(whole)
    ran = run_tentbox("restore", tmp_path / "b.tar", "--home", tmp_path / "a/new", "--json")
    assert ran.json["value"]["workspaces"] == ["shop"]
    for name, mode in {".": 0o700, "tentbox.db": 0o600, "tentbox.toml": 0o600}.items():
        assert stat.S_IMODE((tmp_path / "a/new" / name).stat().st_mode) == mode
    with Orchestrator(tmp_path / "a/new") as again:
        old, new = served.workspace("shop"), again.workspace("shop")
        assert new.project == tmp_path / "a/new/shop/project"
        for asked in ("/history", "/diff?a=first"):
            assert new.call("GET", asked)["value"] == old.call("GET", asked)["value"]
        for path in (file["path"] for file in old.call("GET", "/files")["value"]):
            assert (new.project / path).read_bytes() == (old.project / path).read_bytes()
        assert again.run("restore", tmp_path / "b.tar", "--json").json["error"]["code"] == "T0007"


@pytest.mark.parametrize("packing", [gzip, bz2, lzma])
def test_a_compressed_backup_is_read_and_its_damage_noticed(whole, restored, tmp_path, packing):
    packed = packing.compress(whole)
    half = len(packed) // 2
    for damaged in (packed[:half], packed[:half] + bytes(50) + packed[half + 50 :]):
        refusal(damaged, tmp_path)
    restore(Home(tmp_path / "home"), io.BytesIO(packed))
    assert contents(tmp_path / "home") == restored


@settings(max_examples=120)
@given(st.randoms(use_true_random=True))
def test_a_cut_or_a_changed_byte_is_refused_unless_it_changes_nothing(whole, restored, chance):
    used = [at for at in range(chance.randrange(97), len(whole), 97) if whole[at]]
    at, damaged = chance.choice(used), bytearray(whole)
    damaged[at] ^= 1 << chance.randrange(8)
    with tempfile.TemporaryDirectory() as folder:
        refusal(whole[:at], Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        try:
            restore(Home(Path(folder)), io.BytesIO(damaged))
        except TentError:
            assert contents(Path(folder)) == {}
        else:
            assert contents(Path(folder)) == restored


@pytest.mark.parametrize(
    ("name", "kind", "target", "cause"),
    [
        ("../../outside", tarfile.REGTYPE, "", "does not lie inside"),
        ("shop/../../../outside", tarfile.DIRTYPE, "", "does not lie inside"),
        ("{tmp}/outside", tarfile.REGTYPE, "", "does not lie inside"),
        ("shop/link", tarfile.LNKTYPE, "../tentbox.lock", "does not lie inside"),
        ("shop/link", tarfile.LNKTYPE, "shop", "out of place"),
        ("shop/link", tarfile.SYMTYPE, "{tmp}", "of a kind"),
        ("shop/pipe", tarfile.FIFOTYPE, "", "of a kind"),
        ("shop/" + "x" * 100_000, tarfile.REGTYPE, "", "of a kind"),
        ("tentbox.db", tarfile.REGTYPE, "", "out of place"),
        ("_boxes", tarfile.DIRTYPE, "", "out of place"),
    ],
    ids=lambda one: str(one)[:20],
)
def test_what_no_backup_holds_is_refused(whole, tmp_path, name, kind, target, cause):
    added = [(name.format(tmp=tmp_path), kind, target.format(tmp=tmp_path))]
    assert cause in refusal(remade(whole, added=added), tmp_path)


@pytest.mark.parametrize(
    "other", [b"", b"PK\3\4" * 500, tar_of({"index.html": ""}), b"\x1f\x8b\x08"]
)
def test_another_kind_of_file_is_told_apart_from_damage(tmp_path, other):
    assert "is not a backup" in refusal(other, tmp_path)


def test_a_later_format_asks_for_an_upgrade(whole, tmp_path):
    assert "format 2" in refusal(remade(whole, changed={"backup.json": b'{"format": 2}'}), tmp_path)
    with contextlib.closing(sqlite3.connect(":memory:")) as later:
        later.execute("PRAGMA user_version = 999")
        changed = {"tentbox.db": later.serialize()}
    assert "format 999" in refusal(remade(whole, changed=changed), tmp_path)


def test_a_home_that_holds_anything_stays_as_it_is(whole, tmp_path):
    write_files(tmp_path, {"notes.txt": "mine"})
    with pytest.raises(TentError, match=r"T0005: .* holds notes\.txt"):
        restore(Home(tmp_path), io.BytesIO(whole))
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_a_home_that_init_has_made_keeps_its_configuration(whole, restored, tmp_path):
    run_tentbox("init", "--domain", "example-apps.net", "--home", tmp_path, check=True)
    own = (tmp_path / "tentbox.toml").read_bytes()
    [finding] = restore(Home(tmp_path), io.BytesIO(whole)).findings
    assert "tentbox.toml.restored" in finding.message
    assert (tmp_path / "tentbox.toml").read_bytes() == own
    assert (tmp_path / "tentbox.toml.restored").read_bytes() == restored["tentbox.toml"]


@pytest.mark.needs_root
def test_root_does_not_fill_another_users_home_with_files_that_they_cannot_read(whole, tmp_path):
    (tmp_path / "home").mkdir()
    os.chown(tmp_path / "home", 54321, 54321)
    assert "another user" in refusal(whole, tmp_path)


@pytest.mark.parametrize("renames", range(4))
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_restore_that_is_killed_leaves_all_or_nothing(whole, restored, tmp_path, renames):
    if not (child := os.fork()):
        left, rename = iter(range(renames, -1, -1)), os.rename
        os.rename = lambda *paths: rename(*paths) if next(left) else os._exit(9)
        try:
            restore(Home(tmp_path), io.BytesIO(whole))
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    with Home(tmp_path).claim():  # as the next orchestrator or restore does first
        assert contents(tmp_path) == (restored if renames else {})
