"""Answers for a model: never longer than the cap, and never cut in silence."""

import json
from collections.abc import Iterable, Sequence

from orchestrator.base.errors import TentError
from orchestrator.base.text import printable

MAX_ANSWER = 30_000
# What a tool may fill. The rest is for the remarks around that.
ROOM = MAX_ANSWER - 4_000
MAX_LINE = 4_000


def cut(text: str, rest: str, room: int = ROOM) -> str:
    """`rest` says how to get what is left out."""
    if len(text) <= room:
        return text
    return f"{text[:room]}\n[Cut after {room:,} of {len(text):,} characters. {rest}]"


def fitting(lines: Iterable[str]) -> list[str]:
    """The first ones, as far as there is room."""
    taken, left = [], ROOM
    for line in lines:
        left -= len(line) + 1
        if left < 0:
            break
        taken.append(line)
    return taken


def shown(line: str) -> str:
    """A line that a box or the project may have written."""
    line = printable(line[: 2 * MAX_LINE])
    return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]} [line cut]"


def paged(lines: Sequence[str], skip: int) -> str:
    """For a tool that takes `skip`."""
    taken = fitting(map(shown, lines[skip:]))
    if not taken:
        return f"[There are only {len(lines):,} lines, so `skip` leaves none.]"
    if (end := skip + len(taken)) < len(lines):
        taken.append(f"[Cut after line {end} of {len(lines)}. Call again with skip: {end}.]")
    return "\n".join(taken)


def as_json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def explained(error: TentError) -> str:
    findings = (finding for finding in error.findings if finding != error.to_finding())
    text = "\n".join(map(str, (error.to_finding(), *findings)))
    return cut(printable(text), "`check` has all the findings.")
