"""The client that blocks."""

import contextlib
import os
import ssl
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar, cast

import httpx

from orchestrator.base.names import Caller
from orchestrator.client import answers
from orchestrator.client.calls import Call
from orchestrator.client.destination import Destination
from orchestrator.client.offering import Blocking
from orchestrator.client.operations import Operations
from orchestrator.client.operations.boxes import exec_call
from orchestrator.client.transfers import Upload
from orchestrator.client.transport import UnixTransport

T = TypeVar("T")


class Client(Operations, Blocking):
    """The operations of `Workspaces`, asked of a running orchestrator. Threads may share one.

    With a `url` and a `key` it goes over TCP, and otherwise to the socket in a `home`. `timeout` is
    how many seconds the orchestrator may stay silent, and `verify` replaces the usual certificates.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        home: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        self._to = to = Destination(url, key, home, timeout, verify)
        transport = httpx.HTTPTransport(**to.tcp_options()) if to.url else UnixTransport(to)
        self._http = httpx.Client(transport=transport, **to.client_options())

    def __repr__(self) -> str:
        return f"<Client of {self._to}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def box_exec(
        self,
        id: str,
        command: Sequence[str],
        on_output: Callable[[answers.Output, bytes], object],
        *,
        caller: Caller | None = None,
    ) -> int:
        """Run a command in the build box, on the project as it is now, and return its exit code."""
        with self._sent(exec_call(id, command, caller)) as response:
            for said in map(answers.output_or_exit, self._received(response.iter_lines())):
                if isinstance(said, int):
                    return said
                on_output(*said)
        raise self._to.cut_short()

    def _ask(self, call: Call[T], shape: Any) -> T:
        with self._sent(call) as response:
            if call.download:
                with call.download.receiving(), self._to.failures():
                    for piece in response.iter_bytes():
                        call.download.write(piece)
            else:
                with self._to.failures():
                    response.read()
        return call.read(response) if call.read else cast(T, answers.value_of(response, shape))

    @contextlib.contextmanager
    def _follow(self, call: Call[T], shape: Any) -> Iterator[Iterator[T]]:
        with self._sent(call) as response:
            events = answers.ServerSentEvents(response, shape)
            yield filter(None, map(events.item_in, self._received(response.iter_lines())))

    @contextlib.contextmanager
    def _sent(self, call: Call[T]) -> Iterator[httpx.Response]:
        """What the block raises is the caller's own, and passes as it is."""
        request = call.request(self._http)
        with contextlib.ExitStack() as stack:
            with self._to.failures():
                if call.upload:
                    stack.callback(call.upload.close)
                    call.upload.prepare(self._to.home)
                    request.stream = _Pieces(call.upload)
                response = self._http.send(request, stream=True)
                stack.callback(response.close)
                if not response.is_success:
                    response.read()
                    raise answers.refusal(response)
            yield response

    def _received(self, lines: Iterator[str]) -> Iterator[str]:
        with self._to.failures():
            yield from lines


class _Pieces(httpx.SyncByteStream):
    def __init__(self, upload: Upload) -> None:
        self._upload = upload

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._upload.read, b"")
