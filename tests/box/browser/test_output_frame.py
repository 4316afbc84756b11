"""The output's life: readiness, navigation, new versions and recovery, in a real browser box."""

import json
import subprocess
import time
import uuid

import pytest

from tests.support.orchestrator import eventually

CUT_SHORT = "Error: The eval was cut short: "
MODULE = '<!doctype html><body><script type="module" src="/main.js"></script>'


@pytest.fixture(scope="module")
def app(tentbox):
    """One workspace whose main.js each test replaces."""
    files = {"index.html": MODULE, "main.js": "", "lazy.js": "window.state = 'lazy'"}
    workspace = tentbox.create(files)
    yield workspace
    workspace.rm()


@pytest.mark.parametrize(
    ("main", "state"),
    [
        ("await new Promise((r) => setTimeout(r, 300)); window.state = 'awaited'", "awaited"),
        ("import('./lazy.js')", "lazy"),
        ("window.state = 'stuck'; await new Promise(() => {})", "stuck"),
        ("window.state = 'threw'; throw new Error('early')", "threw"),
        ("alert(1); confirm(2); open('/'); window.state = 'asked'", "asked"),
        ("location.search ? (window.state = 'moved') : location.replace('/?moved')", "moved"),
    ],
)
def test_an_eval_waits_for_the_modules_to_run_but_not_forever(app, main, state):
    app.save({"main.js": main})
    assert app.eval("window.state") == json.dumps(state)


def test_react_has_rendered_before_the_first_eval(app):
    main = """import { createElement } from "react";
        import { createRoot } from "react-dom/client";
        const root = document.body.appendChild(document.createElement("div"));
        createRoot(root).render(createElement("button", null, "Rendered"));"""
    app.save({"main.js": main})
    assert app.eval("document.querySelector('button').textContent") == '"Rendered"'


def test_a_new_version_keeps_route_cookies_and_storage_and_cuts_evals_short(app, begin):
    app.save({"main.js": "window.state = 'old'"})
    app.eval("""history.pushState(null, "", "/a/b?c#d"); document.cookie = "e=f; path=/";
        localStorage.g = "h"; sessionStorage.i = "j"; onbeforeunload = (e) => e.preventDefault()""")
    [waiting] = begin(app, "1")
    app.save({"main.js": "window.state = 'new'"})
    seen = app.eval("[state, location.href, document.cookie, localStorage.g, sessionStorage.i]")
    assert json.loads(seen) == ["new", f"{app.url}/a/b?c#d", "e=f", "h", "j"]
    assert waiting.result() == CUT_SHORT + "a new version was loaded."


@pytest.mark.parametrize(
    "clinging",
    [
        "navigation.onnavigate = (event) => event.intercept()",
        "navigation.onnavigate = (event) => event.preventDefault()",
        "onbeforeunload = (event) => event.preventDefault()",
        "onbeforeunload = () => setTimeout(stop)",
        "setInterval(() => history.replaceState(null, '', location.href), 1)",
    ],
)
def test_a_new_version_is_loaded_afresh_whatever_the_old_page_does_to_stay(app, clinging):
    tall = "document.body.style.height = '9999px'"
    app.save({"main.js": f"{tall} // {clinging}"})
    app.eval(f"history.pushState('old', '', '/a?b'); scrollTo(0, 99); {clinging}")
    app.save({"main.js": f"{tall}; window.state = 'new'"})
    seen = app.eval("[state, location.href, history.state, scrollY]")
    assert json.loads(seen) == ["new", f"{app.url}/a?b", None, 0]


@pytest.mark.parametrize("route", ["/plain", "/#/a", "/a?#", "/a?b#c"])
def test_a_new_version_is_loaded_in_the_same_frame(app, route):
    app.eval(f"history.pushState(null, '', '{route}')")
    frame = "document.querySelector('iframe')"

    def keeps_its_frame():  # On a busy machine, a page that is slow to answer is replaced.
        app.eval(f"{frame}.marked = true", "io")
        app.save({"main.js": f"window.state = '{(state := uuid.uuid4())}'"})
        assert json.loads(app.eval("[state, location.href]")) == [str(state), app.url + route]
        return app.eval(f"{frame}.marked", "io") == "true"

    assert any(keeps_its_frame() for _ in range(5))


@pytest.mark.slow
@pytest.mark.parametrize("route", ["/plain", "/#/a"])
def test_a_new_version_is_loaded_while_the_playground_spins(app, begin, route):
    app.save({"main.js": "window.state = 'old'"})
    app.eval(f"history.pushState(null, '', '{route}')")
    [spin] = begin(app, "for (;;);", "io")
    app.eval("setTimeout(gate.resolve, 100)", "io")
    time.sleep(0.5)  # A page cannot tell us that it has begun to spin.
    app.save({"main.js": "window.state = 'new'"})
    assert (app.eval("state"), spin.done()) == ('"new"', False)
    assert spin.result().startswith(CUT_SHORT)


def test_a_playground_loads_its_script_for_an_io_eval_and_the_output_lives_on(app):
    log = app.orchestrator.home / "access.log"

    def loads_so_far():
        mark = f"/{uuid.uuid4()}"
        app.eval(f"await fetch('{mark}')")
        eventually(lambda: mark in log.read_text())
        return log.read_text().count("/_t/pages/playground.js")

    before = loads_so_far()
    app.sleep()
    app.eval("window.kept = true")
    assert loads_so_far() == before
    assert app.eval("[Code.D.length, document.styleSheets.length > 0].join()", "io") == '"3,true"'
    assert (app.eval("kept"), loads_so_far()) == ("true", before + 1)


def renderers(box):
    listed = subprocess.check_output(
        ["docker", "top", box["id"], "-ww", "-o", "pid,args"], text=True
    )
    return {line.split()[0] for line in listed.splitlines() if "--type=renderer" in line}


def test_both_pages_open_in_the_processes_that_a_warm_box_has_ready(tentbox, page):
    page.eval("'Browser boxes are kept warm from the first eval on.'")
    page.sleep()

    def warm_box():
        boxes = tentbox.api("GET", "/boxes?all=true").json()["value"]
        ready = (box for box in boxes if not box["workspace"] and box["state"] == "running")
        return next((box for box in ready if box["kind"] == "browser"), None)

    box = eventually(warm_box)
    before = eventually(lambda: len(found := renderers(box)) == 2 and found)
    assert page.eval("x.textContent") == '"Save"'
    assert page.boxes("browser")[0]["id"] == box["id"]
    assert renderers(box) == before


def test_files_are_compressed_for_a_visitor_and_not_for_a_box(app):
    app.save({"main.js": f"window.state = '{'long ' * 200}'"})
    assert app.eval("(await fetch('/main.js')).headers.get('content-encoding')") == "null"
    assert "content-encoding" in app.get("/main.js").headers


def test_a_content_security_policy_stops_what_an_eval_fetches_but_not_the_eval(app):
    policy = "default-src 'none'; require-trusted-types-for 'script'"
    meta = f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    app.save({"index.html": f"<!doctype html><head>{meta}</head>"})
    try:
        assert app.eval("await 0; 6 * 7") == "42"
        assert app.eval("fetch('/')").startswith("TypeError: Failed to fetch")
    finally:
        app.save({"index.html": MODULE})


@pytest.mark.slow
def test_a_page_that_never_gets_ready_times_out_and_the_next_version_works(app):
    app.save({"main.js": "for (;;);"})
    assert app.eval("localStorage.ran = 1").startswith("Error: Output document readiness timed out")
    app.save({"main.js": "window.state = 'mended'"})
    assert json.loads(app.eval("[state, 'ran' in localStorage]")) == ["mended", False]


def test_a_failed_start_is_tried_again_once_for_each_request(app):
    app.save({"main.js": "localStorage.starts = 0"})
    assert app.eval("localStorage.starts") == '"0"'
    app.save({"main.js": "if (++localStorage.starts < 4) location.replace('about:blank')"})
    assert app.eval("1").startswith("Error: Output document readiness timed out")
    assert app.eval("1").startswith("Error: Output document readiness timed out")
    assert app.eval("localStorage.starts") == '"4"'


@pytest.mark.parametrize(
    ("tag", "address", "method"), [("a", "href", "click"), ("form", "action", "submit")]
)
def test_the_eval_after_a_navigation_runs_in_the_new_document(page, tag, address, method):
    for step in range(5):
        page.eval(f"""const element = document.body.appendChild(document.createElement("{tag}"));
            element.{address} = "/{tag}{step}"; element.{method}()""")
        assert json.loads(page.eval("[location.pathname, x.id]")) == [f"/{tag}{step}", "x"]


@pytest.mark.parametrize("step", ["history.back()", "history.go(-1)", "void navigation.back()"])
@pytest.mark.parametrize("move", ["location = '/later'", "history.pushState(null, '', '/later')"])
def test_the_eval_after_a_step_through_the_history_runs_where_that_leads(page, move, step):
    page.eval("history.pushState(null, '', '/earlier')")
    page.eval(move)
    page.eval(step)
    assert page.eval("location.pathname") == '"/earlier"'
    page.eval("history.forward()")
    assert page.eval("location.pathname") == '"/later"'


def test_the_page_lives_on_between_evals_with_its_timers(page):
    page.eval("window.rung = false; setTimeout(() => (rung = true), 50)")
    eventually(lambda: page.eval("rung") == "true")


def test_an_output_that_leaves_the_workspace_is_brought_back(page):
    page.eval("history.pushState(null, '', '/here'); location.href = 'about:blank'")
    assert page.eval("location.pathname") == '"/here"'


@pytest.mark.parametrize("source", ["top.location = '/'", "top.document", "top.__tentbox"])
def test_the_output_cannot_reach_the_playground(page, source):
    assert page.eval(source).startswith("SecurityError: ")


@pytest.mark.parametrize("channel", ["io", "o"])
def test_dialogs_are_dismissed(page, channel):
    assert json.loads(page.eval("alert(1); [confirm(2), prompt(3)]", channel)) == [False, None]


@pytest.mark.parametrize("channel", ["io", "o"])
def test_a_pop_up_hangs_nothing(page, channel):
    page.eval("open('/'); open()?.alert(1)", channel)
    assert page.eval("1", "io") == page.eval("1") == "1"


@pytest.mark.parametrize(
    ("channel", "leave"),
    [("o", "location.reload()"), ("io", "location.reload()"), ("io", "location = 'about:blank'")],
)
def test_a_reload_cuts_an_eval_short_and_both_pages_come_back(page, channel, leave):
    result = page.eval(f"{leave}; await new Promise(() => {{}})", channel)
    assert result == CUT_SHORT + "the page reloaded or navigated away."
    assert page.eval("document.getElementById('output').localName", "io") == '"main"'
    assert page.eval("x.textContent") == '"Save"'


@pytest.mark.parametrize(
    ("spinning", "other"), [("o", "io"), pytest.param("io", "o", marks=pytest.mark.slow)]
)
def test_a_page_that_spins_is_replaced_while_the_other_answers(page, begin, spinning, other):
    assert page.eval("1", other) == "1"
    [spin] = begin(page, "for (;;);", spinning)
    page.eval("setTimeout(gate.resolve, 100)", spinning)
    time.sleep(0.5)  # A page cannot tell us that it has begun to spin.
    assert page.eval("2", other) == "2"
    assert not spin.done()
    assert spin.result() == CUT_SHORT + "the page was silent for 10 s and was replaced."
    assert page.eval("'gate' in window", spinning) == "false"


def test_an_output_that_crashes_is_replaced_in_the_same_playground(page):
    page.eval("window.kept = true", "io")
    page.eval("history.pushState(null, '', '/before')")
    hog = "const all = []; for (;;) all.push(new Array(1e7).fill(0.5))"
    assert page.eval(hog).startswith(CUT_SHORT)
    assert page.eval("location.pathname") == '"/before"'
    assert page.eval("kept", "io") == "true"
    eventually(lambda: "The output was lost" in page.log)
