"""The routes for a project's files."""

import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.orchestrator import tar_of, write_files

PAGE = {"index.html": '<script type="module" src="/main.js"></script>', "main.js": "1"}


@pytest.fixture(scope="module")
def shared_app(tentbox):
    workspace = tentbox.create(PAGE)
    yield workspace
    workspace.rm()


@pytest.fixture
def app(shared_app):
    assert shared_app.call("PUT", "/files?replace=true", content=tar_of(PAGE))["ok"]
    return shared_app


def write(app, files, **more):
    return app.call("POST", "/files", json={"files": files, **more})


def read(app, path):
    return app.orchestrator.api("GET", f"/workspaces/{app.id}/files/{quote(path)}")


def paths(app):
    return [file["path"] for file in app.call("GET", "/files")["value"]]


def test_many_writes_and_removals_are_one_build_whose_findings_are_the_answer(app):
    odd, picture, before = "a b/é%2F?#🙂.txt", bytes(range(256)), app.log.count("The build")
    files = {
        odd: "\ufeffone\r\ntwo",
        "logo.png": {"base64": base64.b64encode(picture).decode()},
        "index.html": '<script type="module" src="/src/new.js"></script>',
        "src/new.js": "\nconst = 1",
        "main.js": None,
    }
    (finding,) = write(app, files)["value"]["findings"]
    assert (finding["where"]["file"], finding["where"]["line"]) == ("src/new.js", 2)
    assert app.log.count("The build") == before + 1
    assert paths(app) == [odd, "index.html", "logo.png", "src/new.js"]
    assert read(app, odd).content == b"\xef\xbb\xbfone\r\ntwo"
    assert read(app, "logo.png").content == picture

    mended = write(app, {"src/new.js": "window.mended = 1"})["value"]
    assert (mended["findings"], mended["state"]) == ([], "awake")
    assert "mended" in app.get("/src/new.js").text


def test_of_writers_who_read_the_same_file_exactly_one_gets_through(app):
    held = read(app, "main.js").headers["etag"].strip('"')
    assert held == hashlib.sha256(b"1").hexdigest()

    def attempt(n):
        answer = write(app, {"main.js": f"{n}", f"{n}.txt": ""}, expect={"main.js": held})
        return answer["ok"] or answer["error"]["code"]

    with ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(attempt, range(2, 8)))
    assert outcomes.count("T0025") == 5
    winner = outcomes.index(True) + 2
    assert (paths(app), read(app, "main.js").text) == ([f"{winner}.txt", *PAGE], f"{winner}")
    assert write(app, {"main.js": ""}, expect={"main.js": None})["error"]["code"] == "T0025"


def test_a_tar_file_is_laid_over_the_project_or_takes_its_place(app):
    app.save({".git/HEAD": "kept"})
    assert app.call("PUT", "/files", content=tar_of({"./a/b.txt": "new"}))["ok"]
    assert paths(app) == ["a/b.txt", *PAGE]
    assert app.call("PUT", "/files?replace=true", content=tar_of({"index.html": "", "a": ""}))["ok"]
    assert paths(app) == ["a", "index.html"]
    assert (app.project / ".git/HEAD").read_text() == "kept"

    cut = tar_of({"index.html": "x" * 5000})[:2000]
    assert app.call("PUT", "/files?replace=true", content=cut)["error"]["code"] == "T0002"
    assert paths(app) == ["a", "index.html"]
    assert not list(app.orchestrator.home.glob("_scratch/*"))


@pytest.mark.parametrize(
    "bad",
    [
        {"../x": ""},
        {"o.eval.js": ""},
        {"a\0b": ""},
        {"main.js/x": ""},
        {"x": {"base64": "é"}},
        {"x": 1},
        {"x": "", "x/y": ""},
    ],
    ids=repr,
)
def test_one_bad_file_refuses_the_whole_step(app, bad):
    assert write(app, {"index.html": None, "new/file": "", **bad})["error"]["code"] == "T0002"
    assert paths(app) == list(PAGE)
    assert not (app.project / "new").exists()


def test_no_link_is_followed_in_reading_or_writing(app, tmp_path):
    write_files(tmp_path, {"secret": "of the host"})
    (app.project / "folder").symlink_to(tmp_path)
    (app.project / "file").symlink_to(tmp_path / "secret")
    assert paths(app) == list(PAGE)
    for path in ("folder/secret", "file"):
        assert read(app, path).json()["error"]["code"] == "T0002"
        assert write(app, {path: "changed"})["error"]["code"] == "T0002"
    assert read(app, "missing").json()["error"]["code"] == "T0001"
    assert write(app, {"folder": None, "file": None})["value"]["findings"] == []
    assert (tmp_path / "secret").read_text() == "of the host"
