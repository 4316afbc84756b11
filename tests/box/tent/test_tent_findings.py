import json

import pytest

PAGE = '<!doctype html>\n<script type="module" src="/main.ts"></script>'
APP = {"index.html": PAGE, "main.ts": ""}

# What is laid over APP, and the code, level, file and line of its only finding.
FAULTS = {
    "TypeScript": ({"main.ts": "\nconst é: = 1"}, "T1002 error main.ts:2"),
    "JavaScript": ({"main.ts": "import './a.js'", "a.js": "\n\nlet = ;"}, "T1002 error a.js:3"),
    "CSS": ({"main.ts": "import './a.css'", "a.css": "\np { top: 0"}, "T1002 error a.css:2"),
    "imported CSS": (
        {"main.ts": "import './a.css'", "a.css": "@import './b.css';", "b.css": "\n\np { top"},
        "T1002 error b.css:3",
    ),
    "JSON": ({"main.ts": "import './a.json'", "a.json": "[\n1 2]"}, "T1002 error a.json:2"),
    "inline module": (
        {"index.html": "<p>\n<script type=module>\nlet = ;</script>"},
        "T1002 error index.html:3",
    ),
    "classic script": (
        {"index.html": "<script src=a.js></script>", "a.js": "\nvar = ;"},
        "T1002 warning a.js:2",
    ),
    "server": ({"server.js": "require('./a')", "a.js": "\nvar = ;"}, "T1002 error a.js:2"),
    "package.json": ({"package.json": '{\n"a": 1,}'}, "T1002 error package.json:2"),
    "import": ({"main.ts": "type A = 1\n\nimport './gone'"}, "T1003 error main.ts:3"),
    "CSS import": (
        {"main.ts": "import './a.css'", "a.css": "\n@import './gone.css';"},
        "T1003 error a.css:2",
    ),
    "module script": ({"index.html": PAGE.replace("main", "gone")}, "T1003 error index.html:2"),
    "server import": ({"server.ts": "\nimport './gone'"}, "T1003 error server.ts:2"),
    "package": ({"main.ts": "\nimport 'left-pad'"}, "T1004 error main.ts:2"),
    "server package": ({"server.js": "\nrequire('express')"}, "T1004 error server.js:2"),
    "plugin package": ({"vite.config.js": "\nimport 'a-plugin'"}, "T1004 error vite.config.js:2"),
    "configuration throws": (
        {"vite.config.ts": "type A = 1\n\nthrow new Error('no')\nexport default {}"},
        "T1005 error vite.config.ts:3",
    ),
    "configuration syntax": ({"vite.config.ts": "\nlet = ;"}, "T1002 error vite.config.ts:2"),
    "letter case": ({"Package.json": "{}"}, "T1007 error Package.json:1"),
    "start script": (
        {"package.json": '{"scripts":\n{"start": "node gone.js"}}'},
        "T1009 error package.json:2",
    ),
    "Python": ({"app.py": "import flask"}, "T1010 warning app.py:1"),
    ".env import": ({"main.ts": "import './.env?raw'", ".env": "A=1"}, "T1011 error .env:1"),
    "server by URL": (
        {"main.ts": "fetch(new URL('./server.ts', import.meta.url))", "server.ts": "//"},
        "T1011 error server.ts:1",
    ),
    "missing script": (
        {"index.html": "\n<script src=a.js></script>"},
        "T1012 warning index.html:2",
    ),
}


def summary(findings):
    return ["{code} {level} {where[file]}:{where[line]}".format(**finding) for finding in findings]


@pytest.fixture(scope="module")
def shared_workspace(tentbox):
    workspace = tentbox.create(APP)
    yield workspace
    workspace.rm()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_has_the_same_finding_in_a_preview_and_a_release(shared_workspace, fault):
    files, expected = FAULTS[fault]
    workspace = shared_workspace
    workspace.save({path.name: None for path in workspace.project.iterdir()} | APP | files)
    workspace.build()
    assert summary(workspace.findings) == [expected], workspace.findings

    ran = workspace.exec("tent", "build", "--out", "/box/work/release", "--json")
    assert summary(ran.json["findings"]) == [expected], ran
    assert ran.exit == (1 if "error" in expected else 0)
    for finding in workspace.findings + ran.json["findings"]:
        assert finding["fix"]
        assert "/box/" not in finding["message"]
        assert "\x1b" not in finding["message"]


def test_an_empty_project_is_told_what_to_add(tentbox):
    [finding] = tentbox.create({"notes.txt": "soon"}).findings
    assert finding["code"] == "T1001"
    assert "index.html" in finding["fix"]


def test_what_only_a_running_dev_server_does_is_named(built):
    config = """export default {
        server: { proxy: { '/api': 'http://api.invalid' } },
        plugins: [{ name: 'mock', configureServer: (s) => void s.middlewares.use(() => {}) }],
    }"""
    workspace = built(APP | {"vite.config.js": config})
    note = "T1018 note vite.config.js:3"
    assert summary(workspace.findings) == ["T1018 warning vite.config.js:2", note]
    workspace.save({"server.js": "export default { fetch: () => new Response() }"})
    workspace.build()
    assert summary(workspace.findings) == [note]


def test_type_errors_are_errors_only_where_the_build_script_checks_types(built):
    workspace = built(
        APP
        | {
            "main.ts": "\nexport const n: number = 'one'",
            "tsconfig.json": '{"files": [], /* split */ "references": [{"path": "./app.json"}]}',
            "app.json": '{"compilerOptions": {"composite": true}, "include": ["main.ts"]}',
        }
    )
    warned = workspace.exec("tent", "check", "--json")
    assert (warned.exit, summary(warned.json["findings"])) == (0, ["T1006 warning main.ts:2"])

    scripts = {"build": "npm run types && vite build", "types": "tsc -b"}
    workspace.save({"package.json": json.dumps({"scripts": scripts})})
    assert "T1006" in json.dumps(workspace.check())
    refused = workspace.exec("tent", "check")
    assert refused.exit == 1
    assert refused.stdout.startswith("main.ts:2:14: error T1006: Type 'string' is not assignable")

    workspace.save({"main.ts": "export const n: number = 1"})
    assert "T1006" not in json.dumps(workspace.check())


def test_findings_are_capped(built):
    workspace = built(APP | {"main.ts": "unknownName\n" * 80})
    findings = workspace.exec("tent", "check", "--json").json["findings"]
    assert len(findings) == 50
    assert findings[-1]["message"].startswith("31 more")
