"""The commands, the two options that all of them take, and the exit code."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer
from typer.exceptions import Abort, TyperException

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home
from orchestrator.cli import local, mcp_command, remote
from orchestrator.cli.terminal import Invocation, Terminal

app = typer.Typer(
    name="tentbox",
    help="Build, serve and question web projects that nobody trusts, each in its own boxes.",
    epilog="--home and --json may also follow a command.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(local.app)
app.add_typer(remote.app)
app.add_typer(mcp_command.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tentbox {version('tentbox')}")
        raise typer.Exit


@app.callback()
def _common(
    context: typer.Context,
    home: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The home folder. Also set by TENTBOX_HOME."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print exactly one JSON object.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    context.obj = Invocation(Home.find(home), Terminal(as_json=json))


def hoist_common_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """`--home` and `--json` may stand anywhere before `--`, and Typer wants them first."""
    common, others, remaining = [], [], list(arguments)
    while remaining and remaining[0] != "--":
        argument = remaining.pop(0)
        if argument == "--json" or argument.startswith("--home="):
            common.append(argument)
        elif argument == "--home" and remaining:
            common += [argument, remaining.pop(0)]
        else:
            others.append(argument)
    return common, others + remaining


def run() -> None:
    common, others = hoist_common_options(sys.argv[1:] or ["--help"])
    terminal = Terminal(as_json="--json" in common)
    try:
        code = app(common + others, prog_name="tentbox", standalone_mode=False)
    except TentError as error:
        terminal.fail(error)
        code = 1
    except TyperException as error:
        context = getattr(error, "ctx", None)
        fix = f"See `{context.command_path if context else 'tentbox'} --help`."
        terminal.fail(TentError(Code.BAD_INPUT, error.format_message(), fix))
        code = 2
    except Abort:
        code = 130
    sys.exit(code)
