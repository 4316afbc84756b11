"""Sealing, with the test playing the box that wrote the bundle."""

import hashlib
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.project import MAX_FILE, is_plain_path
from orchestrator.builds.bundles import TAKEN_BETWEEN_CHECKS, Bundles
from orchestrator.builds.report import MAX_FINDINGS, MAX_MESSAGE, Ran, read_report
from tests.support.orchestrator import write_files


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def write_bundle(out, page="hello", content_type="text/html", **changes):
    browser = {"/index.html": {"hash": sha256(page), "type": content_type}}
    description = {"format": 1, "mode": "dev", "browser": browser, "server": None, **changes}
    write_files(out, {f"files/{sha256(page)}": page, "description.json": json.dumps(description)})
    return out / "files" / sha256(page)


@pytest.fixture
def bundles(tmp_path):
    return Bundles(tmp_path / "bundles")


@pytest.fixture
def refusal(bundles, tmp_path):
    def refusal():
        with pytest.raises(TentError) as caught:
            bundles.seal(tmp_path, "out")
        assert not list((tmp_path / "bundles").glob("*.json"))
        return caught.value

    return refusal


def test_a_sealed_bundle_is_out_of_the_boxs_reach(bundles, tmp_path):
    written = write_bundle(tmp_path / "out")
    sealed = bundles.seal(tmp_path, "out")
    written.write_text("changed")
    assert (sealed.files / sha256("hello")).read_text() == "hello"
    assert bundles.load(sealed.version) == sealed


def test_a_content_that_is_held_already_is_not_read_again(bundles, tmp_path):
    write_bundle(tmp_path / "first")
    write_bundle(tmp_path / "second").unlink()
    assert bundles.seal(tmp_path, "first").version == bundles.seal(tmp_path, "second").version


def test_space_is_checked_as_a_large_bundle_is_taken(tmp_path):
    pages = [letter * TAKEN_BETWEEN_CHECKS for letter in "abc"]
    browser = {f"/{page[0]}": {"hash": sha256(page), "type": "text/plain"} for page in pages}
    for page in pages:
        write_bundle(tmp_path / "out", page, browser=browser)
    held, files = [], tmp_path / "bundles/files"
    bundles = Bundles(files.parent, lambda: held.append(len(os.listdir(files))))
    assert bundles.seal(tmp_path, "out").sizes == {sha256(page): len(page) for page in pages}
    assert held == [0, 1, 2]


def test_a_link_that_a_crash_left_is_not_written_through(bundles, tmp_path):
    anothers = write_files(tmp_path, {"anothers": "theirs"}) / "anothers"
    (tmp_path / "bundles/files").mkdir(parents=True)
    for left in ("bundles/incoming", "bundles/files/incoming"):
        os.link(anothers, tmp_path / left)
    write_bundle(tmp_path / "out")
    bundles.seal(tmp_path, "out")
    assert anothers.read_text() == "theirs"


def test_pruning_keeps_just_the_bundles_that_are_named(bundles, tmp_path):
    write_bundle(tmp_path / "old", "old")
    write_bundle(tmp_path / "new", "new")
    old, new = bundles.seal(tmp_path, "old"), bundles.seal(tmp_path, "new")
    bundles.prune([new])
    assert os.listdir(new.files) == [sha256("new")]
    assert bundles.load(new.version) == new
    with pytest.raises(TentError):
        bundles.load(old.version)


def test_a_file_that_does_not_match_its_hash_is_refused(refusal, tmp_path):
    write_bundle(tmp_path / "out").write_text("other")
    assert "does not have that hash" in refusal().message


def test_a_link_in_place_of_the_bundles_folder_is_refused(refusal, tmp_path):
    write_bundle(tmp_path / "elsewhere")
    (tmp_path / "out").symlink_to("elsewhere")
    assert refusal().code is Code.BAD_BUNDLE


def test_a_huge_sparse_file_is_refused_unread(refusal, tmp_path):
    os.truncate(write_bundle(tmp_path / "out"), 1000 * MAX_FILE)
    assert refusal().code is Code.TOO_LARGE


@pytest.mark.parametrize(
    "changes",
    [
        {"format": 3},
        {"content_type": "text/html\r\nSet-Cookie: a=1"},
        {"content_type": "text/html\n"},
        {"browser": {"/a": {"hash": "../../../tentbox.db", "type": "text/plain"}}},
        {"server": {"entry": "../a.js", "files": {"../a.js": sha256("hello")}}},
        {"server": {"entry": "/a.js", "files": {"/a.js": sha256("hello")}}},
        {"server": {"entry": "a.js", "files": {}}},
        {"server": {"entry": "a", "files": dict.fromkeys(["a", "a.js", "a/b"], sha256("hello"))}},
        {"padding": [[]] * 200_000},
    ],
    ids=lambda changes: repr(changes)[:40],
)
def test_a_description_outside_the_format_is_refused(refusal, tmp_path, changes):
    write_bundle(tmp_path / "out", **changes)
    assert refusal().code is Code.BAD_BUNDLE


def report_of(said, exit=1):
    return read_report(Ran(exit=exit, stdout=json.dumps(said), stderr=""))


def test_findings_keep_only_their_own_fields_capped_and_errors_first():
    note = {"code": "N", "level": "note", "message": "n"}
    error = {"code": "E", "level": "error", "message": "\x1b[2J" + "m" * 9000, "extra": 1}
    findings = report_of({"ok": False, "findings": [note] * 500 + [error]}).findings
    assert len(findings) == MAX_FINDINGS
    assert findings[0].to_json().keys() == {"code", "level", "message"}
    assert len(findings[0].message) == MAX_MESSAGE
    assert "\x1b" not in findings[0].message


def test_a_failure_without_an_error_is_no_report():
    assert report_of({"ok": False, "findings": []}) is None
    assert report_of({"ok": True, "findings": []}, exit=2) is None
    assert report_of({"ok": True, "findings": []}, exit=0).ok


anything = st.none() | st.integers() | st.text("a./\x1b\n") | st.lists(st.none()) | st.booleans()
places = st.fixed_dictionaries({"file": anything}, optional={"line": anything, "column": anything})
claims = st.fixed_dictionaries(
    {"code": st.text(), "level": st.just("error"), "message": st.text()},
    optional={"fix": anything, "where": places | anything},
)


@given(st.lists(claims, min_size=1))
def test_whatever_a_finding_claims_its_place_is_in_the_project(claimed):
    findings = report_of({"findings": claimed}).findings
    assert len(findings) == len(claimed)
    for place in filter(None, (finding.where for finding in findings)):
        assert is_plain_path(place.file)
        assert min(place.line, place.column) >= 1
