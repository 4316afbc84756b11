import random
import subprocess

import pytest

from orchestrator.base.shapes.turns import FileDiff
from orchestrator.history import patches

LINES = [
    b"a\n",
    b"b\n",
    b"\n",
    b"a\r\n",
    b"\r",
    b"--- a/x\n",
    b"@@\n",
    b"\xef\xbb\xbf",
    b"\x0c",
    b"c",
]


def diff_of(attic, old, new):
    return attic.archive.diff(attic.save_only(old), attic.save_only(new))


def check_that_git_can_apply(attic, old, new):
    patch = "".join(one.patch for one in diff_of(attic, old, new))
    attic.save_only(old)
    command = ["git", "apply", "--whitespace=nowarn"]
    subprocess.run(command, input=patch.encode(), cwd=attic.project, check=True)
    assert attic.files() == new
    return patch


def test_a_diff_has_a_unified_patch_for_each_text_in_the_order_of_paths(attic):
    old = {"b": b"1\n2\n", "gone": b"x", "latin": b"\xe9", "same": b""}
    new = {"b": b"1\n3\n", "a\n+b": b"", "latin": b"e", "same": b"", "z": b"\0"}
    assert diff_of(attic, old, new) == [
        FileDiff("a\n+b", "added", '--- /dev/null\n+++ "b/a\\n+b"\n'),
        FileDiff("b", "changed", "--- a/b\n+++ b/b\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n"),
        FileDiff(
            "gone",
            "removed",
            "--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n\\ No newline at end of file\n",
        ),
        FileDiff("latin", "changed", None, "binary"),
        FileDiff("z", "added", None, "binary"),
    ]


@pytest.mark.parametrize("steps", [0, 100, 10**6])
def test_a_patch_is_right_however_early_its_search_ends(attic, monkeypatch, steps):
    monkeypatch.setattr(patches, "_STEPS", steps)
    chance = random.Random(steps)

    def edited(lines):
        return [chance.choice([line] * 6 + [b"", chance.choice(LINES) + line]) for line in lines]

    texts = {f"f{n}": chance.choices(LINES, k=chance.randint(0, 40)) for n in range(100)}
    old = {path: b"".join(lines) for path, lines in texts.items()}
    check_that_git_can_apply(attic, old, {path: b"".join(edited(texts[path])) for path in texts})


def test_a_text_that_would_keep_difflib_busy_for_hours_gets_its_patch(attic):
    lines = [b"%d\n" % (n % 101) for n in range(15_000)]
    check_that_git_can_apply(attic, {"a": b"".join(lines)}, {"a": b"-\n".join(lines)})


def test_a_small_edit_of_a_long_and_repetitive_file_has_a_short_patch(attic):
    half = b"".join(b"%d\n" % (n % 101) for n in range(20_000))
    assert len(check_that_git_can_apply(attic, {"a": half * 2}, {"a": half + b"x\n" + half})) < 99


def test_what_is_over_a_limit_is_listed_without_a_patch_and_says_why(attic):
    large = {
        "a": b"x" * (patches.MAX_TEXT + 1),
        "b": b"\n" * (patches.MAX_LINES + 1),
        "c": b"x" * patches.MAX_PATCH,
    }
    many = {f"d{n}": b"x" * (patches.MAX_PATCH - 100) for n in range(10)}
    diffs = diff_of(attic, {}, large | many)
    reasons = ["file too large"] * 3 + [None] * 8 + ["diff too large"] * 2
    assert [one.omitted for one in diffs] == reasons
    assert [one.patch is None for one in diffs] == [bool(reason) for reason in reasons]
