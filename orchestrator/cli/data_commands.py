"""`call`, `rows` and `mail`."""

import json
from typing import Annotated

import typer

from orchestrator.base.shapes.data import Letter, Rows
from orchestrator.base.text import clipped
from orchestrator.cli.asking import (
    Id,
    Limit,
    Live,
    Roles,
    ask,
    json_argument,
    user_named,
)
from orchestrator.cli.terminal import BOLD, DIM, on_one_line, say, say_table

WIDEST_CELL = 60

app = typer.Typer()


@app.command()
def call(
    context: typer.Context,
    id: Id,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A query, a change or an action.")],
    input: Annotated[
        str, typer.Argument(metavar="[JSON]", help="Its input. `-` reads standard input.")
    ] = "",
    user: Annotated[
        str | None, typer.Option("--as", metavar="USER", help="Call as this user, not as nobody.")
    ] = None,
    role: Roles = None,
    live: Live = False,
) -> None:
    """Call one of a workspace's functions as a page would, and print its value."""
    given = json_argument(input)
    ask(
        context,
        f"Calling {name}",
        lambda o: o.call(id, name, given, as_user=user_named(user, role), live=live),
        lambda value: say(json.dumps(value, indent=2, ensure_ascii=False)),
    )


@app.command()
def rows(
    context: typer.Context,
    id: Id,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="As tent.ts names it.")],
    limit: Limit = 100,
    after: Annotated[
        str | None, typer.Option(metavar="ROW", help="Begin after the row with this id.")
    ] = None,
    live: Live = False,
) -> None:
    """Print a table's rows, whoever owns them, in the order in which they were added."""
    ask(
        context,
        "Reading",
        lambda o: o.rows(id, table, limit=limit, after=after, live=live),
        _say_rows,
    )


@app.command()
def mail(context: typer.Context, id: Id, limit: Limit = 20) -> None:
    """Print the test side's mailbox, with the newest letter first."""
    ask(context, "Reading", lambda orchestrator: orchestrator.mail(id, limit=limit), _say_letters)


def _say_rows(page: Rows) -> None:
    columns = page.columns
    say_table(columns, ([_cell(row[name]) for name in columns] for row in page.rows))
    if page.next:
        say(f"{len(page.rows):,} of {page.total:,}. For more: --after {page.next}", DIM)


def _cell(value: object) -> str:
    text = on_one_line(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return clipped(text, WIDEST_CELL)


def _say_letters(letters: list[Letter]) -> None:
    if not letters:
        say("The mailbox is empty.")
    for letter in letters:
        say(on_one_line(letter.subject), BOLD)
        say(f"{letter.time}, {'sent' if letter.sent else 'not sent'}", DIM)
        fields = {"To": letter.to, "Cc": letter.cc, "Bcc": letter.bcc, "Reply to": letter.reply_to}
        for label, addresses in fields.items():
            if addresses:
                say(f"{label}: {', '.join(addresses)}", DIM)
        # Indented, so that no text can pass for the next letter.
        for line in (letter.text or letter.html or "").splitlines():
            say(f"  {line}".rstrip())
        say("")
