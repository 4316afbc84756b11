"""The commands under `box`."""

import sys
from typing import Annotated

import typer

from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.workspaces import BoxInfo, BoxStats, Pruned
from orchestrator.cli.asking import Id, OnlyId, ask
from orchestrator.cli.terminal import Invocation, say, say_table

MAX_COLLECTED = 16 * MB

app = typer.Typer(help="Look at boxes, stop them, and run commands in them.")

BoxId = Annotated[
    str, typer.Argument(metavar="BOX", help="Its id from `box ls`, or the start of that.")
]
_HEAD = ("BOX", "WORKSPACE", "KIND", "STATE")


def _row(box: BoxInfo) -> list[str]:
    return [box.id[:12], box.workspace or "(warm)", box.kind, box.state]


def _side(box: BoxInfo) -> str | None:
    return box.side if box.workspace else None


def _say_boxes(boxes: list[BoxInfo]) -> None:
    say_table((*_HEAD, "SIDE"), ([*_row(box), _side(box)] for box in boxes))


@app.command("ls")
def box_ls(
    context: typer.Context,
    id: OnlyId = None,
    all: Annotated[bool, typer.Option("--all", "-a", help="The warm boxes too.")] = False,
) -> None:
    """List the boxes."""
    ask(
        context,
        "Listing",
        lambda orchestrator: orchestrator.box_ls(id, all=all),
        _say_boxes,
    )


@app.command("stats")
def box_stats(context: typer.Context, id: OnlyId = None) -> None:
    """Show what each box uses."""

    def row(box: BoxStats) -> list[object]:
        return [
            *_row(box),
            f"{format_size(box.memory)} / {format_size(box.memory_limit)}",
            f"{box.cpu_seconds:.1f} s",
            box.pids,
            box.disk and format_size(box.disk),
            box.workspace and f"{box.idle_seconds:.0f} s",
            _side(box),
        ]

    head = (*_HEAD, "MEMORY", "CPU", "PIDS", "DISK", "IDLE", "SIDE")
    ask(context, "Measuring", lambda o: o.box_stats(id), lambda all: say_table(head, map(row, all)))


@app.command("stop")
def box_stop(context: typer.Context, box: BoxId) -> None:
    """Remove a box. Its workspace gets a new one when it needs one."""
    ask(context, "Stopping", lambda o: o.box_stop(box), lambda b: say(f"Removed {b.id[:12]}."))


@app.command("restart")
def box_restart(context: typer.Context, box: BoxId) -> None:
    """Replace a box with a new one."""
    ask(
        context,
        "Restarting",
        lambda orchestrator: orchestrator.box_restart(box),
        lambda new: _say_boxes([new]),
    )


@app.command("prune")
def box_prune(
    context: typer.Context,
    idle: Annotated[bool, typer.Option("--idle", help="Also every box not in use.")] = False,
) -> None:
    """Remove what a crash left of this home's boxes."""

    def say_counts(pruned: Pruned) -> None:
        also = f" and {len(pruned.idle)} idle" if idle else ""
        say(f"Boxes removed: {len(pruned.strays)} stray{also}.")

    ask(context, "Pruning", lambda orchestrator: orchestrator.box_prune(idle=idle), say_counts)


@app.command("exec")
def box_exec(
    context: typer.Context,
    id: Id,
    command: Annotated[list[str], typer.Argument(metavar="-- CMD…", help="What to run.")],
) -> None:
    """Run a command in the build box, and pass on its output and exit code."""
    invocation: Invocation = context.obj
    collected = {"stdout": bytearray(), "stderr": bytearray()}

    def on_output(stream: str, data: bytes) -> None:
        if invocation.terminal.as_json:
            collected[stream] += data[: MAX_COLLECTED - len(collected[stream])]
        else:
            target = sys.stdout.buffer if stream == "stdout" else sys.stderr.buffer
            target.write(data)
            target.flush()

    with invocation.client() as orchestrator:
        code = orchestrator.box_exec(id, command, on_output)
    texts = {stream: data.decode(errors="replace") for stream, data in collected.items()}
    invocation.terminal.answer({"exit": code, **texts}, lambda _: None)
    raise typer.Exit(code)
