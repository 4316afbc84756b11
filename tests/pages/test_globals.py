"""The globals of an `io` eval, in a real browser box."""

import json

import pytest

from tests.support.orchestrator import eventually

PAGE = """<title>Home</title>
<form onsubmit="event.preventDefault(); window.sent = this.who.value"><input name="who"></form>
<button onclick="window.trusted = event.isTrusted">Press</button>
"""
NOTES = "\ufeffone\r\n🏕️ two\r\nthree"


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create({"a.txt": "a", "about.html": "<title>About</title>", "index.html": PAGE})
    # Asked here, since only a box's first eval can come before its page has started up.
    app.first_text = app.eval("i", "io")
    yield app
    app.rm()


def value(app, source):
    text = app.eval(source, "io")
    assert "Error: " not in text.partition("\n")[0][:16], text
    return None if text == "undefined" else json.loads(text)


def saved(app, path):
    return (app.project / path).read_bytes().decode()


def test_the_first_eval_finds_index_html_open(app):
    assert json.loads(app.first_text) == PAGE


def test_without_index_html_the_first_text_file_is_open(tentbox):
    app = tentbox.create({"a.bin": b"\xff\xfe\x00", "b.txt": "bee", "c.txt": "sea"})
    assert value(app, "i") == "bee"
    app.save({"b.txt": None})
    assert app.eval("i", "io").startswith("Error: T0001: The project has no file 'b.txt'")


def test_code_lists_reads_writes_and_removes_files(app):
    assert value(app, "Code.write('deep/new.txt', 'new'); await Code.read('deep/new.txt')") == "new"
    assert saved(app, "deep/new.txt") == "new"
    paths = value(app, "Code.D")
    assert paths == sorted(paths)
    assert {"deep/new.txt", "index.html"} <= set(paths)
    assert "deep/new.txt" not in value(app, "Code.write('deep/new.txt', null); Code.D")
    refusal = app.eval("Code.open('deep/new.txt')", "io")
    assert refusal.startswith("Error: T0001: ")
    assert "/_t/pages/" not in refusal


def test_i_is_the_open_file_exactly_as_it_is_saved_now(app):
    app.save({"notes.txt": NOTES})
    assert value(app, "Code.open('notes.txt'); i") == NOTES
    app.save({"notes.txt": NOTES + "!"})
    value(app, "i = i + '?'")
    assert saved(app, "notes.txt") == NOTES + "!?"
    assert app.eval("for (i = 0; ; );", "io").startswith("TypeError: i is the open file's text")


@pytest.mark.parametrize("write", ["i = copy + ' mine'", "Code.write('both.txt', copy + ' mine')"])
def test_a_stale_copy_never_overwrites_a_newer_edit(app, write):
    app.save({"both.txt": "old"})
    value(app, "Code.open('both.txt'); window.copy = i")
    app.save({"both.txt": "theirs"})
    # The editor has caught up, but the eval's copy has not.
    assert value(app, "sel; document.querySelector('.cm-content').textContent") == "theirs"
    for _ in range(2):
        assert app.eval(write, "io").startswith("Error: T0025: both.txt has changed")
    assert saved(app, "both.txt") == "theirs"
    value(app, f"window.copy = i; {write}")
    assert saved(app, "both.txt") == "theirs mine"


def test_sel_counts_from_one_and_follows_an_outside_edit(app):
    app.save({"select.txt": NOTES})
    assert value(app, "Code.open('select.txt'); sel") == [[1, 1, 1, 1, 0]]
    both = [[1, 1, 1, 4, 0], [2, 5, 3, 2, 1]]
    assert value(app, f"sel = {both}; sel") == both
    app.save({"select.txt": NOTES.replace("one\r\n", "one\r\n-\r\n")})
    assert value(app, "sel") == [[1, 1, 1, 4, 0], [3, 5, 4, 2, 1]]
    assert value(app, "sel = [[1, 1, 99, 99, 0]]; sel") == [[1, 1, 4, 6, 0]]
    for bad in ([], [1, 1, 1, 1, 0], [[0, 1, 1, 1, 0]], [[1, 1]], [[1, 1, 1, 1, 2]]):
        assert app.eval(f"sel = {bad}", "io").startswith("TypeError: ")
    assert "direction 1" in app.eval("sel = [[2, 1, 1, 1, 0]]", "io")


def test_code_title_is_at_first_the_id_and_can_be_set(app):
    assert value(app, "[codeTitle, (codeTitle = 'Camp', codeTitle)]") == [app.id, "Camp"]
    assert app.info["title"] == "Camp"


def test_s_is_the_latest_build(app):
    app.build()
    assert value(app, "s") == {"state": "succeeded", "version": app.version, "findings": []}


def test_ovp_and_oz_change_the_outputs_view(app):
    assert value(app, "[ovp, oz]") == [[1280, 720], 1]
    assert value(app, "ovp = [400, 300]; oz = 2; [ovp, oz]") == [[400, 300], 2]
    assert json.loads(app.eval("[innerWidth, innerHeight]")) == [400, 300]
    assert app.eval("ovp = 400", "io").startswith("TypeError: ovp must be")
    assert app.eval("oz = 99", "io").startswith("Error: T0002: ")


def test_o_evaluates_in_the_output_and_throws_what_it_threw(app):
    values = "[await o.eval('({ top: window === top })'), await o.eval(() => 6 * 7)]"
    assert value(app, values) == [{"top": False}, 42]
    assert value(app, "typeof await o.eval('void 0')") == "undefined"
    assert app.eval("await o.eval('throw new RangeError(7)')", "io").startswith("RangeError: 7")


def test_o_moves_and_reloads_the_output(app):
    assert value(app, "await o.goTo('/about.html'); o.url") == f"{app.url}/about.html"
    again = (
        "await o.eval('window.mark = 1'); await o.reload(); o.eval('[document.title, self.mark]')"
    )
    assert value(app, again) == ["About", None]


def test_o_gives_the_output_real_input(app):
    source = """
        await o.goTo('/')
        await o.click('button')
        await o.fill('input', 'Ad')
        await o.press('a')
        await o.press('input', 'Enter')
        o.eval('[trusted, sent]')
    """
    assert value(app, source) == [True, "Ada"]


def test_o_as_takes_an_id_a_user_or_null_and_loads_the_output_again(app):
    for who in ("'ada'", "{ id: 'bo' }", "null"):
        source = f"await o.eval('window.mark = 1'); await o.as({who}); o.eval('\"mark\" in window')"
        assert value(app, source) is False
    assert app.eval("await o.as()", "io").startswith("TypeError: o.as takes")


def test_o_shot_ends_once_the_picture_is_there(app):
    app.share()
    value(app, "await o.shot()")
    assert (app.project / "📷.png").read_bytes().startswith(b"\x89PNG")


def test_an_eval_file_shows_a_toast_in_the_box(app):
    app.share()
    toasts = "document.querySelector('[aria-label=Evals]').textContent"
    eventually(lambda: "Playground eval" in app.eval_file(toasts, "io"))
    assert value(app, "document.activeElement.closest('.editor-pane')") is None


def test_a_shared_workspaces_box_has_its_playground_before_any_io_eval(app):
    log = app.orchestrator.home / "access.log"
    app.share()
    app.sleep()
    before = log.stat().st_size
    app.eval_file("0")
    eventually(lambda: b"/_t/pages/playground.js" in log.read_bytes()[before:])


def test_publishing_is_refused(app):
    assert app.eval("await edge.save.limit({ message: 'Go' })", "io").startswith("Error: T9105: ")


def test_the_globals_read_well_alone(app):
    assert value(app, "o")["goTo"] == "[Function goTo]"
    assert list(value(app, "Code")) == ["D", "open", "read", "write"]
    assert value(app, "edge") == {"save": {"limit": "[Function limit]"}}
    assert app.eval("x", "io").startswith("ReferenceError: ")
