"""How a request is read and run, in a real browser box."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually


@pytest.mark.parametrize("channel", ["io", "o"])
@pytest.mark.parametrize(
    "source",
    [
        "window.escaped = 1), (2",
        "window.escaped = 1], [2",
        "}); window.escaped = 1; (() => {",
        "}, window.escaped = 1, function () {",
        "window.escaped = 1))(); (async () => (2",
    ],
)
def test_a_source_that_would_escape_a_wrapper_is_a_syntax_error(page, source, channel):
    assert page.eval(source, channel).startswith("SyntaxError: ")
    assert page.eval("'escaped' in window", channel) == "false"


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("", "undefined"),
        ("// nothing", "undefined"),
        ("\ufeff{ a: 1 }", '{\n  "a": 1\n}'),
        ("\ufeffconst a = 1\r\nconst b = 2\r\na + b\r\n", "3"),
        ("const faces = '😀😀😀'; faces.length", "6"),
        ("class A { #x = 1n; get x() { return this.#x } }; new A()?.x", '"1n"'),
        (r"const letters = /[\p{L}--[a-z]]/v; letters.test('É')", "true"),
        ("let a = null; a ??= { b: 2n }; a?.b ** 2n", '"4n"'),
        ("const a = {}; class A { #x; static has = #x in a }; '😀'; A.has // 😀", "false"),
        ("let a = 1; a++, a * 5", "10"),
        ("0; 'only a string'", '"only a string"'),
        ("0; " + "[" * 300 + "]" * 300 + ".length", "1"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_the_last_expression_is_the_value_however_it_is_written(page, source, result):
    assert page.eval(source) == result


@pytest.mark.parametrize("channel", ["io", "o"])
@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("{ answer: 42 }", '{\n  "answer": 42\n}'),
        ("0; 1;;; // the end", "1"),
        ("if (true) 1", "undefined"),
        ("0; { 1 }", "undefined"),
        ("for (;;) { if (true) return 1 }; 2", "1"),
        ("return\n1", "undefined"),
        ("this === undefined", "true"),
        ("undeclared = 1", "ReferenceError: undeclared is not defined"),
        ("var v; function f() {}; 'v' in window || 'f' in window", "false"),
        ("(await import('data:text/javascript,export default 7')).default", "7"),
        ("import a from 'a'", "SyntaxError: Cannot use import statement"),
        ("export const a = 1", "SyntaxError: Unexpected token 'export'"),
    ],
)
def test_a_request_is_a_strict_async_function_with_its_own_scope(page, source, start, channel):
    assert page.eval(source, channel).startswith(start)


def test_a_body_that_only_v8_can_read_runs_with_a_warning(page):
    assert page.eval("using a = null; window.used = 1; 7") == "undefined"
    assert page.eval("using a = null; return used") == "1"
    eventually(lambda: "agent eval needs its own return" in page.log)


@pytest.mark.parametrize(
    "source", ["[\n1,\nnull.x]", "const a = null;\r\n\r\na.x", "0;\n\nconst = 1;\n4"]
)
def test_an_error_names_the_line_of_the_request(page, source):
    _, place = page.eval(source).split("\n")
    assert "o.eval.js:3" in place


def test_the_65th_eval_at_once_is_refused_and_the_other_channel_is_not(page, begin):
    waiting = begin(page, "'through'", count=63)
    # The 64th opens the gate when the playground says so, as its own channel will be full.
    listen = "await new Promise((heard) => (onmessage = heard)); gate.resolve(); 'through'"
    with ThreadPoolExecutor(2) as pool:
        last_two = [pool.submit(page.eval, listen) for _ in range(2)]
        refused = eventually(lambda: next((one for one in last_two if one.done()), None))
        tell = "frames[0].postMessage('go', '*')"
        eventually(lambda: page.eval(tell, "io") and waiting[0].done())
    assert refused.result().startswith("Error: 64 evals are already running")
    assert [one.result() for one in waiting + last_two].count('"through"') == 64
