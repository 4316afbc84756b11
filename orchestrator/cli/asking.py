"""What the commands that ask a running orchestrator have in common."""

import json
import sys
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.base.text import decode
from orchestrator.cli.progress import showing_progress
from orchestrator.cli.terminal import Invocation
from orchestrator.client.blocking import Client

Id = Annotated[str, typer.Argument(metavar="ID", help="The workspace.", show_default=False)]
Limit = Annotated[int, typer.Option(metavar="N", help="Show at most this many.")]
Live = Annotated[bool, typer.Option("--live", help="The live side's.")]
Roles = Annotated[
    list[str] | None, typer.Option("--role", metavar="ROLE", help="A role of the user's.")
]
OnlyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this workspace's.")]

T = TypeVar("T")


def ask(
    context: typer.Context,
    doing: str,
    call: Callable[[Client], T],
    for_people: Callable[[T], object],
) -> T:
    invocation: Invocation = context.obj
    home, workspace = invocation.home, context.params.get("id")
    with invocation.client() as orchestrator, showing_progress(home, doing, workspace):
        value = call(orchestrator)
    invocation.terminal.answer(value, for_people)
    return value


def user_named(user: str | None, roles: list[str] | None, option: str = "--as") -> Caller | None:
    if user is None and roles:
        raise TentError(Code.BAD_INPUT, "Only a user has roles.", f"Name one with {option}.")
    return None if user is None else Caller(user, tuple(roles or ()))


def read_standard_input() -> str:
    try:
        return decode(sys.stdin.buffer.read())
    except ValueError as error:
        message = f"Standard input cannot be read: {error}."
        raise TentError(Code.BAD_INPUT, message, "Send UTF-8.") from None


def json_argument(argument: str) -> object:
    """`-` reads standard input, and no text at all is None."""

    def refuse(constant: str) -> None:
        raise ValueError(f"it has no {constant}")

    text = read_standard_input() if argument == "-" else argument
    try:
        return json.loads(text, parse_constant=refuse) if text.strip() else None
    except (ValueError, RecursionError) as error:
        fix = """Quote it for the shell, as in '{"body": "Hello"}'."""
        raise TentError(Code.BAD_INPUT, f"The input is not JSON: {error}.", fix) from None
