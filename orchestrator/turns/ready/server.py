"""Posts through a provider's SDK, which does the retrying, and puts its failures in our words."""

import re
from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import urlsplit

import httpx2
import trio

from orchestrator.base.config import AgentConfig
from orchestrator.base.errors import TentError
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.text import clipped, printable
from orchestrator.turns.ready.model import Said, encode_json, failure, parse_json

MAX_REPLY = 16 * MB
CONNECT_TIMEOUT = 15.0

_SENT_HEADERS = re.compile(
    r"host|accept|connection|user-agent|content-(type|length)|anthropic-version|x-stainless-.*"
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|input is too long", re.IGNORECASE
)
_FILTERED = re.compile(r"content[ _](filter|policy)|usage polic", re.IGNORECASE)


class RejectedError(Exception):
    """An answer with an error status, after any retries."""

    def __init__(self, status: int, body: str) -> None:
        self.status = status
        self.body = body


class Server:
    def __init__(
        self, agent: str, settings: AgentConfig, key: str | None, sdk: Any, client: Any, url: str
    ) -> None:
        """`sdk` is the provider's module and `client` its class. The two SDKs are made alike."""
        self._agent = agent
        self._settings = settings
        self._key = key
        self._sdk = sdk
        self._url = settings.url or url
        is_local = re.fullmatch(r"localhost|127[.\d]+|::1", urlsplit(self._url).hostname or "")
        self._client = client(
            base_url=self._url,
            api_key="set by the hook",  # or the SDK would look for credentials of its own
            max_retries=settings.retries,
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
            http_client=sdk.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=not is_local,  # a proxy cannot reach this machine's loopback
                event_hooks={"request": [self._set_headers], "response": [self._limit_size]},
            ),
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def post(self, path: str, body: object, read: Callable[[Any], Said]) -> Said:
        """`read` raises ValueError for what is no reply. Raises RejectedError or TentError."""
        with trio.move_on_after(self._settings.timeout):
            response = await self._send(path, await trio.to_thread.run_sync(encode_json, body))
            try:
                return await trio.to_thread.run_sync(lambda: read(parse_json(response.content)))
            except ValueError:
                pass
            cause = f"answered with what is no model's reply: {self._quoted(response.text)}"
            raise self._failure(cause, self._check("url", "provider"))
        raise self._failure(
            f"gave no reply within {self._settings.timeout:g} s",
            f"Try again, or raise agents.{self._agent}.timeout.",
        )

    def explain(self, rejected: RejectedError) -> Said:
        """What it means for the run, if it is not the end of it."""
        status, body = rejected.status, rejected.body
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(body)):
            return Said(self._quoted(body), end="overflow")
        if status == 400 and _FILTERED.search(body):
            return Said(self._quoted(body), end="refused")
        if status in (401, 402, 403):
            fix = f"Check the key that agents.{self._agent}.key_env names, and its account."
        elif "image" in body.lower() and self._settings.pictures:
            fix = f"If the model takes no pictures, set agents.{self._agent}.pictures = false."
        elif status in (408, 429) or status >= 500:
            fix = "Try again later. If it lasts, check the server, or the account's limits."
        elif status in (400, 422):
            fix = self._check("model", "max_tokens")
        else:
            fix = self._check("url", "model")
        raise self._failure(f"answered {status}: {self._quoted(body)}", fix) from None

    async def _send(self, path: str, content: bytes) -> httpx2.Response:
        # Not the typed methods: they walk the whole conversation on the event loop.
        try:
            response: httpx2.Response = await self._client.post(
                path, content=content, cast_to=httpx2.Response
            )
        except self._sdk.APIStatusError as error:
            raise RejectedError(error.status_code, error.response.text[:100_000]) from None
        except self._sdk.APIConnectionError as error:
            if isinstance(error.__cause__, TentError):
                raise error.__cause__ from None
            cause = self._quoted(str(error.__cause__ or "") or str(error))
            fix = f"Check that the server runs, and agents.{self._agent}.url."
            raise self._failure(f"cannot be reached: {cause}", fix) from None
        return response

    async def _set_headers(self, request: httpx2.Request) -> None:
        """The SDKs add headers from the environment, which were not meant for this server."""
        for name in [name for name in request.headers if not _SENT_HEADERS.fullmatch(name)]:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    async def _limit_size(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        too_large = self._failure(f"sent over {format_size(MAX_REPLY)}", self._check("url"))
        response.stream = _Limited(response.stream, too_large)

    def _quoted(self, body: str) -> str:
        """The server's own words, which may repeat the key."""
        try:
            words = str(parse_json(body[:100_000])["error"]["message"])
        except (ValueError, LookupError, TypeError):
            words = body[:100_000]
        hidden = words.replace(self._key, "[the key]") if self._key else words
        return clipped(" ".join(printable(hidden).split()), 400).rstrip(".") or "(no words)"

    def _check(self, *keys: str) -> str:
        return f"Check {' and '.join(keys)} in [agents.{self._agent}]."

    def _failure(self, cause: str, fix: str) -> TentError:
        return failure(self._agent, f"{self._url} {cause}", fix)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, too_large: TentError) -> None:
        self._stream = stream
        self._too_large = too_large
        self._chunks = aiter(stream)
        self._size = 0

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        chunk = await anext(self._chunks)
        self._size += len(chunk)
        if self._size > MAX_REPLY:
            raise self._too_large
        return chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
