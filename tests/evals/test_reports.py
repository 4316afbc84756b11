"""What a share keeps beside the results: the guide, the status, the console and the picture."""

import contextlib
import json
import re
import shutil
import struct
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.base.events import EventFeed
from orchestrator.base.shapes.watching import Event
from orchestrator.evals.output_console import MAX_ENTRIES, MAX_TEXT, OutputConsole
from tests.support.orchestrator import eventually
from tests.support.registry import open_registry, server_using

APP = {
    "index.html": '<!doctype html><h1>Hello</h1><script type="module" src="/main.js"></script>',
    "main.js": "",
    "server.js": """export default { fetch({ url }) {
      console.log(`asked for ${new URL(url).pathname}`)
      return new Response('')
    } }""",
}
ENTRY = {"time": 1.5, "version": None, "kind": "console", "level": "log", "text": "hi"}


@pytest.fixture(scope="module")
def app(tentbox):
    workspace = tentbox.create(APP)
    workspace.share()
    yield workspace
    workspace.rm()


def status(app):
    return json.loads((app.project / ".tentbox/status.json").read_text())


def entries(app):
    return json.loads((app.project / "📜.json").read_text())["entries"]


def picture(app):
    with contextlib.suppress(FileNotFoundError):
        return (app.project / "📷.png").read_bytes()
    return None


def test_the_guides_own_client_works(app):
    script = re.search(r"```sh\n(.*?)```", (app.project / ".tentbox/README.md").read_text(), re.S)
    assert subprocess.check_output(["sh", "-c", script[1]], cwd=app.project) == b'"Hello"\n'


def test_the_status_is_fresh_by_the_time_of_a_result(app):
    app.save({"main.js": "const = 1"})
    assert app.eval_file("1").startswith("Error: Build failed\nmain.js:1:")
    failed = status(app)["build"]
    assert (failed["state"], failed["findings"][0]["where"]["file"]) == ("failed", "main.js")

    app.save({"main.js": "// mended"})
    app.eval_file("await fetch('/api/tents')")
    assert status(app)["build"] == {"state": "succeeded", "version": app.version, "findings": []}
    assert (status(app)["alive"], status(app)["url"]) == (True, app.url)
    eventually(lambda: "asked for /api/tents" in status(app)["server_log"])


@pytest.mark.slow
def test_the_status_has_the_progress_of_an_installation(start_tentbox):
    with open_registry() as registry:
        registry.publish("awaited")
        go_on = threading.Event()
        registry.interfere = lambda handler: not go_on.wait(90)
        config = f'boxes.warm = 0\npackages.registry = "{registry.url}"'
        app = start_tentbox(config).create(server_using())
        app.share()
        app.save(server_using("awaited", dependencies={"awaited": "1"}))
        eventually(lambda: status(app)["progress"])
        assert status(app)["build"]["state"] == "building"
        go_on.set()
        eventually(lambda: status(app)["build"]["state"] == "succeeded")
        assert status(app)["progress"] is None


def test_what_an_eval_logs_is_there_by_the_time_of_its_result(app):
    for n in range(30):
        app.eval_file(f"console.log('round {n}')")
        assert (entries(app)[-1]["text"], entries(app)[-1]["version"]) == (
            f"round {n}",
            app.version,
        )


def test_the_event_stream_has_the_console_and_the_operators_log_has_not(app):
    with app.orchestrator.follow(f"/events?workspace={app.id}") as events:
        app.eval("console.warn('for the stream')")
        event = next(event for event in events if event["type"] == "console")
    assert event["data"]["entries"][-1]["text"] == "for the stream"
    assert "console logged" not in app.orchestrator.output


def test_an_edit_alone_renews_the_console_and_the_picture_even_from_sleep(app, tmp_path):
    assert app.orchestrator.run("shot", app.id, tmp_path / "shot.png").exit == 0
    before = (tmp_path / "shot.png").read_bytes()
    assert struct.unpack(">II", before[16:24]) == (1280, 720)
    assert picture(app) == before

    app.eval("console.log('before the sleep')")
    app.sleep()
    app.eval_file("1")
    assert entries(app) == []

    app.sleep()
    app.save({"main.js": "document.body.style.background = 'teal'\nthrow new Error('early')"})
    assert "early" in eventually(lambda: entries(app))[-1]["text"]
    assert entries(app)[-1]["where"] == {"file": "main.js", "line": 2, "column": 7}
    teal = eventually(lambda: (seen := picture(app)) != before and seen)
    app.eval_file("document.body.style.background = 'red'")
    eventually(lambda: picture(app) not in (None, before, teal))


def test_a_shot_of_a_failed_build_is_refused_with_the_findings(app, tmp_path):
    app.save({"main.js": "const = 1"})
    refused = app.orchestrator.run("shot", app.id, tmp_path / "shot.png", "--json").json["error"]
    app.save({"main.js": ""})
    assert (refused["code"], refused["findings"][0]["where"]["file"]) == ("T9101", "main.js")
    assert not (tmp_path / "shot.png").exists()


def test_reports_that_were_cleaned_out_come_back_and_follow_no_link(app, tmp_path):
    app.eval_file("1")
    shutil.rmtree(app.project / ".tentbox", ignore_errors=True)
    (tmp_path / "outside").write_text("the host's")
    for name in ("📜.json", "📷.png"):
        (tmp_path / "link").symlink_to(tmp_path / "outside")
        (tmp_path / "link").rename(app.project / name)
    app.save({"main.js": "console.log('again')"})
    app.eval_file("1")
    assert (app.project / ".tentbox/README.md").exists()
    assert entries(app)[-1]["text"] == "again"
    eventually(lambda: not (app.project / "📷.png").is_symlink())
    assert (tmp_path / "outside").read_text() == "the host's"


def test_the_status_says_when_the_share_has_ended(app):
    app.unshare()
    assert status(app)["alive"] is False
    app.share()
    assert status(app)["alive"] is True


@pytest.mark.slow
def test_neither_a_page_that_logs_nor_an_eval_that_never_ends_keeps_a_box_up(start_tentbox):
    tentbox = start_tentbox('sleep_after = "2s"\npause_after = "1s"\nboxes.warm = 0')
    app = tentbox.create({"index.html": "<script>setInterval(console.log, 50, 'tick')</script>"})
    app.share()
    result = app.eval_file("await new Promise(() => {})")
    assert result.startswith("Error: The eval was cut short. The browser box was stopped.")
    assert entries(app)[-1]["text"] == "tick"
    eventually(lambda: not app.boxes())


async def test_a_reader_that_is_behind_misses_console_events_and_no_others():
    feed = EventFeed()
    for type in ["console"] * 20_000 + ["build"]:
        feed.put(Event(0, type, "shop", "", {}))
    feed.end()
    assert [event.type async for event in feed] == ["console"] * 50 + ["build"]


JSON_VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3
)


@given(
    st.lists(
        st.text(max_size=10)
        | st.dictionaries(st.sampled_from([*ENTRY, "where", "more"]), JSON_VALUES, max_size=2).map(
            lambda changed: json.dumps(ENTRY | changed)
        )
    )
)
def test_whatever_a_box_sends_the_console_holds_only_entries(lines):
    console = OutputConsole()
    console.take_in("\n".join([*lines, json.dumps(ENTRY)]))
    assert console.entries[-1] == ENTRY
    for entry in json.loads(json.dumps(list(console.entries), allow_nan=False)):
        assert entry.keys() == ENTRY.keys()
        assert "\x1b" not in entry["text"]


def test_the_console_keeps_the_latest_entries_and_clips_each():
    console = OutputConsole()
    console.take_in("\n".join(json.dumps(ENTRY | {"text": f"{n} " * 3000}) for n in range(300)))
    assert [len(entry["text"]) for entry in console.entries] == [MAX_TEXT] * MAX_ENTRIES
    assert console.entries[0]["text"].startswith("100 ")
