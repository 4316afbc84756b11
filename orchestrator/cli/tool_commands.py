"""`tools` and `tool`."""

from typing import Annotated

import typer

from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.cli.asking import Id, ask, json_argument
from orchestrator.cli.terminal import BOLD, DIM, RED, say

app = typer.Typer()


@app.command()
def tools(context: typer.Context) -> None:
    """List an agent's tools. --json has the schemas of their arguments."""

    def say_tools(all: list[Tool]) -> None:
        for one in all:
            say(f"{one.name}({', '.join(one.schema.get('properties', ()))})", BOLD)
            for line in one.description.splitlines():
                say(f"  {line}".rstrip())

    ask(context, "Listing", lambda orchestrator: orchestrator.tools(), say_tools)


@app.command()
def tool(
    context: typer.Context,
    id: Id,
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `tools` shows it.")],
    arguments: Annotated[
        str, typer.Argument(metavar="[JSON]", help="Its arguments. `-` reads standard input.")
    ] = "",
) -> None:
    """Use one of an agent's tools, and print what the agent would be told."""

    def say_answer(answer: ToolAnswer) -> None:
        say(answer.text, RED if answer.failed else "")
        if answer.png:
            say("--json has the picture.", DIM)

    given = json_argument(arguments)
    if ask(context, f"Using {name}", lambda o: o.tool(id, name, given), say_answer).failed:
        raise typer.Exit(1)
