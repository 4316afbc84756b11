"""The orchestrator's end of a box's `reach` connections. It passes bytes on, and reads none."""

import contextlib
import json
import re
import resource
from collections.abc import Callable, Iterator

import trio

from orchestrator.base.errors import Code
from orchestrator.base.hosts import ALL_PORTS, parse_host
from orchestrator.base.quantities import KB, MB
from orchestrator.boxes.network.allowance import Allowance
from orchestrator.boxes.network.caller import Call, Caller, CallError
from orchestrator.boxes.network.complaints import Complaints
from orchestrator.boxes.network.rule import Destination
from orchestrator.boxes.tenant import Tenant

MAX_CONNECTIONS = 256
CALLS_PER_SECOND, CALLS_IN_A_BURST = 100, 1000
BYTES_PER_SECOND, BYTES_IN_A_BURST = 50 * MB, 50 * MB
CHUNK = 64 * KB
# How long a host may stay silent once the box has closed its half, and so has most likely gone.
LINGER = 30.0
# The door may take four fifths of the descriptors. A connection has two.
DESCRIPTORS_FOR_EACH_CONNECTION = 20

_GONE = (trio.BrokenResourceError, trio.ClosedResourceError, OSError)
_open_in_all = trio.lowlevel.RunVar[int]("open_in_all", default=0)


class Proxy:
    """One box's. Its connections are no use of the box, and end with it."""

    def __init__(self, tenant: Tenant, box_name: str) -> None:
        self._tenant = tenant
        self._caller = Caller(tenant)
        self._complaints = Complaints(tenant, box_name)
        self._open = 0
        self._calls = Allowance(CALLS_PER_SECOND, CALLS_IN_A_BURST)
        self._bytes = Allowance(BYTES_PER_SECOND, BYTES_IN_A_BURST)

    async def attend(self, box: trio.SocketStream, wanted: bytes) -> None:
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._a_place())  # first, so that refused calls count too
                call = await self._caller.call(_destination(wanted))
            except CallError as failure:
                self._complaints.tell(str(failure))
                await _answer(box, {"errno": failure.errno, "message": str(failure)})
                return
            stack.callback(call.stream.socket.close)
            await _answer(box, {})
            await self._tunnel(box, call)

    @contextlib.contextmanager
    def _a_place(self) -> Iterator[None]:
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if self._open >= MAX_CONNECTIONS:
            raise _over_limit(f"A box may have {MAX_CONNECTIONS} connections to other hosts.")
        left = descriptors // DESCRIPTORS_FOR_EACH_CONNECTION - _open_in_all.get()
        if left < max(self._open, 1):  # so that no box takes them all
            raise _over_limit("The boxes have all the connections that Tentbox has room for.")
        if self._calls.is_spent:
            raise _over_limit(f"A box may open {CALLS_PER_SECOND} connections a second.")
        self._calls.spend(1)
        self._count(+1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        self._open += change
        _open_in_all.set(_open_in_all.get() + change)

    async def _tunnel(self, box: trio.SocketStream, call: Call) -> None:
        entries: object = None
        box_is_done = False
        outing = f"{call.asked} was reached, and whatever it keeps is not restored."

        def on_chunk() -> None:
            nonlocal entries
            self._tenant.outings.tell(outing)
            if entries != (now := self._tenant.allowed_hosts()):
                self._caller.allowed_among(call.asked, [call.address])
                entries = now
            if box_is_done:
                nursery.cancel_scope.relative_deadline = LINGER

        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._pump, call.stream, box, on_chunk)
                # A host that hangs up on an upload may have said why, and that is still to come.
                with contextlib.suppress(*_GONE):
                    await self._pump(box, call.stream, on_chunk)
                box_is_done = True
                nursery.cancel_scope.relative_deadline = LINGER
        except* CallError as failures:
            self._complaints.tell(str(failures.exceptions[0]))
        except* _GONE:
            pass

    async def _pump(
        self, source: trio.SocketStream, sink: trio.SocketStream, on_chunk: Callable[[], None]
    ) -> None:
        while chunk := await source.receive_some(CHUNK):
            self._bytes.spend(len(chunk))
            await self._bytes.until_paid()
            on_chunk()
            await sink.send_all(chunk)
        await sink.send_eof()


def _destination(wanted: bytes) -> Destination:
    text = wanted.decode(errors="replace")
    with contextlib.suppress(ValueError):
        # ASCII alone: Punycode is slow to make, and so is left to the box.
        if (found := re.fullmatch(r"([!-~]+):([0-9]{1,5})", text)) and int(found[2]) in ALL_PORTS:
            return Destination(parse_host(found[1]), int(found[2]))
    message = f"{text!a:.80} is not a host and a port."
    raise CallError("ENOTFOUND", Code.BAD_INPUT, message, "Correct the address.")


def _over_limit(message: str) -> CallError:
    return CallError("EMFILE", Code.OVER_LIMIT, message, "Keep connections alive, and reuse them.")


async def _answer(box: trio.SocketStream, fields: dict[str, str]) -> None:
    with contextlib.suppress(*_GONE):
        await box.send_all(json.dumps(fields).encode() + b"\n")
