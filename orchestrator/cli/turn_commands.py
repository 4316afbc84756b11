"""The commands for turns, and `undo`."""

import json
import math
import sys
import time
from typing import Annotated, Any, Literal

import typer

from orchestrator.base.shapes.turns import Step, Turn, Undone
from orchestrator.base.text import clipped
from orchestrator.cli.asking import Id, Limit, ask, read_standard_input
from orchestrator.cli.history_commands import say_changes
from orchestrator.cli.terminal import (
    DIM,
    RED,
    Invocation,
    on_one_line,
    say,
    say_findings,
    say_table,
)
from orchestrator.client.blocking import Client

POLL_EVERY = 0.25

app = typer.Typer()

Said = Annotated[str, typer.Argument(metavar="MESSAGE", help="`-` reads standard input.")]
TurnId = Annotated[str, typer.Argument(metavar="TURN", help="As `turns` shows it.")]
OnlyTurn = Annotated[
    str | None, typer.Argument(metavar="[TURN]", help="Only if this is the working one.")
]
Thread = Annotated[
    str | None, typer.Option(metavar="NAME", help="Go on with this thread's messages.")
]
Then = Annotated[
    Literal["refuse", "stop"] | None,
    typer.Option(help="What to do if a turn is working. Without it, this one queues."),
]


@app.command()
def turn(
    context: typer.Context,
    id: Id,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="As under [agents].")],
    message: Said,
    budget: Annotated[
        list[str] | None, typer.Option(metavar="UNIT=N", help="Such as tokensOut=100000.")
    ] = None,
    thread: Thread = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="How often it may try.")] = 3,
    at: Annotated[str | None, typer.Option(metavar="JSON", help="What inspect reported.")] = None,
    wait: Annotated[bool, typer.Option(help="Until the turn has ended.")] = True,
    then: Then = None,
) -> None:
    """Send an agent a message, and carry it on until the project passes its check."""
    invocation: Invocation = context.obj
    follows = wait and not invocation.terminal.as_json
    with invocation.client() as orchestrator:
        value = orchestrator.turn(
            id,
            agent,
            _text(message),
            budget=_budget(budget or []),
            thread=thread,
            rounds=rounds,
            at=_at(at),
            wait=wait and not follows,
            then=then,
        )
        if follows:
            value = _follow(orchestrator, id, value.id)
    invocation.terminal.answer(value, _say_turn)


@app.command()
def turn_begin(
    context: typer.Context, id: Id, message: Said, thread: Thread = None, then: Then = None
) -> None:
    """Begin a turn whose work you do yourself."""
    text = _text(message)
    ask(context, "Beginning", lambda o: o.turn_begin(id, text, thread=thread, then=then), _say_turn)


@app.command()
def turn_end(context: typer.Context, id: Id, turn: OnlyTurn = None) -> None:
    """Build and check what was done since turn-begin, and end that turn."""
    ask(context, "Checking", lambda orchestrator: orchestrator.turn_end(id, turn), _say_turn)


@app.command()
def turn_stop(context: typer.Context, id: Id, turn: OnlyTurn = None) -> None:
    """End the working turn, and keep its files."""
    ask(context, "Stopping", lambda orchestrator: orchestrator.turn_stop(id, turn), _say_turn)


@app.command()
def turns(context: typer.Context, id: Id, limit: Limit = 100) -> None:
    """List a workspace's latest turns."""

    def cells(one: Turn) -> tuple[object, ...]:
        said = clipped(on_one_line(one.message), 60)
        return one.id, _state(one), one.agent, one.rounds, len(one.changes), said

    head = ("TURN", "STATE", "AGENT", "ROUNDS", "FILES", "MESSAGE")
    ask(
        context,
        "Listing",
        lambda o: o.turns(id, limit=limit),
        lambda all: say_table(head, map(cells, all)),
    )


@app.command()
def steps(
    context: typer.Context,
    id: Id,
    turn: TurnId,
    start: Annotated[int, typer.Option(metavar="N", help="Leave out this many.")] = 0,
) -> None:
    """Show what a turn's runs have done. --json has the answers too."""
    ask(
        context,
        "Listing",
        lambda o: o.steps(id, turn, start=start),
        lambda all: say("\n".join(map(_line, all))),
    )


@app.command()
def undo(
    context: typer.Context,
    id: Id,
    turn: TurnId,
    data: Annotated[
        Literal["back"] | None, typer.Option(help="Restore the data, whoever has changed it since.")
    ] = None,
) -> None:
    """Take back a turn and all after it, with the data unless a hand has changed that."""

    def say_undone(undone: Undone) -> None:
        say_changes(undone.changes)
        say_findings(undone.findings)
        say(f"The data {'went back too' if undone.data == 'back' else 'is kept as it is'}.")
        for words in undone.kept:
            say(f"Cannot be undone: {words}")

    ask(context, "Undoing", lambda orchestrator: orchestrator.undo(id, turn, data=data), say_undone)


def _follow(orchestrator: Client, id: str, turn: str) -> Turn:
    say(
        f"Turn {turn}. Ctrl-C leaves it working; `tentbox turn-stop {id}` ends it.",
        DIM,
        to=sys.stderr,
    )
    shown = 0
    while True:
        is_working = orchestrator.info(id).turn == turn
        for step in orchestrator.steps(id, turn, start=shown):
            if is_working and not step.done:
                break
            say(_line(step), DIM, to=sys.stderr)
            shown += 1
        if not is_working:
            return next(one for one in orchestrator.turns(id) if one.id == turn)
        time.sleep(POLL_EVERY)


def _line(step: Step) -> str:
    given = step.input if isinstance(step.input, dict) else {}
    about = next(iter(given.values()), "") if step.kind == "tool" else step.text
    first_line = clipped(str(about or "").strip().partition("\n")[0], 80)
    mark = " (failed)" if step.failed else "" if step.done else " (not finished)"
    return f"{step.round} {on_one_line(step.name or step.kind):7} {first_line}{mark}".rstrip()


def _say_turn(turn: Turn) -> None:
    if turn.answer:
        say(turn.answer)
    say_changes(turn.changes)
    say_findings(turn.findings)
    if error := turn.error:
        say(f"error {error['code']}: {error['message']}\n  fix: {error['fix']}", RED)
    used = ", ".join(f"{unit} {amount:,}" for unit, amount in turn.used.items())
    headline = f"Turn {turn.id} is {_state(turn)}, in round {turn.rounds}."
    say(f"{headline} Used: {used}." if used else headline)


def _state(turn: Turn) -> str:
    return f"stopped ({turn.stopped})" if turn.state == "stopped" else turn.state


def _text(message: str) -> str:
    return read_standard_input() if message == "-" else message


def _budget(pairs: list[str]) -> dict[str, float]:
    budget = {}
    for unit, _, text in (pair.partition("=") for pair in pairs):
        try:
            amount = float(text)
        except ValueError:
            amount = math.nan
        if not math.isfinite(amount):
            raise typer.BadParameter(f"Give {unit} a number, as in --budget {unit}=100000.")
        budget[unit] = int(amount) if amount.is_integer() else amount
    return budget


def _at(text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        raise typer.BadParameter("""--at takes JSON, as in '{"screen": "index.html"}'.""") from None
