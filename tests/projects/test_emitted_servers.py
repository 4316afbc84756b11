"""Vite builds that emit a server: its pages are assets, and it runs in the room."""

import json

import pytest

from tests.support.orchestrator import Orchestrator, tar_of
from tests.support.outside import files_in, run_npm
from tests.support.releases import browser_files, in_both_modes

ENV = {".env": "WORD=from-env\nUNUSED=SERVER-ONLY"}

TWO_ENVIRONMENTS = {
    "vite.config.js": """export default {
      builder: {},
      environments: {
        client: { build: { rolldownOptions: {
          input: 'src/client.jsx', output: { entryFileNames: 'client.js' } } } },
        ssr: { build: { outDir: 'dist/server', rolldownOptions: { input: 'src/server.jsx' } } },
      },
    }""",
    "package.json": '{"type": "module"}',
    "src/app.jsx": """import { useEffect, useState } from 'react'
      export function App() {
        const [where, setWhere] = useState('server')
        useEffect(() => setWhere('browser'), [])
        return <h1>{where}</h1>
      }""",
    "src/client.jsx": """import { hydrateRoot } from 'react-dom/client'
      import { App } from './app'
      hydrateRoot(document.querySelector('main'), <App />)""",
    "src/server.jsx": """import { renderToString } from 'react-dom/server'
      import { App } from './app'
      export default { fetch: () => new Response(
        `<main>${renderToString(<App />)}</main><script type=module src=/client.js></script>`,
        { headers: { 'content-type': 'text/html', 'x-word': process.env.WORD, x: 'SERVER-ONLY' } },
      ) }""",
    "public/robots.txt": "Allow: /",
    **ENV,
}

ONE_FOLDER = TWO_ENVIRONMENTS["vite.config.js"].replace("dist/server", "dist")
FAILS_FOR_A_BUILD = """export default ({ command }) => {
  if (command === 'build') throw new Error('No key')
  return {}
}"""

TANSTACK_COUNTER = """import { createFileRoute, useRouter } from '@tanstack/react-router'
import { createServerFn } from '@tanstack/react-start'

let total = 0
const read = createServerFn().handler(() => ({ total, word: process.env.WORD }))
const add = createServerFn({ method: 'POST' }).handler(() => {
  console.log('SERVER-ONLY', ++total)
})

export const Route = createFileRoute('/count')({ loader: () => read(), component: Count })

function Count() {
  const { total, word } = Route.useLoaderData()
  const router = useRouter()
  const click = () => add().then(() => router.invalidate())
  return <button id="add" onClick={click}>{word} {total}</button>
}"""

REACT_ROUTER = {
    "package.json": json.dumps(
        {
            "type": "module",
            "scripts": {"start": "react-router-serve ./build/server/index.js"},
            "dependencies": {
                **dict.fromkeys(["react-router", "@react-router/node"], "8.5.5"),
                "isbot": "^5",
                "react": "^19",
                "react-dom": "^19",
            },
            "devDependencies": {"@react-router/dev": "8.5.5", "vite": "^8"},
        }
    ),
    "vite.config.js": """import { reactRouter } from '@react-router/dev/vite'
      export default { plugins: [reactRouter()] }""",
    "app/routes.js": "export default [{ path: 'count', file: 'count.jsx' }]",
    "app/root.jsx": """import { Outlet, Scripts } from 'react-router'
      export default function Root() {
        return <html><head /><body><Outlet /><Scripts /></body></html>
      }""",
    "app/count.jsx": """import { useFetcher } from 'react-router'
      import { counter } from './counter.server'
      export const loader = () => ({ total: counter.total, word: process.env.WORD })
      export const action = () => console.log('SERVER-ONLY', ++counter.total)
      export default function Count({ loaderData: { total, word } }) {
        const fetcher = useFetcher()
        const click = () => fetcher.submit({}, { method: 'post' })
        return <button id="add" onClick={click}>{word} {total}</button>
      }""",
    "app/counter.server.js": "export const counter = { total: 0 }",
    **ENV,
}

UNTIL = """const until = async (look) => {
  while (!look()) await new Promise((resume) => setTimeout(resume, 50))
};"""
# React leaves its props on an element once it has hydrated it.
CLICK_THE_COUNTER = f"""{UNTIL}
const button = () => document.querySelector('#add')
await until(() => Object.keys(button() ?? {{}}).some((key) => key.startsWith('__reactProps')))
const before = button().textContent
button().click()
await until(() => button().textContent !== before);
[before, button().textContent, 'tent' in button().dataset]"""


@pytest.fixture(scope="module")
def patient(images, tmp_path_factory):
    """With the default memory, and time to spare for a busy machine."""
    config = "boxes.warm = 0\nboxes.build_timeout = 600\npackages.install_timeout = 900"
    with Orchestrator(tmp_path_factory.mktemp("emitted") / "home", config=config) as orchestrator:
        yield orchestrator


def assert_nothing_of_the_server_is_served(workspace):
    leaks = [name for name, data in browser_files(workspace).items() if b"SERVER-ONLY" in data]
    assert leaks == []


def problems_of(workspace):
    """But for the fonts that TanStack's template loads from a host that is not allowed."""
    entries = json.loads((workspace.project / "📜.json").read_text())["entries"]
    problems = [entry["text"] for entry in entries if entry["level"] in ("error", "warn")]
    return [text for text in problems if "fonts.googleapis.com" not in text]


def create(orchestrator, id, files):
    """Waits as long as an installation may take."""
    made = orchestrator.api("PUT", f"/workspaces/{id}", content=tar_of(files), timeout=900)
    assert made.status_code == 201, made.text
    return orchestrator.workspace(id)


def assert_it_hydrates_and_counts(orchestrator, page, id, files):
    workspace = create(orchestrator, id, files)
    thrown = []
    page.on("pageerror", thrown.append)
    # A registry's mirror may lack an optional package.
    findings = [one for one in workspace.findings if "optional package" not in one["message"]]
    assert [finding["code"] for finding in findings] == ["T1025"], findings
    for mode in in_both_modes(workspace):
        rendered = workspace.get("/count", navigate=True)
        assert "from-env" in rendered.text, workspace.log
        workspace.share()
        workspace.eval("await o.goTo('/count')", "io")
        seen = workspace.eval(CLICK_THE_COUNTER)
        assert json.loads(seen) == ["from-env 0", "from-env 1", mode == "dev"], seen
        assert "SERVER-ONLY 1" in workspace.log
        assert problems_of(workspace) == []
        workspace.unshare()
        assert_nothing_of_the_server_is_served(workspace)

        # A visitor's page has our reload script after the server's HTML.
        page.goto(f"{workspace.url}/count")
        counted = f"async () => {{ {CLICK_THE_COUNTER.replace('[before,', 'return [before,')} }}"
        assert (page.evaluate(counted)[1], thrown) == ("from-env 2", [])
        page.goto("about:blank")


def test_a_build_of_two_environments_has_its_server_run_and_never_served(patient):
    workspace = patient.create(TWO_ENVIRONMENTS)
    assert [(one["code"], one["level"]) for one in workspace.findings] == [("T1025", "note")]
    workspace.save({"src/app.jsx": TWO_ENVIRONMENTS["src/app.jsx"].replace("browser", "saved")})
    workspace.build()
    for mode in in_both_modes(workspace):
        rendered = workspace.get("/")
        assert rendered.headers["x-word"] == "from-env"
        assert ("data-tent" in rendered.text) == (mode == "dev")
        hydrated = f"{UNTIL} await until(() => document.body.innerText === 'saved'); 1"
        assert workspace.eval(hydrated) == "1"
        maps = {"/client.js.map"} if mode == "dev" else set()
        assert set(browser_files(workspace)) == {"/client.js", "/robots.txt", *maps}
        assert_nothing_of_the_server_is_served(workspace)


@pytest.mark.parametrize(
    ("files", "code", "named"),
    [
        ({"src/server.jsx": "export const render = () => ''"}, "T1010", "only exports render"),
        ({"src/client.jsx": "fetch(new URL('../.env', import.meta.url))"}, "T1011", ".env"),
        ({"vite.config.js": FAILS_FOR_A_BUILD}, "T1005", "No key"),
        ({"vite.config.js": ONE_FOLDER}, "T1005", "same folder"),
    ],
)
def test_a_fault_in_such_a_build_is_named(patient, files, code, named):
    findings = patient.create(TWO_ENVIRONMENTS | files).findings
    [error] = [finding for finding in findings if finding["level"] == "error"]
    assert (error["code"], named in error["message"]) == (code, True), error


@pytest.fixture(scope="module")
def tanstack_apps(images, tmp_path_factory):
    create = (
        "DO_NOT_TRACK=1 npx @tanstack/cli@0.71.0 create --yes --examples"
        " --no-install --no-git --no-intent --no-toolchain"
    )
    script = f"{create} plain; {create} nitro --deployment nitro"
    return run_npm(images, script, tmp_path_factory.mktemp("tanstack"))


@pytest.mark.slow
@pytest.mark.parametrize("app", ["plain", "nitro"])
def test_tanstack_start_hydrates_and_runs_its_server_functions(patient, page, tanstack_apps, app):
    files = files_in(tanstack_apps / app) | ENV | {"src/routes/count.tsx": TANSTACK_COUNTER}
    assert_it_hydrates_and_counts(patient, page, app, files)


@pytest.mark.slow
def test_tanstack_start_runs_as_lovable_configures_it_for_workers(patient, page, tanstack_apps):
    files = files_in(tanstack_apps / "nitro") | ENV | {"src/routes/count.tsx": TANSTACK_COUNTER}
    manifest = json.loads(files["package.json"])
    manifest["dependencies"] |= {
        "@lovable.dev/vite-tanstack-config": "2.31.0",
        "nitro": "3.0.260603-beta",
        "vite-tsconfig-paths": "^6",
    }
    files["package.json"] = json.dumps(manifest)
    files["vite.config.ts"] = """import { defineConfig } from '@lovable.dev/vite-tanstack-config'
        export default defineConfig({})"""
    assert_it_hydrates_and_counts(patient, page, "lovable", files)


@pytest.mark.slow
def test_react_routers_framework_mode_hydrates_and_runs_its_actions(patient, page):
    assert_it_hydrates_and_counts(patient, page, "router", REACT_ROUTER)


@pytest.mark.slow
def test_react_router_7_is_told_which_flag_it_needs_and_runs_with_it(patient, page):
    manifest = REACT_ROUTER["package.json"].replace("8.5.5", "^7.10").replace('"^8"', '"^7"')
    files = REACT_ROUTER | {"package.json": manifest}
    [finding] = create(patient, "unflagged", files).findings
    assert (finding["code"], finding["level"]) == ("T1010", "error")
    assert "v8_viteEnvironmentApi" in finding["fix"]

    files["react-router.config.js"] = "export default { future: { v8_viteEnvironmentApi: true } }"
    assert_it_hydrates_and_counts(patient, page, "flagged", files)


@pytest.mark.slow
def test_react_router_without_server_rendering_opens_a_deep_link(patient):
    files = {
        "react-router.config.js": "export default { ssr: false }",
        "app/count.jsx": "export default () => <p>deep</p>",
    }
    workspace = create(patient, "single-page", REACT_ROUTER | files)
    for _ in in_both_modes(workspace):
        workspace.eval("await o.goTo('/count')", "io")
        shown = f"{UNTIL} await until(() => document.body.innerText === 'deep'); 1"
        assert workspace.eval(shown) == "1", workspace.log
