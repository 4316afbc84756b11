"""Finds the built file that a request names."""

import re
from urllib.parse import unquote

from orchestrator.base.bundle import Bundle
from orchestrator.door import AssetFile, Request, Response
from orchestrator.door.assets import FOR_A_YEAR, NEVER_STORED, REVALIDATED
from orchestrator.engine import reload

# No query has a space, so only `framed` leads to the marked copy of a page.
_MARKED = "? marked"
_VITES_OWN = re.compile(r"/assets/[^/]+-(?=[\w-]{0,7}[A-Z0-9])[\w-]{8}\.\w+\Z")
# A file that a person named must not be cached for good, so a date or a word must not pass.
_SURELY_HASHED = re.compile(
    r"""
    (?: [-.] (?=(?:\d*[a-f]){2}) (?=(?:[a-f]*\d){2}) [0-9a-f]{8,64}            # app.3f2a9c1b.js
      | ^/assets/[^/]+- (?=(?:[a-z\d]*[A-Z]){2}) (?=\w*[a-z]) (?=\w*\d[A-Za-z]) \w{8}  # a-Bx3k9Qz1
    ) (?:\.chunk|\.min)? \.\w+\Z""",
    re.VERBOSE | re.ASCII,
)


class Assets:
    """The files of one bundle that a browser may have."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._names = bundle.description.browser
        self._hides_maps = bundle.description.mode == "release"
        self._files: dict[str, AssetFile] = {}

    def find(self, request: Request, framed: bool) -> AssetFile | Response | None:
        """A file, or the way to one. A `framed` page is the marked one, if the bundle has that."""
        if request.method not in ("GET", "HEAD") or b"sec-websocket-key" in request.index:
            return None
        path, names = request.path, self._names
        if "%" in path:
            path = unquote(path)
            if path.endswith(_MARKED):
                return None
        name = f"{path}?{request.query}"
        if name not in names and (name := path) not in names:
            name = f"{path}index.html" if path[-1] == "/" else f"{path}.html"
        if name in names:
            if framed and name + _MARKED in names:
                name += _MARKED
            return self._files.get(name) or self._describe(name)
        is_folder = f"{path}/index.html" in names and self._describe(f"{path}/index.html")
        return _into_folder(request) if is_folder else None

    def find_lasting(self, request: Request) -> AssetFile | None:
        """A file whose name holds a hash, and so never stands for another content."""
        found = self.find(request, framed=False)
        return found if isinstance(found, AssetFile) and found.caching == FOR_A_YEAR else None

    def index(self, framed: bool) -> AssetFile | None:
        name = "/index.html"
        if framed and name + _MARKED in self._names:
            name += _MARKED
        return self._describe(name) if name in self._names else None

    def reloading(self, file: AssetFile) -> AssetFile:
        """If it is a page, with the script that follows new versions."""
        if not file.content_type.startswith("text/html"):
            return file
        return file._replace(caching=NEVER_STORED, tail=reload.script_tag(self.bundle.version))

    def _describe(self, name: str) -> AssetFile | None:
        path = name.partition("?")[0]
        if "/." in path or path.startswith("/_t/") or (self._hides_maps and path.endswith(".map")):
            return None
        bundle, found = self.bundle, self._names[name]
        stored, size = f"{bundle.files}/{found.hash}", bundle.sizes[found.hash]
        caching = REVALIDATED if found.type.startswith("text/html") else self._caching(name)
        self._files[name] = AssetFile(stored, size, found.type, found.hash[:32], caching)
        return self._files[name]

    def _caching(self, name: str) -> bytes:
        is_hashed = _SURELY_HASHED.search(name)
        if self.bundle.description.mode == "dev":
            return b"private, " + FOR_A_YEAR if is_hashed else REVALIDATED  # Previews may be.
        return FOR_A_YEAR if is_hashed or _VITES_OWN.match(name) else REVALIDATED


def _into_folder(request: Request) -> Response:
    """`/docs` for `/docs/`, whose relative links work only with the slash."""
    location = f"{request.path}/?{request.query}".removesuffix("?")
    return Response(302, [(b"Location", location.encode("latin-1"))], b"")
