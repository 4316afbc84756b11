"""The last-statement finder, on bodies that are put together so that the answer is known."""

import asyncio
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from box.browser.last_statement import (
    Finder,
    UnreadableError,
    final_expression_offset,
    load_esprima,
)

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

words = st.text("aé😀𝒳;{}()/* ", max_size=8)  # noqa: RUF001 (an astral letter, on purpose)
expressions = st.one_of(
    words.map('"{}"'.format),
    words.map("`{}\n${{1}}`".format),
    st.sampled_from(
        [
            "a",
            "(a)",
            "((a), b)",
            "({ a, b: 2 })",
            "[1, 2].at(-1)",
            "await a",
            "a?.b ?? 30_000",
            "a ??= 1n",
            "/[;}]/.test(a)",
            r"/[\p{L}--[a-z]]/v",
            "async () => { return 1; }",
            "new (class { #x = 1; static {} })",
            "import('a', { with: { type: 'json' } })",
        ]
    ),
)
other_statements = st.one_of(
    expressions.map("var v = {};".format),
    expressions.map("return {};".format),
    expressions.map("if (a) {};".format),
    expressions.map("{{ {} }}".format),
    expressions.map("label: {};".format),
    expressions.map("for await (const x of a) {};".format),
    expressions.map("try {{ {} }} catch {{}}".format),
    st.sampled_from(["function f() { 1 }", "class C { #x }", "do a; while (0)"]),
)
gaps = st.lists(
    st.one_of(
        st.sampled_from([" ", "\t", "\n", "\r\n", "\u2028", "\ufeff", ";"]),
        words.map("//{}\n".format),
        words.map(lambda text: f"/* {text.replace('*', '')} */"),
    ),
    max_size=4,
).map("".join)
heads = st.lists(st.one_of(expressions.map("{};".format), other_statements, gaps), max_size=6).map(
    "".join
)


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


@seeded
@given(heads, expressions, gaps)
def test_a_last_expression_is_found_in_utf16_units(head: str, last: str, tail: str) -> None:
    assert final_expression_offset(head + last + tail) == utf16_length(head)


@seeded
@given(heads, other_statements, gaps)
def test_any_other_last_statement_gives_nothing(head: str, last: str, tail: str) -> None:
    assert final_expression_offset(head + last + tail) is None


@seeded
@given(gaps)
def test_a_body_without_statements_gives_nothing(body: str) -> None:
    assert final_expression_offset(body) is None


@pytest.mark.parametrize(
    ("body", "last"),
    [("a\nb", "b"), ("a\n(b)", "a\n(b)"), ("return\n42", "42"), ("a\n++\nb", "++\nb")],
)
def test_line_breaks_follow_the_semicolon_rules(body: str, last: str) -> None:
    assert body[final_expression_offset(body) :] == last


def test_endless_nesting_is_unreadable() -> None:
    with pytest.raises(UnreadableError, match="nested too deeply"):
        final_expression_offset("[" * 50_000 + "]" * 50_000)


def test_a_body_that_takes_too_long_is_unreadable() -> None:
    with pytest.raises(UnreadableError, match="took longer"):
        final_expression_offset("a + 1;" * 100_000, seconds=0.01)


def find_all(bodies: list[str], *, loaded: bool) -> list[int | None]:
    async def find() -> list[int | None]:
        finder = Finder(asyncio.create_task(asyncio.sleep(0, loaded)))
        return [await finder.find(body) for body in bodies]

    return asyncio.run(find())


def test_an_unreadable_body_is_a_warning_and_the_next_is_read(
    caplog: pytest.LogCaptureFixture,
) -> None:
    assert find_all(["a; @", "a; b"], loaded=True) == [None, 3]
    [warning] = caplog.messages
    assert warning.startswith("agent eval needs its own return")


def test_without_esprima_there_is_one_warning_and_no_last_statement(
    monkeypatch: pytest.MonkeyPatch, caplog: pytest.LogCaptureFixture
) -> None:
    monkeypatch.setitem(sys.modules, "esprima.parser", None)
    assert find_all(["a; b", "c; d"], loaded=load_esprima()) == [None, None]
    assert caplog.messages == ["agent eval final expression unavailable"]
