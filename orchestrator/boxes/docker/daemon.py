"""Talks to the Docker daemon: the SDK in threads, and httpx for answers that last."""

import contextlib
import os
import socket
import struct
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import Any, TypeVar

import docker
import docker.errors
import httpx
import trio
from docker.context.api import ContextAPI

from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.runtime import OnOutput, Stream

CALL_TIMEOUT = 60
THREADS = 8
ASK_DOCTOR = "Run `tentbox doctor`."

_FRAME_HEAD = struct.Struct(">BxxxI")
T = TypeVar("T")


def find_address() -> str:
    address = os.environ.get("DOCKER_HOST")
    if not address:
        with contextlib.suppress(docker.errors.DockerException):
            context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
            address = context.Host if context else None
    return (address or "unix:///var/run/docker.sock").removeprefix("http+")


class Daemon:
    def __init__(self, address: str) -> None:
        self.address = address
        self._socket = "/" + address.removeprefix("unix://").lstrip("/")
        self._limiter = trio.CapacityLimiter(THREADS)
        self._version = "auto"  # no one version of the API suits both Docker 20 and 29
        self._http = httpx.AsyncClient(
            transport=httpx.AsyncHTTPTransport(
                uds=self._socket,
                verify=False,  # there is no TLS here, and loading certificates takes 20 ms
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            ),
            timeout=None,
            trust_env=False,
        )

    async def call(self, work: Callable[[docker.APIClient], T], *, abandon: bool = False) -> T:
        """Run `work` in a thread, with a client of its own.

        A client is not safe across threads, and one that is kept holds a socket for each URL.
        """

        def run() -> T:
            with self._translated(), contextlib.closing(self._new_client()) as client:
                return work(client)

        return await trio.to_thread.run_sync(run, limiter=self._limiter, abandon_on_cancel=abandon)

    async def open(self, path: str, body: dict[str, Any] | None = None) -> httpx.Response:
        """POST, for an answer that would hold one of the SDK's threads for a box's whole life."""
        request = self._http.build_request(
            "POST", f"http://docker/v{self._version}{path}", json=body
        )
        with self._translated(), trio.fail_after(CALL_TIMEOUT):
            response = await self._http.send(request, stream=True)
            if response.is_error:
                raise self._refused((await response.aread()).decode(errors="replace").strip())
        return response

    async def get(self, path: str) -> Any:
        """For a slow answer that is asked of all boxes at once, and would take every thread."""
        with self._translated(), trio.fail_after(CALL_TIMEOUT):
            response = await self._http.get(f"http://docker/v{self._version}{path}")
        if response.is_error:
            raise self._refused(response.text.strip())
        return response.json() if response.content else {}

    async def pump(self, response: httpx.Response, on_output: OnOutput) -> None:
        """Split a stream of Docker's frames into stdout and stderr, until it ends."""
        pending = bytearray()
        try:
            async with contextlib.aclosing(self._chunks(response)) as chunks:
                async for data in chunks:
                    pending += data
                    for stream, frame in _whole_frames(pending):
                        await on_output(stream, frame)
        finally:
            await self.release(response)

    async def _chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        with self._translated():
            async for data in response.aiter_raw():
                yield data

    async def drain(self, response: httpx.Response) -> None:
        """Wait for the end of an answer whose head comes early."""
        try:
            with self._translated():
                await response.aread()
        finally:
            await self.release(response)

    async def release(self, response: httpx.Response) -> None:
        with trio.CancelScope(shield=True):
            await response.aclose()

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            await self._http.aclose()

    def _new_client(self) -> docker.APIClient:
        if not self.address.startswith("unix://"):
            raise TentError(
                Code.NO_RUNTIME,
                f"Docker at {self.address} is not on a Unix socket, and boxes mount local folders.",
                "Run Tentbox on the daemon's machine, with DOCKER_HOST unset or set to unix://….",
            )
        # Tried first, as the SDK leaks a socket that fails to connect, and buries the cause.
        with socket.socket(socket.AF_UNIX) as trial:
            trial.settimeout(CALL_TIMEOUT)
            trial.connect(self._socket)
        client = docker.APIClient(self.address, self._version, CALL_TIMEOUT)
        self._version = client.api_version
        return client

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except docker.errors.APIError as error:
            raise self._refused(str(error.explanation)) from error
        # The errors of `requests`, which the SDK lets through, are OSErrors.
        except (
            docker.errors.DockerException,
            OSError,
            httpx.HTTPError,
            trio.TooSlowError,
        ) as error:
            raise self._unreachable(error) from error

    def _refused(self, explanation: str) -> TentError:
        return TentError(Code.NO_RUNTIME, f"Docker refused: {explanation}", ASK_DOCTOR)

    def _unreachable(self, error: Exception) -> TentError:
        if isinstance(error, PermissionError):
            return TentError(
                Code.NO_RUNTIME,
                f"This user may not use Docker at {self.address}.",
                "Add the user to the `docker` group (`sudo usermod -aG docker $USER`), and log in"
                " again. Its members are as good as root on this machine.",
            )
        return TentError(
            Code.NO_RUNTIME,
            f"Docker does not answer at {self.address}.",
            "Install and start Docker Engine, or point DOCKER_HOST at a daemon that runs."
            " In a container, mount Docker's socket at that path.",
        )


def _whole_frames(pending: bytearray) -> Iterator[tuple[Stream, bytes]]:
    while len(pending) >= _FRAME_HEAD.size:
        stream, size = _FRAME_HEAD.unpack_from(pending)
        if len(pending) < (end := _FRAME_HEAD.size + size):
            return
        frame = bytes(pending[_FRAME_HEAD.size : end])
        del pending[:end]
        yield "stdout" if stream == 1 else "stderr", frame
