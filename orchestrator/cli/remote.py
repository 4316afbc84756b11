"""The commands on workspaces, which ask a running orchestrator."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.base.errors import Finding
from orchestrator.base.quantities import format_size
from orchestrator.cli import (
    box_commands,
    data_commands,
    eval_commands,
    history_commands,
    settings_commands,
    turn_commands,
    watch_commands,
)
from orchestrator.cli.asking import Id, Live, Roles, ask
from orchestrator.cli.terminal import GREEN, say, say_findings, say_table
from orchestrator.client.connection import Connection

app = typer.Typer()
app.add_typer(eval_commands.app)
app.add_typer(data_commands.app)
app.add_typer(history_commands.app)
app.add_typer(turn_commands.app)
app.add_typer(watch_commands.app)
app.add_typer(settings_commands.env, name="env")
app.add_typer(settings_commands.secret, name="secret")
app.add_typer(settings_commands.allow, name="allow")
app.add_typer(box_commands.app, name="box")


def _say_info(info: dict[str, Any]) -> None:
    for key in ("id", "url", "playground", "project", "state", "version", "owner"):
        say(f"{key:11}{info[key] or '-'}")
    if info.get("title", info["id"]) != info["id"]:
        say(f"{'title':11}{info['title']}")
    if info.get("progress"):
        say(f"{'progress':11}{info['progress']}")
    say(f"{'shared':11}{'yes' if info['shared'] else 'no'}")
    for side, used in info.get("usage", {}).items():
        if any(used.values()):
            say(f"{f'{side} side':11}{_usage(used)}")
    say_findings(map(Finding.from_json, info["findings"]))


def _usage(used: dict[str, Any]) -> str:
    return (
        f"requests {used['requests']:,}, calls {used['calls']:,},"
        f" in {format_size(used['bytes_in'])}, out {format_size(used['bytes_out'])},"
        f" builds {used['build_seconds']:,.1f} s, boxes {used['box_seconds']:,.0f} s"
    )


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
        str | None, typer.Option(metavar="NAME", help="Copy static, react, server or guestbook.")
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

    ask(context, f"Creating {id}", call, _say_info)


@app.command()
def ls(context: typer.Context) -> None:
    """List the workspaces."""

    def row(info: dict[str, Any]) -> list[object]:
        errors = sum(finding["level"] == "error" for finding in info["findings"])
        return [info["id"], info["state"], info["version"], errors, info["url"]]

    head = ("ID", "STATE", "VERSION", "ERRORS", "URL")
    ask(context, "Listing", Connection.ls, lambda infos: say_table(head, map(row, infos)))


@app.command()
def info(context: typer.Context, id: Id) -> None:
    """Show a workspace's addresses, folder, version and findings."""
    ask(context, "Asking", lambda orchestrator: orchestrator.info(id), _say_info)


@app.command()
def url(
    context: typer.Context,
    id: Id,
    live: Live = False,
    path: Annotated[
        str | None, typer.Option("--path", metavar="PATH", help="Of a page, such as /cart.")
    ] = None,
    user: Annotated[
        str | None,
        typer.Option("--as", metavar="USER", help="Make a link that signs this user in, once."),
    ] = None,
    role: Roles = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="How long the link waits to be used: 10m unless given."),
    ] = None,
) -> None:
    """Print a workspace's address, or a signed link to it."""

    def call(orchestrator: Connection) -> Any:
        return orchestrator.url(
            id, live=live, path=path, as_user=user, roles=role or (), expires=expires
        )

    ask(context, "Asking", call, say)


@app.command()
def rm(context: typer.Context, id: Id) -> None:
    """Remove a workspace, its boxes and its files. A folder served in place stays."""
    ask(context, f"Removing {id}", lambda o: o.rm(id), lambda _: say(f"Removed {id}."))


@app.command()
def build(context: typer.Context, id: Id) -> None:
    """Build the project, and serve the new version if it is good."""
    ask(
        context,
        f"Building {id}",
        lambda orchestrator: orchestrator.build(id),
        lambda verdict: _say_verdict(verdict, f"Serving version {verdict['version']}."),
    )


@app.command()
def check(context: typer.Context, id: Id) -> None:
    """Report the project's findings, type errors included."""
    ask(
        context,
        f"Checking {id}",
        lambda orchestrator: orchestrator.check(id),
        lambda verdict: _say_verdict(verdict, "The check passed."),
    )


@app.command()
def export(
    context: typer.Context,
    id: Id,
    file: Annotated[Path, typer.Argument(metavar="FILE.tar", help="Replaced if it exists.")],
) -> None:
    """Write a workspace's files as a tar file."""

    def say_exported(exported: dict[str, Any]) -> None:
        say_findings(map(Finding.from_json, exported["findings"]), to=sys.stderr)
        say(f"Wrote {exported['file']}.", to=sys.stderr)

    ask(context, f"Exporting {id}", lambda o: o.export(id, file), say_exported)


@app.command()
def sleep(context: typer.Context, id: Id) -> None:
    """Remove a workspace's boxes now. The next request wakes it."""
    ask(context, "Stopping", lambda o: o.sleep(id), lambda i: say(f"{id} is {i['state']}."))


@app.command()
def wake(context: typer.Context, id: Id) -> None:
    """Start a workspace's room, or its build box if it has no server."""
    ask(context, f"Waking {id}", lambda o: o.wake(id), lambda i: say(f"{id} is {i['state']}."))
