"""`logs`, `events`, `status` and `metrics`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Annotated, TypeVar

import typer

from orchestrator.base.shapes.watching import Event, LogLine
from orchestrator.base.shapes.workspaces import Status
from orchestrator.base.text import event_headline
from orchestrator.cli.asking import Id, OnlyId, ask
from orchestrator.cli.terminal import Invocation, log_line, say, say_fields
from orchestrator.client.blocking import Client

T = TypeVar("T")

app = typer.Typer()


@app.command()
def logs(
    context: typer.Context,
    id: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
) -> None:
    """Print what a workspace's builds and boxes printed."""

    def say_line(line: LogLine) -> None:
        say(log_line(line.time, line.source, line.text))

    if follow:
        _follow(context, lambda o: o.follow_logs(id), say_line, f"/workspaces/{id}/logs/follow")
    else:
        ask(context, "Asking", lambda o: o.logs(id), lambda lines: list(map(say_line, lines)))


@app.command()
def events(context: typer.Context, id: OnlyId = None) -> None:
    """Print what happens to workspaces, builds and boxes, until Ctrl-C."""

    def say_event(event: Event) -> None:
        text = event_headline(event.type, event.workspace, event.state, event.data)
        say(log_line(event.time, "tentbox", text))

    _follow(context, lambda orchestrator: orchestrator.events(id), say_event, "/events")


@app.command()
def status(context: typer.Context) -> None:
    """Show where the orchestrator listens, and what it is preparing."""

    def say_status(now: Status) -> None:
        say_fields({"door": now.listening, "api": now.api, "preparing": now.preparing})
        if now.obstacle:
            say_fields({"no boxes": now.obstacle.message, "fix": now.obstacle.fix})
        for id, progress in now.installing.items():
            say_fields({"installing": f"{id}: {progress}"})

    ask(context, "Asking", lambda orchestrator: orchestrator.status(), say_status)


@app.command()
def metrics(context: typer.Context) -> None:
    """Print the orchestrator's figures, in Prometheus's text format."""
    ask(context, "Asking", lambda o: o.metrics(), lambda text: say(text.rstrip("\n")))


def _follow(
    context: typer.Context,
    call: Callable[[Client], AbstractContextManager[Iterator[T]]],
    for_people: Callable[[T], None],
    route: str,
) -> None:
    invocation: Invocation = context.obj
    if invocation.terminal.as_json:
        raise typer.BadParameter(
            f"--json prints one object, and this never ends. Programs can read GET /v1{route}."
        )
    with invocation.client() as orchestrator, call(orchestrator) as items:
        for item in items:
            for_people(item)
