"""What the output logs, throws and fails to fetch, as `📜.json` tells it."""

import json
import uuid

import pytest

from tests.support.orchestrator import eventually

INDEX = """<!doctype html>
<html><head><title>😀</title></head>
<body><div id="root"></div> <script>console.info("inline")</script>
<script type="module">
  console.info("inline module")
</script>
<script src="/plain.js"></script>
<script type="module" src="/src/main.tsx"></script>
<img src="/missing.png">
"""
MAIN = """import { createRoot } from "react-dom/client";\r
interface Unused {\r
  field: number;\r
}\r
const faces: string = "😀😀"; console.warn("module");\r
function fail(reason: string): never {\r
  const error: Error = new RangeError(reason);\r
  throw error;\r
}\r
function load(path: string): Promise<Response> {\r
  return fetch(path, { method: "post" });\r
}\r
function render(): void {\r
  createRoot(document.createElement("p")).render(<b />, () => {});\r
}\r
Object.assign(window, { fail, load, render, faces });\r
Promise.reject(new TypeError("early"));\r
"""
LATE = """type Unused = 1;
async function soon() { await 0; throw new Error("late") }
await soon();
"""
FILES = {
    "index.html": INDEX,
    "src/main.tsx": MAIN,
    "public/plain.js": "\n  console.debug('plain')",
    "public/worker.js": "console.warn('from', 1, 'worker'); postMessage(0)",
    "public/flood.js": "for (;;) console.log('flood')",
    "public/broken.txt": "\nconst = 1",
}


@pytest.fixture(scope="module")
def app(tentbox):
    workspace = tentbox.create(FILES)
    workspace.share()
    yield workspace
    workspace.rm()


def entries(workspace):
    return json.loads((workspace.project / "📜.json").read_text())["entries"]


def logged_by(workspace, source):
    """The entries that an eval makes, with no waiting but for its result."""
    mark = str(uuid.uuid4())
    workspace.eval_file(f"console.log('{mark}');\n{source}")
    found = entries(workspace)
    return found[[entry["text"] for entry in found].index(mark) + 1 :]


def place(entry):
    return "{file}:{line}:{column}".format(**entry["where"]) if entry.get("where") else None


def summary(found):
    return sorted((e["kind"], e["level"], e["text"].split("\n")[0], place(e)) for e in found)


ON_LOAD = [
    ("console", "debug", "plain", "public/plain.js:2:11"),
    ("console", "info", "inline", "index.html:3:45"),
    ("console", "info", "inline module", "index.html:5:11"),
    ("console", "warn", "module", "src/main.tsx:5:39"),
    ("error", "error", "TypeError: early", "src/main.tsx:17:16"),
    ("request", "error", "GET /missing.png: 404", None),
]


def load_a_new_version(app):
    """What that logs, but for React's advertisement."""
    app.save({"public/salt.txt": str(uuid.uuid4())})
    app.eval_file("0")
    version = app.version

    def logged():
        return [e for e in entries(app) if e["version"] == version and "DevTools" not in e["text"]]

    # On a busy machine an eval stops waiting for the modules.
    eventually(lambda: len(logged()) >= len(ON_LOAD))
    return logged()


def test_what_happens_while_a_page_loads_is_there_once_with_its_version_and_place(app):
    for _ in range(2):
        assert summary(load_a_new_version(app)) == ON_LOAD


def test_a_page_that_stands_in_for_a_route_is_named_as_its_file(app):
    app.eval("history.pushState(null, '', '/some/route#part')")
    assert summary(load_a_new_version(app)) == ON_LOAD


def test_arguments_are_formatted_as_they_were_at_the_time(app):
    calls = {
        "'a', 1, null, undefined, 2n, Symbol('s')": "a 1 null undefined 2n Symbol(s)",
        "'%s is %d%% %o%c!', 'it', 4.5, ['x'], 'color: red', 5": 'it is 4% ["x"]! 5',
        "'%s and %s', 1": "1 and %s",
        "(window.changing = { a: [1] })": "{a: [1]}",
        "(changing.a.push(changing), changing)": "{a: [1, [Circular]]}",
        "new Map([[1, new Set('a')]]), new Date(0)": (
            'Map(1) {1 => Set(1) {"a"}} 1970-01-01T00:00:00.000Z'
        ),
        "new (class Cart { n = 1 })(), { get a() { throw 1 } }": "Cart {n: 1} {a: [Getter]}",
        "root, [[[[[1]]]]], [new Error('e')]": '<div id="root"></div> [[[[[…]]]]] [Error: e]',
        "'\\ud83d', 'x'.repeat(1e8)": "? " + "x" * 1997 + "…",
    }
    found = logged_by(app, "\n".join(f"console.log({call});" for call in calls))
    assert [entry["text"] for entry in found] == list(calls.values())


def test_the_consoles_other_methods_make_entries_too(app):
    source = """console.assert(true); console.assert(false, "%d left", 2); console.count();
        console.count(); console.group("g"); console.groupEnd(); console.table([1])"""
    texts = [entry["text"] for entry in logged_by(app, source)]
    assert texts == ["Assertion failed: 2 left", "default: 1", "default: 2", "g", "[1]"]


def test_a_call_in_an_output_eval_has_its_place_and_one_in_the_playground_no_entry(app):
    app.eval_file("console.log('first')")
    assert place(entries(app)[-1]) == "o.eval.js:1:9"
    app.eval("console.error('hidden'); reportError(1); await fetch('/hidden')", "io")
    app.eval_file("console.log('second')")
    assert [entry["text"] for entry in entries(app)[-2:]] == ["first", "second"]


def test_a_stack_names_the_lines_of_the_source_in_a_result_and_in_an_entry(app):
    stack = "RangeError: far\n    at fail (src/main.tsx:7:24)\n    at "
    assert app.eval("fail('far')").startswith(stack)
    source = "setTimeout(() => fail('far')); await new Promise((done) => setTimeout(done))"
    [entry] = logged_by(app, source)
    assert entry["text"].startswith(stack)
    assert place(entry) == "src/main.tsx:7:24"


def test_a_frame_that_was_awaiting_is_in_the_source_too(app):
    app.save({"src/late.ts": LATE, "src/main.tsx": f"{MAIN}window.late = () => import('./late')"})
    try:
        assert "\n    at async src/late.ts:3:1" in app.eval("late()")
    finally:
        app.save(FILES)


def test_a_call_from_a_dependency_has_the_place_of_the_projects_nearest_frame(app):
    [entry] = logged_by(app, "render()")
    assert entry["level"] == "error"
    assert place(entry).startswith("src/main.tsx:14:")


def test_what_is_thrown_without_a_stack_has_the_place_that_chromium_gives(app):
    source = """await new Promise((onload) => document.body.append(
        Object.assign(document.createElement("script"), { src: "/broken.txt", onload })))"""
    [(kind, _, text, where)] = summary(logged_by(app, source))
    assert (kind, where) == ("error", "public/broken.txt:2:7")
    assert text.startswith("SyntaxError: ")


def test_a_failed_request_is_one_entry_with_its_caller_and_a_cancelled_one_none(app):
    source = """await fetch("/plain.js", { signal: AbortSignal.timeout(0) }).catch(() => {});
        await load("/api/x?y#z"); await fetch("http://elsewhere.invalid/").catch(() => {})"""
    pages_own = [entry for entry in logged_by(app, source) if "where" in entry]
    assert [(entry["text"].partition(" is not")[0], place(entry)) for entry in pages_own] == [
        ("POST /api/x?y: 404", "src/main.tsx:11:10"),
        ("GET http://elsewhere.invalid/: T0026: elsewhere.invalid:80", "o.eval.js:3:49"),
    ]


def test_what_a_worker_logs_is_there(app):
    app.eval("await new Promise((heard) => (new Worker('/worker.js').onmessage = heard))")
    expected = ("console", "warn", "from 1 worker", "public/worker.js:1:9")
    eventually(lambda: summary(entries(app)[-1:]) == [expected])


def test_dialogs_and_new_tabs_are_told_of(app):
    found = logged_by(app, "confirm('Delete?'); open('/report')")
    assert [entry["text"].partition(". To")[0] for entry in found] == [
        'confirm("Delete?") gave false',
        'No new tab was opened for "/report"',
    ]


def test_of_a_great_many_entries_the_latest_are_there_with_the_result(app):
    app.eval_file("for (let n = 1; n <= 20_000; n++) console.log(n)")
    assert [entry["text"] for entry in entries(app)] == list(map(str, range(19_801, 20_001)))


def test_the_playground_answers_while_the_output_logs_and_throws_without_end(app, begin):
    flood = "const big = 'x'.repeat(1e6); for (;;) { console.log(big); reportError(big) }"
    [endless] = begin(app, flood)
    app.eval("setTimeout(gate.resolve, 100)")
    eventually(lambda: any(entry["text"].startswith("Uncaught xxx") for entry in entries(app)))
    assert [app.eval(str(number), "io") for number in range(5)] == list("01234")
    assert summary(load_a_new_version(app)) == ON_LOAD
    assert endless.result().startswith("Error: The eval was cut short")


@pytest.mark.slow
def test_a_worker_that_floods_the_console_has_its_page_replaced(app):
    result = app.eval("new Worker('/flood.js'); await new Promise(() => {})")
    assert result == "Error: The eval was cut short: the page flooded its console and was replaced."
    eventually(lambda: app.eval("1", "io") == app.eval("1") == "1")


def test_an_output_that_does_not_start_says_so_after_what_it_logged(app):
    app.save({"public/plain.js": "console.log('leaving'); location.replace('about:blank')"})
    try:
        app.eval_file("0")
        texts = [entry["text"] for entry in entries(app) if entry["version"] == app.version]
        assert "leaving" in texts
        assert texts[-1].startswith("The output is not running: ")
    finally:
        app.save(FILES)
