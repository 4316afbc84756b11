"""One side of a workspace: the version that it serves, and the room behind that."""

import json
from collections.abc import Awaitable, Callable, Sequence

import trio

from orchestrator.base.bundle import Asset, Bundle
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.quantities import MB
from orchestrator.boxes.box import Box
from orchestrator.boxes.view import Boxes
from orchestrator.door import Exchange, Request, Response, refusal
from orchestrator.engine import reload
from orchestrator.engine.assets import asset_response, find_asset, folder_redirect
from orchestrator.engine.rooms import Rooms

# A page is read whole to be given the reload script.
MAX_RELOADING_PAGE = 4 * MB


class Engine:
    def __init__(
        self,
        boxes: Boxes,
        load: Callable[[str], Awaitable[Bundle]],
        on_request: Callable[[], Awaitable[None]],
    ) -> None:
        self.version: str | None = None
        """A stored version may be set here. Its bundle is loaded when it is first needed."""
        self._bundle: Bundle | None = None
        self._load = load
        self._loading = trio.Lock()
        self._on_request = on_request
        self._rooms = Rooms(boxes)
        self._errors: Sequence[Finding] = ()
        self._reloads = reload.ReloadChannel()

    async def bundle(self) -> Bundle | None:
        if not self._bundle:
            async with self._loading:
                if self.version and not self._bundle:
                    self._bundle = await self._load(self.version)
        return self._bundle

    async def take_over(self, bundle: Bundle) -> None:
        """Check health, swap, drain. Raises if the new server fails, and the old one stays."""
        # A first version has nothing to displace, so its room waits for a request.
        needs_trial = self.version and bundle.description.server
        room = await self._rooms.try_out(bundle) if needs_trial else None
        async with self._loading:
            self.version, self._bundle = bundle.version, bundle
            self._rooms.swap(room)

    async def wake(self) -> Box | None:
        """Have the room up, if there is a server, whatever became of the last one."""
        bundle = await self.bundle()
        if not bundle or not bundle.description.server:
            return None
        self._rooms.forgive()
        room = self._rooms.current(bundle)
        await room.ready()
        return room.box

    def rest(self) -> None:
        """Let go of what can be had again."""
        self._bundle = None
        self._rooms.rest()

    def hang_up(self) -> None:
        """End the reload channels, which would otherwise never end."""
        self._reloads.close()

    def announce(self, findings: Sequence[Finding]) -> None:
        """Let visitors know how the latest build went."""
        self._errors = errors_among(findings)
        self._reloads.announce(self.version, self._errors)

    async def answer(self, exchange: Exchange, *, reloading: bool) -> None:
        """`reloading` pages follow new versions by themselves."""
        request = exchange.request
        if request.path.startswith("/_t/"):
            await self._answer_our_own(exchange)
            return
        version = self.version
        try:
            await self._answer_the_projects(exchange, reloading and request.is_navigation)
        except TentError as error:
            if not (reloading and request.is_navigation):
                raise
            tail = reload.script_tag(version, on_refusal=True)
            await exchange.respond(refusal(request, error, tail=tail))

    async def _answer_the_projects(self, exchange: Exchange, reloading: bool) -> None:
        await self._on_request()
        self._rooms.touch()
        request, bundle = exchange.request, await self.bundle()
        if not bundle:
            raise self._not_built()
        if request.method in ("GET", "HEAD") and request.header("sec-websocket-key") is None:
            if found := find_asset(bundle, request):
                return await exchange.respond(await _file(bundle, request, found, reloading))
            if redirect := folder_redirect(bundle, request):
                return await exchange.respond(redirect)
        index = bundle.description.browser.get("/index.html") if request.is_navigation else None
        fallback = await _file(bundle, request, index, reloading) if index else None
        # A new version may take over during any of these waits, so the bundle is asked for anew.
        while True:
            await self._rooms.sit_out_a_pause()
            if not (bundle := await self.bundle()) or not bundle.description.server:
                break
            if await self._rooms.answer(bundle, exchange, fallback):
                return None
        if fallback:
            return await exchange.respond(fallback)
        raise _nothing_at(request)

    async def _answer_our_own(self, exchange: Exchange) -> None:
        match exchange.request.path:
            case "/_t/health":
                body = json.dumps({"ok": bool(self.version), "version": self.version}).encode()
                headers = [(b"Content-Type", b"application/json"), (b"Cache-Control", b"no-store")]
                await exchange.respond(Response(200 if self.version else 503, headers, body))
            case "/_t/reload.js":
                await exchange.respond(reload.SCRIPT)
            case "/_t/builds":
                await self._reloads.serve(exchange)
            case _:
                raise _nothing_at(exchange.request)

    def _not_built(self) -> TentError:
        if self._errors:
            message, fix = "This workspace's build failed.", "Mend these errors and save."
        else:
            message, fix = "This workspace has not been built yet.", "Try again in a moment."
        return TentError(Code.NOT_BUILT, message, fix, self._errors)


async def _file(bundle: Bundle, request: Request, found: Asset, reloading: bool) -> Response:
    is_page = found.type.startswith("text/html") and bundle.sizes[found.hash] <= MAX_RELOADING_PAGE
    if not (reloading and is_page):
        return asset_response(bundle, request, found)
    page = await trio.Path(bundle.files, found.hash).read_bytes()
    headers = [(b"Content-Type", found.type.encode()), (b"Cache-Control", b"no-store")]
    return Response(200, headers, page + reload.script_tag(bundle.version))


def _nothing_at(request: Request) -> TentError:
    return TentError(
        Code.NOT_FOUND,
        f"Nothing answers {request.method} {request.path[:200]}.",
        "Check the address. A file that no page refers to belongs in public/.",
    )
