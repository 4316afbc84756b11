"""HTTP over connections that the allow-list gave.

This is httpcore, the layer under httpx's client. It has no cookie jar, reads no proxy or netrc from
the environment, follows no redirect and unpacks nothing.
"""

import contextlib
import logging
import ssl
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Self

import httpcore
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import KB, MB, format_size
from orchestrator.boxes.network.caller import Call, Caller, CallError
from orchestrator.engine.outside.answers import MAX_BODY, Answer, too_large
from orchestrator.engine.outside.requests import Request
from orchestrator.engine.outside.tls import client_context
from orchestrator.engine.outside.urls import Origin

MAX_IDLE = 4
# Under the 5 s after which Node and Apache hang up, maybe on a request that is on its way.
KEEP_ALIVE = 4.0
MAX_HEAD = 32 * KB
MAX_FRAMED_BODY = MAX_BODY + MB
MAX_CHUNKS = 50_000
CHUNKS_IN_A_TURN = 100

_is_calling = ContextVar("is_calling", default=False)
# At level DEBUG it logs an answer's headers, which may echo a secret.
logging.getLogger("httpcore.http11").addFilter(lambda _: not _is_calling.get())


class _Wire(httpcore.AsyncNetworkStream):
    def __init__(self, call: Call) -> None:
        self.call = call
        self._stream: trio.abc.Stream = call.stream
        self.allow(0, too_large())

    def allow(self, size: int, refusal: TentError) -> None:
        """`read` raises it, since an error further out would leave httpcore's generators open."""
        self._left, self._refusal = size, refusal

    async def secure(self) -> None:
        try:
            context = await trio.to_thread.run_sync(client_context)
        except OSError:
            message = "The orchestrator cannot read the certificates that it should trust."
            raise TentError(Code.BAD_INPUT, message, "Correct its SSL_CERT_FILE.") from None
        name = str(self.call.asked.host)
        self._stream = secured = trio.SSLStream(
            self.call.stream, context, server_hostname=name, https_compatible=True
        )
        try:
            return await secured.do_handshake()
        except trio.BrokenResourceError as error:
            if isinstance(cause := error.__cause__, ssl.SSLCertVerificationError):
                what = f"has a certificate that is not trusted: {cause.verify_message.rstrip('.')}"
                fix = "Check the url. For a private authority, set SSL_CERT_FILE for Tentbox."
            else:
                what, fix = "did not agree on TLS", "Check the url's scheme and port."
        raise TentError(Code.BAD_ANSWER, f"{self.call.asked} {what}.", fix)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:  # noqa: ASYNC109
        if not self._left:
            raise self._refusal
        try:
            data = await self._stream.receive_some(min(max_bytes, self._left))
        except (trio.BrokenResourceError, trio.ClosedResourceError):
            raise httpcore.ReadError from None
        self._left -= len(data)
        return bytes(data)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:  # noqa: ASYNC109
        try:
            await self._stream.send_all(buffer)
        except (trio.BrokenResourceError, trio.ClosedResourceError):
            raise httpcore.WriteError from None

    async def aclose(self) -> None:
        self.close()

    def close(self) -> None:
        self.call.stream.socket.close()

    def get_extra_info(self, info: str) -> object:
        return self.call.stream.socket.is_readable() if info == "is_readable" else None


class _Body:
    """For plain bytes httpcore makes a generator, and leaves it open if sending is cut short."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        data, self._data = self._data, b""
        if not data:
            raise StopAsyncIteration
        return data


class _Connection:
    def __init__(self, origin: Origin, call: Call) -> None:
        self.origin = origin
        self.wire = _Wire(call)
        self._at = httpcore.Origin(origin.scheme.encode(), str(origin.host).encode(), origin.port)
        self.http = httpcore.AsyncHTTP11Connection(self._at, self.wire, KEEP_ALIVE)

    async def exchange(self, request: Request) -> Answer:
        at, target = self._at, request.url.target.encode()
        url = httpcore.URL(scheme=at.scheme, host=at.host, port=at.port, target=target)
        sent = httpcore.Request(
            request.method, url, headers=request.headers(), content=_Body(request.body)
        )
        self.wire.allow(MAX_HEAD, _odd(f"has over {format_size(MAX_HEAD)} of headers"))
        # The library's own errors quote the bytes that they stumbled on, so none is passed on.
        with _unlogged(), contextlib.suppress(httpcore.NetworkError, httpcore.ProtocolError):
            response = await self.http.handle_async_request(sent)
            body = await self._body(response)
            if 200 <= response.status < 600:
                reason = response.extensions["reason_phrase"]
                return Answer(response.status, reason, response.headers, body)
        raise TentError(
            Code.BAD_ANSWER,
            f"{self.origin.destination} hung up early, or did not answer in HTTP.",
            "Check the url's scheme and port. The request may have had its effect.",
        )

    async def _body(self, response: httpcore.Response) -> bytes:
        self.wire.allow(MAX_FRAMED_BODY, too_large())
        chunks = []
        async for chunk in response.aiter_stream():
            chunks.append(chunk)
            if len(chunks) == MAX_CHUNKS:
                self.wire.allow(0, _odd(f"comes in over {MAX_CHUNKS:,} pieces"))
            if len(chunks) % CHUNKS_IN_A_TURN == 0:  # One read may hold thousands.
                await trio.lowlevel.cancel_shielded_checkpoint()
        await response.aclose()
        return b"".join(chunks)


class Connections:
    """Keeps a few alive between calls."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._idle: list[_Connection] = []

    async def exchange(self, request: Request) -> Answer:
        """Raises CallError and TentError."""
        connection = self._reused(request.url.origin) or await self._opened(request.url.origin)
        idle = self._idle
        try:
            answer = await connection.exchange(request)
        except BaseException:
            connection.wire.close()
            raise
        if connection.http.is_idle() and idle is self._idle:  # unless `rest` came meanwhile
            idle.append(connection)
            if len(idle) > MAX_IDLE:
                idle.pop(0).wire.close()
        else:
            connection.wire.close()
        return answer

    def rest(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.wire.close()

    def _reused(self, origin: Origin) -> _Connection | None:
        for stale in [one for one in self._idle if not self._is_usable(one)]:
            self._idle.remove(stale)
            stale.wire.close()
        if found := next((one for one in reversed(self._idle) if one.origin == origin), None):
            self._idle.remove(found)
        return found

    def _is_usable(self, connection: _Connection) -> bool:
        try:
            self._caller.allowed_among(connection.wire.call.asked, [connection.wire.call.address])
        except CallError:
            return False
        return not connection.http.has_expired()

    async def _opened(self, origin: Origin) -> _Connection:
        connection = _Connection(origin, await self._caller.call(origin.destination))
        try:
            if origin.scheme == "https":
                await connection.wire.secure()
        except BaseException:
            connection.wire.close()
            raise
        return connection


def _odd(what: str) -> TentError:
    return TentError(Code.TOO_LARGE, f"The service's answer {what}.", "Tell those who run it.")


@contextlib.contextmanager
def _unlogged() -> Iterator[None]:
    token = _is_calling.set(True)
    try:
        yield
    finally:
        _is_calling.reset(token)
