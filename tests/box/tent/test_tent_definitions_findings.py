"""Mistakes in definitions. `«T2011»` marks the very place where that finding is expected."""

import json
import random
import re

import pytest

from orchestrator.base import definitions as limits
from orchestrator.base.definitions import Shape
from orchestrator.engine.values import MisfitError, fitted
from tests.support.definitions import (
    IMPORTS,
    PROJECT,
    build_by_hand,
    marked,
    places,
    replace_files,
)

TABLES = """
export const a = table(«T2011»'my notes', { columns: {} })
export const b = table('b', { «T2012»colums: {} }), c = table('c', «T2013»'columns')
export const twin = table(«T2011»'c', { columns: {}, «T2013»owned: 'yes' })
«T2014»table('forgotten', { columns: {} })
export const d = table('d', { owned: { «T2012»otherRead: anyone, «T2013»othersWrite: true },
  columns: {
    «T2011»id: text(), «T2011»owner: text(), «T2011»'a-b': text(),
    «T2013»uncalled: text, «T2013»native: String,
    typo: text({ «T2012»maxLength: 3, «T2012»integer: true }),
    range: number({ «T2013»min: 2, max: 1 }),
    length: text({ «T2013»max: -1, «T2013»optional: 'yes' }),
    choices: text({ oneOf: ['a', «T2013»1] }), none: text({ «T2013»oneOf: [] }),
    blob: json({ «T2012»unique: true, «T2012»indexed: true }),
    long: text({ max: 1, «T2013»default: 'ab' }), emoji: text({ max: 1, default: '\\u{1f3d5}' }),
    now: time({ «T2013»default: new Date() }), later: time({ «T2013»default: () => new Date() }),
    stamp: number({ «T2013»default: Date.now() }),
    dated: json({ «T2013»default: { at: new Date(0) } }),
    same: text({ «T2016»was: 'same' }), made: time({ «T2016»was: 'createdAt' }),
    one: text({ was: 'old' }), two: text({ «T2016»was: 'old' }), three: text({ was: 'one' }),
  } })
export default project({ «T2013»name: 1, «T2012»remove: [],
  removed: ['fine', «T2016»'d', «T2016»'d.one', «T2016»'d.id', «T2016»'a b', «T2016»'d.old'] })
""".replace("table('b', {", "table('b', «T2013»{")

OTHERS = """
const run = () => null, url = 'https://a.invalid'
export const a = query('a', { «T2013»access: 'anyone', run })
export const b = change(«T2011»'a', { «T2013»access: role, run })
export const c = action('c', { «T2013»access: role(''), «T2013»run: 1 })
export const d = query('d', «T2013»{ access: nobody, «T2012»handler: run })
export const e = query('e', «T2020»{ run, input: { n: number({ «T2012»unique: true }) } })
export const f = query(«T2011»{ access: anyone, run })
export const g = query('g', { access: anyone, run, «T2013»input: text() })
export const s1 = service('s1', { «T2017»url: 'a.invalid' })
export const s2 = service('s2', { «T2017»url: 'https://me:HIDDEN@a.invalid' })
export const s3 = service('s3', { «T2017»url: `${url}?key=HIDDEN` })
export const s4 = service('s4', { «T2017»url: `${url}/${secret('KEY')}` })
export const s5 = service('s5', { «T2017»url: `${url}:99999` })
export const s6 = service('s6', { url, headers: {
  «T2017»'A b': '', «T2017»Host: 'b', Key: '', «T2017»key: '', «T2017»Line: 'HIDDEN\\nb: c',
  «T2017»Named: secret('my-key'), «T2017»Unset: `Bearer ${process.env.KEY}` } })
export const p1 = screen('p1', { «T2018»path: 'notes', «T2018»file: 'Index.html' })
export const p2 = screen('p2', { path: '/', «T2018»file: '../index.html' })
export const p3 = screen('p3', { «T2018»path: '/', file: 'index.html' })
export { passed } from './more.ts'
export const named = «T2015»project()
"""
MORE = """import { table } from 'tent'
export const passed = table('passed', { columns: {} })
export const kept = «T2014»table('kept', { columns: {} })
"""

FAILURES = {
    "throws": (
        "table(«T2011»'', { columns: {} })\nthrow «T2010»new Error('No key')",
        "Error: No key",
    ),
    "exits": ("process.exit(0)", "with code 0"),
    "waits": ("await new Promise(() => {})", "never comes"),
    "imports": ("import { «T2010»string } from 'tent'\nstring()", 'Did you mean "text"?'),
    "chains": ("text().«T2010»optional()", "text({ optional: … })"),
    "is misspelt": ("const a = «T1002»;", "Syntax error"),
}


@pytest.fixture(scope="module")
def workspace(tentbox):
    workspace = tentbox.create({"index.html": ""})
    yield workspace
    workspace.rm()


def findings_of(workspace, source, **others):
    files, expected = marked({"tent.ts": IMPORTS + source, "index.html": "", **others})
    replace_files(workspace, files)
    workspace.build()
    findings = workspace.findings
    assert all(finding["fix"] and "/box/" not in finding["message"] for finding in findings)
    return findings, expected


def test_every_mistake_in_tables_is_reported_at_once_at_its_place(workspace):
    findings, expected = findings_of(workspace, TABLES)
    assert places(findings) == expected, findings
    fixes = {finding["fix"] for finding in findings}
    assert {'Did you mean "columns"?', 'Did you mean "max"?', "Write text()."} <= fixes


def test_so_is_every_other_mistake(workspace):
    findings, expected = findings_of(workspace, OTHERS, **{"more.ts": MORE})
    assert places(findings) == expected, findings
    assert [one["code"] for one in findings if one["level"] != "error"] == ["T2020"]
    assert "Tent.ts" not in json.dumps(findings)
    assert "HIDDEN" not in json.dumps(findings)


@pytest.mark.parametrize("failure", FAILURES)
def test_a_file_that_cannot_be_loaded_says_why(workspace, failure):
    source, cause = FAILURES[failure]
    findings, expected = findings_of(workspace, source + PROJECT)
    assert places(findings) == (expected or ["T2010 tent.ts:1:1"]), findings
    assert any(cause in finding["message"] + finding["fix"] for finding in findings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("for (;;);", "after 10 s"),
        ("const all = []\nfor (;;) all.push(Array(1e6).fill(1.5))", "memory"),
    ],
)
def test_a_loop_is_stopped_and_the_next_build_works(workspace, source, cause):
    [finding], _ = findings_of(workspace, source + PROJECT)
    assert (finding["code"], cause in finding["message"]) == ("T2010", True), finding
    assert findings_of(workspace, PROJECT) == ([], [])


def at_the_limits(over):
    def many(count, made):
        return "\n".join(f"export const {made.replace('#', str(n))}" for n in range(count + over))

    return f"""
const names = (count) => Array.from({{ length: count + {over} }}, (_, n) => `n${{n}}`)
const each = (count, value) => Object.fromEntries(names(count).map((name) => [name, value]))
const long = (start, count) => start.padEnd(count + {over}, 'a')
export const wide = table('wide', {{ columns: each({limits.MAX_COLUMNS}, text()) }})
export const full = query('full', {{ access: role(long('', 256)), run() {{}},
  input: {{ ...each({limits.MAX_COLUMNS}, json()),
    n0: text({{ oneOf: names({limits.MAX_CHOICES}) }}) }} }})
export const far = service(long('', 64), {{ url: long('http://a/', 2000),
  headers: {{ ...each({limits.MAX_HEADERS}, ''), n0: long('', 4096) }} }})
export const deep = screen('deep', {{ path: long('/', 1000), file: 'index.html' }})
{many(limits.MAX_TABLES - 1, "t# = table('t#', { columns: {} })")}
{many(limits.MAX_FUNCTIONS - 1, "f# = query('f#', { access: anyone, run() {} })")}
{many(limits.MAX_SERVICES - 1 + over, "s# = service('s#', { url: 'http://a' })")}
{many(limits.MAX_SCREENS - 1, "p# = screen('p#', { path: '/#', file: 'index.html' })")}
export default project({{ name: long('', 200), removed: names({limits.MAX_REMOVED}) }})
"""


def test_the_limits_are_those_of_the_orchestrator(workspace):
    findings, _ = findings_of(workspace, at_the_limits(over=1))
    assert sorted(one["code"] for one in findings) == ["T2011", "T2013", *["T2019"] * 13], findings
    assert findings_of(workspace, at_the_limits(over=0)) == ([], [])


def test_a_default_fits_just_when_the_engine_would_take_it(workspace):
    chance = random.Random(7)
    values = {
        "text": ["", "a", "ab", "🏕🏕", "abc", "\ud83c", 1],
        "number": [0, 1, 1.5, 2, -1, 1e21, "1", True],
        "boolean": [True, False, 0, "true"],
        "time": [
            *("2026-01-31", "2026-02-30", "2024-02-29T23:59Z", "2026-01-31T09:30:00", 0),
            *("2026-01-31T09:30:00.123456789+05:30", "0000-01-01", "0001-01-01T00:00+01:00"),
            *("2026-01-31T09:60Z", "2026-01-31T09:30:60Z", "2026-01-31 09:30Z", "31.1.2026"),
        ],
        "json": [[], {"a": [None]}, False, *(json.loads("[" * n + "]" * n) for n in (64, 65))],
    }
    bounds = {"min": 1, "max": 2}
    options = {"text": bounds | {"oneOf": ["a", "abc"]}, "number": bounds | {"integer": True}}
    cases = [
        (kind, {k: v for k, v in options.get(kind, {}).items() if chance.random() < 0.4}, value)
        for kind in values
        for value in values[kind] * (2 if kind in options else 1)
    ]

    def kept(kind, chosen, value):
        try:
            shape = Shape.model_validate_json(json.dumps({"type": kind, **chosen}))
            return fitted(shape, value)
        except MisfitError:
            return None

    def source(numbers):
        lines = (
            f"c{n}: {kind}({json.dumps(chosen | {'default': value})}),"
            for n, (kind, chosen, value) in enumerate(cases)
            if n in numbers
        )
        return "export const t = table('t', { columns: {\n" + "\n".join(lines) + "} })" + PROJECT

    fitting = {n: value for n, case in enumerate(cases) if (value := kept(*case)) is not None}
    findings, _ = findings_of(workspace, source(range(len(cases))))
    refused = {int(re.search(r"column c(\d+)", one["message"])[1]) for one in findings}
    assert refused == set(range(len(cases))) - set(fitting)

    findings_of(workspace, source(fitting))
    _, description = build_by_hand(workspace, "--dev")
    columns = description.definitions.tables["t"].columns
    assert {int(name[1:]): column.default for name, column in columns.items()} == fitting
