"""The commands for shares, evals and the playground."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.base.errors import Code, TentError
from orchestrator.base.shapes.watching import Diagnosis
from orchestrator.cli.asking import Id, Roles, ask, read_standard_input, user_named
from orchestrator.cli.local_files import replacing
from orchestrator.cli.terminal import DIM, GREEN, YELLOW, say
from orchestrator.client.blocking import Client

app = typer.Typer()


@app.command()
def share(
    context: typer.Context,
    id: Id,
    allow_publish: Annotated[
        bool, typer.Option("--allow-publish", help="Let its evals and its playground publish.")
    ] = False,
) -> None:
    """Rebuild on every save, and answer eval files in the project's folder."""
    ask(
        context,
        f"Sharing {id}",
        lambda orchestrator: orchestrator.share(id, allow_publish=allow_publish),
        lambda info: say(f"Sharing {info.project}"),
    )


@app.command()
def unshare(context: typer.Context, id: Id) -> None:
    """Stop watching the project's folder."""
    ask(context, "Unsharing", lambda o: o.unshare(id), lambda _: say(f"{id} is not shared now."))


# So that a source such as `-1 * x` is not taken for an option.
@app.command("eval", context_settings={"ignore_unknown_options": True})
def evaluate(
    context: typer.Context,
    id: Id,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="JavaScript, or - for standard input.")
    ],
    io: Annotated[bool, typer.Option("--io", help="In the playground.")] = False,
) -> None:
    """Run JavaScript in the workspace's page, and print the result."""
    text = read_standard_input() if source == "-" else source
    ask(context, "Running", lambda orchestrator: orchestrator.eval(id, text, io=io), say)


@app.command()
def shot(
    context: typer.Context,
    id: Id,
    file: Annotated[Path, typer.Argument(metavar="FILE.png", help="Replaced if it exists.")],
) -> None:
    """Write a picture of the workspace's page."""

    def call(orchestrator: Client) -> dict[str, Path]:
        picture = orchestrator.shot(id)
        with replacing(file) as into:
            into.write(picture)
        return {"file": file}

    ask(context, "Taking a picture", call, lambda _: say(f"Wrote {file}.", to=sys.stderr))


@app.command()
def inspect(
    context: typer.Context,
    id: Id,
    origin: Annotated[str, typer.Argument(metavar="ORIGIN", help="Such as https://example.com.")],
) -> None:
    """Print a token with which a page at that origin can inspect the preview that it frames."""
    ask(context, "Asking", lambda orchestrator: orchestrator.inspect(id, origin), say)


@app.command()
def diagnose(context: typer.Context, id: Id) -> None:
    """Try the playground's and the output's eval files, from end to end."""

    def call(orchestrator: Client) -> list[Diagnosis]:
        found = orchestrator.diagnose(id)
        if any(one.status == "Failure" for one in found):
            lines = "\n".join(one.line for one in found)
            raise TentError(Code.EVAL_FAILED, lines, f"`tentbox logs {id}` may say why.")
        return found

    def say_found(found: list[Diagnosis]) -> None:
        for one in found:
            say(one.line, GREEN if one.status == "Success" else YELLOW)

    ask(context, "Trying", call, say_found)


@app.command()
def console(
    context: typer.Context,
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Only this workspace's playground.")
    ] = None,
    user: Annotated[
        str | None, typer.Option("--as", metavar="USER", help="Whom the output sees, with an ID.")
    ] = None,
    role: Roles = None,
    launch: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the link, where there is a desktop.")
    ] = True,
) -> None:
    """Open the console, or one playground, with a link that works once."""
    if user is not None and id is None:
        raise typer.BadParameter("--as needs the ID of a workspace.")

    def offer(link: str) -> None:
        say(link)
        if not sys.stdout.isatty():
            return
        say("The link works once, within 10 minutes.", DIM)
        if launch and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            typer.launch(link)

    ask(context, "Asking", lambda o: o.console(id, as_user=user_named(user, role)), offer)
