"""What a build makes of a page's use of `tent/client`, `tent` and tent.ts."""

import json

import pytest

from tests.pages.client_project import FILES, FOLLOWS
from tests.projects.in_the_page import ask, cold_version, problems
from tests.projects.test_emitted_servers import TWO_ENVIRONMENTS
from tests.support.releases import browser_files, in_both_modes

MAIN, WORKER = "src/main.ts", "src/worker.ts"
TYPES = "import type { notes } from '../tent.ts'\n"
SCRIPT = FILES["index.html"] + "\n"
# What is saved, and the place of its finding.
USES = {
    "an import": ({MAIN: TYPES + "import { tags } from '../tent'\nalert(tags)"}, f"{MAIN}:2:22"),
    "the module": ({MAIN: TYPES + "import { text } from 'tent'\nalert(text)"}, f"{MAIN}:2:22"),
    "?raw": ({MAIN: "import raw from '../tent.ts?raw'\nalert(raw)"}, f"{MAIN}:1:17"),
    "?url": ({MAIN: "import url from '/tent.ts?url'\nalert(url)"}, f"{MAIN}:1:17"),
    "a module script": (
        {"index.html": SCRIPT + '<script type="module" src="/tent.ts"></script>'},
        "index.html:3:27",
    ),
    "a classic script": (
        {"index.html": SCRIPT + '<script src="tent.ts"></script>'},
        "index.html:3:13",
    ),
}
RARER_USES = {
    "a link": {"index.html": SCRIPT + '<a href="tent.ts">Source</a>'},
    "a dynamic import": {MAIN: "import('../tent.ts').then(alert)"},
    "a glob": {MAIN: "alert(import.meta.glob('../*.ts', { query: '?raw', eager: true }))"},
    "a URL": {MAIN: "fetch(new URL('../tent.ts', import.meta.url))"},
    "an inline URL": {MAIN: "fetch(new URL('../tent.ts?inline', import.meta.url))"},
    "a worker's import": {WORKER: "import raw from '../tent.ts?raw'\npostMessage(raw)"},
    "a worker": {MAIN: "import Made from '../tent.ts?worker'\nnew Made()"},
    "a style": {MAIN: "import './a.css'", "src/a.css": "p { background: url(../tent.ts) }"},
    "an inline style": {
        MAIN: "import './a.css'",
        "src/a.css": "p { background: url(../tent.ts?inline) }",
    },
    "an alias": {
        MAIN: "import raw from 'data?raw'\nalert(raw)",
        "vite.config.js": """const replacement = import.meta.dirname + '/tent.ts'
            export default { resolve: { alias: [{ find: /^data(?=\\?)/, replacement }] } }""",
    },
}


def places_of(findings, code):
    places = [one["where"] for one in findings if (one["code"], one["level"]) == (code, "error")]
    return {"{file}:{line}:{column}".format(**place) for place in places}


def findings_with(workspace, saved, *, release=False):
    workspace.save(saved)
    workspace.build()
    findings = workspace.findings
    if release:
        ran = workspace.exec("tent", "build", "--out", "/box/work/release", "--json")
        findings = ran.json["findings"]
    workspace.save({name: FILES.get(name) for name in saved})
    return findings


def holders_of_the_definitions(workspace):
    return [url for url, content in browser_files(workspace).items() if b"swordfish" in content]


def test_a_page_that_uses_the_definitions_is_told_where(tentbox):
    workspace = tentbox.create(FILES)
    assert holders_of_the_definitions(workspace) == []
    assert workspace.get("/tent.ts").status_code == 404
    for use, (saved, place) in USES.items():
        findings = findings_with(workspace, saved)
        assert places_of(findings, "T1026") == {place}, (use, findings)
        assert "tent/client" in findings[0]["fix"]

    findings = findings_with(workspace, {"tent.ts": None})
    assert places_of(findings, findings[0]["code"]) == {f"{MAIN}:3:25"}
    assert "no package to install" in findings[0]["fix"]


@pytest.mark.slow
def test_the_types_know_each_function_by_its_declared_name(tentbox):
    typed = """import { call, watch } from 'tent/client'
        export const a: string | null = await call('latest')
        export const b: string | undefined = watch('tagged', { body: 'x' }).get().value
        export const c: string[] = (await call('admin', {})).roles
        export const wrongValue: string = await call('count')
        await call('findTag')
        await call('note')
        await call('note', { body: 1 })
        watch('note', { body: 'x' })"""
    workspace = tentbox.create(FILES | {"src/typed.ts": typed})
    places = [(one["where"]["file"], one["where"]["line"]) for one in problems(workspace)]
    assert places == [("src/typed.ts", line) for line in range(5, 10)]


@pytest.mark.slow
@pytest.mark.parametrize("version", [None, "5.4.19", "6.3.5", "7.1.5"])
def test_with_any_vite_the_client_works_and_the_definitions_stay_private(start_tentbox, version):
    manifest = {"type": "module", "dependencies": {"vite": version} if version else {}}
    workspace = start_tentbox().create(FILES | {"package.json": json.dumps(manifest)})
    assert workspace.version == cold_version(workspace)
    uses = {use: saved for use, (saved, _) in USES.items()} | RARER_USES
    unreported = [
        (use, release)
        for use, saved in uses.items()
        for release in (False, True)
        if not places_of(findings_with(workspace, saved, release=release), "T1026")
    ]
    assert unreported == []
    assert workspace.build()["ok"]
    for _ in in_both_modes(workspace):
        assert ask(workspace, FOLLOWS) is True
        assert holders_of_the_definitions(workspace) == []


@pytest.mark.slow
def test_a_server_that_vite_builds_renders_a_store_as_loading_and_may_import_tent_ts(start_tentbox):
    app = """import { useSyncExternalStore } from 'react'
        import { watch } from 'tent/client'
        export function App() {
          const { subscribe, get } = watch('tagged', { body: 'a' })
          const { value, error, loading } = useSyncExternalStore(subscribe, get, get)
          return <h1>{loading ? 'Loading' : (value?.repeat(3) ?? error.message)}</h1>
        }"""
    server = f"import '../tent.ts'\n{TWO_ENVIRONMENTS['src/server.jsx']}"
    own = {"tent.ts": FILES["tent.ts"], "src/app.jsx": app, "src/server.jsx": server}
    workspace = start_tentbox().create(TWO_ENVIRONMENTS | own)
    assert ask(workspace, "await says('No a.')")
    assert workspace.invoke("tag", {"body": "a"})["ok"]
    for _ in in_both_modes(workspace):
        assert "Loading</h1>" in workspace.get("/").text
        assert ask(workspace, "await says('aaa')")
        assert holders_of_the_definitions(workspace) == []


@pytest.mark.slow
def test_svelte_takes_a_store_as_it_is(start_tentbox):
    component = """<script>
        import { watch } from 'tent/client'
        const latest = watch('latest')
        </script><p>{$latest.loading ? 'Loading' : ($latest.value ?? 'None')}</p>"""
    packages = {"svelte": "5.63.0", "@sveltejs/vite-plugin-svelte": "7.4.0"}
    own = {
        "package.json": json.dumps({"type": "module", "dependencies": packages}),
        "vite.config.js": """import { svelte } from '@sveltejs/vite-plugin-svelte'
            export default { plugins: [svelte()] }""",
        "src/App.svelte": component,
        MAIN: """import { mount } from 'svelte'
            import App from './App.svelte'
            mount(App, { target: document.body })""",
    }
    workspace = start_tentbox().create(FILES | own)
    assert ask(workspace, "await says('None')")
    assert workspace.invoke("note", {"body": "Followed"})["ok"]
    assert ask(workspace, "await says('Followed')")
