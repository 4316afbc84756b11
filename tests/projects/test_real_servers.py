"""Servers on packages from npm, as a preview and as a release, used in Chromium."""

import json

import pytest

from tests.support.host_node import host_path  # noqa: F401
from tests.support.mock_hosts import MockHost
from tests.support.orchestrator import Orchestrator, tar_of, write_files
from tests.support.outside import files_in, run_npm
from tests.support.releases import browser_files, in_both_modes

# One set for all the small servers, so that it is installed once.
SMALL = {"hono": "5.0.3", "@hono/node-server": "2.1.13", "ws": "8.23.4"}

HONO_APP = """import { Hono } from 'hono'
import { logger } from 'hono/logger'

export const app = new Hono().use(logger())
app.get('/', (c) => c.html('<h1>Weather</h1>'))
app.post('/api/ask', async (c) => {
  const answer = await fetch(process.env.UPSTREAM!, { method: 'POST', body: await c.req.text() })
  return c.json({ heard: await answer.json(), word: process.env.WORD })
})"""
HONO_ENTRIES = {
    "a default export": "import { app } from './app.js'\nexport default app",
    "serve()": """import { serve } from '@hono/node-server'
        import { app } from './app.js'
        serve({ fetch: app.fetch, port: 8787 })""",
}

CHAT_SERVER = """const { createServer } = require('http')
const { WebSocketServer } = require('ws')

const server = createServer((request, response) => response.writeHead(404).end())
const chat = new WebSocketServer({ server, path: '/chat' })
chat.on('connection', (socket) => socket.on('message', (text) => {
  for (const other of chat.clients) if (other !== socket) other.send(String(text))
}))
server.listen(8080)"""
CHAT_PAGE = """<!doctype html><ul></ul><form hidden><input></form>
<script>
  const [form, socket] = [document.forms[0], new WebSocket(`ws://${location.host}/chat`)]
  socket.onopen = () => (form.hidden = false)
  socket.onmessage = ({ data }) =>
    document.querySelector('ul').append(Object.assign(document.createElement('li'), {
      textContent: data,
    }))
  form.onsubmit = (event) => (event.preventDefault(), socket.send(form[0].value))
</script>"""

# As Replit's agent lays it out. The server starts Vite itself unless it is in production.
VITE_AND_EXPRESS = {
    "package.json": json.dumps(
        {
            "type": "module",
            "scripts": {
                "dev": "tsx server/index.ts",
                "build": "vite build && esbuild server/index.ts --bundle --outdir=dist",
                "start": "node dist/index.js",
            },
            "dependencies": {"express": "5.3.0"},
        }
    ),
    "tsconfig.json": '{"compilerOptions": {"paths": {"@shared/*": ["./shared/*"]}}}',
    "vite.config.ts": """import path from 'node:path'
      const at = (folder: string) => path.resolve(import.meta.dirname, folder)
      export default {
        root: at('client'),
        resolve: { alias: { '@shared': at('shared') } },
        build: { outDir: at('dist/public'), emptyOutDir: true },
      }""",
    "shared/routes.ts": "export const NOTES = '/api/notes'",
    "client/index.html": '<!doctype html><script type="module" src="/src/main.ts"></script>',
    "client/src/main.ts": """import { NOTES } from '@shared/routes'
      Object.assign(window, { notes: fetch(NOTES).then((answer) => answer.json()) })""",
    "server/storage.ts": "export const notes = ['SERVER-ONLY']",
    "server/index.ts": """import fs from 'fs'
      import path from 'path'
      import express from 'express'
      import { NOTES } from '@shared/routes'
      import { notes } from './storage'

      const app = express()
      app.get(NOTES, (_request, response) => response.json(notes))
      if (app.get('env') === 'development') {
        const { createServer } = await import('vite')
        app.use((await createServer({ server: { middlewareMode: true } })).middlewares)
      } else {
        const built = path.resolve(import.meta.dirname, 'public')
        if (!fs.existsSync(built)) throw new Error('Build the client first.')
        app.use(express.static(built))
        app.use((_request, response) => response.sendFile(path.join(built, 'index.html')))
      }
      app.listen({ port: 5000, host: '0.0.0.0', reusePort: true })""",
}


def manifest(start, **rest):
    return json.dumps({"scripts": {"start": start}, "dependencies": SMALL, **rest})


@pytest.fixture(scope="module")
def upstream():
    with MockHost() as mock:
        yield mock


@pytest.fixture(scope="module")
def serving(host_path, upstream, tmp_path_factory):  # noqa: F811
    config = f"""trusted = ["staff"]
        boxes.warm = 0
        network.allow = ["127.0.0.1:{upstream.port}"]"""
    above = {"node_modules/left-pad/index.js": ""}
    home = write_files(tmp_path_factory.mktemp("servers"), above) / "home"
    with Orchestrator(home, config=config, env={"PATH": host_path}) as orchestrator:
        yield orchestrator


def hono_app(form, upstream):
    return {
        "package.json": manifest("node dist/index.js", type="module"),
        "src/index.ts": HONO_ENTRIES[form],
        "src/app.ts": HONO_APP,
        ".env": f"UPSTREAM=http://127.0.0.1:{upstream.port}/forecast\nWORD=from the file",
    }


@pytest.mark.parametrize(
    "form", ["a default export", pytest.param("serve()", marks=pytest.mark.slow)]
)
def test_a_hono_app_calls_an_allowed_host_with_plain_fetch(serving, upstream, form):
    workspace = serving.create(hono_app(form, upstream))
    assert serving.run("env", "set", workspace.id, "WORD=set").exit == 0
    ask = """const answer = await fetch('/api/ask', { method: 'POST', body: 'Oslo' });
        [document.body.innerText, await answer.json()]"""
    heard = {"method": "POST", "host": f"127.0.0.1:{upstream.port}", "bytes": 4}
    for _ in in_both_modes(workspace):
        assert json.loads(workspace.eval(ask)) == ["Weather", {"heard": heard, "word": "set"}]
        assert browser_files(workspace) == {}


@pytest.mark.slow
def test_a_trusted_server_imports_its_packages_and_none_from_above(serving, upstream):
    files = hono_app("serve()", upstream)
    files["src/app.ts"] += """
        app.get('/above', async (c) => {
          try { return c.json(await import('left-pad')) } catch { return c.text('missing') }
        })
        app.get('/ws', (c) => c.text(typeof require('ws').Server))"""
    made = serving.api("PUT", "/workspaces/trusted?owner=ann&role=staff", content=tar_of(files))
    assert made.status_code == 201, made.text
    workspace = serving.workspace("trusted")
    answers = [workspace.get(path).text for path in ("/", "/ws", "/above")]
    assert answers == ["<h1>Weather</h1>", "function", "missing"], workspace.findings


@pytest.mark.slow
def test_two_pages_chat_over_ws(serving, page):
    files = {"package.json": manifest("node chat.js"), "chat.js": CHAT_SERVER}
    workspace = serving.create({**files, "index.html": CHAT_PAGE})
    for mode in in_both_modes(workspace):
        page.goto(workspace.url)
        page.locator("input").fill(f"{mode} to you")
        workspace.eval(f"await o.fill('input', 'hello {mode}'); await o.press('Enter')", "io")
        assert page.locator("li").inner_text() == f"hello {mode}"
        page.locator("input").press("Enter")
        heard = "await o.click('li'); await o.eval('document.querySelector(`ul`).innerText')"
        assert json.loads(workspace.eval(heard, "io")) == f"{mode} to you"
        assert set(browser_files(workspace)) <= {"/index.html", "/index.html? marked"}


@pytest.mark.slow
def test_an_express_generator_app_renders_its_views_with_its_static_files(
    serving, images, tmp_path
):
    generated = run_npm(images, "npx express-generator@4.16.1 --view=pug app", tmp_path)
    workspace = serving.create(files_in(generated / "app"))
    look = """[
        document.querySelector('p').innerText,
        getComputedStyle(document.body).padding,
        await (await fetch('/users')).text(),
    ]"""
    for _ in in_both_modes(workspace):
        seen = workspace.eval(look)
        assert json.loads(seen) == ["Welcome to Express", "50px", "respond with a resource"]
        assert set(browser_files(workspace)) == {"/stylesheets/style.css"}
        for path in ("/app.js", "/bin/www", "/views/index.pug"):
            missing = workspace.get(path, navigate=True)
            assert (missing.status_code, "<h1>Not Found" in missing.text) == (404, True)


@pytest.mark.slow
def test_an_express_server_beside_a_vite_app_finds_the_built_page(serving):
    workspace = serving.create(VITE_AND_EXPRESS)
    assert workspace.findings == []
    for _ in in_both_modes(workspace):
        workspace.eval("await o.goTo('/notes/7')", "io")
        seen = workspace.eval("[location.pathname, await notes]")
        assert json.loads(seen) == ["/notes/7", ["SERVER-ONLY"]], workspace.log
        assert not any(b"SERVER-ONLY" in data for data in browser_files(workspace).values())
