"""Calls an allowed host for a workspace: checks the name, resolves it, checks the address."""

import errno
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, zip_longest
from typing import cast

import psutil
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.hosts import WEB_PORTS, Address, bracketed, plain_address
from orchestrator.base.sockets import door_ports
from orchestrator.boxes.network.rule import LOCALHOST, LOOPBACK, Destination, allow_list, is_public
from orchestrator.boxes.tenant import Tenant

CONNECT_TIMEOUT = 10.0
MAX_ADDRESSES = 6
NEXT_ADDRESS_AFTER = 0.25
# A look-up cannot be cancelled, so they have threads of their own, and no caller has them all.
LOOK_UPS_IN_ALL, LOOK_UPS_EACH = 64, 4
OWN_ADDRESSES_KEPT = 10

_resolving = trio.lowlevel.RunVar[trio.CapacityLimiter | None]("resolving", default=None)


class CallError(Exception):
    """`errno` names the system error that a program with a network of its own would have got."""

    def __init__(self, errno: str, code: Code, message: str, fix: str) -> None:
        self.errno = errno
        self.error = TentError(code, message, fix)
        super().__init__(f"{code}: {message} {fix}")


@dataclass(frozen=True, slots=True)
class Call:
    asked: Destination
    address: Address
    stream: trio.SocketStream


class _ThreadsOfOneCaller:
    """A limiter for `run_sync`, which releases it only once an abandoned thread has ended."""

    def __init__(self) -> None:
        self._own = trio.CapacityLimiter(LOOK_UPS_EACH)

    async def acquire_on_behalf_of(self, borrower: object) -> None:
        await self._own.acquire_on_behalf_of(borrower)
        try:
            await _resolving_threads().acquire_on_behalf_of(borrower)
        except BaseException:
            self._own.release_on_behalf_of(borrower)
            raise

    def release_on_behalf_of(self, borrower: object) -> None:
        _resolving_threads().release_on_behalf_of(borrower)
        self._own.release_on_behalf_of(borrower)


class Caller:
    """Its methods raise CallError."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._look_ups = _ThreadsOfOneCaller()

    async def call(self, asked: Destination) -> Call:
        self.check_name(asked)
        with trio.move_on_after(CONNECT_TIMEOUT):
            addresses = self.allowed_among(asked, await self._resolve(asked))
            return await _connect(asked, _families_in_turn(addresses)[:MAX_ADDRESSES])
        message = f"{asked} is allowed, but did not answer in {CONNECT_TIMEOUT:g} s."
        raise CallError("ETIMEDOUT", Code.OUT_OF_TIME, message, _CHECK_THE_HOST)

    def check_name(self, asked: Destination) -> None:
        if isinstance(asked.host, str) and self._tenant.is_door_host(asked.host):
            raise _is_the_door(asked)
        if not allow_list(tuple(self._tenant.allowed_hosts())).names(asked):
            raise _refused(f"{asked} is not an allowed host.", self._to_allow(asked))

    def allowed_among(self, asked: Destination, addresses: Sequence[Address]) -> list[Address]:
        """At least one."""
        self.check_name(asked)
        rule, own = allow_list(tuple(self._tenant.allowed_hosts())), _own_addresses()
        # Docker or a NAT may publish the door's port at an address that we do not know as ours.
        is_the_web = asked.port in WEB_PORTS and all(is_public(one, own) for one in addresses)
        if asked.port in door_ports() and not is_the_web:
            raise _is_the_door(asked)
        if allowed := [one for one in addresses if rule.allows(asked, one, own)]:
            return allowed
        if asked.host == LOCALHOST or not isinstance(asked.host, str):
            message = f"{asked} is not an allowed host: no glob covers an address that is private."
            raise _refused(message, self._to_allow(asked))
        # Which address it is would tell the project about the operator's network.
        raise _refused(
            f"{asked} is not an allowed host: its name resolves to a private address.",
            "To allow it, add that address and port to network.allow as well.",
        )

    async def _resolve(self, asked: Destination) -> Sequence[Address]:
        if not isinstance(name := asked.host, str):
            return [name]
        if name.rpartition(".")[2] == LOCALHOST:
            return LOOPBACK
        try:
            limiter = cast(trio.CapacityLimiter, self._look_ups)  # trio takes any with its methods
            return await trio.to_thread.run_sync(
                _look_up, name, limiter=limiter, abandon_on_cancel=True
            )
        except OSError:
            message = f"{asked} is allowed, but its name could not be resolved."
            raise CallError("ENOTFOUND", Code.BAD_ANSWER, message, _CHECK_THE_HOST) from None

    def _to_allow(self, asked: Destination) -> str:
        entry = bracketed(asked.host) if asked.port in WEB_PORTS else asked
        return f'To allow it, add "{entry}" to network.allow, or to the workspace\'s own list.'


_CHECK_THE_HOST = "Check the name and the port, and that Tentbox's machine can reach them."


def _refused(message: str, fix: str) -> CallError:
    return CallError("ECONNREFUSED", Code.HOST_REFUSED, message, fix)


def _is_the_door(asked: Destination) -> CallError:
    return _refused(
        f"{asked} is Tentbox's own door or API, which network.allow cannot open to a box.",
        "A page calls its server by a path, and a server calls itself on its own port.",
    )


def _resolving_threads() -> trio.CapacityLimiter:
    if not (limiter := _resolving.get()):
        _resolving.set(limiter := trio.CapacityLimiter(LOOK_UPS_IN_ALL))
    return limiter


def _look_up(name: str) -> list[Address]:
    found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(_unscoped(str(address[0])) for *_, address in found))


def _own_addresses() -> frozenset[Address]:
    return _own_addresses_in(int(time.monotonic() / OWN_ADDRESSES_KEPT))


@lru_cache(maxsize=1)
def _own_addresses_in(_period: int) -> frozenset[Address]:
    return frozenset(
        _unscoped(one.address)
        for one in chain.from_iterable(psutil.net_if_addrs().values())
        if one.family in (socket.AF_INET, socket.AF_INET6)
    )


def _unscoped(address: str) -> Address:
    return plain_address(address.partition("%")[0])


def _families_in_turn(addresses: Sequence[Address]) -> list[Address]:
    """So that a machine whose IPv6 is broken soon tries IPv4."""
    preferred = [one for one in addresses if one.version == addresses[0].version]
    others = [one for one in addresses if one.version != addresses[0].version]
    return [one for pair in zip_longest(preferred, others) for one in pair if one is not None]


async def _connect(asked: Destination, addresses: Sequence[Address]) -> Call:
    """To the first that answers. Each gets a head start on the next."""
    calls: list[Call] = []
    errors: list[OSError] = []

    async def attempt(address: Address, failed: trio.Event) -> None:
        try:
            calls.append(Call(asked, address, await _open(address, asked.port)))
            nursery.cancel_scope.cancel()
        except OSError as error:
            errors.append(error)
            failed.set()

    try:
        async with trio.open_nursery() as nursery:
            for address in addresses:
                nursery.start_soon(attempt, address, failed := trio.Event())
                with trio.move_on_after(NEXT_ADDRESS_AFTER):
                    await failed.wait()
        if calls:
            return calls.pop(0)
    finally:
        for spare in calls:
            spare.stream.socket.close()
    name = errno.errorcode.get(errors[0].errno or 0, "ECONNREFUSED")
    message = f"{asked} is allowed, but could not be reached: {name}."
    raise CallError(name, Code.BAD_ANSWER, message, _CHECK_THE_HOST)


async def _open(address: Address, port: int) -> trio.SocketStream:
    sock = trio.socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
    try:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        await sock.connect((str(address), port))
        return trio.SocketStream(sock)
    except BaseException:
        sock.close()
        raise
