"""The file protocol, with a real share and a real browser box."""

import os
import shutil
import subprocess
import time

import pytest

from orchestrator.evals.results import MAX_REQUEST
from tests.support.orchestrator import eventually, write_files

PAGE = {"index.html": "<title>First</title>"}
# What a client needs: rename in, wait, wait, read.
SHELL_CLIENT = """
for n in $(seq $2); do
  echo "[$n, window.runs = (window.runs ?? 0) + 1].join()" > $1.eval.js.tmp
  mv $1.eval.js.tmp $1.eval.js
  while [ -e $1.eval.js ]; do sleep 0.001; done
  until [ -e $1.eval.json ] && [ ! -e $1.eval.json.crswap ]; do sleep 0.001; done
  cat $1.eval.json; echo
done
"""


@pytest.fixture(scope="module")
def app(tentbox):
    workspace = tentbox.create(PAGE)
    workspace.share()
    yield workspace
    workspace.rm()


@pytest.fixture
def edited(app):
    """The same workspace, for a test that gives it a Vite configuration."""
    yield app
    app.save({**PAGE, "vite.config.mjs": None})


def wait_until_taken(app, channel="o"):
    eventually(lambda: not (app.project / f"{channel}.eval.js").exists())


@pytest.mark.parametrize("rounds", [50, pytest.param(2000, marks=pytest.mark.slow)])
def test_a_shell_gets_each_result_once_on_both_channels_at_a_time(app, rounds):
    for channel in ("o", "io"):
        app.eval("delete window.runs", channel)
    clients = [
        subprocess.Popen(
            ["sh", "-c", SHELL_CLIENT, "-", c, str(rounds)], cwd=app.project, stdout=subprocess.PIPE
        )
        for c in ("o", "io")
    ]
    expected = [f'"{n},{n}"' for n in range(1, rounds + 1)]
    for client in clients:
        assert client.communicate()[0].decode().split() == expected


@pytest.mark.slow
def test_200_edits_in_a_row_are_each_seen_by_the_eval_that_follows_at_once(tentbox):
    app = tentbox.create({"index.html": '<script type="module" src="/main.ts"></script>'})
    app.share()
    for n in range(100, 300):  # of one length, so that only the content differs
        app.save({"main.ts": f"document.title = '{n}' as string"})
        assert app.eval_file("document.title") == f'"{n}"'


def test_evals_start_no_build_and_their_files_are_not_served(app):
    app.eval_file("1")
    before = app.log
    app.save({"📜.json": "[]", "o.eval.json.tmp": "", ".tentbox/note": ""})
    app.eval_file("2")
    assert app.log == before
    assert app.build()["ok"]
    for path in ("/o.eval.json", "/📜.json", "/.tentbox/note"):
        assert app.get(path).status_code == 404


def test_an_eval_right_after_an_edit_sees_it_also_in_a_new_folder(app):
    for n in range(2):
        app.save({f"new{n}/deep/data.txt": f"file {n}"})
        assert app.eval_file(f"(await fetch('/new{n}/deep/data.txt')).text()") == f'"file {n}"'
        app.save({f"new{n}/deep/data.txt": f"edit {n}"})
        assert app.eval(f"(await fetch('/new{n}/deep/data.txt')).text()") == f'"edit {n}"'


def test_the_same_text_twice_runs_twice_and_only_the_top_of_the_folder_counts(app):
    app.save({"inner/o.eval.js": "window.twice = 100"})
    assert [app.eval_file("window.twice = (window.twice ?? 0) + 1") for _ in "12"] == ["1", "2"]
    assert (app.project / "inner/o.eval.js").exists()


def test_a_pipe_in_a_requests_place_is_a_read_failure(app):
    result = app.project / "io.eval.json"
    result.unlink(missing_ok=True)
    os.mkfifo(app.project / "io.eval.js")
    eventually(result.exists)
    assert result.read_text().startswith("Error: io.eval.js cannot be read: it is a pipe")
    assert app.eval_file("'plain'", "io") == '"plain"'


def test_after_sharing_anew_a_run_of_the_old_share_writes_nothing(app):
    app.request("await new Promise((resolve) => { window.end = resolve }); 'old share'")
    eventually(lambda: app.eval("'end' in window") == "true")
    app.share()
    assert app.eval_file("'new share'") == '"new share"'
    assert app.eval("end(); await new Promise(requestAnimationFrame); 1") == "1"
    assert app.result() == '"new share"'


def test_a_request_written_in_two_parts_runs_whole_and_once(app):
    with (app.project / "o.eval.js").open("w") as request:
        print("window.parts = (window.parts ?? 0) + 1", file=request, flush=True)
        app.save({"folder/makes-the-share-look-again.txt": ""})
        assert app.eval("'parts' in window") == "false"
        print("window.parts * 10", file=request)
    assert app.result() == "10"


def test_evals_overlap_and_the_last_to_end_owns_the_result(app):
    app.request("await new Promise((resolve) => { window.go = resolve }); 'slow'")
    wait_until_taken(app)
    assert app.eval_file("'quick'") == '"quick"'
    app.eval("window.go()")
    eventually(lambda: app.result() == '"slow"')


@pytest.mark.parametrize(
    ("request_file", "starts"),
    [
        ("const a = 'é🙂';\r\na\r\n".encode("utf-8-sig"), '"é🙂"'),
        ("const a = 'é🙂';\r\na\r\n".encode("utf-16"), '"é🙂"'),
        ("1;\n'é'".encode("cp1252"), "Error: o.eval.js was not run: line 2 is not valid UTF-8"),
        (b"", "undefined"),
        (b" " * MAX_REQUEST + b"1", "Error: o.eval.js is over 1 MB"),
    ],
    ids=["bom", "utf-16", "cp1252", "empty", "too large"],
)
def test_a_request_as_people_save_it_runs_or_says_why_not(app, request_file, starts):
    assert app.eval_file(request_file).startswith(starts)


def test_a_request_in_another_case_is_pointed_out(app):
    app.save({"O.Eval.js": "1"})
    eventually(lambda: "O.Eval.js is not run: the name must be o.eval.js" in app.log)


def test_links_are_followed_neither_for_a_request_nor_for_a_result(app, tmp_path):
    outside = write_files(tmp_path / "outside", {"file": "'from the host'"})
    result = app.project / "o.eval.json"
    result.unlink(missing_ok=True)
    shutil.rmtree(app.project / ".tentbox")
    (app.project / ".tentbox").symlink_to(outside)
    for name in ("o.eval.js", "o.eval.json", "o.eval.json.crswap"):
        (app.project / name).symlink_to(outside / "file")
    eventually(lambda: not result.is_symlink())
    assert result.read_text().startswith("Error: o.eval.js cannot be read: it is a link")
    assert app.eval_file("'plain'") == '"plain"'
    assert os.listdir(outside) == ["file"]
    assert (outside / "file").read_text() == "'from the host'"


def test_after_unsharing_no_run_writes_and_a_request_waits_for_the_next_share(app):
    (app.project / "o.eval.json.tmp").unlink(missing_ok=True)  # an earlier test's
    app.request("await new Promise((resolve) => { window.free = resolve }); 'old share'")
    eventually(lambda: app.eval("'free' in window") == "true")
    app.unshare()
    app.request("'waited'")
    assert app.eval("window.free(); await new Promise(requestAnimationFrame); 1") == "1"
    assert sorted(path.name for path in app.project.glob("o.eval.*")) == ["o.eval.js"]
    app.share()
    assert app.result() == '"waited"'


def test_a_share_outlives_its_folder_being_made_anew(tentbox):
    app = tentbox.create(PAGE)
    app.share()
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, cwd=app.project
    ):  # as a shell stands in it
        shutil.rmtree(app.project)
        app.save({"index.html": "<title>Again</title>"})
        assert app.eval_file("document.title") == '"Again"'


def test_an_eval_sees_what_was_written_to_a_file_that_is_still_open(app):
    app.save({"open.txt": "old"})
    read = "(await fetch('/open.txt')).text()"
    assert app.eval(read) == '"old"'
    with (app.project / "open.txt").open("w") as file:
        print("new", end="", file=file, flush=True)
        assert app.eval(read) == '"new"'


def test_a_build_box_that_was_killed_does_not_fail_the_evals_after_it(edited):
    app = edited
    app.save(
        {"vite.config.mjs": "await new Promise((go) => setTimeout(go, 3000)); export default {}"}
    )
    eventually(lambda: app.info["state"] == "building")
    subprocess.run(["docker", "kill", app.boxes("build")[0]["id"]], check=True)
    eventually(lambda: "T0016" in str(app.findings))
    assert app.eval_file("document.title") == '"First"'


def test_a_killed_browser_box_fails_the_eval_it_held_and_the_next_one_works(app):
    app.request("window.held = true; await new Promise(() => {})")
    eventually(lambda: app.eval("'held' in window") == "true")
    subprocess.run(["docker", "kill", app.boxes("browser")[0]["id"]], check=True)
    assert app.result().startswith("Error: The eval was cut short. The browser box ended")
    assert app.eval_file("document.title") == '"First"'


def test_edits_during_a_build_lead_to_exactly_one_more(tentbox, edited):
    slow = """export default { plugins: [{
      name: 'slow', transformIndexHtml: () => new Promise((resolve) => setTimeout(resolve, 2000)),
    }] }"""
    app = edited
    app.save({"index.html": "<!doctype html><title>Slow</title>", "vite.config.mjs": slow})
    assert app.eval_file("document.title") == '"Slow"'
    built = app.log.count("The build made")
    app.save({"index.html": "<!doctype html><title>Begun</title>"})
    handed_to_boxes = "_boxes/*/in/index.html"
    eventually(lambda: any("Begun" in p.read_text() for p in tentbox.home.glob(handed_to_boxes)))
    for n in range(10):
        app.save({"index.html": f"<!doctype html><title>{n}</title>"})
        time.sleep(0.01)
    assert app.eval_file("document.title") == '"9"'
    assert app.log.count("The build made") == built + 2
