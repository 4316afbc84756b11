"""A small project with a page, a server and a table, and short words for its live side."""

import contextlib
import hashlib
import itertools
import re
import threading

import httpx

TENT = """import {{ anyone, change, project, table, text }} from 'tent'
export const notes = table('notes', {{ columns: {{ body: text(){columns} }} }})
export const add = change('add', {{
  access: anyone,
  input: {{ body: text() }},
  run: async ({{ db, input }}) => (await db.notes.add(input)).id,
}})
{more}
export default project({{ name: 'notebook', removed: {removed} }})
"""
TAGS = """export const tags = table('tags', { columns: { body: text() } })
export const tag = change('tag', { access: anyone, run: ({ db }) => db.tags.add({ body: 'a' }) })
"""
SERVER = """export default {{
  async fetch(request: Request, env: any) {{
    const url = new URL(request.url)
    if (url.pathname === '/env') return Response.json({{ greeting: env.GREETING ?? null }})
    if (url.pathname === '/slow') await new Promise((done) => setTimeout(done, 100))
    if (url.search) await env.db.notes.add({{ body: url.search.slice(1) }})
    console.log(`asked for ${{url.pathname}}`)
    return new Response('server {edition}')
  }},
}}
if (process.env.BROKEN) throw new Error('BROKEN is set')
"""


def tent(*, columns=(), more="", removed=()):
    spelled = "".join(f", {name}: text({{ default: '{name}' }})" for name in columns)
    return TENT.format(columns=spelled, more=more, removed=list(removed))


def edition(name, **declared):
    return {
        "index.html": f'<h1>page {name}</h1><script type="module" src="/main.ts"></script>',
        "main.ts": f"document.title = 'script {name} ' + import.meta.env.VITE_SHOP\nexport {{}}",
        "server.ts": SERVER.format(edition=name),
        "tent.ts": tent(**declared),
    }


def publish(app, files=None, **options):
    """The value, or else the error."""
    app.save(files or {})
    answer = app.call("POST", "/publish", json=options)
    return answer["value"] if answer["ok"] else answer["error"]


def releases(app):
    return app.call("GET", "/releases")["value"]


def points(app):
    return app.call("GET", "/history")["value"]


def visit(app, path="/", method="GET", **options):
    return app.orchestrator.visit(f"http://{app.id}--live.localhost{path}", method, **options)


def call(app, name, **input):
    return visit(app, f"/_t/call/{name}", "POST", json=input).json()


def rows(app, table="notes"):
    found, asked = [], {"table": table, "limit": 1000, "live": True}
    while True:
        page = app.call("GET", "/rows", params=asked)["value"]
        found += page["rows"]
        if not page["next"]:
            return found
        asked["after"] = page["next"]


def bodies(app, table="notes"):
    return [row["body"] for row in rows(app, table)]


def script_of(page):
    return re.search(r'src="(/assets/[^"]+)"', page)[1]


def served(app):
    """The edition that the page, its script and the server all are of."""
    page = visit(app).text
    name = re.search(r"page (\w+)", page)[1]
    assert f"script {name} " in visit(app, script_of(page)).text
    assert visit(app, "/api").text == f"server {name}"
    return name


def live_boxes(app):
    return [box for box in app.boxes() if box["side"] == "live" and box["state"] != "stopping"]


def files_below(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "-shm" not in path.name)
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in found}


class Visitors:
    """Steady load on a live side: pages with their scripts, calls, and a server that writes."""

    def __init__(self, app):
        self.failures, self.written, self.editions = [], [], set()
        self._app = app
        self._numbers = itertools.count()
        self._stopping = threading.Event()

    @contextlib.contextmanager
    def visiting(self):
        ways = (self._read, self._call, self._call, self._post)
        threads = [threading.Thread(target=self._go_on, args=[way]) for way in ways]
        for thread in threads:
            thread.start()
        try:
            yield self
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()

    def _go_on(self, way):
        with httpx.Client(
            base_url=f"http://127.0.0.1:{self._app.orchestrator.port}",
            headers={"host": f"{self._app.id}--live.localhost"},
            timeout=90,
            trust_env=False,
        ) as client:
            while not self._stopping.wait(0.02):
                try:
                    way(client)
                except httpx.HTTPStatusError as error:
                    self.failures.append((error.request.url.path, error.response.text[-400:]))
                except Exception as error:
                    self.failures.append(repr(error))

    def _read(self, client):
        page = client.get("/").raise_for_status().text
        self._stopping.wait(0.1)  # so that a switch often comes between the two
        client.get(script_of(page)).raise_for_status()

    def _call(self, client):
        body = f"n{next(self._numbers)}"
        client.post("/_t/call/add", json={"body": body}).raise_for_status()
        self.written.append(body)

    def _post(self, client):
        body = f"n{next(self._numbers)}"
        self.editions.add(client.post(f"/slow?{body}").raise_for_status().text)
        self.written.append(body)
