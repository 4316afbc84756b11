"""What a build makes of a tent.ts."""

import json

import pytest

from orchestrator.base.definitions import Where
from orchestrator.builds.bundles import Bundles
from tests.support.definitions import (
    IMPORTS,
    PROJECT,
    build_by_hand,
    manifest,
    replace_files,
    summary,
)
from tests.support.host_node import host_path  # noqa: F401
from tests.support.orchestrator import containers_of, tar_of
from tests.support.registry import open_registry
from tests.support.releases import browser_files

EVERYTHING = {
    "tent.ts": IMPORTS
    + """export * from './data/notes'
if (!process.env.IN_ROOM) console.log('{"ok": false}', 'loaded', crypto.randomUUID())
setInterval(() => {}, 1000)
export const sign = change('add', {
  access: role('editor'),
  input: { body: text({ oneOf: ['a', 'b'], default: 'a' }) },
  run: () => 'SERVER-ONLY',
})
export const pay = service('pay', {
  url: 'https://pay.invalid/v1', headers: { Authorization: `Bearer ${secret('KEY')}` } })
export const home = screen('home', { path: '/notes/:id', file: './index.html' })
export default project({ name: 'all', removed: ['old', 'notes.older'] })
""",
    "data/notes.js": """import * as tent from 'tent'
import { readFileSync } from 'node:fs'
const max = Number(readFileSync('data/max.txt', 'utf8')) // SERVER-ONLY
export const notes = tent.table('notes', { was: 'posts', owned: { othersRead: tent.anyone },
  columns: {
    body: tent.text({ max, unique: true, was: 'words' }),
    at: tent.time({ default: new Date(0), indexed: true }),
    more: tent.json({ optional: true, default: { where: [1] } }),
  } })
""",
    "data/max.txt": "280",
    "index.html": "<img src=logo.svg><script type=module src=main.ts></script>",
    "main.ts": "import type { notes } from './tent.ts'\nexport type Notes = typeof notes",
    "logo.svg": "<svg/>",
    "public/robots.txt": "Allow: /",
}
NOTES = IMPORTS + "export const notes = table('notes', { columns: { é: text() } })" + PROJECT
GOOD_NOTES = NOTES.replace("é", "body")


@pytest.fixture(scope="module")
def workspace(tentbox):
    workspace = tentbox.create(EVERYTHING)
    yield workspace
    workspace.rm()


def built(workspace, files=None):
    if files:
        replace_files(workspace, files)
    answer = workspace.build()
    assert answer["ok"], answer
    stored = workspace.orchestrator.home / workspace.id / "bundles"
    return Bundles(stored).load(workspace.version).description


def without_places(value):
    if not isinstance(value, dict):
        return value
    is_place = lambda inner: isinstance(inner, dict) and "line" in inner  # noqa: E731
    return {key: without_places(inner) for key, inner in value.items() if not is_place(inner)}


def test_a_bundle_describes_the_definitions_and_gives_no_browser_their_source(workspace):
    description = built(workspace, EVERYTHING)
    assert (description.format, description.server.entry) == (2, None)
    definitions = description.definitions
    said = json.loads(definitions.model_dump_json(by_alias=True, exclude_defaults=True))
    columns = {
        "body": {"type": "text", "max": 280, "unique": True, "was": "words"},
        "at": {"type": "time", "default": "1970-01-01T00:00:00.000Z", "indexed": True},
        "more": {"type": "json", "optional": True, "default": {"where": [1]}},
    }
    owned = {"othersRead": {"to": "anyone"}}
    add = {
        "kind": "change",
        "access": {"to": "role", "role": "editor"},
        "input": {"body": {"type": "text", "oneOf": ["a", "b"], "default": "a"}},
    }
    pay = {"url": "https://pay.invalid/v1", "headers": {"Authorization": "Bearer {{secret:KEY}}"}}
    assert without_places(said) == {
        "name": "all",
        "tables": {"notes": {"columns": columns, "owned": owned, "was": "posts"}},
        "functions": {"add": add},
        "services": {"pay": pay},
        "screens": {"home": {"path": "/notes/:id", "file": "index.html"}},
        "removed": ["old", "notes.older"],
    }

    notes, function = definitions.tables["notes"], definitions.functions["add"]
    assert notes.where == Where(file="data/notes.js", line=4, column=27)
    assert notes.columns["at"].where.line == 7
    assert function.where == Where(file="tent.ts", line=5, column=21)
    others = (function.input["body"], definitions.services["pay"], definitions.screens["home"])
    assert [one.where.line for one in (*others, definitions)] == [7, 10, 12, 13]

    served = browser_files(workspace)
    assert {"/index.html", "/logo.svg", "/robots.txt"} <= set(served)
    assert not [url for url in served if "data" in url or "tent.ts" in url]
    assert b"SERVER-ONLY" not in b"".join(served.values())


def test_only_an_edit_that_reaches_the_definitions_loads_them_again(workspace):
    def loads():
        return {line for line in workspace.log.splitlines() if " loaded " in line}

    def limit():
        return built(workspace).definitions.tables["notes"].columns["body"].max

    assert workspace.orchestrator.run("env", "set", workspace.id, "IN_ROOM=1").exit == 0
    built(workspace, EVERYTHING)
    before = loads()
    workspace.save({"index.html": "<h1>Other</h1>", "data/new.ts": ""})
    assert (limit(), loads()) == (280, before)
    workspace.save({"data/max.txt": "140"})
    assert limit() == 140
    assert len(loads() - before) == 1
    workspace.save({"data/notes.js": EVERYTHING["data/notes.js"].replace("max,", "max: 7,")})
    assert limit() == 7
    cold, _ = build_by_hand(workspace, "--dev")
    assert cold["value"]["version"] == workspace.version


def test_definitions_build_alone_or_with_a_server_and_can_be_taken_away(workspace):
    alone = built(workspace, {"tent.ts": GOOD_NOTES})
    assert (workspace.findings, alone.browser, alone.server.entry) == ([], {}, None)

    server = """const { table, envOf } = require('tent')
      const { notes } = require('./tent.ts')
      const answer = (_, out) => out.end(`${typeof envOf} ${notes.name}`)
      require('http').createServer(answer).listen(80)"""
    assert built(workspace, {"tent.ts": GOOD_NOTES, "server.js": server}).server.entry
    assert workspace.get().text == "function notes"

    workspace.save({"tent.ts": None})
    workspace.build()
    assert summary(workspace.findings) == ["T2021 server.js:1", "T1003 server.js:2"]
    plain = built(workspace, {"index.html": "", "Tent.js": "class Tent {}"})
    assert (plain.format, plain.definitions, plain.server) == (1, None, None)


@pytest.mark.parametrize(
    ("name", "code"), [("Tent.ts", "T1007"), ("tent.js", "T2021"), ("src/tent.ts", "T2021")]
)
def test_definitions_under_another_name_are_told_the_right_one(workspace, name, code):
    replace_files(workspace, {"index.html": "", name: GOOD_NOTES})
    workspace.build()
    assert summary(workspace.findings) == [f"{code} {name}:1"]
    assert "tent.ts" in workspace.findings[0]["fix"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_has_the_same_findings(workspace, encoding):
    replace_files(workspace, {"tent.ts": NOTES.replace("\n", "\r\n").encode(encoding)})
    workspace.build()
    [finding] = workspace.findings
    assert finding["where"] == {"file": "tent.ts", "line": 2, "column": 50}
    assert '"é"' in finding["message"]


@pytest.mark.slow
def test_a_release_has_the_same_definitions(workspace):
    preview = built(workspace, EVERYTHING)
    _, release = build_by_hand(workspace)
    assert release.definitions == preview.definitions
    assert not [url for url in release.browser if "data" in url or "tent" in url]


@pytest.mark.slow
def test_a_package_named_tent_is_the_projects_until_it_has_a_tent_ts(start_tentbox):
    server = """import * as tent from 'tent'
      export default { fetch: () => new Response(Object.keys(tent).join()) }"""
    with open_registry() as registry:
        registry.publish("tent", files={"index.js": "exports.pitch = 1"})
        tentbox = start_tentbox(f'boxes.warm = 0\npackages.registry = "{registry.url}"')
        workspace = tentbox.create({"package.json": manifest(tent="1"), "server.js": server})
    assert "pitch" in workspace.get().text
    workspace.save({"tent.ts": GOOD_NOTES})
    assert workspace.check()["ok"]
    built(workspace)
    assert "table" in workspace.get().text
    workspace.save({"tent.ts": None})
    built(workspace)
    assert "pitch" in workspace.get().text


@pytest.mark.slow
def test_a_package_that_only_the_definitions_use_need_not_suit_a_browser(start_tentbox):
    lazy = "exports.max = 9; exports.load = () => require('./addon.node') // SERVER-ONLY"
    files = {
        "package.json": manifest(native="1"),
        "tent.ts": IMPORTS + "export * from './src/notes'" + PROJECT,
        "src/notes.ts": IMPORTS + "import native from 'native'\n"
        "export const notes = table('notes', { columns: { body: text({ max: native.max }) } })",
        "index.html": "<script type=module src=src/main.ts></script>",
        "src/main.ts": "import 'react'",
    }
    with open_registry() as registry:
        registry.publish("native", files={"index.js": lazy, "addon.node": "\x7fELF\0"})
        tentbox = start_tentbox(f'boxes.warm = 0\npackages.registry = "{registry.url}"')
        workspace = tentbox.create(files)
    assert built(workspace).definitions.tables["notes"].columns["body"].max == 9
    assert b"SERVER-ONLY" not in b"".join(browser_files(workspace).values())


@pytest.mark.slow
def test_a_server_that_vite_emits_has_the_definitions_too(tentbox):
    config = """export default { builder: {}, environments: {
      client: { build: { rolldownOptions: { input: 'src/client.js' } } },
      ssr: { build: { outDir: 'dist/server', rolldownOptions: { input: 'src/server.js' } } } } }"""
    server = """import { envOf } from 'tent'
      export default { fetch: async (request) =>
        Response.json(await envOf(request).db.notes.add({ body: 'Hi' })) }"""
    count = "\nexport const n = query('n', { access: anyone, run: ({ db }) => db.notes.count() })"
    workspace = tentbox.create(
        {
            "package.json": manifest(),
            "vite.config.js": config,
            "src/client.js": "console.log(1)",
            "src/server.js": server,
            "tent.ts": GOOD_NOTES + count,
        }
    )
    assert workspace.get("/add").json()["body"] == "Hi", workspace.findings
    assert workspace.get("/_t/call/n", method="POST", json={}).json() == {"ok": True, "value": 1}


@pytest.mark.slow
def test_a_trusted_workspace_builds_and_checks_the_same(start_tentbox, workspace, host_path):  # noqa: F811
    tentbox = start_tentbox('boxes.warm = 0\ntrusted = ["staff"]', env={"PATH": host_path})
    owner = {"owner": "ada", "role": "staff"}
    tentbox.api("PUT", "/workspaces/trusted", params=owner, content=tar_of(EVERYTHING))
    trusted = tentbox.workspace("trusted")
    assert built(trusted).definitions == built(workspace, EVERYTHING).definitions
    assert trusted.check()["ok"]
    assert "notes: typeof import" in trusted.exec("tent", "types").stdout
    assert containers_of(tentbox.home) == []
