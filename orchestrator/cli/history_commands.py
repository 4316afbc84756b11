"""`history`, `save`, `diff`, `back` and `fork`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from orchestrator.base.shapes.turns import FileChange, FileDiff, Point, WentBack
from orchestrator.base.shapes.workspaces import Info
from orchestrator.cli.asking import Id, Limit, Roles, ask, user_named
from orchestrator.cli.terminal import (
    BOLD,
    CYAN,
    GREEN,
    RED,
    on_one_line,
    say,
    say_findings,
    say_table,
)

app = typer.Typer()

_A_POINT = "A point's id or name."
_LINE_STYLES = {"+": GREEN, "-": RED, "@": CYAN}


@app.command()
def history(context: typer.Context, id: Id, limit: Limit = 100) -> None:
    """List a workspace's latest points."""

    def say_points(points: list[Point]) -> None:
        head = ("POINT", "TIME", "WHY", "TURN", "NAME")
        say_table(head, ((p.id, p.time, p.why, p.turn, p.name) for p in points))

    ask(context, "Listing", lambda orchestrator: orchestrator.history(id, limit=limit), say_points)


@app.command()
def save(
    context: typer.Context,
    id: Id,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Keeps it for good.")] = None,
) -> None:
    """Make a point of the project's files."""
    ask(context, "Saving", lambda o: o.save(id, name), lambda p: say(f"Saved point {p.id}."))


@app.command()
def diff(
    context: typer.Context,
    id: Id,
    a: Annotated[str, typer.Argument(metavar="A", help=_A_POINT)],
    b: Annotated[
        str | None,
        typer.Argument(metavar="[B]", help="Another. By default, the files as they are."),
    ] = None,
) -> None:
    """Show what changed from one point to another."""
    ask(context, "Comparing", lambda orchestrator: orchestrator.diff(id, a, b), _say_diff)


@app.command()
def back(
    context: typer.Context,
    id: Id,
    point: Annotated[str, typer.Argument(metavar="POINT", help=_A_POINT)],
) -> None:
    """Write a point's files, having saved what they overwrite. The data stays."""

    def say_back(went: WentBack) -> None:
        say_changes(went.changes)
        say_findings(went.findings)
        say(f"The files are those of {point}, which is now also point {went.point.id}.")

    ask(context, "Going back", lambda orchestrator: orchestrator.back(id, point), say_back)


@app.command()
def fork(
    context: typer.Context,
    id: Id,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The copy's id.")],
    owner: Annotated[
        str | None, typer.Option(metavar="USER", help="Whose it is, if not the same owner's.")
    ] = None,
    role: Roles = None,
) -> None:
    """Copy a workspace's files and test data, and no secret."""

    def say_forked(info: Info) -> None:
        say_findings(info.findings)
        say(f"{new} is at {info.url}")

    ask(
        context,
        f"Forking {id}",
        lambda o: o.fork(id, new, owner=user_named(owner, role, "--owner")),
        say_forked,
    )


def say_changes(changes: Sequence[FileChange]) -> None:
    for one in changes:
        say(f"{one.change:8} {on_one_line(one.path)}")


def _say_diff(files: list[FileDiff]) -> None:
    for one in files:
        say(f"{one.change} {one.path}", BOLD)
        for line in (one.patch or f"({one.omitted})").splitlines():
            say(line, _LINE_STYLES.get(line[:1], ""))
