"""An MCP server that passes each call on to the orchestrator."""

import signal
from collections.abc import Sequence
from importlib.metadata import version

import trio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from orchestrator.base.errors import TentError
from orchestrator.base.home import Home
from orchestrator.base.shapes.turns import Tool, ToolAnswer
from orchestrator.client.blocking import Client


def serve(home: Home, workspace: str, tools: Sequence[Tool]) -> None:
    """Until the host closes standard input."""
    listed = [
        types.Tool(name=tool.name, description=tool.description, input_schema=dict(tool.schema))
        for tool in tools
    ]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return await trio.to_thread.run_sync(_ask, home, workspace, call, abandon_on_cancel=True)

    server = Server(
        "tentbox",
        version=version("tentbox"),
        instructions=(
            f"These tools work on the web project in the Tentbox workspace {workspace}, and on"
            " its test data. Start with `map`, and use `check` after your edits."
        ),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    # Nothing can cancel the read of standard input, so Ctrl-C would wait for another line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    trio.run(run)


def _ask(home: Home, workspace: str, call: types.CallToolRequestParams) -> types.CallToolResult:
    """Each call connects anew, so a restart of the orchestrator fails only those that meet it."""
    try:
        with Client(home=home.path) as orchestrator:
            answer = orchestrator.tool(workspace, call.name, call.arguments or {})
    except TentError as error:
        answer = ToolAnswer(str(error.to_finding()), failed=True)
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=answer.text)]
    if answer.png:
        content.append(types.ImageContent(type="image", data=answer.png, mime_type="image/png"))
    return types.CallToolResult(content=content, is_error=answer.failed)
