"""The way to one target's API."""

import contextlib
import logging
from collections.abc import AsyncGenerator, Iterator, Mapping
from typing import NoReturn

import httpx
import trio

from orchestrator.base.config_targets import TargetConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.publishing import Published
from orchestrator.base.text import clipped, printable
from orchestrator.engine.outside.tls import client_context
from orchestrator.publishing.targets.answers import is_success, read_published, read_refusal
from orchestrator.publishing.targets.archive import Outgoing

PAUSES_BEFORE_A_TRY = (0.0, 0.2, 2.0)
GREETING_TIMEOUT = 20.0
MAX_ANSWER = 8 * MB

# A target says nothing while it installs packages, so only the whole has a deadline for reading.
_TIMEOUTS = httpx.Timeout(connect=10, write=60, read=None, pool=None)
# What a front proxy answers while the Tentbox behind it restarts.
_GATEWAY_FAILURES = (502, 503, 504)

logger = logging.getLogger(__name__)


class _NoAnswerError(Exception):
    """Its text reads on from "The target NAME"."""


class Target:
    def __init__(self, name: str, config: TargetConfig) -> None:
        self.name = name
        self._config = config

    async def greet(self) -> None:
        """So that a wrong address or key costs no build, and no upload hides the refusal."""
        try:
            with _within(min(GREETING_TIMEOUT, self._config.timeout)):
                status, body = await self._ask("GET", "/status")
            if not await trio.to_thread.run_sync(is_success, body):
                await self._refuse(status, body)
        except _NoAnswerError as silence:
            raise TentError(
                Code.TARGET_FAILED,
                f"The target {self.name} {silence}. Nothing was sent.",
                f"Check that it runs, and that targets.{self.name}.address is that of its API.",
            ) from None

    async def send(
        self,
        id: str,
        archive: Outgoing,
        *,
        message: str | None,
        dry_run: bool,
        accept_impact: bool = False,
    ) -> Published:
        query = {"dry_run": str(dry_run).lower(), "accept_impact": str(accept_impact).lower()}
        if message is not None:
            query["message"] = message
        try:
            with _within(self._config.timeout):
                status, body = await self._ask("PUT", f"/workspaces/{id}/release", query, archive)
            published = await trio.to_thread.run_sync(read_published, body, self.name)
            if not published:
                await self._refuse(status, body)
            is_ours = not archive.bundle or published.version == archive.bundle.version
            if not is_ours or published.dry_run != dry_run:
                raise _NoAnswerError("answered something else than it was asked")
        except _NoAnswerError as silence:
            doubt = "" if dry_run else " Its live side may have changed, or not."
            raise TentError(
                Code.TARGET_FAILED,
                f"The target {self.name} {silence}.{doubt}",
                "Run the same again: nothing is done twice.",
            ) from None
        return published

    async def _refuse(self, status: int, body: bytes) -> NoReturn:
        refusal = await trio.to_thread.run_sync(read_refusal, body, self.name)
        raise refusal or _NoAnswerError(f"answered HTTP {status}, but not as a Tentbox's API does")

    async def _ask(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        archive: Outgoing | None = None,
    ) -> tuple[int, bytes]:
        for pause in PAUSES_BEFORE_A_TRY:
            await trio.sleep(pause)
            try:
                status, body = await self._try(method, path, query, archive)
            except (httpx.HTTPError, OSError) as error:
                cause = self._blanked(printable(_cause_of(error)).encode()).decode()
                trouble = f"gave no answer: {clipped(cause, 200).rstrip('.')}"
            else:
                is_a_proxys = status in _GATEWAY_FAILURES and not await trio.to_thread.run_sync(
                    read_refusal, body, self.name
                )
                if not is_a_proxys:
                    return status, body
                trouble = f"gave no answer: a proxy before it said HTTP {status}"
            logger.warning("The target %s %s", self.name, trouble)
        raise _NoAnswerError(trouble)

    async def _try(
        self, method: str, path: str, query: Mapping[str, str] | None, archive: Outgoing | None
    ) -> tuple[int, bytes]:
        config = self._config
        headers = {"authorization": f"Bearer {config.read_key()}", "accept-encoding": "identity"}
        if archive:
            headers |= {"content-type": "application/x-tar", "content-length": str(archive.size)}
        verify = await trio.to_thread.run_sync(client_context)
        async with (
            contextlib.aclosing(_pieces(archive)) as pieces,
            httpx.AsyncClient(verify=verify, timeout=_TIMEOUTS, trust_env=False) as client,
            client.stream(
                method,
                f"{config.address}/v1{path}",
                params=query,
                headers=headers,
                content=pieces if archive else None,
            ) as response,
        ):
            body = bytearray()
            async for piece in response.aiter_raw():
                body += piece
                if len(body) > MAX_ANSWER:
                    raise _NoAnswerError(f"answered with more than {format_size(MAX_ANSWER)}")
        return response.status_code, self._blanked(bytes(body))

    def _blanked(self, said: bytes) -> bytes:
        """A caller may be shown what the target says, and must not learn the key from an echo."""
        return said.replace(self._config.read_key().encode(), b"[the key]")


def _cause_of(error: BaseException) -> str:
    """On trio, httpx says nothing of a refused certificate. Only the error behind its own does."""
    behind: BaseException | None = error
    while behind is not None and not str(behind):
        behind = behind.__cause__ or behind.__context__
    return type(error).__name__ if behind is None else str(behind)


async def _pieces(archive: Outgoing | None) -> AsyncGenerator[bytes, None]:
    if archive:
        with contextlib.closing(archive.pieces()) as pieces:
            while piece := await trio.to_thread.run_sync(next, pieces, b""):
                yield piece


@contextlib.contextmanager
def _within(seconds: float) -> Iterator[None]:
    with trio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise _NoAnswerError(f"gave no answer within {seconds:g} s")
