"""`files`, `read`, `write`, `unpack` and `export`."""

import base64
import os
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.base.errors import Code, TentError
from orchestrator.base.project_files import hash_of
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.workspaces import FileInfo, Info
from orchestrator.cli.asking import Id, ask
from orchestrator.cli.local_files import opened, replacing
from orchestrator.cli.terminal import Invocation, on_one_line, say, say_findings, say_table
from orchestrator.client.blocking import Client

# In Base64, this fits a request's JSON.
MAX_WRITTEN = 5 * MB

app = typer.Typer()


@app.command()
def files(context: typer.Context, id: Id) -> None:
    """List a project's files."""

    def row(file: FileInfo) -> tuple[str, ...]:
        modified = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(file.modified))
        return on_one_line(file.path), format_size(file.size), modified

    head = ("PATH", "SIZE", "MODIFIED")
    ask(context, "Listing", lambda o: o.files(id), lambda all: say_table(head, map(row, all)))


@app.command()
def read(
    context: typer.Context,
    id: Id,
    path: Annotated[str, typer.Argument(metavar="PATH", help="From the project's top.")],
) -> None:
    """Print one of a project's files. A pipe or a file gets its very bytes."""
    invocation: Invocation = context.obj
    with invocation.client() as orchestrator:
        content = orchestrator.read(id, path)
    if invocation.terminal.as_json:
        invocation.terminal.answer(_as_json(content), lambda _: None)
    elif sys.stdout.isatty():
        say(content.decode(errors="backslashreplace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()


@app.command()
def write(
    context: typer.Context,
    id: Id,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH[=FILE]]…",
            help="Gives PATH what FILE holds, or else PATH here. `-` is standard input.",
        ),
    ] = None,
    rm: Annotated[
        list[str] | None, typer.Option("--rm", metavar="PATH", help="Remove this file.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH=SHA256", help="Only if it has this hash; with none, is absent."),
    ] = None,
) -> None:
    """Write and remove files as one step, and build."""
    sources, removed = [_path_and_source(word) for word in files or ()], rm or []
    paths = [path for path, _ in sources] + removed
    if not paths or len(set(paths)) < len(paths):
        raise typer.BadParameter("Name the files to write or remove, each once.")
    if sum(source == Path("-") for _, source in sources) > 1:
        raise typer.BadParameter("Only one file can come from standard input.")
    if any("=" not in pair for pair in expect or ()):
        raise typer.BadParameter("--expect takes PATH=SHA256, or PATH= for a file that is absent.")
    hashes = {path: hash or None for path, _, hash in (p.rpartition("=") for p in expect or ())}
    contents = {**_contents(sources), **dict.fromkeys(removed)}
    ask(context, "Writing", lambda o: o.write(id, contents, expect=hashes), _say_built)


@app.command()
def unpack(
    context: typer.Context,
    id: Id,
    archive: Annotated[Path, typer.Argument(metavar="FILE.tar", help="`-` reads standard input.")],
    replace: Annotated[bool, typer.Option("--replace", help="Remove all other files.")] = False,
) -> None:
    """Write the files of a tar file as one step, and build."""

    def call(orchestrator: Client) -> Info:
        with opened(archive) as tar:
            return orchestrator.unpack(id, tar, replace=replace)

    ask(context, "Unpacking", call, _say_built)


@app.command()
def export(
    context: typer.Context,
    id: Id,
    file: Annotated[Path, typer.Argument(metavar="FILE.tar", help="Replaced if it exists.")],
) -> None:
    """Write a workspace's files as a tar file."""

    def call(orchestrator: Client) -> dict[str, Any]:
        with replacing(file) as into:
            return {"file": file, "findings": orchestrator.export(id, into)}

    def say_exported(exported: dict[str, Any]) -> None:
        say_findings(exported["findings"], to=sys.stderr)
        say(f"Wrote {file}.", to=sys.stderr)

    ask(context, f"Exporting {id}", call, say_exported)


def _as_json(content: bytes) -> dict[str, str]:
    try:
        return {"text": content.decode(), "sha256": hash_of(content)}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode(), "sha256": hash_of(content)}


def _path_and_source(word: str) -> tuple[str, Path]:
    path, equals, source = word.partition("=")
    if not equals or os.path.lexists(word):
        path = source = word
    if not source or path == "-":
        raise typer.BadParameter("Give both a PATH and a FILE, as in index.html=-.")
    return path.removeprefix("./"), Path(source)


def _contents(sources: list[tuple[str, Path]]) -> dict[str, bytes]:
    contents, left = {}, MAX_WRITTEN
    for path, source in sources:
        with opened(source) as stream:
            contents[path] = stream.read(left + 1)
        if (left := left - len(contents[path])) < 0:
            message = f"The files hold more than {format_size(MAX_WRITTEN)}."
            raise TentError(Code.TOO_LARGE, message, "Send them as a tar file, with `unpack`.")
    return contents


def _say_built(info: Info) -> None:
    say_findings(info.findings)
    say(f"Written. Serving version {info.version}." if info.version else "Written.")
