"""The commands that ask a running orchestrator."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.base.errors import Code, Finding, TentError
from orchestrator.base.quantities import MB
from orchestrator.base.text import decode
from orchestrator.cli.progress import showing_progress
from orchestrator.cli.terminal import GREEN, Invocation, log_line, say, say_findings, say_table
from orchestrator.client.connection import Connection, connect

MAX_COLLECTED = 16 * MB

app = typer.Typer()
box = typer.Typer(help="Look at boxes, and run commands in them.")
app.add_typer(box, name="box")

Id = Annotated[str, typer.Argument(metavar="ID", help="The workspace.", show_default=False)]


def _ask(
    context: typer.Context,
    doing: str,
    call: Callable[[Connection], Any],
    for_people: Callable[[Any], object],
) -> None:
    invocation: Invocation = context.obj
    with connect(invocation.home) as orchestrator, showing_progress(invocation.home, doing):
        value = call(orchestrator)
    invocation.terminal.answer(value, for_people)


def _say_info(info: dict[str, Any]) -> None:
    for key in ("id", "url", "playground", "project", "state", "version", "owner"):
        say(f"{key:11}{info[key] or '-'}")
    say(f"{'shared':11}{'yes' if info['shared'] else 'no'}")
    say_findings(map(Finding.from_json, info["findings"]))


def _say_verdict(verdict: dict[str, Any], headline: str) -> None:
    say_findings(map(Finding.from_json, verdict["findings"]))
    say(headline, GREEN)


@app.command()
def create(
    context: typer.Context,
    id: Id,
    from_dir: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Copy this folder.")
    ] = None,
    template: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy static, react or server.")
    ] = None,
    owner: Annotated[str | None, typer.Option(metavar="USER", help="Whose it is.")] = None,
    role: Annotated[
        list[str] | None, typer.Option("--role", metavar="ROLE", help="A role of the owner's.")
    ] = None,
) -> None:
    """Make a workspace, and build it."""
    if from_dir is not None and template is not None:
        raise typer.BadParameter("Give --from or --template, not both.")

    def call(orchestrator: Connection) -> Any:
        folder = from_dir and context.obj.home.project_folder(from_dir)
        return orchestrator.create(
            id, template=template, from_dir=folder, owner=owner, roles=role or ()
        )

    _ask(context, f"Creating {id}", call, _say_info)


@app.command()
def ls(context: typer.Context) -> None:
    """List the workspaces."""

    def row(info: dict[str, Any]) -> list[object]:
        errors = sum(finding["level"] == "error" for finding in info["findings"])
        return [info["id"], info["state"], info["version"], errors, info["url"]]

    head = ("ID", "STATE", "VERSION", "ERRORS", "URL")
    _ask(context, "Listing", Connection.ls, lambda infos: say_table(head, map(row, infos)))


@app.command()
def info(context: typer.Context, id: Id) -> None:
    """Show a workspace's addresses, folder, version and findings."""
    _ask(context, "Asking", lambda orchestrator: orchestrator.info(id), _say_info)


@app.command()
def url(
    context: typer.Context,
    id: Id,
    live: Annotated[bool, typer.Option("--live", help="The live side's.")] = False,
) -> None:
    """Print a workspace's address."""
    _ask(context, "Asking", lambda orchestrator: orchestrator.url(id, live=live), say)


@app.command()
def rm(context: typer.Context, id: Id) -> None:
    """Remove a workspace, its boxes and its files. A folder served in place stays."""
    _ask(context, f"Removing {id}", lambda o: o.rm(id), lambda _: say(f"Removed {id}."))


@app.command()
def build(context: typer.Context, id: Id) -> None:
    """Build the project, and serve the new version if it is good."""
    _ask(
        context,
        f"Building {id}",
        lambda orchestrator: orchestrator.build(id),
        lambda verdict: _say_verdict(verdict, f"Serving version {verdict['version']}."),
    )


@app.command()
def check(context: typer.Context, id: Id) -> None:
    """Report the project's findings, type errors included."""
    _ask(
        context,
        f"Checking {id}",
        lambda orchestrator: orchestrator.check(id),
        lambda verdict: _say_verdict(verdict, "The check passed."),
    )


@app.command()
def logs(context: typer.Context, id: Id) -> None:
    """Print what a workspace's builds and boxes printed."""

    def say_lines(lines: list[dict[str, Any]]) -> None:
        for line in lines:
            say(log_line(line["time"], line["source"], line["text"]))

    _ask(context, "Asking", lambda orchestrator: orchestrator.logs(id), say_lines)


@app.command()
def share(context: typer.Context, id: Id) -> None:
    """Rebuild on every save, and answer eval files in the project's folder."""
    _ask(context, f"Sharing {id}", lambda o: o.share(id), lambda i: say(f"Sharing {i['project']}"))


@app.command()
def unshare(context: typer.Context, id: Id) -> None:
    """Stop watching the project's folder."""
    _ask(context, "Unsharing", lambda o: o.unshare(id), lambda _: say(f"{id} is not shared now."))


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
    try:
        text = decode(sys.stdin.buffer.read()) if source == "-" else source
    except ValueError as error:
        message = f"Standard input cannot be read: {error}."
        raise TentError(Code.BAD_INPUT, message, "Send UTF-8.") from None
    _ask(context, "Running", lambda orchestrator: orchestrator.eval(id, text, io=io), say)


@box.command("ls")
def box_ls(
    context: typer.Context,
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this workspace's.")] = None,
) -> None:
    """List the boxes."""

    def say_boxes(boxes: list[dict[str, str]]) -> None:
        rows = ([one["id"][:12], one["workspace"], one["kind"], one["state"]] for one in boxes)
        say_table(("BOX", "WORKSPACE", "KIND", "STATE"), rows)

    _ask(context, "Listing", lambda orchestrator: orchestrator.box_ls(id), say_boxes)


@box.command("exec")
def box_exec(
    context: typer.Context,
    id: Id,
    command: Annotated[list[str], typer.Argument(metavar="-- CMD…", help="What to run.")],
) -> None:
    """Run a command in the build box, and pass on its output and exit code."""
    invocation: Invocation = context.obj
    collected = {"stdout": bytearray(), "stderr": bytearray()}

    def on_output(stream: str, data: bytes) -> None:
        if invocation.terminal.as_json:
            collected[stream] += data[: MAX_COLLECTED - len(collected[stream])]
        else:
            target = sys.stdout.buffer if stream == "stdout" else sys.stderr.buffer
            target.write(data)
            target.flush()

    with connect(invocation.home) as orchestrator:
        code = orchestrator.box_exec(id, command, on_output)
    texts = {stream: data.decode(errors="replace") for stream, data in collected.items()}
    invocation.terminal.answer({"exit": code, **texts}, lambda _: None)
    raise typer.Exit(code)
