"""The client for asyncio and trio."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, Generic, Self, TypeVar, cast

import anyio
import httpx
from anyio.to_thread import run_sync

from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller
from orchestrator.client import answers
from orchestrator.client.calls import Call
from orchestrator.client.destination import Destination
from orchestrator.client.offering import Awaiting
from orchestrator.client.operations import Operations
from orchestrator.client.operations.boxes import exec_call
from orchestrator.client.transfers import Upload

T = TypeVar("T")


class AsyncClient(Operations, Awaiting):
    """`Client` for asyncio or trio. The tasks of one event loop may share one."""

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        home: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        verify: ssl.SSLContext | None = None,
    ) -> None:
        self._to = Destination(url, key, home, timeout, verify)
        self._http = httpx.AsyncClient(transport=_Transport(self._to), **self._to.client_options())

    def __repr__(self) -> str:
        return f"<AsyncClient of {self._to}>"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def box_exec(
        self,
        id: str,
        command: Sequence[str],
        on_output: Callable[[answers.Output, bytes], Awaitable[object]],
        *,
        caller: Caller | None = None,
    ) -> int:
        """Run a command in the build box, on the project as it is now, and return its exit code."""
        async with (
            self._sent(exec_call(id, command, caller)) as response,
            _Items(self._to, response.aiter_lines(), answers.output_or_exit) as lines,
        ):
            async for said in lines:
                if isinstance(said, int):
                    return said
                await on_output(*said)
        raise self._to.cut_short()

    async def _ask(self, call: Call[T], shape: Any) -> T:
        async with self._sent(call) as response:
            if call.download:
                with call.download.receiving():
                    async with _Items(self._to, response.aiter_bytes(), bytes) as pieces:
                        async for piece in pieces:
                            await run_sync(call.download.write, piece)
            else:
                with self._to.failures():
                    await response.aread()
        return call.read(response) if call.read else cast(T, answers.value_of(response, shape))

    @contextlib.asynccontextmanager
    async def _follow(self, call: Call[T], shape: Any) -> AsyncIterator[AsyncIterator[T]]:
        async with self._sent(call) as response:
            events = answers.ServerSentEvents(response, shape)
            async with _Items(self._to, response.aiter_lines(), events.item_in) as items:
                yield items

    @contextlib.asynccontextmanager
    async def _sent(self, call: Call[T]) -> AsyncIterator[httpx.Response]:
        """What the block raises is the caller's own, and passes as it is."""
        request = call.request(self._http)
        async with contextlib.AsyncExitStack() as stack:
            with self._to.failures():
                if call.upload:
                    stack.callback(call.upload.close)
                    await run_sync(call.upload.prepare, self._to.home)
                    request.stream = _Pieces(call.upload)
                response = await self._http.send(request, stream=True)
                stack.push_async_callback(response.aclose)
                if not response.is_success:
                    await response.aread()
                    raise answers.refusal(response)
            yield response


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self, destination: Destination) -> None:
        self._to = destination
        self._tcp: httpx.AsyncHTTPTransport | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._to.url is None:
            # As with `UnixTransport`, each request has a connection of its own.
            with self._to.socket_address() as address:
                once = httpx.Limits(max_keepalive_connections=0)
                unix = httpx.AsyncHTTPTransport(uds=address, verify=False, limits=once)
                return await unix.handle_async_request(request)
        if self._tcp is None:
            # In a thread, as it reads certificates. Of two that are made at once, one is not used.
            made = await run_sync(lambda: httpx.AsyncHTTPTransport(**self._to.tcp_options()))
            self._tcp = self._tcp or made
        return await self._tcp.handle_async_request(request)

    async def aclose(self) -> None:
        if self._tcp:
            await self._tcp.aclose()


class _Pieces(httpx.AsyncByteStream):
    """No generator, since a request that is refused early leaves it half read."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if piece := await run_sync(self._upload.read):
            return piece
        raise StopAsyncIteration


class _Items(Generic[T]):
    """What `parse` makes of each part of an answer, unless that is None."""

    def __init__(
        self, destination: Destination, parts: AsyncIterator[Any], parse: Callable[[Any], T | None]
    ) -> None:
        self._to = destination
        self._parts = parts
        self._parse = parse
        self._was_cancelled = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        # httpx nests generators and closes none, so only an exception from within ends them all.
        with anyio.CancelScope() as scope, contextlib.suppress(httpx.HTTPError, httpx.StreamError):
            scope.cancel()
            async for _part in self._parts:
                pass

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if self._was_cancelled:  # It would otherwise seem to have ended.
            message = "A wait for this stream's next item was cancelled, which closed it."
            raise TentError(Code.BAD_INPUT, message, "Read it in a task of its own.")
        try:
            with self._to.failures():
                while (item := self._parse(await anext(self._parts))) is None:
                    pass
        except anyio.get_cancelled_exc_class():
            self._was_cancelled = True
            raise
        return item
