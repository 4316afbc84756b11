"""Checks what a turn is asked to do, before anything is made for it."""

import re
from collections.abc import Mapping

import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.project_files import list_files
from orchestrator.base.shapes.turns import Amounts
from orchestrator.base.text import SURROGATE, is_one_line
from orchestrator.turns.site import Site

MAX_MESSAGE = 100_000
MAX_ROUNDS = 20
MAX_THREAD = 200
MAX_UNITS = 20

_UNIT = re.compile(r"[\w.-]{1,64}", re.ASCII)


def checked_message(message: object) -> str:
    if not isinstance(message, str) or not message.strip() or SURROGATE.search(message):
        raise TentError(
            Code.BAD_INPUT, "The message is empty, or no text.", "Say what is to be done."
        )
    if len(message) > MAX_MESSAGE:
        fix = "Put long texts in the project's files."
        raise TentError(Code.TOO_LARGE, f"The message has over {MAX_MESSAGE:,} characters.", fix)
    return message


def checked_amounts(amounts: object, what: str) -> Amounts:
    if (
        isinstance(amounts, Mapping)
        and len(amounts) <= MAX_UNITS
        and all(
            isinstance(unit, str) and _UNIT.fullmatch(unit) and _is_amount(amount)
            for unit, amount in amounts.items()
        )
    ):
        return dict(amounts)
    fix = f'Give up to {MAX_UNITS} units with numbers from 0, as in {{"tokensOut": 100000}}.'
    raise TentError(Code.BAD_INPUT, f"{amounts!r:.200} cannot be {what}.", fix)


def check_options(thread: object, rounds: object, then: object) -> None:
    is_name = isinstance(thread, str) and 0 < len(thread) <= MAX_THREAD and thread.isprintable()
    if thread is not None and not is_name:
        fix = f"Give 1 to {MAX_THREAD} printable characters."
        raise TentError(Code.BAD_INPUT, f"{thread!r:.80} is not the name of a thread.", fix)
    if type(rounds) is not int or not 0 < rounds <= MAX_ROUNDS:
        fix = f"Give a number from 1 to {MAX_ROUNDS}."
        raise TentError(Code.BAD_INPUT, f"A turn cannot have {rounds!r:.80} rounds.", fix)
    if then not in (None, "refuse", "stop"):
        fix = 'Give "refuse" or "stop", or leave it out to queue.'
        raise TentError(Code.BAD_INPUT, f"`then` cannot be {then!r:.80}.", fix)


async def pointing(site: Site, at: object) -> str:
    """What `at` adds to a message. It comes from the project's page, so it may say anything."""
    match at:
        case None:
            return ""
        case {"screen": str(screen), **rest} if rest.keys() <= {"place"}:
            place = rest.get("place")
        case _:
            raise _not_inspected(f"{at!r:.200} is not a screen and a place.")
    files = {
        file.path: file.size for file in await trio.to_thread.run_sync(list_files, site.project)
    }
    bundle = await site.engine.bundle()
    definitions = bundle.description.definitions if bundle else None
    is_page = screen in files and screen.lower().endswith((".html", ".htm"))
    if not (is_page or (definitions and screen in definitions.screens)) or not is_one_line(screen):
        raise _not_inspected(f"The project has no screen {screen[:80]!r}.")
    match place:
        case None:
            return f"\n\nThe person points at the screen {screen}."
        case {"file": str(file), "from": int(start), "to": int(end), **rest} if not rest:
            if file not in files or not is_one_line(file):
                raise _not_inspected(f"The project has no file {file[:200]!r}.")
            if not 0 <= start <= end < files[file]:  # No file has more UTF-16 units than bytes.
                raise _not_inspected(f"{file} has no tag at that place.")
            tag = f"{file}:{start:d}-{end:d}"
            return f"\n\nThe person points at the tag {tag} of the source of the screen {screen}."
    raise _not_inspected(f"{place!r:.200} is not a place.")


def _is_amount(amount: object) -> bool:
    return type(amount) in (int, float) and isinstance(amount, int | float) and 0 <= amount < 1e18


def _not_inspected(message: str) -> TentError:
    fix = "Give `at` as inspect reports it: {screen, place: {file, from, to}}."
    return TentError(Code.BAD_INPUT, message, fix)
