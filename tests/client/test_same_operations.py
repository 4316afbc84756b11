"""The library, the API, both clients and the command line offer the same."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from typer.main import get_command

from orchestrator import AsyncClient, Client, Workspaces
from orchestrator.cli.commands import app
from tests.client.ways import KEY, OPERATIONS, commands, operations_of, parameters

TOP = Path(__file__).parents[2]

# Each of these tables has all that differs from the library, and why.
ROUTE_OF_ANOTHER_NAME = {"create_from_archive": "create"}  # A tar file cannot go in JSON.
IN_A_ROUTE = {
    "caller": [],  # the headers Tent-Caller and Tent-Roles
    "archive": [],  # the request's body
    "from_dir": [],  # The API takes no path on the host, so a client sends a tar file.
    "into": [],  # the answer's body
    "on_output": [],  # the answer's lines
    "as_user": ["as", "roles"],
    "quotas.owner": ["owner"],  # an id, where the others are a `Caller`
    "owner": ["owner", "roles"],
}
COMMANDS_ALONE = {
    "serve": "It is `open_workspaces`.",
    "mcp": "It speaks `tools` and `tool` in another protocol.",
    "doctor": "It is for when no orchestrator can start.",
    "images_build": "An orchestrator does this by itself, at the first need.",
    "init": "It comes before there is an orchestrator.",
    "restore": "It needs a home that no orchestrator has.",
}
IN_A_COMMAND = {
    "caller": [],  # Whoever can open the socket is the operator.
    "into": ["file"],
    "on_output": [],  # standard output and standard error
    "on_log": [],  # standard error
    "as_user": ["user", "role"],
    "quotas.owner": ["owner"],  # an id, where the others are a `Caller`
    "owner": ["owner", "role"],
    "write.files": ["files", "rm"],  # A shell has no None.
    "env_set.values": ["pairs"],  # NAME=VALUE
    "secret_set.name": ["words"],  # NAME[=VALUE]
    "secret_set.value": [],
}
ONLY_IN_A_COMMAND = {
    "dev": {"port", "config"},  # those of `open_workspaces`
    "logs": {"follow"},  # which is `follow_logs`
    "shot": {"file"},  # where the bytes go
    "console": {"launch"},  # opens the link
}


def spelled(name, method, spellings):
    return {
        word
        for one in parameters(method)
        for word in spellings.get(f"{name}.{one.name}", spellings.get(one.name, [one.name]))
    }


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_client_has_each_operation_with_the_same_arguments(kind):
    def described(method):
        # `on_output` is awaited by the library, and cannot be by `Client`.
        return [p.name if p.name == "on_output" else p for p in parameters(method)]

    offered = operations_of(kind)
    assert offered.keys() - {"close", "aclose"} == OPERATIONS.keys()
    for name, method in OPERATIONS.items():
        assert described(offered[name]) == described(method), name
        awaits = inspect.iscoroutinefunction(method) and kind is AsyncClient
        assert inspect.iscoroutinefunction(offered[name]) == awaits, name


def test_the_api_has_each_operation_with_the_same_arguments(boxless):
    headers = {"authorization": f"Bearer {KEY}"}
    openapi = httpx.get(f"{boxless.url}/v1/openapi.json", headers=headers, trust_env=False).json()
    taken = {}
    for route in (route for path in openapi["paths"].values() for route in path.values()):
        names = {
            one["name"]
            for one in route.get("parameters", ())
            if one.get("in", "header") != "header"
        }
        for model in re.findall(r"schemas/(\w+)", str(route.get("requestBody"))):
            names |= openapi["components"]["schemas"][model]["properties"].keys()
        # A query repeats `role`, and where no path holds the id, it is `workspace`.
        names = {{"role": "roles", "workspace": "id"}.get(name, name) for name in names}
        name = ROUTE_OF_ANOTHER_NAME.get(route["operationId"], route["operationId"])
        taken.setdefault(name, set()).update(names)
    assert taken == {name: spelled(name, one, IN_A_ROUTE) for name, one in OPERATIONS.items()}


def test_the_command_line_has_each_operation_with_the_same_arguments():
    taken = {
        re.sub("[ -]", "_", name): {one.name for one in command.params}
        for name, command in commands(get_command(app))
    }
    assert taken.keys() >= COMMANDS_ALONE.keys()
    assert {name: taken[name] for name in taken.keys() - COMMANDS_ALONE.keys()} == {
        name: spelled(name, method, IN_A_COMMAND) | ONLY_IN_A_COMMAND.get(name, set())
        for name, method in operations_of(Workspaces).items()
        if name != "follow_logs"
    }


def test_the_docs_list_every_operation_and_command():
    library, manual = ((TOP / f"docs/{page}.md").read_text() for page in ("library", "commands"))
    assert [name for name in operations_of(Workspaces) if f"`{name}(" not in library] == []
    names = dict(commands(get_command(app)))
    assert [name for name in names if not re.search(f"`{name}[ `]", manual)] == []


TYPED = """
from typing import assert_type
from orchestrator import AsyncClient, Client, Event, Info

async def use(client: Client, other: AsyncClient) -> None:
    assert_type(client.ls(), list[Info])
    assert_type(await other.info("shop"), Info)
    with client.events() as events:
        assert_type(next(events), Event)
    async with other.events("shop") as more:
        assert_type(await anext(more), Event)
    client.info(1)  # type: ignore[arg-type]
    await other.publish("shop", dry=True)  # type: ignore[call-arg]
    await client.ls()  # type: ignore[misc]
"""


@pytest.mark.slow
def test_a_type_checker_knows_each_clients_methods():
    command = [sys.executable, "-m", "mypy", "--config-file=", "--strict", "-c", TYPED]
    checked = subprocess.run([*command, "--follow-imports=silent"], cwd=TOP, capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()
