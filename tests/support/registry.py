"""An npm registry on loopback, with packages that the tests make up."""

import base64
import contextlib
import gzip
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

PREFIX = "/api/npm/"


class Registry(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, token=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}"
        self.token = token
        self.heard = []
        """The path and the Authorization of each request."""
        self.interfere = lambda handler: False
        """May answer a request in the registry's place, and then returns True."""
        self.documents = {}

    def publish(self, name, version="1.0.0", files=None, **fields):
        """Its entry in a lock file. Without `files` it exports its name and version."""
        manifest = {"name": name, "version": version, **fields}
        files = files or {"index.js": f"module.exports = '{name}@{version}'"}
        packed = _pack({"package.json": json.dumps(manifest), **files})
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(packed).digest()).decode()}"
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        dist = {"tarball": self.url + path, "integrity": integrity}
        earlier = json.loads(self.documents.get(name, "{}")).get("versions", {})
        scripts = {"hasInstallScript": True} if "scripts" in fields else {}
        versions = {**earlier, version: {**manifest, **scripts, "dist": dist}}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.documents |= {name: json.dumps(listing).encode(), path: packed}
        return {"version": version, "resolved": dist["tarball"], "integrity": integrity, **fields}

    def handle_error(self, request, client_address):
        """The orchestrator hangs up on what it no longer needs."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, authorization = self.server, self.headers["Authorization"]
        registry.heard.append((self.path, authorization))
        if registry.interfere(self):
            return
        document = registry.documents.get(unquote(self.path.removeprefix(PREFIX)))
        if registry.token and authorization != f"Bearer {registry.token}":
            self.answer(401, f"{authorization} is wrong".encode())
        elif document:
            self.answer(200, document)
        else:
            self.answer(404, f"Not found for {authorization}".encode())

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        return True

    def log_message(self, *_):
        pass


def _pack(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text.encode()), 0o755 if text[:2] == "#!" else 0o644
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


@contextlib.contextmanager
def open_registry(token=None):
    with Registry(token) as registry:
        threading.Thread(target=registry.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()


def server_using(*imported, **manifest):
    """A project whose server answers with what these packages export."""
    exports = f"{json.dumps(imported)}.map((name) => require(name)).join(' ')"
    return {
        "package.json": json.dumps(manifest, indent=2),
        "server.js": f"require('http').createServer((_, out) => out.end({exports})).listen(3000)",
    }
