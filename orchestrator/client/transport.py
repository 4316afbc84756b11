"""Carries httpx's requests over a Unix socket.

httpx's own transport imports trio and HTTP/2, which takes a quarter of a command's whole time.
"""

import contextlib
import http.client
import socket
from collections.abc import Iterator

import httpx

from orchestrator.client.destination import Destination


class UnixTransport(httpx.BaseTransport):
    """Each request has a connection of its own, so a client outlasts a restart."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        connection = http.client.HTTPConnection(request.url.host)
        connection.sock = socket.socket(socket.AF_UNIX)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            with self._destination.socket_address() as address, _raising(httpx.ConnectError):
                connection.sock.connect(address)
            connection.sock.settimeout(request.extensions["timeout"]["read"])
            assert isinstance(request.stream, httpx.SyncByteStream)
            # A request that is refused early has an answer all the same.
            with _raising(httpx.WriteError), contextlib.suppress(ConnectionError):
                connection.request(
                    request.method,
                    request.url.raw_path.decode(),
                    request.stream,
                    dict(request.headers),
                    encode_chunked="transfer-encoding" in request.headers,
                )
            with _raising(httpx.ReadError):
                answer = connection.getresponse()
            on_failure.pop_all()
        body = _Body(connection, answer)
        return httpx.Response(answer.status, headers=answer.getheaders(), stream=body)


class _Body(httpx.SyncByteStream):
    def __init__(
        self, connection: http.client.HTTPConnection, answer: http.client.HTTPResponse
    ) -> None:
        self._connection = connection
        self._answer = answer

    def __iter__(self) -> Iterator[bytes]:
        with _raising(httpx.ReadError):
            yield from iter(lambda: self._answer.read1(1 << 16), b"")
        if self._answer.length:
            raise httpx.ReadError("The answer ended early.")

    def close(self) -> None:
        self._answer.close()
        self._connection.close()


@contextlib.contextmanager
def _raising(kind: type[httpx.TransportError]) -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise httpx.TimeoutException(str(error)) from error
    except (OSError, http.client.HTTPException) as error:
        raise kind(str(error)) from error
