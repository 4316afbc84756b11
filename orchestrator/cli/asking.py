"""What the commands that ask a running orchestrator have in common."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import decode
from orchestrator.cli.progress import showing_progress
from orchestrator.cli.terminal import Invocation
from orchestrator.client.connection import Connection, connect

Id = Annotated[str, typer.Argument(metavar="ID", help="The workspace.", show_default=False)]
Limit = Annotated[int, typer.Option(metavar="N", help="Show at most this many.")]
Live = Annotated[bool, typer.Option("--live", help="The live side's.")]
Roles = Annotated[
    list[str] | None, typer.Option("--role", metavar="ROLE", help="A role of the user's.")
]
OnlyId = Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this workspace's.")]


def ask(
    context: typer.Context,
    doing: str,
    call: Callable[[Connection], Any],
    for_people: Callable[[Any], object],
) -> None:
    invocation: Invocation = context.obj
    home, workspace = invocation.home, context.params.get("id")
    with connect(home) as orchestrator, showing_progress(home, doing, workspace):
        value = call(orchestrator)
    invocation.terminal.answer(value, for_people)


def read_standard_input() -> str:
    try:
        return decode(sys.stdin.buffer.read())
    except ValueError as error:
        message = f"Standard input cannot be read: {error}."
        raise TentError(Code.BAD_INPUT, message, "Send UTF-8.") from None
