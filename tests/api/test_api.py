import io
import json
import tarfile

import httpx
import pytest

from orchestrator.base.project import MAX_ENTRIES
from orchestrator.evals.evaluator import MAX_RUNNING
from tests.support.orchestrator import eventually, tar_of, write_files


def test_the_socket_is_the_operators_alone_and_no_address_reaches_the_api(tentbox):
    assert (tentbox.home / "tentbox.sock").stat().st_mode & 0o777 == 0o600
    assert tentbox.visit(f"http://127.0.0.1:{tentbox.port}/v1/workspaces").status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/nothing", None, 404, "T0001"),
        ("GET", "/workspaces/nobody", None, 404, "T0001"),
        ("POST", "/workspaces/nobody/publish?dry_run=true", None, 400, "T0002"),
        ("PUT", "/workspaces/nobody/release?dryRun=true", None, 400, "T0002"),
        ("POST", "/workspaces/nobody/env/set?live=true", {"values": {}}, 400, "T0002"),
        ("POST", "/workspaces/nobody/build?trace=1", None, 404, "T0001"),
        ("PUT", "/workspaces/nobody/files?trace=1", None, 404, "T0001"),
        ("POST", "/boxes/nothing/stop?trace=1", None, 404, "T0001"),
        ("POST", "/workspaces", {"id": "a--b"}, 400, "T0002"),
        ("POST", "/workspaces", {"id": "a\n"}, 400, "T0002"),
        ("POST", "/workspaces", {"id": "a", "from_dir": "/srv"}, 400, "T0002"),
        ("POST", "/workspaces", {"id": "a", "template": ".."}, 404, "T0001"),
        ("POST", "/workspaces", {"id": "a", "roles": ["staff"]}, 400, "T0002"),
        ("POST", "/workspaces", {"id": "a", "owner": "line\nbreak"}, 400, "T0002"),
        ("POST", "/workspaces", {"id": "a" * 9_000_000}, 413, "T0003"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_gets_a_code_a_cause_and_a_fix(tentbox, method, path, body, status, code):
    answer = tentbox.api(method, path, json=body)
    error = answer.json()["error"]
    assert (answer.status_code, error["code"]) == (status, code)
    assert error["message"]
    assert error["fix"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bodys_values_are_counted_before_it_is_parsed_but_not_those_in_texts(tentbox, encoding):
    def code_for(body):
        sent = {
            "content": json.dumps(body).encode(encoding),
            "headers": {"content-type": "application/json"},
        }
        return tentbox.api("POST", "/workspaces/nobody/files", **sent).json()["error"]["code"]

    assert code_for({"files": {'"': "", "a": [[]] * 100_000}}) == "T0003"
    assert code_for({"files": {'"': "", "a": "[]," * 100_000}}) == "T0001"
    old, new = ([f"{start}{number}" for number in range(MAX_ENTRIES)] for start in "ab")
    files = dict.fromkeys(old) | {path: {"base64": ""} for path in new}
    assert code_for({"files": files, "expect": dict.fromkeys(new)}) == "T0001"


def test_json_that_is_sent_as_a_form_is_told_so(tentbox):
    as_curl_does = {"content-type": "application/x-www-form-urlencoded"}
    answer = tentbox.api("POST", "/workspaces", content='{"id": "a"}', headers=as_curl_does)
    assert "application/json" in answer.json()["error"]["fix"]


@pytest.mark.parametrize(
    "archive",
    [
        tar_of({"index.html": "", "../escaped": ""}),
        tar_of({"a": "", "a/b": ""}),
        tar_of({"index.html": "x" * 5000})[:2000],
        b"PK\x03\x04 a zip file",
    ],
    ids=["climbs out", "file as folder", "cut", "no tar"],
)
def test_a_bad_archive_leaves_nothing(tentbox, archive):
    answer = tentbox.api("PUT", "/workspaces/from-tar", content=archive).json()
    assert answer["error"]["code"] == "T0002"
    assert not (tentbox.home / "from-tar").exists()
    assert tentbox.api("GET", "/workspaces/from-tar").status_code == 404


def test_nothing_is_written_through_a_link_in_an_archive(tentbox, tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        link = tarfile.TarInfo("out")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("out/index.html"))
    tentbox.api("PUT", "/workspaces/linked", content=buffer.getvalue())
    assert (tentbox.workspace("linked").project / "out/index.html").exists()
    assert list(tmp_path.iterdir()) == []


def test_an_id_that_is_taken_or_in_the_way_of_other_files_is_refused(tentbox):
    app = tentbox.create({"index.html": "mine"})
    write_files(tentbox.home, {"notes/todo.txt": "mine"})
    for taken in (app.id, "notes"):
        assert tentbox.api("POST", "/workspaces", json={"id": taken}).status_code == 409
    assert (app.project / "index.html").read_text() == "mine"
    assert (tentbox.home / "notes/todo.txt").read_text() == "mine"


@pytest.mark.slow
def test_an_eval_whose_client_has_gone_gives_up_its_place(tentbox):
    app = tentbox.create({"index.html": ""})
    assert app.eval("window.held = 0", "io") == "0"
    for_ever = {"source": "window.held++; await new Promise(() => {})", "io": True}
    for _ in range(MAX_RUNNING + 1):
        with pytest.raises(httpx.ReadTimeout):
            app.call("POST", "/eval", json=for_ever, timeout=httpx.Timeout(10, read=0.05))
    eventually(lambda: app.eval("window.held > 0", "io") == "true", seconds=10)
