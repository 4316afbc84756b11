"""The tools that say how things stand: the check, the logs and the history."""

from datetime import UTC, datetime
from typing import Annotated

import trio
from pydantic import Field

from orchestrator.base.errors import errors_among
from orchestrator.base.shapes.data import Letter
from orchestrator.base.shapes.turns import Point, ToolAnswer
from orchestrator.base.shapes.watching import LogLine
from orchestrator.base.text import counted
from orchestrator.evals.output_console import Entry
from orchestrator.turns.tools.answers import fitting, paged, shown
from orchestrator.turns.tools.reading import is_within
from orchestrator.turns.tools.use import Skip, Use, Within
from orchestrator.turns.tools.worksite import Notes, Worksite

LETTERS = 20
MOST_POINTS = 10_000

_WHY = {
    "save": "saved",
    "before": "before the turn",
    "after": "after the turn",
    "back": "gone back to",
    "overwritten": "saved before going back",
    "publish": "saved to be published",
}


class Check(Use):
    """Check the project as it is now: build errors, type errors, and table changes that would
    lose data. Each finding has its place and a fix. Use it after your edits."""

    path: Within = ""
    skip: Skip = 0

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        findings = await site.check()
        errors = errors_among(findings)
        verdict = f"failed, with {counted(len(errors), 'error')}" if errors else "passed"
        lines = [
            str(finding)
            for finding in sorted(findings, key=lambda finding: finding.level != "error")
            if not self.path or (finding.where and is_within(finding.where.file, self.path))
        ]
        parts = [f"The check {verdict}.", *([paged(lines, self.skip)] if lines else [])]
        if elsewhere := len(findings) - len(lines):
            parts.append(f"[Not shown: {counted(elsewhere, 'finding')} outside `path`.]")
        return ToolAnswer("\n".join(parts), failed=bool(errors))


class Logs(Use):
    """Read the latest lines, oldest first, of what the builds, the server and the functions
    printed, the console of the page that `eval` and `shot` use, and the letters in the test
    mailbox."""

    text: Annotated[str, Field(description="Only lines that hold this, in any letter case")] = ""
    limit: Annotated[int, Field(ge=1, description="How many lines; 100 if left out")] = 100
    skip: Annotated[Skip, Field(description="Newest lines to leave out, to go further back")] = 0

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        letters = await site.holdings.mail.letters(LETTERS)
        lines = await site.read_log() + [_of_the_page(e) for e in site.evaluator.console.entries]
        return ToolAnswer(await trio.to_thread.run_sync(self._shown, lines, letters))

    def _shown(self, lines: list[LogLine], letters: list[Letter]) -> str:
        in_order = sorted([*lines, *map(_of_a_letter, letters[::-1])], key=lambda line: line.time)
        spelled = (f"{_clock(line.time)} {line.source}: {line.text}" for line in in_order[::-1])
        sought = self.text.lower()
        found = [line for line in spelled if sought in line.lower()][self.skip :]
        taken = fitting(map(shown, found[: self.limit]))
        if older := len(found) - len(taken):
            rest = f"Call again with skip: {self.skip + len(taken)}."
            taken.append(f"[Cut: {counted(older, 'older line')}. {rest}]")
        return "\n".join(reversed(taken)) or "There are no such lines."


class History(Use):
    """List the project's saved points, newest first. Only the person can go back to one."""

    limit: Annotated[int, Field(ge=1, description="How many points; 20 if left out")] = 20
    skip: Skip = 0

    async def answer(self, site: Worksite, notes: Notes) -> ToolAnswer:
        end = self.skip + self.limit
        points = (await site.list_points(min(end + 1, MOST_POINTS)))[::-1]
        taken = fitting(shown(_of_a_point(point)) for point in points[self.skip : end])
        if (seen := self.skip + len(taken)) < len(points):
            taken.append(f"[Cut: there are older points. Call again with skip: {seen}.]")
        return ToolAnswer("\n".join(taken) or "There are no such points.")


def _of_a_point(point: Point) -> str:
    name = point.name and repr(point.name)
    words = (str(point.id), point.time, _WHY.get(point.why, point.why), point.turn, name)
    return " ".join(filter(None, words))


def _of_the_page(entry: Entry) -> LogLine:
    where = entry.get("where")
    place = f" ({where['file']}:{where['line']}:{where['column']})" if where else ""
    return LogLine(entry["time"], "page", f"{entry['level']}: {entry['text']}{place}")


def _of_a_letter(letter: Letter) -> LogLine:
    text = f"To {', '.join(letter.to)}: {letter.subject}\n{letter.text or letter.html}"
    return LogLine(datetime.fromisoformat(letter.time).timestamp(), "mail", text)


def _clock(seconds: float) -> str:
    # The time of a console's entry is a box's claim, and may be any number.
    return datetime.fromtimestamp(seconds % 86400, UTC).strftime("%H:%M:%S")
