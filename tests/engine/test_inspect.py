"""A preview in a frame, and what it tells the page that holds it."""

import contextlib
import http.server
import sqlite3
import threading
import time

import jwt
import pytest

from tests.support.orchestrator import PATIENCE, Orchestrator

FRAMER = b"""<!doctype html><body style="margin: 0"><script>
    const heard = []
    addEventListener('message', ({ data }) => heard.push(data))
    const frame = document.createElement('iframe')
    frame.style = 'border: 0; width: 900px; height: 600px'
    frame.src = decodeURIComponent(location.search.slice(1))
    document.body.append(frame)
</script>"""

BUTTON = '<button id="count" onClick={() => setCount(count + 1)}>😀 {count}</button>'
DISABLED = '<button id="off" disabled style={{ pointerEvents: "none" }}>Off</button>'
HEADING = "<h1 id=title>😀 Tags\r\n</h1>"
LINK = '<a id="away" href="/plain">Away</a>'
HOLDER = '<div id="holder"></div>'
SCREENS = {
    "docs": "/docs/*",
    "section": "/docs/:name/*",
    "note": "/notes/:id",
    "newNote": "/notes/new",
    "notes": "/notes",
    "history": "/:kind/:id/history",
    "cafe": "/café",
    "tab": "/tabs#/:name",
    "old": "/old",
}
FILES = {
    "tent.ts": "import { project, screen } from 'tent'\nexport default project()\n"
    + "\n".join(
        f"export const {name} = screen('{name}', {{ path: '{path}', file: 'src/App.tsx' }})"
        for name, path in SCREENS.items()
    ),
    "index.html": f"""\ufeff<!doctype html>\r\n<html lang="en"><head><meta charset="utf-8">\r
        <title>😀</title></head><body>{HEADING}{LINK}{HOLDER}<div id="root"></div>\r
        <script>holder.innerHTML = '<i id="made">Made</i>'; var pressed = []\r
        for (const type of ['pointerdown', 'mousedown', 'pointerup', 'click', 'message'])\r
          addEventListener(type, () => pressed.push(type), true)\r
        </script><script type="module" src="/src/App.tsx"></script></body></html>""",
    "src/App.tsx": f"""\ufeff// 👩‍👩‍👧\r
        import {{ useState }} from 'react'\r
        import {{ createRoot }} from 'react-dom/client'\r
        function App() {{\r
          const [count, setCount] = useState<number>(0)\r
          return <main>😀{BUTTON}\r\n{DISABLED}</main>\r
        }}\r
        createRoot(document.getElementById('root')!).render(<App />)""",
    "noisy.html": """<!doctype html><html><head></head><body>
        <p>😀</p><script>console.info('inline %s', 'code')</script>
        <script src="/classic.js"></script><img src="/no.png">
        <script type="module" src="/src/noisy.tsx"></script>
        <script type="module">console.debug('inline module')</script>""",
    "public/classic.js": "\n  console.warn('classic')",
    "src/noisy.tsx": """const loop: Record<string, unknown> = { get no() { throw 1 } }
        loop.self = loop
        export const tag = <p>😀</p>; console.log(loop, [1n, new Map([['a', null]])])
        void fetch('/api/none', { method: 'POST' })
        void Promise.reject(new RangeError('rejected'))
        setTimeout(() => { throw new TypeError('thrown') })""",
    "strict.html": """<!doctype html>
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'self'">
        <link rel="stylesheet" href="strict.css"><p id="only">Only</p>""",
    "strict.css": "html > :not(body), div { display: none !important; opacity: 0 !important }",
    "plain.html": '<!doctype html><link rel="icon" href="data:,"><h1>Plain</h1>',
    "public/old.html": "<!doctype html><h1>No marked copy: \xe9</h1>".encode("latin-1"),
    "server.js": """const page = '<!doctype html><h1>Served</h1>'
        export default { fetch: ({ url }) => url.endsWith('/served')
          ? new Response(page, { headers: { 'content-type': 'text/html' } })
          : new Response('', { status: 404 }) }""",
}


class ServesTheFramer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(FRAMER)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def origin():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ServesTheFramer) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://product.localhost:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def app(images, tmp_path_factory, origin):
    config = f'boxes.warm = 0\ndoor.framed_by = ["{origin}"]'
    with Orchestrator(tmp_path_factory.mktemp("inspect") / "home", config=config) as tentbox:
        workspace = tentbox.create(FILES)
        assert workspace.findings == []
        yield workspace


@pytest.fixture
def framer(page, app, origin):
    page.set_default_timeout(PATIENCE * 1000)
    return Framer(page, app, origin)


class Framer:
    def __init__(self, page, app, origin):
        self.page, self.app, self.origin = page, app, origin

    @property
    def output(self):
        return self.page.main_frame.child_frames[0]

    def open(self, path):
        self.page.goto(f"{self.origin}/?{self.app.url}{path}")
        assert self.take("hello") == {"tentbox": "hello"}

    def connect(self, path):
        self.open(path)
        self.send("connect", token=token_for(self.app, self.origin))
        self.take("connected")

    def inspect(self, on):
        """Messages keep their order, so it holds once a later one has been answered."""
        self.send("inspect", on=on)
        self.send("connect", token=token_for(self.app, self.origin))
        self.take("connected")

    def send(self, kind, **more):
        self.page.evaluate("(it) => frames[0].postMessage(it, '*')", {"tentbox": kind, **more})

    def take(self, kind):
        """The oldest message of this kind."""
        take = """(kind) => {
            const index = heard.findIndex(({ tentbox }) => tentbox === kind)
            return index >= 0 && heard.splice(index, 1)[0] }"""
        return self.page.wait_for_function(take, arg=kind, polling=20).json_value()

    def entries_until(self, is_enough):
        entries = []
        while not is_enough(entries):
            entries += self.take("console")["entries"]
        return entries

    def pick(self, selector):
        """The text that a click selects."""
        self.output.locator(selector).click(force=True)
        told = self.take("inspected")
        place = told["place"]
        units = FILES[place["file"]].encode("utf-16-le")[2 * place["from"] : 2 * place["to"] + 2]
        return told["screen"], units.decode("utf-16-le")


def token_for(workspace, origin):
    return workspace.call("POST", "/inspect", json={"origin": origin})["value"]


def place_of(file, text):
    before = FILES[file].partition(text)[0].split("\n")
    column = len(before[-1].encode("utf-16-le")) // 2 + 1
    return {"file": file, "line": len(before), "column": column}


def test_a_click_names_its_tag_and_the_page_knows_nothing_of_it(framer):
    framer.connect("/some/route")
    framer.output.wait_for_selector("#count")
    framer.inspect(True)
    tags = {"#title": HEADING, "#away": LINK, "#made": HOLDER, "#count": BUTTON, "#off": DISABLED}
    for selector, tag in tags.items():
        assert framer.pick(selector) == ("index.html", tag)
    assert framer.output.evaluate("[pressed, count.textContent]") == [[], "😀 0"]

    framer.output.press("#count", "Escape")
    framer.take("escape")
    framer.inspect(False)
    assert framer.output.locator("tentbox-highlight").count() == 0
    framer.output.click("#count")
    framer.output.wait_for_selector("text=😀 1")


def test_a_click_names_the_most_specific_screen_of_the_route_that_shows(framer):
    framer.connect("/notes/7")
    framer.inspect(True)
    assert framer.pick("#title") == ("note", HEADING)
    routes = {
        "/notes/new?draft#top": "newNote",
        "/notes/": "notes",
        "/notes/index.html": "notes",
        "/notes/a%2Fb": "note",
        "/notes/7/history": "history",
        "/notes/7/more": "index.html",
        "/docs": "docs",
        "/docs/a/history": "section",
        "/docsy": "index.html",
        "/café": "cafe",
        "/tabs#/one?open": "tab",
        "/tabs": "index.html",
        "/old.html": "old",
    }
    for route, screen in routes.items():
        framer.output.evaluate("(route) => history.pushState(null, '', route)", route)
        assert framer.pick("#title") == (screen, HEADING), route


def test_the_script_leaves_no_tag_and_no_quirks(framer):
    framer.open("/")
    seen = "[document.compatMode, document.title, document.documentElement.lang]"
    assert framer.output.evaluate(seen) == ["CSS1Compat", "😀", "en"]
    assert framer.output.locator("script[src*='frame.js']").count() == 0


def test_the_highlight_shows_whatever_the_pages_styles_and_policy(framer):
    framer.connect("/strict")
    framer.inspect(True)
    framer.output.hover("#only")
    assert framer.output.inner_text("tentbox-highlight .label") == "<p> strict.html:3"
    box, tag = (framer.output.locator(one).bounding_box() for one in (".box", "#only"))
    assert box == tag
    assert framer.pick("#only") == ("strict.html", '<p id="only">Only</p>')


@pytest.mark.parametrize("path", ["/plain", "/served", "/old"])
def test_the_framer_follows_the_routes_of_a_page_marked_or_not(framer, app, path):
    framer.connect(path)
    assert framer.take("location")["url"] == app.url + path
    framer.output.evaluate("history.pushState(null, '', '/next?a#b')")
    assert framer.take("location")["url"] == f"{app.url}/next?a#b"
    assert framer.page.evaluate("heard") == []


def test_the_console_reaches_the_framer_with_places_in_the_source(framer, app):
    framer.connect("/noisy")
    entries = framer.entries_until(lambda entries: len(entries) >= 8)
    assert {entry["version"] for entry in entries} == {app.version}
    seen = {
        entry["text"].split("\n")[0]: (entry["kind"], entry["level"], entry.get("where"))
        for entry in entries
    }
    module = "src/noisy.tsx"
    assert seen == {
        "inline code": ("console", "info", place_of("noisy.html", "info(")),
        "inline module": ("console", "debug", place_of("noisy.html", "debug(")),
        "classic": ("console", "warn", place_of("public/classic.js", "warn(")),
        '{no: [Getter], self: [Circular]} [1n, Map {"a" => null}]': (
            ("console", "log", place_of(module, "log("))
        ),
        "GET /no.png: 404": ("request", "error", place_of("noisy.html", "<img")),
        "POST /api/none: 404": ("request", "error", place_of(module, "fetch(")),
        "RangeError: rejected": ("error", "error", place_of(module, "new RangeError")),
        "TypeError: thrown": ("error", "error", place_of(module, "new TypeError")),
    }


def test_the_page_still_gets_the_failures_that_are_relayed(framer):
    framer.connect("/plain")
    fail = """async () => {
        const request = new XMLHttpRequest()
        request.open('put', 'by-xhr')
        request.send()
        document.body.style.background = 'url(by-style.png)'
        void fetch('http://[')
        return (await new Promise((got) => addEventListener('unhandledrejection', got))).reason.name
    }"""
    assert framer.output.evaluate(fail) == "TypeError"
    entries = framer.entries_until(lambda entries: len(entries) >= 4)
    failed = {entry["text"] for entry in entries if entry["kind"] == "request"}
    assert failed == {"PUT /by-xhr: 404", "GET /by-style.png: 404", "GET http://[: failed"}


def test_a_flood_is_cut_short_and_hides_no_error(framer):
    framer.connect("/plain")
    framer.output.evaluate("""() => {
        for (let n = 0; n < 1000; n++) console.log('x'.repeat(3000))
        console.error('last') }""")
    entries = framer.entries_until(lambda entries: any(one["text"] == "last" for one in entries))
    assert len(entries) <= 201
    assert len(entries[0]["text"]) == 2000
    assert "Entries left out" in entries[-1]["text"]


def test_without_a_good_token_the_framer_hears_nothing(framer, app, origin):
    good = token_for(app, origin)
    with contextlib.closing(sqlite3.connect(app.orchestrator.home / "tentbox.db")) as database:
        [(key,)] = database.execute("SELECT signing_key FROM workspaces WHERE id = ?", [app.id])
    claims = jwt.decode(good, options={"verify_signature": False})
    assert claims["exp"] <= time.time() + 301
    refusals = {
        jwt.encode(claims | {"exp": int(time.time()) - 1}, key, "HS384"): "expired",
        good[:-1] + ("A" if good[-1] != "A" else "B"): "damaged",
        token_for(app, "https://other.example"): "another origin",
        token_for(app.orchestrator.create({"index.html": "<p>"}), origin): "another workspace",
        jwt.encode(claims | {"aud": "link/1/test"}, key, "HS384"): "damaged",
        "é\n": "damaged",
        None: "damaged",
    }
    framer.open("/noisy")
    framer.send("inspect", on=True)
    for token, why in refusals.items():
        framer.output.click("p")
        framer.send("connect", token=token)
        assert why in framer.take("refused")["message"]
    assert framer.page.evaluate("heard") == []
    assert app.get(f"/_t/enter?token={good}").status_code == 403


def test_a_tab_gets_none_of_it(page, app):
    page.goto(f"{app.url}/plain")
    assert page.locator("[data-tent]").count() == 0
    assert "frame.js" not in page.evaluate("JSON.stringify(performance.getEntries())")


def test_checking_a_token_wakes_nothing(app, origin):
    headers = {"inspect-token": token_for(app, origin), "inspect-origin": origin}
    app.sleep()
    assert app.get("/_t/inspect", method="POST", headers=headers).json()["ok"]
    assert app.get("/_t/frame.js").status_code == 200
    assert app.boxes() == []
