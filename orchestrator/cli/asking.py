"""What the commands that ask a running orchestrator have in common."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from orchestrator.cli.progress import showing_progress
from orchestrator.cli.terminal import Invocation
from orchestrator.client.connection import Connection, connect

Id = Annotated[str, typer.Argument(metavar="ID", help="The workspace.", show_default=False)]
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
