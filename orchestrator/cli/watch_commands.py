"""`logs`, `events` and `metrics`."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from orchestrator.base.text import event_headline
from orchestrator.cli.asking import Id, OnlyId, ask
from orchestrator.cli.terminal import Invocation, log_line, say
from orchestrator.client.connection import Connection, connect

app = typer.Typer()


@app.command()
def logs(
    context: typer.Context,
    id: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until Ctrl-C.")] = False,
) -> None:
    """Print what a workspace's builds and boxes printed."""

    def say_line(line: dict[str, Any]) -> None:
        say(log_line(line["time"], line["source"], line["text"]))

    if follow:
        _follow(context, lambda o: o.follow_logs(id), say_line, f"/workspaces/{id}/logs/follow")
    else:
        ask(context, "Asking", lambda o: o.logs(id), lambda lines: list(map(say_line, lines)))


@app.command()
def events(context: typer.Context, id: OnlyId = None) -> None:
    """Print what happens to workspaces, builds and boxes, until Ctrl-C."""

    def say_event(event: dict[str, Any]) -> None:
        text = event_headline(event["type"], event["workspace"], event["state"], event["data"])
        say(log_line(event["time"], "tentbox", text))

    _follow(context, lambda orchestrator: orchestrator.events(id), say_event, "/events")


@app.command()
def metrics(context: typer.Context) -> None:
    """Print the orchestrator's figures, in Prometheus's text format."""
    ask(context, "Asking", Connection.metrics, lambda text: say(text.rstrip("\n")))


def _follow(
    context: typer.Context,
    call: Callable[[Connection], Iterator[Any]],
    for_people: Callable[[Any], None],
    route: str,
) -> None:
    invocation: Invocation = context.obj
    if invocation.terminal.as_json:
        raise typer.BadParameter(
            f"--json prints one object, and this never ends. Programs can read GET /v1{route}."
        )
    with connect(invocation.home) as orchestrator:
        for item in call(orchestrator):
            for_people(item)
