"""All that the command prints: for people, or as one JSON object."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO, TypeVar

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.home import Home
from orchestrator.base.plain import plain
from orchestrator.base.text import printable
from orchestrator.client.blocking import Client

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"
_LEVELS = {"error": RED, "warning": YELLOW, "note": CYAN}

T = TypeVar("T")


def rendered(text: str, style: str, stream: TextIO) -> str:
    """Everything for people passes here, so no control character from a box gets through."""
    if style and stream.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{style}m{printable(text)}\x1b[0m"
    return printable(text)


def say(text: str, style: str = "", *, to: TextIO | None = None) -> None:
    stream = to or sys.stdout
    line = rendered(text, style, stream) + "\n"  # in one write, or a log line could get between
    encoding = stream.encoding or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[str(cell or "-") for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        say("  ".join(map(str.ljust, row, widths)).rstrip(), "" if number else BOLD)


def say_fields(fields: Mapping[str, object]) -> None:
    for name, value in fields.items():
        say(f"{name:11}{value or '-'}")


def on_one_line(value: str) -> str:
    """As it is or, where that would mislead, as a JSON string."""
    is_plain = value.isprintable() and value == value.strip() and value[:1] not in ("", '"')
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def say_findings(findings: Iterable[Finding], *, to: TextIO | None = None) -> None:
    for finding in findings:
        say(str(finding), _LEVELS[finding.level], to=to)


def log_line(when: float, source: str, text: str) -> str:
    return f"{time.strftime('%H:%M:%S', time.localtime(when))} {source:7} {text}"


@dataclass(frozen=True, slots=True)
class Terminal:
    as_json: bool

    def answer(self, value: T, for_people: Callable[[T], object]) -> None:
        if self.as_json:
            _print_json({"ok": True, "value": value})
        else:
            for_people(value)

    def fail(self, error: TentError) -> None:
        if self.as_json:
            _print_json({"ok": False, "error": error.to_json()})
        elif error.code is Code.EVAL_FAILED:
            say(error.message, RED)  # it is the result, as its file would hold it
        else:
            say_findings((f for f in error.findings if f != error.to_finding()), to=sys.stderr)
            say(f"error {error.code}: {error.message}", RED, to=sys.stderr)
            say(f"  fix: {error.fix}", to=sys.stderr)


@dataclass(frozen=True, slots=True)
class Invocation:
    home: Home
    terminal: Terminal

    def client(self) -> Client:
        return Client(home=self.home.path)


def to_json(value: object) -> str:
    # Escaping leaves DEL alone, which a terminal should not get either.
    return json.dumps(value, default=plain).replace("\x7f", "\\u007f")


def _print_json(answer: dict[str, Any]) -> None:
    print(to_json(answer), flush=True)
