"""Calls a declared service for one side's room, and adds the secrets that no box is given."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import trio

from orchestrator.base.definitions import Service
from orchestrator.base.errors import Code, TentError
from orchestrator.boxes.network.allowance import Allowance
from orchestrator.boxes.network.caller import Caller, CallError
from orchestrator.boxes.network.complaints import Complaints
from orchestrator.boxes.tenant import Tenant
from orchestrator.engine.outside.answers import Answer, for_the_room
from orchestrator.engine.outside.blanking import Blanker
from orchestrator.engine.outside.connections import Connections
from orchestrator.engine.outside.requests import Request, request_for
from orchestrator.engine.outside.secret import Secret
from orchestrator.engine.outside.threads import Threads
from orchestrator.engine.outside.urls import Url

MAX_REDIRECTS = 5
REQUESTS_PER_SECOND, REQUESTS_IN_A_BURST = 50, 500

_searching = Threads("searching answers", 4)
_Secrets = Mapping[str, Secret]
T = TypeVar("T")


class Services:
    __slots__ = ("_line", "_secrets", "_tenant")

    def __init__(self, tenant: Tenant, secrets: Callable[[], Awaitable[_Secrets]]) -> None:
        self._tenant = tenant
        self._secrets = secrets
        self._line: _Line | None = None

    async def call(self, name: str, service: Service, ask: Mapping[str, object]) -> bytes:
        line = self._line = self._line or _Line(self._tenant)
        secrets: _Secrets = {}
        try:
            line.pay()
            secrets = await self._secrets()
            answer = await line.follow(name, request_for(name, service, ask, secrets), secrets)
            return await line.search(secrets, lambda blanker: for_the_room(answer, blanker))
        except CallError as refusal:
            failure = refusal.error
        except TentError as error:
            failure = error
        # Out here, so that the error which may quote a secret is not kept as the cause.
        if secrets:
            failure = await line.search(secrets, lambda blanker: _blanked(failure, blanker))
        line.complaints.tell(f"{failure} {failure.fix}")
        raise failure

    async def rest(self) -> None:
        """Close the idle connections. A call under way goes on, and closes its own."""
        if self._line:
            self._line.rest()


class _Line:
    """What a side needs only once it has called a service."""

    def __init__(self, tenant: Tenant) -> None:
        self.complaints = Complaints(tenant, "room")
        self._caller = Caller(tenant)
        self._outings = tenant.outings
        self._allowance = Allowance(REQUESTS_PER_SECOND, REQUESTS_IN_A_BURST)
        self._connections = Connections(self._caller)
        self._one_search_at_a_time = trio.Lock()  # so that no side takes all the threads
        self._blanker = Blanker(())

    def pay(self) -> None:
        if self._allowance.is_spent:
            message = f"A side may send its services {REQUESTS_PER_SECOND} requests a second."
            raise TentError(Code.OVER_LIMIT, message, "Call less often, or keep the answers.")
        self._allowance.spend(1)

    async def follow(self, name: str, request: Request, secrets: _Secrets) -> Answer:
        self._caller.check_name(host := request.url.origin.destination)
        self._outings.tell(f"The service {name} was called, at {host}.")
        for _ in range(MAX_REDIRECTS + 1):
            answer = await self._connections.exchange(request)
            if (location := answer.location) is None:
                return answer
            url = await self._redirected(request.url, location, secrets)
            request = request.redirected(answer.status, url)
            self.pay()
        message = f"The service redirected more than {MAX_REDIRECTS} times."
        raise TentError(Code.BAD_ANSWER, message, "Declare the url that it ends at.")

    async def search(self, secrets: _Secrets, work: Callable[[Blanker], T]) -> T:
        values = frozenset(secret.value for secret in secrets.values())
        async with self._one_search_at_a_time:
            if (blanker := self._blanker).values != values:
                self._blanker = blanker = await _searching.run(lambda: Blanker(values))
            return await _searching.run(lambda: work(blanker))

    def rest(self) -> None:
        self._connections.rest()
        self._blanker = Blanker(())

    async def _redirected(self, source: Url, location: bytes, secrets: _Secrets) -> Url:
        try:
            url = source.redirected(location)
        except ValueError as error:
            message = f"{source.origin} redirected to an address that {error}."
            raise TentError(Code.BAD_ANSWER, message, "Check the service's url.") from None
        if url.origin != source.origin:
            self._caller.check_name(url.origin.destination)
            # Before the name is resolved, since that would send it to a name server.
            if await self.search(secrets, lambda blanker: blanker.finds_any(location)):
                raise TentError(
                    Code.SECRET_WITHHELD,
                    f"{source.origin} redirected to {url.origin} with a secret in the address.",
                    "Declare the url that it ends at.",
                )
        return url


def _blanked(error: TentError, blanker: Blanker) -> TentError:
    message, fix = map(blanker.blanked_text, (error.message, error.fix))
    return TentError(error.code, message, fix)
