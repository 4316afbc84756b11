"""The built pages, which the wheel carries in `dist/`."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from orchestrator.base.errors import Code, TentError
from orchestrator.base.plain import encode
from orchestrator.door import AssetCache, AssetFile, Exchange, Response

PREFIX = "/_t/pages/"

_FOLDER = Path(__file__).with_name("dist")
_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8"}
_LOADED = re.compile(r'<link rel="stylesheet".*?>|<script type="module".*?</script>')
STRICT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data: blob:;"
    " connect-src 'self'; frame-src http: https:; base-uri 'none'; form-action 'none'"
)


def asset(name: str) -> AssetFile:
    """A script or a style sheet."""
    if found := _assets().get(name):
        return found
    raise TentError(Code.NOT_FOUND, "Tentbox's pages have no such file.", "Reload the page.")


async def send_asset(exchange: Exchange, cache: AssetCache) -> None:
    """Answer a request for a path under `PREFIX`."""
    request = exchange.request
    await exchange.respond(await cache.answer(request, asset(request.path.removeprefix(PREFIX))))


def page(
    name: str,
    settings: Mapping[str, object],
    *,
    policy: str = STRICT_POLICY,
    headers: Sequence[tuple[bytes, bytes]] = (),
    bare: bool = False,
) -> Response:
    """`settings` may hold a token, so no other page can frame this one or keep a handle on it.

    A `bare` page has its script and styles in a template, for a browser box to take out.
    """
    data = encode(settings).decode().replace("<", "\\u003c")
    script = f'<script type="application/json" id="settings">{data}</script>'
    ours = [
        (b"Content-Type", b"text/html; charset=utf-8"),
        (b"Content-Security-Policy", f"{policy}; frame-ancestors 'none'".encode()),
        (b"Cross-Origin-Opener-Policy", b"same-origin"),
        (b"Referrer-Policy", b"strict-origin"),
        (b"Cache-Control", b"no-store"),
    ]
    html = _html(name)
    if bare:
        script += f'<template id="later">{"".join(_LOADED.findall(html))}</template>'
        html = _LOADED.sub("", html)
    html = html.replace("<!--settings-->", script)
    return Response(200, [*ours, *headers], html.encode())


@cache
def _html(name: str) -> str:
    return (_built() / f"{name}.html").read_text("utf-8")


@cache
def _assets() -> dict[str, AssetFile]:
    found = {}
    for file in _built().iterdir():
        if content_type := _TYPES.get(file.suffix):
            content = file.read_bytes()
            tag = hashlib.sha256(content).hexdigest()[:32]
            found[file.name] = AssetFile(str(file), len(content), content_type, tag)
    return found


def _built() -> Path:
    if not _FOLDER.is_dir():
        message = "This copy of Tentbox has no built pages."
        raise TentError(Code.INTERNAL, message, "Run `make setup` in its folder.")
    return _FOLDER
