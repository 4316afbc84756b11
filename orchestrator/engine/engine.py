"""One side of a workspace: the version that it serves, and the room behind that."""

import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

import trio

from orchestrator.base.bundle import Bundle
from orchestrator.base.definitions import Definitions
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.tasks import Job
from orchestrator.base.usage import Usage
from orchestrator.boxes.box import Box
from orchestrator.boxes.failures import StoppedError
from orchestrator.door import AssetCache, AssetFile, Exchange, Request, Response, refusal
from orchestrator.engine import reload
from orchestrator.engine.assets import Assets
from orchestrator.engine.calls import route
from orchestrator.engine.calls.budget import LEAST_CHARGED, Charge
from orchestrator.engine.calls.call import Call
from orchestrator.engine.holdings import Holdings
from orchestrator.engine.inspect import RELAY, InspectTokens
from orchestrator.engine.room import Room
from orchestrator.engine.rooms import Rooms
from orchestrator.pages import built

# Many a server listens first, and only then finds that it cannot go on.
MUST_STAY_UP = 0.5
# A page that is open may ask for its own version's files long after that has been replaced.
OUTGOING_KEPT, OUTGOING_FOR = 3, 3600.0

T = TypeVar("T")


class Engine:
    def __init__(
        self,
        rooms: Rooms,
        holdings: Holdings,
        cache: AssetCache,
        load: Callable[[str], Awaitable[Bundle]],
        on_request: Callable[[], Job[Any] | None],
        inspect_tokens: InspectTokens | None,
    ) -> None:
        """`on_request` may give a build for the request to wait for. Only a preview has tokens."""
        self.version: str | None = None
        self._assets: Assets | None = None
        self._outgoing: list[tuple[float, Assets]] = []
        self._cache = cache
        self._load = load
        self._loading = trio.Lock()
        self.paused = Usage()
        """While it is in use, calls and requests to the server wait."""
        self._on_request = on_request
        self._inspect_tokens = inspect_tokens
        self._rooms = rooms
        self.holdings = holdings
        self._errors: Sequence[Finding] = ()
        self._reloads = reload.ReloadChannel()

    @property
    def outgoing(self) -> list[Bundle]:
        """Those that `switch` has replaced, and whose hashed files are still served."""
        return [assets.bundle for _, assets in self._outgoing]

    async def bundle(self) -> Bundle | None:
        assets = self._assets or await self._load_assets()
        return assets.bundle if assets else None

    async def take_over(
        self,
        bundle: Bundle,
        before_tables_change: Callable[[], Awaitable[None]],
        removed: Sequence[str] = (),
    ) -> None:
        """Check health, change the tables, swap, drain. If this raises, the old version stays."""
        definitions = (bundle.description.definitions or Definitions()).without(removed)
        changes_tables = await self.holdings.would_change_tables(definitions)
        # After a crash, the store can be ahead of the version that is served.
        if bundle.version == self.version and not changes_tables:
            return
        # A first version has nothing to displace, so its room waits for a request.
        needs_trial = self.version and bundle.description.server
        room = await self._rooms.try_out(bundle) if needs_trial else None
        with room.about_to_take_over() if room else contextlib.nullcontext():
            async with self._loading:
                if changes_tables:
                    await before_tables_change()
                    await self.holdings.change_tables(definitions)
                self._swap(bundle, room)

    @contextlib.asynccontextmanager
    async def trial(
        self, bundle: Bundle, env: Mapping[str, str] | None = None
    ) -> AsyncIterator[Room | None]:
        """A room for `switch`, if the bundle needs one. It can change no data yet."""
        if not bundle.description.server:
            yield None
            return
        try:
            room = await self._rooms.try_out(
                bundle, env, MUST_STAY_UP if _has_server(bundle) else 0
            )
        except TentError as error:
            message = f"The new room did not start, so nothing was changed. {error.message}"
            raise TentError(error.code, message, error.fix, error.findings) from None
        with room.about_to_take_over():
            yield room

    async def switch(
        self,
        bundle: Bundle,
        room: Room | None,
        commit: Callable[[], Awaitable[None]],
        *,
        changes_tables: bool,
    ) -> None:
        """`take_over` for the live side, where no request may fail. Unless `commit` raises."""
        # What the old version is doing ends on the old tables, and all that comes waits.
        with self.paused if changes_tables else contextlib.nullcontext():
            if changes_tables:
                await self._rooms.let_requests_end()
            if room:
                await room.raise_if_dead_or_stuck()
            with contextlib.suppress(TentError):  # A damaged version can be replaced.
                await self.bundle()
            async with self._loading:
                with trio.CancelScope(shield=True):
                    await commit()
                if self._assets and bundle.version != self.version:
                    leaving = (trio.current_time() + OUTGOING_FOR, self._assets)
                    self._outgoing = [leaving, *self._outgoing][:OUTGOING_KEPT]
                self._swap(bundle, room, even_if_unneeded=True)

    def restore(self, version: str) -> None:
        """Serve a stored version, whose tables the store has. It is loaded when first needed."""
        if version != self.version:
            self.version, self._assets = version, None
            self._rooms.swap(None)

    async def withdraw(self) -> None:
        async with self._loading:
            self._outgoing = []
            self.version = self._assets = None
            self._rooms.swap(None)

    async def let_go_of_the_data(self) -> None:
        """While it is `paused`, nothing changes the rows once this has returned."""
        if self.holdings.has_store:
            await self._rooms.stop_all()
            await self.holdings.until_no_change_is_under_way()

    def retire_room(self) -> None:
        """The next request gets a new one. Those under way finish on the old."""
        self._rooms.swap(None)

    async def wake(self) -> Box | None:
        """Have the room up, if there is a server, whatever became of the last one."""
        await self.paused.until_unused()  # A server may write as it starts.
        bundle = await self.bundle()
        if not bundle or not bundle.description.server:
            return None
        self._rooms.forgive()
        room = self._rooms.current(bundle)
        await room.ready()
        return room.box

    async def keep_up(self) -> None:
        """`wake`, but a room that keeps dying is given its pauses."""
        if self._rooms.at_hand():
            return

        async def nothing(room: Room) -> None: ...

        await self._in_a_room(lambda bundle: bool(bundle.description.server), nothing)

    def rest(self) -> None:
        """Let go of what can be had again."""
        self._outgoing = [one for one in self._outgoing if one[0] > trio.current_time()]
        self._assets = None
        self._rooms.rest()

    def hang_up(self) -> None:
        """End the channels to pages, which would otherwise never end."""
        self._reloads.close()
        self.holdings.changes.close()

    def announce(self, findings: Sequence[Finding]) -> None:
        """Let visitors know how the latest build went."""
        self._errors = errors_among(findings)
        self._reloads.announce(self.version, self._errors)

    async def answer(
        self, exchange: Exchange, *, reloading: bool = True, plain: bool = False
    ) -> None:
        """`reloading` pages follow new versions by themselves. `plain` files are not compressed."""
        request = exchange.request
        if request.path.startswith("/_t/"):
            await self._answer_our_own(exchange)
            return
        version, reloading = self.version, reloading and request.is_navigation
        try:
            assets = await self._served()
            found = assets.find(request, reloading and _is_framed(request))
            if not found and self._outgoing:
                found = self._find_outgoing(request)
            if isinstance(found, AssetFile):
                self._rooms.touch()
                found = await self._file(assets, request, found, reloading, plain)
            await (exchange.respond(found) if found else self._ask(assets, exchange, reloading))
        except TentError as error:
            if not reloading:
                raise
            tail = reload.script_tag(version, on_refusal=True)
            await exchange.respond(refusal(request, error, tail=tail))

    async def served(self) -> Bundle:
        """Counts as a visit, and waits for a first build."""
        await self.paused.until_unused()
        return (await self._served()).bundle

    async def call(self, call: Call) -> bytes:
        """The function's value, as JSON."""
        checked = await self.served()
        function = call.function_in(checked)
        message = call.message_for(function)

        async def hand_over(room: Room) -> bytes | None:
            is_the_same = room.bundle.version == checked.version
            return await room.call(call, function, message) if is_the_same else None

        with Charge(self.holdings.budget) as charge:
            charge.add(2 * len(message) + LEAST_CHARGED)  # It is copied on its way to the room.
            value = await self._in_a_room(_has_functions, hand_over)
        return await self.call(call) if value is None else value  # A new version has taken over.

    def _swap(self, bundle: Bundle, room: Room | None, *, even_if_unneeded: bool = False) -> None:
        self.version, self._assets = bundle.version, Assets(bundle)
        self._rooms.swap(room, even_if_unneeded=even_if_unneeded)
        self.holdings.changes.note_new_version()

    async def _served(self) -> Assets:
        if build := self._on_request():
            await build.result()
        if assets := self._assets or await self._load_assets():
            return assets
        raise self._not_built()

    async def _load_assets(self) -> Assets | None:
        async with self._loading:
            if self.version and not self._assets:
                self._assets = Assets(await self._load(self.version))
            return self._assets

    def _find_outgoing(self, request: Request) -> AssetFile | None:
        now = trio.current_time()
        found = (assets.find_lasting(request) for until, assets in self._outgoing if until > now)
        return next(filter(None, found), None)

    def _file(
        self,
        assets: Assets,
        request: Request,
        file: AssetFile,
        reloading: bool,
        plain: bool = False,
    ) -> Awaitable[Response]:
        return self._cache.answer(request, assets.reloading(file) if reloading else file, plain)

    async def _ask(self, assets: Assets, exchange: Exchange, reloading: bool) -> None:
        """The room answers. Failing that, a navigation gets the front page."""
        request = exchange.request
        index = assets.index(reloading and _is_framed(request)) if request.is_navigation else None
        fallback = await self._file(assets, request, index, reloading) if index else None

        async def forward(room: Room) -> bool:
            await room.answer(exchange, fallback, reloading)
            return True

        if await self._in_a_room(_has_server, forward):
            return
        if not fallback:
            raise _nothing_at(request)
        await exchange.respond(fallback)

    async def _in_a_room(
        self, suits: Callable[[Bundle], bool], use: Callable[[Room], Awaitable[T]]
    ) -> T | None:
        """None if the version that is served by then does not suit."""
        if not self.paused.in_use and (room := self._rooms.at_hand()):
            return await use(room) if suits(room.bundle) else None
        # A new version may take over during any of these waits, so the bundle is asked for anew.
        while (bundle := await self.bundle()) and suits(bundle):
            await self._rooms.sit_out_a_pause()
            await self.paused.until_unused()
            if bundle.version != self.version:
                continue
            room = self._rooms.current(bundle)
            with room.box.usage:  # Or it could give way between its start and the request.
                try:
                    await room.ready()
                except StoppedError:
                    continue  # It was put to sleep before it had the request.
                if not self.paused.in_use and bundle.version == self.version:
                    return await use(room)
        return None

    async def _answer_our_own(self, exchange: Exchange) -> None:
        request = exchange.request
        match request.path:
            case path if path.startswith(route.PREFIX):
                await route.answer_call(exchange, await self.served(), self.holdings, self.call)
            case "/_t/changes":
                await self.holdings.changes.serve(exchange)
            case "/_t/health":
                await exchange.respond(self._status(ok=bool(self.version)))
            case _ if self._inspect_tokens:
                await self._answer_for_a_preview(exchange, self._inspect_tokens)
            case _:
                raise _nothing_at(request)

    async def _answer_for_a_preview(self, exchange: Exchange, tokens: InspectTokens) -> None:
        request = exchange.request
        match request.path:
            case "/_t/screens":
                await exchange.respond(_screens(await self.bundle()))
            case "/_t/reload.js":
                await exchange.respond(reload.SCRIPT)
            case "/_t/builds":
                await self._reloads.serve(exchange)
            case "/_t/frame.js":
                await exchange.respond(await self._cache.answer(request, built.asset("frame.js")))
            case "/_t/relay.js":
                await exchange.respond(RELAY)
            case "/_t/inspect":
                tokens.check(request)
                await exchange.respond(self._status(ok=True))
            case _:
                raise _nothing_at(request)

    def _status(self, *, ok: bool) -> Response:
        body = json.dumps({"ok": ok, "version": self.version}).encode()
        return Response(200 if ok else 503, route.JSON_HEADERS, body)

    def _not_built(self) -> TentError:
        if self._errors:
            message, fix = "This workspace's build failed.", "Mend these errors and save."
        else:
            message, fix = "This workspace has not been built yet.", "Try again in a moment."
        return TentError(Code.NOT_BUILT, message, fix, self._errors)


def _has_server(bundle: Bundle) -> bool:
    return bool(bundle.description.server and bundle.description.server.entry)


def _has_functions(bundle: Bundle) -> bool:
    return bundle.description.definitions is not None


def _screens(bundle: Bundle | None) -> Response:
    definitions = bundle.description.definitions if bundle else None
    declared = definitions.screens if definitions else {}
    screens = {name: {"path": one.path, "file": one.file} for name, one in declared.items()}
    return Response(200, route.JSON_HEADERS, json.dumps({"ok": True, "value": screens}).encode())


def _is_framed(request: Request) -> bool:
    return request.index.get(b"sec-fetch-dest") == b"iframe"


def _nothing_at(request: Request) -> TentError:
    return TentError(
        Code.NOT_FOUND,
        f"Nothing answers {request.method} {request.path[:200]}.",
        "Check the address. A file that no page refers to belongs in public/.",
    )
