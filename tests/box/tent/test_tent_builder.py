import random

import pytest

BUILD = ("tent", "build", "--dev", "--out", "/box/work/by-hand", "--json")

START = {
    "index.html": '<!doctype html><script type="module" src="/src/main.tsx"></script>',
    "vite.config.ts": "import { word } from './word'\nexport default { define: { WORD: word } }",
    "word.ts": "export const word = '0'",
    "src/main.tsx": """
        import { createRoot } from 'react-dom/client'
        import { shown } from './shown'
        import './style.css'
        const parts = import.meta.glob('./parts/*.ts')
        createRoot(document.body).render(<p>{[shown, parts, import.meta.env.VITE_N]}</p>)""",
    "src/shown.ts": "export const shown = 0",
    "src/style.css": "@import './inner.css'; p { background: url(./dot.svg), url(/open.svg) }",
    "src/inner.css": "p { order: 0 }",
    "src/dot.svg": "<svg/>",
}

# Each is a series of saves. A # stands for a number that is new each time.
EDITS = [
    [{"src/shown.ts": "export const shown = #"}],
    [{"src/shown.ts": "export const = #"}, {"src/shown.ts": "export const shown = -#"}],
    [{"src/shown.ts": "export * from './late'"}, {"src/late.ts": "export const shown = #"}],
    [{"src/inner.css": "p { order: #"}, {"src/inner.css": "p { order: # }"}],
    [{"src/dot.svg": "<svg id='#'/>"}],
    [{"src/parts/a.ts": "export default #"}, {"src/parts/a.ts": None}],
    [{"src/shown.js": "export const shown = '#'"}, {"src/shown.js": None}],
    [{"src/inner.css": None}, {"src/inner.css": "p { order: -# }"}],
    [{"src/shown.ts": None}, {"src/shown.ts": "export { version as shown } from 'react' // #"}],
    [{"public/open.svg": "<svg id='#'/>"}],
    [{"word.ts": "export const word = '#'"}],
    [{".env": "VITE_N=#"}],
    [{"server.ts": "export default { fetch: () => new Response('#') }"}, {"server.ts": None}],
    [{"b.html": f"<script type=module>alert({sign}#)</script>"} for sign in "+-"],
]


@pytest.mark.parametrize("count", [5, pytest.param(len(EDITS), marks=pytest.mark.slow)])
def test_a_warm_build_equals_a_cold_one_through_a_series_of_edits(built, count):
    workspace = built(START)
    saves = [save for edit in random.Random(7).sample(EDITS, count) for save in edit]
    for number, save in enumerate(saves, start=1):
        before = workspace.version
        workspace.save(
            {name: text and text.replace("#", str(number)) for name, text in save.items()}
        )
        workspace.build()
        cold = workspace.exec(*BUILD).json
        assert workspace.findings == cold["findings"], save
        assert workspace.version == (cold["value"]["version"] if cold["ok"] else before), save
        assert (workspace.version != before) == cold["ok"], save
    assert len(workspace.boxes("build")) == 1


def test_an_edit_is_built_by_the_same_worker_and_only_that_file_again(built):
    plugin = """
        const counts = {}
        export default { plugins: [{
          name: 'count',
          transform(code, id) {
            counts[id] = (counts[id] ?? 0) + 1
            return code.replace('STAMP', `${process.pid} ${counts[id]}`)
          },
        }] }"""
    workspace = built(
        {
            "vite.config.js": plugin,
            "index.html": '<script type="module" src="/a.js"></script>',
            "a.js": "import './b.js' // STAMP",
            "b.js": "// STAMP",
        }
    )
    first = workspace.get("/a.js").text
    worker = first.split("// ")[1].split()[0]
    assert workspace.exec(*BUILD).exit == 0
    workspace.save({"b.js": "// STAMP again"})
    workspace.build()
    assert workspace.get("/a.js").text == first
    assert f"// {worker} 2 again" in workspace.get("/b.js").text


@pytest.mark.slow
def test_stdout_is_one_object_whatever_the_configuration_does(built):
    noisy = """
        import { execSync } from 'node:child_process'
        import { writeSync } from 'node:fs'
        console.log('one'); writeSync(1, 'two\\n'); execSync('echo three', { stdio: 'inherit' })
        export default {}"""
    workspace = built({"index.html": "<p>", "vite.config.js": noisy})
    ran = workspace.exec(*BUILD)
    assert ran.json["value"] == {"version": workspace.version}
    assert "one\ntwo\nthree" in ran.stderr

    workspace.save({"vite.config.js": "process.exit(0)"})
    assert "T0011" in str(workspace.build())
    ended = workspace.exec(*BUILD)
    assert (ended.exit, ended.json) == (2, {"ok": False, "value": None, "findings": []})
    assert "exited with code 0" in ended.stderr


def test_a_wrong_command_exits_2_and_deletes_nothing(built):
    workspace = built({"index.html": "<p>"})
    assert workspace.exec("tent", "build", "--json").exit == 2
    refused = workspace.exec("tent", "build", "--out", "/box/work")
    assert refused.exit == 2
    assert "not a bundle" in refused.stderr
    assert workspace.exec("ls", "/box/work/warm/src/index.html").exit == 0


def test_a_plugin_that_lists_files_sees_them_come_and_go(built):
    router = """
        import fs from 'node:fs'
        export default { plugins: [{
          name: 'routes',
          configureServer: ({ watcher }) => void watcher.on('add', () => {}),
          resolveId: (id) => (id === 'routes' ? '/@routes' : null),
          load: (id) => (id === '/@routes' ? `// ${fs.readdirSync('routes')}.` : null),
        }] }"""
    page = "<script type=module>import 'routes'</script>"
    workspace = built({"vite.config.js": router, "index.html": page, "routes/a": ""})
    for save, listed in [({"routes/b": ""}, "// a,b."), ({"routes/a": None}, "// b.")]:
        workspace.save(save)
        workspace.build()
        assert listed in workspace.get("/@routes").text


def test_env_values_win_over_the_files_in_every_build_and_are_not_served(built, release):
    page = "<title>%VITE_A% %VITE_B%</title>"
    workspace = built({"index.html": page, ".env": "VITE_A=file\nVITE_B=file"})
    values = {"VITE_A": "set", "HIDDEN": "hunter2"}
    assert workspace.call("POST", "/env/set", json={"values": values})["ok"]
    assert "<title>set file</title>" in workspace.get().text
    assert workspace.exec(*BUILD).json["value"] == {"version": workspace.version}
    assert release(workspace) == {"/index.html": "<title>set file</title>"}
    assert workspace.call("POST", "/env/rm", json={"names": ["VITE_A"]})["ok"]
    assert "<title>file file</title>" in workspace.get().text
