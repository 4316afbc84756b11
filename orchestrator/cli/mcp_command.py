"""`mcp`."""

import typer

from orchestrator.cli.asking import Id
from orchestrator.cli.loading import loading
from orchestrator.cli.terminal import Invocation

app = typer.Typer()


@app.command()
def mcp(context: typer.Context, id: Id) -> None:
    """Serve a workspace's tools to an MCP host, over standard input and output."""
    invocation: Invocation = context.obj
    if invocation.terminal.as_json:
        raise typer.BadParameter("--json prints one object, and this speaks MCP.")
    with invocation.client() as orchestrator:
        orchestrator.tool(id, "docs", {})  # An unknown workspace is best told at the start.
        tools = orchestrator.tools()
    with loading():
        from orchestrator.cli.mcp_server import serve

    serve(invocation.home, id, tools)
