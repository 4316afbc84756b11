"""The commands under `env`, `secret` and `allow`."""

import getpass
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

from orchestrator.base.shapes.workspaces import Info, SecretInfo
from orchestrator.cli.asking import Id, Live, ask, read_standard_input
from orchestrator.cli.terminal import on_one_line, say, say_findings, say_table

env = typer.Typer(help="Give a workspace's builds and server values, over its .env files.")
secret = typer.Typer(help="Give a workspace's services values that its code cannot read.")
allow = typer.Typer(help="Let one workspace reach hosts besides those of network.allow.")

Hosts = Annotated[list[str], typer.Argument(metavar="HOST…", help="Such as api.example.com.")]


@env.command("set")
def env_set(
    context: typer.Context,
    id: Id,
    pairs: Annotated[
        list[str], typer.Argument(metavar="NAME=VALUE…", help="Pages get the VITE_* ones.")
    ],
    live: Live = False,
) -> None:
    """Set values as one step. The workspace's code can read them."""
    values = {}
    for number, pair in enumerate(pairs, start=1):
        name, equals, value = pair.partition("=")
        if not equals:  # It is not quoted, since it may be a value.
            raise typer.BadParameter(f"Pair {number} has no =. Write NAME=VALUE, with no space.")
        values[name] = value
    ask(
        context,
        f"Updating {id}",
        lambda orchestrator: orchestrator.env_set(id, values, live=live),
        lambda info: _say_changed("Set", values, info, live),
    )


@env.command("ls")
def env_ls(context: typer.Context, id: Id, live: Live = False) -> None:
    """List the values that were set."""

    def say_values(values: dict[str, str]) -> None:
        say_table(("NAME", "VALUE"), ((name, on_one_line(text)) for name, text in values.items()))

    ask(context, "Listing", lambda orchestrator: orchestrator.env_ls(id, live=live), say_values)


@env.command("rm")
def env_rm(
    context: typer.Context,
    id: Id,
    names: Annotated[list[str], typer.Argument(metavar="NAME…", help="As `env ls` shows them.")],
    live: Live = False,
) -> None:
    """Remove values as one step. The project's .env files count again."""
    ask(
        context,
        f"Updating {id}",
        lambda orchestrator: orchestrator.env_rm(id, names, live=live),
        lambda info: _say_changed("Removed", names, info, live),
    )


@secret.command("set")
def secret_set(
    context: typer.Context,
    id: Id,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME[=VALUE]",
            help="Without a value it is asked for, or read from standard input.",
        ),
    ],
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Send it to no other host.")
    ] = None,
    live: Live = False,
) -> None:
    """Set a secret, and list those that the side then has."""
    name, value = _name_and_value(words)
    ask(
        context,
        "Setting",
        lambda o: o.secret_set(id, name, value, host=host, live=live),
        _say_secrets,
    )


@secret.command("ls")
def secret_ls(context: typer.Context, id: Id, live: Live = False) -> None:
    """List the secrets' names and hosts."""
    ask(context, "Listing", lambda o: o.secret_ls(id, live=live), _say_secrets)


@secret.command("rm")
def secret_rm(
    context: typer.Context,
    id: Id,
    names: Annotated[list[str], typer.Argument(metavar="NAME…", help="As `secret ls` shows them.")],
    live: Live = False,
) -> None:
    """Remove secrets, and list those that are left."""
    ask(context, "Removing", lambda o: o.secret_rm(id, names, live=live), _say_secrets)


@allow.command("add")
def allow_add(context: typer.Context, id: Id, hosts: Hosts) -> None:
    """Allow hosts, and list those that the workspace then has."""
    ask(context, "Adding", lambda orchestrator: orchestrator.allow_add(id, hosts), _say_hosts)


@allow.command("ls")
def allow_ls(context: typer.Context, id: Id) -> None:
    """List the hosts that were added."""
    ask(context, "Listing", lambda orchestrator: orchestrator.allow_ls(id), _say_hosts)


@allow.command("rm")
def allow_rm(context: typer.Context, id: Id, hosts: Hosts) -> None:
    """Take hosts back, and list those that are left."""
    ask(context, "Removing", lambda orchestrator: orchestrator.allow_rm(id, hosts), _say_hosts)


def _say_changed(done: str, names: Iterable[str], info: Info, live: bool) -> None:
    say(f"{done} {', '.join(names)} on the {'live' if live else 'test'} side.")
    if not live:
        say_findings(info.findings)


def _name_and_value(words: list[str]) -> tuple[str, str]:
    name, equals, value = words[0].partition("=")
    if len(words) > (1 if equals else 2):  # They are not quoted, since they may be a value.
        raise typer.BadParameter("Give one secret, and quote a value that holds a space.")
    if equals or len(words) == 2:
        return name, value if equals else words[1]
    if sys.stdin.isatty():
        return name, getpass.getpass("Value: ")
    return name, read_standard_input().rstrip("\r\n")


def _say_secrets(secrets: list[SecretInfo]) -> None:
    say_table(("NAME", "HOST"), ((one.name, one.host or "any allowed") for one in secrets))


def _say_hosts(hosts: list[str]) -> None:
    say_table(("HOST",), ([host] for host in hosts))
