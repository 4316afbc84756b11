"""Finds the built file that a request names."""

import re
from urllib.parse import unquote

from orchestrator.base.bundle import Asset, Bundle
from orchestrator.door import Request, Response, asset

# Vite's own names for what it bundles. A file that a person named must not be cached for good.
_HASHED_NAME = re.compile(r"/assets/[^/]+-(?=[\w-]*[A-Z0-9])[\w-]{8}\.\w+")


def find_asset(bundle: Bundle, request: Request) -> Asset | None:
    path = unquote(request.path)
    if "/." in path or (bundle.description.mode == "release" and path.endswith(".map")):
        return None
    names = [f"{path}?{request.query}", path]
    names.append(f"{path}index.html" if path.endswith("/") else f"{path}.html")
    return next(filter(None, map(bundle.description.browser.get, names)), None)


def folder_redirect(bundle: Bundle, request: Request) -> Response | None:
    """`/docs` for `/docs/`, whose relative links work only with the slash."""
    path = unquote(request.path)
    if "/." in path or f"{path}/index.html" not in bundle.description.browser:
        return None
    location = f"{request.path}/?{request.query}".removesuffix("?")
    return Response(302, [(b"Location", location.encode("latin-1"))], b"")


def asset_response(bundle: Bundle, request: Request, found: Asset) -> Response:
    return asset(
        request,
        path=bundle.files / found.hash,
        size=bundle.sizes[found.hash],
        content_type=found.type,
        etag=found.hash[:32],
        immutable=bundle.description.mode == "release"
        and bool(_HASHED_NAME.fullmatch(request.path)),
    )
