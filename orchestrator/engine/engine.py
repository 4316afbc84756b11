"""One side of a workspace: the version that it serves, and the room behind that."""

import json
from collections.abc import Sequence

import trio

from orchestrator.base.bundle import Asset, Bundle
from orchestrator.base.errors import Code, Finding, TentError, errors_among
from orchestrator.base.quantities import MB
from orchestrator.boxes.pool import Boxes
from orchestrator.door import Exchange, Request, Response, refusal
from orchestrator.engine import reload
from orchestrator.engine.assets import asset_response, find_asset, folder_redirect
from orchestrator.engine.room import Room

MAX_DRAINING = 4
# A page is read whole to be given the reload script.
MAX_RELOADING_PAGE = 4 * MB


class Engine:
    def __init__(self, boxes: Boxes) -> None:
        self.bundle: Bundle | None = None
        self._boxes = boxes
        self._room: Room | None = None
        self._draining: list[Room] = []
        self._errors: Sequence[Finding] = ()
        self._reloads = reload.ReloadChannel()

    @property
    def version(self) -> str | None:
        return self.bundle.version if self.bundle else None

    async def take_over(self, bundle: Bundle) -> None:
        """Check health, swap, drain. Raises if the new server fails, and the old one stays."""
        if bundle.version == self.version:
            return
        room = None
        # A first version has nothing to displace, so its room waits for a request.
        if self.bundle and bundle.description.server:
            room = Room(self._boxes, bundle, bundle.description.server)
            await room.ready()
        self.bundle, old, self._room = bundle, self._room, room
        if old and old.box.alive:
            self._drain(old)
        elif room:
            room.box.stop()  # it was a trial: no request has needed a room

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
        request, bundle = exchange.request, self.bundle
        if not bundle:
            raise self._not_built()
        if request.method in ("GET", "HEAD") and request.header("sec-websocket-key") is None:
            if found := find_asset(bundle, request):
                return await exchange.respond(await _file(bundle, request, found, reloading))
            if redirect := folder_redirect(bundle, request):
                return await exchange.respond(redirect)
        index = bundle.description.browser.get("/index.html") if request.is_navigation else None
        fallback = await _file(bundle, request, index, reloading) if index else None
        if room := self._current_room():
            return await room.answer(exchange, fallback)
        if fallback:
            return await exchange.respond(fallback)
        raise _nothing_at(request)

    async def _answer_our_own(self, exchange: Exchange) -> None:
        match exchange.request.path:
            case "/_t/health":
                body = json.dumps({"ok": bool(self.bundle), "version": self.version}).encode()
                headers = [(b"Content-Type", b"application/json"), (b"Cache-Control", b"no-store")]
                await exchange.respond(Response(200 if self.bundle else 503, headers, body))
            case "/_t/reload.js":
                await exchange.respond(reload.SCRIPT)
            case "/_t/builds":
                await self._reloads.serve(exchange)
            case _:
                raise _nothing_at(exchange.request)

    def _current_room(self) -> Room | None:
        if not self.bundle or not self.bundle.description.server:
            return None
        if not self._room or not self._room.box.alive:
            self._room = Room(self._boxes, self.bundle, self.bundle.description.server)
        return self._room

    def _drain(self, room: Room) -> None:
        self._draining = [old for old in self._draining if old.box.alive] + [room]
        if len(self._draining) > MAX_DRAINING:
            self._draining[0].box.stop()
        self._boxes.background.start(room.drain)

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
