"""Runs a command in a pod, over the API server's WebSocket."""

import base64
import json
import os
from collections.abc import Sequence
from urllib.parse import urlencode

import httpcore
from wsproto import ConnectionType
from wsproto.connection import Connection
from wsproto.events import BytesMessage, CloseConnection, Ping

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, format_size
from orchestrator.base.text import clipped, printable
from orchestrator.boxes.kubernetes.api import Api, Query
from orchestrator.boxes.kubernetes.isolation import CONTAINER
from orchestrator.boxes.runtime import OnOutput

# A message's first byte says which of these the rest belongs to.
_STDOUT, _STDERR, _STATUS = 1, 2, 3
_LONGEST_STATUS = 64 * KB
# A command travels in the URL, and httpx takes none of over 64 KB.
LONGEST_COMMAND = 60 * KB


async def run_command(api: Api, pod: str, command: Sequence[str], on_output: OnOutput) -> int:
    query: Query = {"container": CONTAINER, "command": list(command), "stdout": "1", "stderr": "1"}
    if len(urlencode(query, doseq=True)) > LONGEST_COMMAND:
        raise TentError(
            Code.OVER_LIMIT,
            f"On Kubernetes a command may take {format_size(LONGEST_COMMAND)}, once URL-encoded.",
            "Save it as a script in the project, and run that.",
        )
    upgrade = {
        "connection": "Upgrade",
        "upgrade": "websocket",
        "sec-websocket-version": "13",
        "sec-websocket-key": base64.b64encode(os.urandom(16)).decode(),
        "sec-websocket-protocol": "v4.channel.k8s.io",
    }
    async with api.stream(f"/{pod}/exec", query, upgrade) as response:
        try:
            return _exit_code(await _hear_it_out(response.extensions["network_stream"], on_output))
        except httpcore.NetworkError:
            raise _unfinished("The connection broke.") from None


async def _hear_it_out(wire: httpcore.AsyncNetworkStream, on_output: OnOutput) -> bytes:
    """Returns the status that the node sends last."""
    websocket, channel, status = Connection(ConnectionType.CLIENT), None, b""
    while received := await wire.read(64 * KB):
        websocket.receive_data(received)
        for event in websocket.events():
            if isinstance(event, CloseConnection):
                return status
            if isinstance(event, Ping):
                await wire.write(websocket.send(event.response()))
            elif isinstance(event, BytesMessage):
                data = bytes(event.data)
                if channel is None and data:
                    channel, data = data[0], data[1:]
                if channel == _STATUS:
                    status = (status + data)[:_LONGEST_STATUS]
                elif channel in (_STDOUT, _STDERR) and data:
                    await on_output("stdout" if channel == _STDOUT else "stderr", data)
                if event.message_finished:
                    channel = None
    return status


def _exit_code(said: bytes) -> int:
    try:
        status = json.loads(said)
    except ValueError:
        raise _unfinished("The connection broke.") from None
    match status:
        case {"status": "Success"}:
            return 0
        case {"details": {"causes": [{"reason": "ExitCode", "message": str(code)}]}}:
            return int(code)
    raise _unfinished(clipped(printable(str(status.get("message"))), 1000))


def _unfinished(why: str) -> TentError:
    return TentError(
        Code.BOX_STOPPED, f"A command in the box has no exit code. {why}", "Try again."
    )
