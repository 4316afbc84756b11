"""Arguments, and what the tools do to files."""

import codecs
import re

import pytest
import trio
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from orchestrator.turns.tools import TOOLS, Toolbox
from tests.support.orchestrator import write_files

CAP, MB = 30_000, 1 << 20
with_one_folder = settings(max_examples=80, suppress_health_check=list(HealthCheck))


def test_the_schemas_hold_only_what_every_provider_takes():
    names = "map check logs shot history docs read remove write edit rename search run rows eval"
    assert sorted(tool.name for tool in TOOLS) == sorted(names.split())
    for tool in TOOLS:
        assert 20 < len(tool.description) <= 1024
        assert tool.schema["type"] == "object"
        assert set(tool.schema["required"]) <= set(tool.schema["properties"])
        for field in tool.schema["properties"].values():
            assert field["type"] in ("string", "integer", "object", "array")
            assert field["description"]
            assert set(field) <= {"type", "description", "items", "additionalProperties"}


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("reed", {}, "T0001: 'reed' is not a tool (but read is)"),
        (None, {}, "Call one of map, read"),
        ("read", None, "`path` is missing"),
        ("read", '{"path": "a', "not a JSON object"),
        ("read", {"Path": "a"}, "`Path` is not one (but path is)"),
        ("read", {"path": "a", "from": 0}, "{path: string, from?: integer"),
        ("write", {"path": "a", "text": {"a": 1}}, "`text`: Input should be a valid string"),
        ("write", {"path": "a", "text": "\ud83d"}, "half of a surrogate pair"),
        (
            "write",
            {"path": "a", "text": "é" * (MB // 2 + 1)},
            "T0003: The text for 'a' is over 1 MB",
        ),
        ("edit", {"path": "a", "old": "", "new": "x"}, "`old`"),
        ("search", {"text": "a\nb"}, "one line"),
        ("run", {"name": "a", "input": "{"}, "`input`"),
        ("remove", {"path": "a"}, "T0001"),
        ("docs", {"page": "../README"}, "Ask for one of definitions"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_wrong_call_is_told_how_to_mend_it(site, tool, arguments, words):
    answer = site.call(tool, arguments)
    assert answer.failed
    assert words in answer.text
    assert "\n  fix: " in answer.text
    assert site.files() == {}


_texts = st.text(st.sampled_from("a/.\0\n\r\ud800é"), max_size=4)
_values = _texts | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_texts, inner, max_size=2),
    max_leaves=3,
)
_ON_FILES = ("read", "search", "write", "edit", "rename", "remove", "docs")


@with_one_folder
@given(st.data(), st.sampled_from([tool for tool in TOOLS if tool.name in _ON_FILES]))
def test_any_arguments_get_an_answer_that_can_be_sent(site, data, tool):
    write_files(site.project, {"é.txt": "aa"})
    required = dict.fromkeys(tool.schema["required"], _values)
    others = {
        name: _values for name in (*tool.schema["properties"], "\ud800") if name not in required
    }
    answer = site.call(tool.name, data.draw(st.fixed_dictionaries(required, optional=others)))
    assert 0 < len(answer.text.encode()) <= CAP
    assert "T0009" not in answer.text


def test_nulls_and_numbers_in_quotes_are_understood(site):
    write_files(site.project, {"a.txt": "one\ntwo\nthree\n", "empty": "", "a.png": b"\x89PNG\0"})
    assert site.call("read", {"path": "./a.txt", "to": None}).text == "one\ntwo\nthree\n"
    assert (
        site.call("read", {"path": "a.txt", "from": "2", "to": 2}).text == "two\n[Lines 2-2 of 3.]"
    )
    assert "has 3 lines" in site.call("read", {"path": "a.txt", "from": 4}).text
    assert site.call("read", {"path": "empty"}).text == "[The file is empty.]"
    assert "is not text" in site.call("read", {"path": "a.png"}).text


def test_following_the_remarks_of_cut_answers_reads_a_whole_file(site):
    text = "".join(f"line {n}\n" for n in range(9000)) + "0123456789" * 7000 + "\nend\n"
    write_files(site.project, {"long.txt": text})
    read, further = "", {}
    while further is not None:
        answer = site.call("read", {"path": "long.txt", **further}).text
        assert len(answer) <= CAP
        part, _, remark = answer.rpartition("\n")
        read += part if "within" in remark else f"{part}\n"
        further = dict(re.findall(r"(from|column): (\d+)", remark)) or None
    assert read == text


def test_a_file_of_exactly_1_mb_is_written(site):
    assert site.call("write", {"path": "a/b.txt", "text": "x" * MB}).text == "Made a/b.txt (1 MB)."
    assert site.call("write", {"path": "a/b.txt", "text": ""}).text.startswith("Replaced")
    assert site.files() == {"a/b.txt": b""}


@pytest.mark.parametrize(
    ("content", "old", "words"),
    [
        ("aaa", "aa", "matches 2 times"),
        ("a\nb\na\na", "a", "line 1, 3, 4."),
        ("a" * 500, "a", "more than 100 times"),
        ("abc", "x", "matches 0 times"),
        ("if (a)\n\tb()", "if (a)\n  b()", "other white space"),
    ],
)
def test_an_edit_needs_exactly_one_match(site, content, old, words):
    write_files(site.project, {"a": content})
    answer = site.call("edit", {"path": "a", "old": old, "new": "x"})
    assert answer.failed
    assert "T9106" in answer.text
    assert words in answer.text
    assert site.files() == {"a": content.encode()}


_lines = st.text("a\n😀", max_size=5)
_SAVED_AS = [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]


@with_one_folder
@given(_lines, _lines, _lines, _lines, st.sampled_from(["\n", "\r\n"]), st.sampled_from(_SAVED_AS))
@example("\n", "\n", "a\n", "", "\r\n", _SAVED_AS[1])
def test_an_edit_in_lf_keeps_a_files_endings_and_mark(site, head, old, new, tail, ending, saved_as):
    def saved(text):
        return saved_as[0] + text.replace("\n", ending).encode(saved_as[1])

    old, tail = f"{old}!{old}", f"{tail}\n{tail}"
    write_files(site.project, {"a": saved(head + old + tail)})
    assert site.call("read", {"path": "a"}).text == head + old + tail
    answer = site.call("edit", {"path": "a", "old": old, "new": new})
    assert answer.text == f"Edited a at line {head.count(chr(10)) + 1}."
    assert site.files() == {"a": saved(head + new + tail)}


def test_an_edit_leaves_mixed_endings_as_they_are(site):
    write_files(site.project, {"a": "a\nb\r\nc\nd\r\n"})
    site.call("edit", {"path": "a", "old": "b", "new": "b\nb"})
    site.call("edit", {"path": "a", "old": "c\r\n", "new": "c\r\nc\r\n"})
    assert site.files() == {"a": b"a\nb\r\nb\r\nc\nc\nd\r\n"}


async def test_edits_of_one_file_at_once_all_happen(site):
    write_files(site.project, {"a": "abcdef"})
    async with trio.open_nursery() as nursery:
        for letter in "abcdef":
            edit = {"path": "a", "old": letter, "new": letter.upper()}
            nursery.start_soon(Toolbox(site).call, "edit", edit)
    assert site.files() == {"a": b"ABCDEF"}


def test_a_rename_that_fails_changes_nothing(site):
    write_files(site.project, files := {"a": b"1", "b": b"2", "c/d": b"3"})
    for path, to in (("a", "b"), ("a", "a"), ("a", "c"), ("c", "e"), ("a", "b/e"), ("e", "f")):
        assert site.call("rename", {"path": path, "to": to}).failed
    site.before_edit = lambda: site.edits == 1 and write_files(site.project, {"a": "by hand"})
    assert "T0025" in site.call("rename", {"path": "a", "to": "e"}).text
    assert site.files() == files | {"a": b"by hand"}


def test_a_search_is_for_plain_text_and_says_what_it_left_out(site):
    write_files(
        site.project,
        {
            "src/a.ts": "one\r\nA.*B\r\n",
            "src2/min.js": "x" * 9000 + "a.*b" + "y" * 9000,
            "axb.txt": "axb",
            "image.png": b"\xff a.*b",
            "node_modules/a.js": "a.*b",
            "huge.txt": "a.*b" * 2 * MB,
            "many.txt": f"{'often ' * 10}\n" * 1500,
        },
    )
    first, second, remark = site.call("search", {"text": "a.*b"}).text.split("\n")
    assert first == "src/a.ts:2: A.*B"
    assert re.fullmatch(r"src2/min.js:1: …x{80}a\.\*by{156}…", second)
    assert remark == "[Not searched, being over 5 MB: huge.txt]"
    assert site.call("search", {"text": "a.*b", "path": "src/"}).text == first

    often = {"text": "often", "path": "many.txt"}
    cut = site.call("search", often).text
    assert "Stopped at 1,000 lines" in cut
    skip = int(re.search(r"skip: (\d+)", cut)[1])
    assert f"\nmany.txt:{skip}: " in cut
    assert site.call("search", often | {"skip": skip}).text.startswith(f"many.txt:{skip + 1}: ")


def test_the_manual_is_read_by_page_or_by_search(site):
    pages = [line.partition(":")[0] for line in site.call("docs").text.split("\n")]
    assert len(pages) == 8
    for page in pages:
        text = site.call("docs", {"page": f"{page}.md#top"}).text
        assert text.startswith("# ")
        assert "[Cut" not in text
    found = site.call("docs", {"search": "owned tables"}).text
    assert found.startswith("[From the page definitions]\n### Owned tables")
    assert site.call("docs", {"search": "zeppelin"}).text.startswith("No section")
