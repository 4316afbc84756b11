"""What a value or a throw looks like as a result, in a real browser box."""

import json

import pytest

TOO_LARGE = "Error: The result is larger than 16 MB. Return less of it."


def test_what_json_can_hold_is_spelled_as_json_spells_it(page):
    sample = """[{}, [], [[{ a: undefined }]], [undefined, , null], -0, 1e21, "é\\n\\u0000\\"",
        new Date(0), new URL("http://a/"), new String("s"), { toJSON: (key) => ({ key }) },
        new (class { a = 1 })(), Object.create(null), { ["__proto__"]: 1 }, Array(2).fill([1])]"""
    assert page.eval(sample) == json.loads(page.eval(f"JSON.stringify({sample}, null, 2)"))


@pytest.mark.parametrize(
    ("source", "form"),
    [
        ("[2n ** 64n, NaN, -Infinity]", ["18446744073709551616n", "NaN", "-Infinity"]),
        ("[Symbol('s'), /a/g]", ["Symbol(s)", "/a/g"]),
        ("[function save() {}, () => {}]", ["[Function save]", "[Function]"]),
        ("const a = {}; a.self = [a]; a", {"self": ["[Circular]"]}),
        ("const a = { toJSON: () => [a] }; a", ["[Circular]"]),
        ("new Map([[1, new Set([2])]])", {"[Map]": [[1, {"[Set]": [2]}]]}),
        ("document.querySelectorAll('#x')", ['<button id="x">Save</button>']),
        ("x.firstChild", "[#text Save]"),
        (
            "[window, top, new Response(), new WeakMap()]",
            ["[Window]"] * 2 + ["[Response]", "[WeakMap]"],
        ),
        ("[new Uint8Array(2), new ArrayBuffer(8)]", [[0, 0], "[ArrayBuffer of 8 bytes]"]),
        ("{ get a() { throw new Error('no') }, b: 1 }", {"a": "[Thrown: Error: no]", "b": 1}),
        ("'\\ud83d'", "\ud83d"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_json_cannot_hold_gets_a_readable_form(page, source, form):
    assert json.loads(page.eval(source)) == form


def test_an_error_as_a_value_is_its_stack(page):
    assert json.loads(page.eval("new RangeError('far')")).startswith("RangeError: far\n    at ")


def test_endless_depth_is_cut_off(page):
    assert '"[Too deep]"' in page.eval("const on = () => ({ get next() { return on() } }); on()")


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("throw 'boom'", 'Error: Uncaught "boom"'),
        ("throw null", "Error: Uncaught null"),
        ("class Mine extends Error { name = 'Mine' }; throw new Mine('no')", "Mine: no\n    at "),
        ("throw new DOMException('gone', 'AbortError')", "AbortError: gone"),
        ("throw new Error('\\ud83d\\0')", "Error: \\ud83d\\x00\n"),
    ],
)
def test_whatever_is_thrown_starts_with_a_name_and_a_message(page, source, start):
    assert page.eval(source).startswith(start)


def test_an_error_shows_its_cause(page):
    assert "\nCaused by: TypeError: b\n" in page.eval("throw Error('a', { cause: TypeError('b') })")


def test_a_result_of_exactly_16_mb_comes_back(page):
    assert len(page.eval("'x'.repeat(16 * 2 ** 20 - 2)")) == 16 * 2**20


@pytest.mark.parametrize(
    "source",
    [
        "'x'.repeat(16 * 2 ** 20 - 1)",
        "'€'.repeat(6e6)",
        "Array(2 ** 32 - 1)",
        "throw new Error('x'.repeat(17e6))",
    ],
)
def test_a_larger_result_is_an_error(page, source):
    assert page.eval(source) == TOO_LARGE


def test_a_page_that_replaces_built_ins_gets_the_same_results(page):
    sample = "await 0; ({ list: [1, 'two'], set: new window.RealSet().add(1), day: new Date(0) })"
    page.eval("window.RealSet = Set")
    expected = page.eval(sample)
    page.eval("""
        Object.prototype.toJSON = Array.prototype.toJSON = JSON.stringify = () => "spoilt";
        Promise.prototype.then = Array.prototype[Symbol.iterator] = Set.prototype.forEach = null;
        window.Promise = window.Set = window.Function = window.eval = Object.keys = null;
    """)
    try:
        assert page.eval(sample) == expected
        assert json.loads(expected)["set"] == {"[Set]": [1]}
    finally:
        page.eval("location.reload()")
