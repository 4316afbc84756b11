"""The playground's `o`: real input, navigation, the viewport and pictures."""

import json
import struct
import zlib

import pytest

INDEX = '<!doctype html><div id="root"></div><script type="module" src="/main.jsx"></script>'
MAIN = """import { useState } from "react";
import { createRoot } from "react-dom/client";

window.heard = [];
for (const type of ["click", "input", "keydown"]) {
  addEventListener(type, (event) => heard.push([type, event.isTrusted]));
}

function App() {
  const [state, setState] = useState({ name: "old", notes: "old", size: "s", day: "", saves: 0 });
  window.state = state;
  const field = (name) => ({
    id: name,
    value: state[name],
    onChange: ({ target }) => setState({ ...state, [name]: target.value }),
  });
  return <>
    <h1>Save</h1>
    <p>Save your work</p>
    <form action="/found.html"><label>Your name <input name="q" {...field("name")} /></label></form>
    <textarea {...field("notes")} />
    <select {...field("size")}><option>s</option><option value="l">Large</option></select>
    <input type="date" {...field("day")} />
    <div id="rich" contentEditable dangerouslySetInnerHTML={{ __html: "<b>old</b> text" }} />
    <a href="/found.html?top" target="_top">Top</a> <a href="/found.html" target="_blank">Blank</a>
    <a href="http://elsewhere.invalid/">Away</a>
    <label><input id="agree" type="checkbox" hidden /> I agree</label>
    <div style={{ height: 3000 }} />
    <button onClick={() => setState({ ...state, saves: state.saves + 1 })}><i>Save</i></button>
  </>;
}
createRoot(root).render(<App />);
"""
FOUND = """<!doctype html><title>Found</title><input id="first" autofocus>
<button id="hidden" hidden></button><button id="off" disabled>Off</button>
<p style="position: relative"><button id="under">Under</button>
<span id="veil" style="position: absolute; inset: -5px"></span></p>"""


@pytest.fixture(scope="module")
def workspace(tentbox):
    workspace = tentbox.create({"index.html": INDEX, "main.jsx": MAIN, "found.html": FOUND})
    yield workspace
    workspace.rm()


@pytest.fixture
def app(workspace):
    do(workspace, "await o.goTo('/')")
    return workspace


def do(workspace, source):
    assert workspace.eval(f"{source}; return", "io") == "undefined"


def value(workspace, source, channel="o"):
    return json.loads(workspace.eval(source, channel))


def test_a_click_is_trusted_scrolls_to_its_element_and_has_rendered_when_it_ends(app):
    do(app, "await o.click('text=Save'); await o.click('button')")
    assert value(app, "[state.saves, heard, scrollY > 0]") == [2, [["click", True]] * 2, True]


def test_a_hidden_checkbox_is_clicked_by_its_label(app):
    do(app, "await o.click('#agree')")
    assert value(app, "agree.checked") is True


def test_a_click_waits_for_its_element(app):
    app.eval("""const late = document.createElement("b"); late.textContent = "Late";
        setTimeout(() => root.before(late), 300)""")
    do(app, "await o.click('text=late')")
    assert value(app, "heard") == [["click", True]]


def test_a_click_finds_its_element_in_a_shadow_root_and_once_it_has_come_to_rest(app):
    app.eval("""const host = document.createElement("div"); root.before(host);
        host.attachShadow({ mode: "open" }).innerHTML = "<u>Inside</u>";
        host.shadowRoot.firstChild.onclick = () => (window.hit = true);
        host.animate({ translate: ["600px", "0px"] }, 300); 0""")
    do(app, "await o.click('text=\"Inside\"')")
    assert value(app, "hit") is True


def test_fill_replaces_what_any_kind_of_field_holds(app):
    do(
        app,
        """await o.fill("text=Your name", "Zoë 😀"); await o.fill("#notes", "two\\nlines");
        await o.fill("#rich", "new")""",
    )
    assert value(app, "heard.every(([, trusted]) => trusted) && rich.textContent") == "new"
    do(app, "await o.fill('#size', 'Large'); await o.fill('#day', '2030-01-02')")
    filled = {"name": "Zoë 😀", "notes": "two\nlines", "size": "l", "day": "2030-01-02", "saves": 0}
    assert value(app, "state") == filled
    do(app, "await o.fill('#notes', '')")
    assert value(app, "[state.notes, document.activeElement.id]") == ["", "notes"]


def test_keys_and_chords_go_to_what_has_the_focus(app):
    do(app, "await o.press('#name', 'Control+a'); for (const key of 'A+😀') await o.press(key)")
    assert value(app, "state.name") == "A+😀"
    do(app, "await o.press('Tab')")
    assert value(app, "document.activeElement.id") == "notes"


def test_an_unknown_key_is_an_error_and_leaves_no_key_down(app):
    assert 'there is no key "Nonsense"' in app.eval("o.press('#name', 'Control+Nonsense')", "io")
    do(app, "await o.press('End'); await o.press('a')")
    assert value(app, "state.name") == "olda"


@pytest.mark.parametrize(
    ("act", "route"),
    [
        ("o.press('#name', 'Enter')", "/found.html?q=old"),
        ("o.click('text=Top')", "/found.html?top"),
        ("o.goTo('found.html#end')", "/found.html#end"),
        ("o.goTo(o.url + 'found.html')", "/found.html"),
    ],
)
def test_an_act_ends_once_the_page_that_it_led_to_is_ready(app, act, route):
    assert value(app, f"await {act}; o.url", "io") == app.url + route
    assert value(app, "[document.title, document.activeElement.id]") == ["Found", "first"]


def test_a_reload_makes_a_new_document_at_the_same_route(app):
    app.eval("history.pushState(null, '', '/deep'); window.old = true")
    do(app, "await o.reload()")
    assert value(app, "[location.pathname, 'old' in window, state.saves]") == ["/deep", False, 0]


@pytest.mark.slow
def test_a_reload_ends_a_page_that_spins(app):
    app.eval("void setTimeout(() => { for (;;); })")
    do(app, "await o.reload()")
    assert value(app, "state.saves") == 0


def test_a_link_to_a_new_tab_or_another_host_leaves_the_output_where_it_is(app):
    do(app, "await o.click('text=Blank')")
    assert "o.click failed: it led to a page" in app.eval("o.click('text=Away')", "io")
    assert value(app, "location.pathname") == "/"


@pytest.mark.parametrize(
    ("act", "complaint"),
    [
        ("o.goTo('https://elsewhere.invalid/')", "the output reaches no other host"),
        ("o.goTo('//elsewhere.invalid')", "the output reaches no other host"),
        ("o.goTo('javascript:1')", "the output reaches no other host"),
        ("o.goTo('http://[')", "the output reaches no other host"),
        ("o.click('<')", '"<" is no selector'),
        ("o.fill('h1', 'a')", "<h1> takes no text"),
        ("o.fill('#day', 'Monday')", 'does not take "Monday"'),
    ],
)
def test_what_can_never_work_is_refused_with_the_reason(workspace, act, complaint):
    do(workspace, "if (new URL(o.url).pathname !== '/') await o.goTo('/')")
    assert complaint in workspace.eval(act, "io")


def test_a_wait_that_runs_out_says_what_was_in_the_way(workspace):
    do(workspace, "await o.goTo('/found.html')")
    selectors = ["#none", "#hidden", "#off", "#under"]
    source = f"Promise.all({selectors}.map((one) => o.click(one).catch((error) => error.message)))"
    assert [said.partition("after 5 s, ")[2] for said in value(workspace, source, "io")] == [
        'nothing matches "#none".',
        '<button id="hidden"> is not visible.',
        '<button id="off"> is disabled.',
        '<button id="under"> is covered by <span id="veil">.',
    ]


def picture(workspace):
    """Its size, and the colour of its first pixel, which no filter of a PNG changes."""
    png = workspace.orchestrator.api("POST", f"/workspaces/{workspace.id}/shot").content
    assert png.startswith(b"\x89PNG"), png
    start = png.index(b"IDAT") + 4
    first_row = zlib.decompressobj().decompress(png[start:], 4)
    return struct.unpack(">II", png[16:24]), tuple(first_row[1:])


def test_a_picture_is_of_the_output_alone_and_shows_what_the_last_eval_did(app):
    assert picture(app) == ((1280, 720), (255, 255, 255))
    for red in range(0, 250, 50):
        app.eval(f"document.body.style.background = 'rgb({red} 1 2)'")
        assert picture(app)[1] == (red, 1, 2)


def test_the_next_eval_picture_and_click_all_have_a_new_viewport(app):
    app.eval("onresize = () => (window.told = innerWidth)")
    try:
        for width, height, zoom in (375, 667, 2), (100, 120, 0.5), (2000, 1500, 0.25):
            do(app, f"oz = {zoom}; ovp = [{width}, {height}]")
            assert value(app, "[innerWidth, innerHeight, told]") == [width, height, width]
            assert picture(app)[0] == (width * zoom, height * zoom)
            do(app, "await o.click('button')")
            assert value(app, "[innerWidth, innerHeight]") == [width, height]
        assert value(app, "state.saves") == 3
    finally:
        do(app, "oz = 1; ovp = [1280, 720]")


def test_acts_pictures_and_the_console_go_on_after_a_crash(app):
    app.share()
    hog = "console.log('last words'); const all = []; for (;;) all.push(new Array(1e7).fill(0.5))"
    assert app.eval(hog).startswith("Error: The eval was cut short")
    do(app, "await o.click('button'); await o.fill('#name', 'new'); await o.press('Enter')")
    assert value(app, "o.url", "io") == f"{app.url}/found.html?q=new"
    assert picture(app) == ((1280, 720), (255, 255, 255))
    app.eval_file("console.log('back'); await fetch('/gone')")
    entries = json.loads((app.project / "📜.json").read_text())["entries"]
    texts = [entry["text"].partition(":")[0] for entry in entries if entry["level"] != "info"]
    assert texts[-4:] == ["last words", "The output was lost", "back", "GET /gone"]


def test_a_picture_shows_the_system_font_without_serifs_and_not_monospaced(workspace):
    width = """(font) => Object.assign(new OffscreenCanvas(1, 1).getContext('2d'), { font })
        .measureText('iiW').width"""
    assert workspace.eval(f"const w = {width}; w('20px system-ui') === w('20px Arial')") == "true"
