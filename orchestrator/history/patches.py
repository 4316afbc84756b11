"""Unified diffs of hostile files, within limits on their size and on the work that they take."""

import difflib
import io
import json
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.base.quantities import KB, MB
from orchestrator.base.shapes.turns import Omitted

MAX_TEXT = 2 * MB
MAX_LINES = 100_000
MAX_PATCH = 256 * KB
MAX_TEXT_IN_ALL = 32 * MB
MAX_LINES_IN_ALL = 1_000_000
MAX_PATCHES = 2 * MB

_STEPS = 2_000_000  # a few tenths of a second
_STEPS_IN_ALL = 10_000_000


class NoPatchError(Exception):
    def __init__(self, why: Omitted) -> None:
        self.why: Omitted = why


class Patches:
    """Those of one diff, which share its limits."""

    def __init__(self) -> None:
        self._text_left = MAX_TEXT_IN_ALL
        self._lines_left = MAX_LINES_IN_ALL
        self._room_left = MAX_PATCHES
        self._steps_left = _STEPS_IN_ALL

    def make(self, path: str, old: Iterable[bytes] | None, new: Iterable[bytes] | None) -> str:
        """Of a file's pieces, where None is no file."""
        if min(self._text_left, self._lines_left, self._room_left) <= 0:
            raise NoPatchError("diff too large")
        before, after = self._lines(old or ()), self._lines(new or ())
        matcher = _Matcher(before, after, min(_STEPS, self._steps_left))
        head = f"--- {_label('a', path, old)}\n+++ {_label('b', path, new)}\n"
        patch = head + "".join(_hunks(matcher, before, after))
        self._steps_left -= matcher.steps
        if (size := len(patch.encode())) > MAX_PATCH:
            raise NoPatchError("file too large")
        self._room_left -= size
        if self._room_left < 0:
            raise NoPatchError("diff too large")
        return patch

    def _lines(self, pieces: Iterable[bytes]) -> list[str]:
        content = b""
        for piece in pieces:
            self._text_left -= len(piece)
            content += piece
            if b"\0" in piece:
                raise NoPatchError("binary")
            if len(content) > MAX_TEXT:
                raise NoPatchError("file too large")
        if content.count(b"\n") > MAX_LINES:
            raise NoPatchError("file too large")
        try:
            lines = io.StringIO(content.decode(), newline="\n").readlines()
        except UnicodeDecodeError:
            raise NoPatchError("binary") from None
        self._lines_left -= len(lines)
        return lines


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib can take cubic time. Out of steps, this gives a patch that is right but longer."""

    b2j: dict[str, list[int]]

    def __init__(self, before: Sequence[str], after: Sequence[str], most_steps: int) -> None:
        super().__init__(None, before, after)
        self._before, self._after, self._most_steps = before, after, most_steps
        self.steps = 0

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if self.steps < self._most_steps:
            before, after = self._before[alo:ahi], self._after[blo:bhi]
            # Most edits leave both ends alone, and those are found without a search.
            if same := _alike(before, after):
                return difflib.Match(alo, blo, same)
            if same := _alike(reversed(before), reversed(after)):
                return difflib.Match(alo + len(before) - same, blo + len(after) - same, same)
            steps = sum(3 + len(self.b2j.get(line, ())) for line in before)
            self.steps = min(self.steps + steps, self._most_steps)
            if self.steps < self._most_steps:
                return super().find_longest_match(alo, ahi, blo, bhi)
        return difflib.Match(alo, blo, 0)


def _alike(before: Iterable[str], after: Iterable[str]) -> int:
    count = 0
    for old, new in zip(before, after, strict=False):
        if old != new:
            break
        count += 1
    return count


def _hunks(matcher: _Matcher, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    for group in matcher.get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if tag == "equal" else "-", before[old_start:old_end])
            if tag != "equal":
                yield from _marked("+", after[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")


def _label(side: str, path: str, content: object) -> str:
    """Quoted if it must be, so that no name can pass for lines of the patch."""
    if content is None:
        return "/dev/null"
    return f"{side}/{path}" if path.isprintable() else json.dumps(f"{side}/{path}")
