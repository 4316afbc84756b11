"""The commands on workspaces, which ask a running orchestrator."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.base.quantities import format_size
from orchestrator.base.shapes.quotas import OwnerQuotas, Use
from orchestrator.base.shapes.workspaces import Counts, Info, Verdict
from orchestrator.cli import (
    box_commands,
    data_commands,
    eval_commands,
    file_commands,
    history_commands,
    publish_commands,
    settings_commands,
    tool_commands,
    turn_commands,
    watch_commands,
)
from orchestrator.cli.asking import Id, Live, Roles, ask, user_named
from orchestrator.cli.local_files import opened
from orchestrator.cli.terminal import GREEN, say, say_fields, say_findings, say_table
from orchestrator.client.blocking import Client

app = typer.Typer()
app.add_typer(file_commands.app)
app.add_typer(eval_commands.app)
app.add_typer(data_commands.app)
app.add_typer(history_commands.app)
app.add_typer(turn_commands.app)
app.add_typer(tool_commands.app)
app.add_typer(publish_commands.app)
app.add_typer(watch_commands.app)
app.add_typer(settings_commands.env, name="env")
app.add_typer(settings_commands.secret, name="secret")
app.add_typer(settings_commands.allow, name="allow")
app.add_typer(box_commands.app, name="box")


def _say_info(info: Info) -> None:
    keys = ("id", "url", "playground", "project", "state", "version", "owner")
    say_fields({key: getattr(info, key) for key in keys})
    if info.title not in ("", info.id):
        say_fields({"title": info.title})
    if info.progress:
        say_fields({"progress": info.progress})
    live = info.live_version and f"{info.live_version} at {info.live_url}"
    say_fields({"shared": "yes" if info.shared else "no", "live": live})
    say_fields({f"{side} side": _usage(one) for side, one in info.usage.items() if one != Counts()})
    say_findings(info.findings)


def _usage(used: Counts) -> str:
    return (
        f"requests {used.requests:,}, calls {used.calls:,},"
        f" in {format_size(used.bytes_in)}, out {format_size(used.bytes_out)},"
        f" builds {used.build_seconds:,.1f} s, boxes {used.box_seconds:,.0f} s"
    )


def _say_verdict(verdict: Verdict, headline: str) -> None:
    say_findings(verdict.findings)
    say(headline, GREEN)


@app.command()
def create(
    context: typer.Context,
    id: Id,
    from_dir: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Copy this folder.")
    ] = None,
    template: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy one of `tentbox templates`.")
    ] = None,
    archive: Annotated[
        Path | None, typer.Option(metavar="FILE.tar", help="Unpack this. `-` reads standard input.")
    ] = None,
    owner: Annotated[str | None, typer.Option(metavar="USER", help="Whose it is.")] = None,
    role: Annotated[
        list[str] | None, typer.Option("--role", metavar="ROLE", help="A role of the owner's.")
    ] = None,
) -> None:
    """Make a workspace, and build it."""
    if [from_dir, template, archive].count(None) < 2:
        raise typer.BadParameter("Give only one of --from, --template and --archive.")
    whose = user_named(owner, role, "--owner")

    def call(orchestrator: Client) -> Info:
        with contextlib.nullcontext() if archive is None else opened(archive) as tar:
            return orchestrator.create(
                id, template=template, from_dir=from_dir, archive=tar, owner=whose
            )

    ask(context, f"Creating {id}", call, _say_info)


@app.command()
def templates(context: typer.Context) -> None:
    """List the templates that `create` takes."""
    ask(context, "Listing", lambda o: o.templates(), lambda names: say("\n".join(names)))


@app.command()
def quotas(
    context: typer.Context,
    owner: Annotated[str, typer.Argument(metavar="OWNER", help="As `info` shows it.")],
) -> None:
    """Show what an owner has, and may have."""

    def row(name: str, use: Use, spell: Callable[[int], str] = str) -> tuple[str, ...]:
        return name, spell(use.used), "none" if use.limit is None else spell(use.limit)

    def say_quotas(has: OwnerQuotas) -> None:
        rows = [
            row("workspaces", has.workspaces),
            row("boxes", has.boxes),
            row("disk", has.disk, format_size),
            row("turns", has.turns),
        ]
        say_table(("QUOTA", "USED", "LIMIT"), rows)

    ask(context, "Asking", lambda orchestrator: orchestrator.quotas(owner), say_quotas)


@app.command()
def ls(context: typer.Context) -> None:
    """List the workspaces."""

    def row(info: Info) -> list[object]:
        errors = sum(finding.level == "error" for finding in info.findings)
        return [info.id, info.state, info.version, errors, info.url, info.live_version]

    head = ("ID", "STATE", "VERSION", "ERRORS", "URL", "LIVE")
    ask(context, "Listing", lambda o: o.ls(), lambda infos: say_table(head, map(row, infos)))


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

    def call(orchestrator: Client) -> str:
        return orchestrator.url(
            id, live=live, path=path, as_user=user_named(user, role), expires=expires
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
        lambda verdict: _say_verdict(verdict, f"Serving version {verdict.version}."),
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
def sleep(context: typer.Context, id: Id) -> None:
    """Remove a workspace's boxes now. The next request wakes it."""
    ask(context, "Stopping", lambda o: o.sleep(id), lambda i: say(f"{id} is {i.state}."))


@app.command()
def wake(context: typer.Context, id: Id) -> None:
    """Start a workspace's room, or its build box if it has no server."""
    ask(context, f"Waking {id}", lambda o: o.wake(id), lambda i: say(f"{id} is {i.state}."))
