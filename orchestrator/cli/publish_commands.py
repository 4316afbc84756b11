"""`publish`, `releases`, `unpublish` and `receive`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.base.shapes.publishing import Published, Release
from orchestrator.base.text import clipped
from orchestrator.cli.asking import Id, Limit, ask
from orchestrator.cli.local_files import opened
from orchestrator.cli.terminal import BOLD, GREEN, YELLOW, on_one_line, say, say_findings, say_table
from orchestrator.client.blocking import Client

app = typer.Typer()

Message = Annotated[
    str | None, typer.Option("--message", "-m", metavar="TEXT", help="For `releases` to show.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the impact, and change nothing.")]
AcceptImpact = Annotated[
    bool, typer.Option("--accept-impact", help="Go on even if live data is hidden or exposed.")
]


@app.command()
def publish(
    context: typer.Context,
    id: Id,
    dry_run: DryRun = False,
    back: Annotated[
        bool, typer.Option("--back", help="Return to the version before. The data stays.")
    ] = False,
    accept_impact: AcceptImpact = False,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="To another Tentbox, as under [targets].")
    ] = None,
    message: Message = None,
) -> None:
    """Build the project as a release, check it, and switch the live side to it."""

    def call(orchestrator: Client) -> Published:
        return orchestrator.publish(
            id,
            message=message,
            dry_run=dry_run,
            back=back,
            accept_impact=accept_impact,
            target=target,
        )

    ask(context, f"{'Trying' if dry_run else 'Publishing'} {id}", call, _say_published)


@app.command()
def releases(context: typer.Context, id: Id, limit: Limit = 100) -> None:
    """List what has been live, the oldest first."""

    def row(one: Release) -> tuple[object, ...]:
        message = one.message and clipped(on_one_line(one.message), 60)
        live = one.is_live and "yes"
        return one.number, one.version, live, one.time, one.point, one.caller, message

    head = ("RELEASE", "VERSION", "LIVE", "TIME", "POINT", "BY", "MESSAGE")
    ask(
        context,
        "Listing",
        lambda o: o.releases(id, limit=limit),
        lambda all: say_table(head, map(row, all)),
    )


@app.command()
def unpublish(context: typer.Context, id: Id) -> None:
    """Take the live side down. Its data stays, for the next publish."""
    ask(
        context,
        f"Unpublishing {id}",
        lambda orchestrator: orchestrator.unpublish(id),
        lambda _: say(f"{id} is not live now. Its live data stays."),
    )


@app.command()
def receive(
    context: typer.Context,
    id: Id,
    archive: Annotated[Path, typer.Argument(metavar="FILE.tar", help="`-` reads standard input.")],
    dry_run: DryRun = False,
    accept_impact: AcceptImpact = False,
    message: Message = None,
) -> None:
    """Publish a bundle that another Tentbox has built, as its target would."""

    def call(orchestrator: Client) -> Published:
        with opened(archive) as tar:
            return orchestrator.receive(
                id, tar, message=message, dry_run=dry_run, accept_impact=accept_impact
            )

    ask(context, f"Receiving {id}", call, _say_published)


def _say_published(published: Published) -> None:
    say_findings(published.findings)
    if published.impact:
        say("Impact on the live data:", BOLD)
    for effect in published.impact:
        mark, style = ("!", YELLOW) if effect.needs_accepting else (" ", "")
        say(f"{mark} {on_one_line(effect.words)}", style)
    if published.version == published.previous:
        say(f"Version {published.version} is live already, at {published.url}")
        return
    if not published.dry_run:
        say(f"Version {published.version} is live at {published.url}", GREEN)
        return
    if not published.impact:
        say("No impact on the live data.")
    if any(effect.needs_accepting for effect in published.impact):
        say("What is marked with ! hides or exposes data, and needs --accept-impact.", YELLOW)
    say(f"Nothing was changed. Version {published.version} would be live at {published.url}")
