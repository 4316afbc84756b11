"""Releases made by hand, and a relay that stands between a sender and its target."""

import contextlib
import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_ROOMS_MANIFEST = '{"mode": "release", "modules": {}}'


def release(page="<h1>By hand</h1>", *, server=None, owner=None, **described):
    """The members of a target's archive, for `tar_of`."""
    files = {"server.mjs": server, ".tent/server.json": _ROOMS_MANIFEST} if server else {}
    hashes = {text: hashlib.sha256(text.encode()).hexdigest() for text in (page, *files.values())}
    named = {path: hashes[text] for path, text in files.items()}
    description = {
        "format": 1,
        "mode": "release",
        "browser": {"/index.html": {"hash": hashes[page], "type": "text/html"}},
        "server": server and {"entry": "server.mjs", "files": named},
    }
    return {
        "release.json": json.dumps({"format": 1, "owner": owner}),
        "description.json": json.dumps(description | described),
        **{f"files/{name}": text for text, name in hashes.items()},
    }


class Relay(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, onward, certificate):
        super().__init__(("127.0.0.1", 0), _Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.certificate = certificate
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.onward = onward
        self.faults = []
        """Each takes the handler of one upload, in place of passing that on."""

    def handle_error(self, request, client_address):
        """The sender hangs up on an answer that is too long."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pass_on(self)

    def do_PUT(self):
        (self.server.faults.pop(0) if self.server.faults else pass_on)(self)

    def body(self):
        return self.rfile.read(int(self.headers["content-length"] or 0))

    def ask_the_target(self, content):
        with httpx.Client(verify=False, timeout=200, trust_env=False) as client:
            url, headers = self.server.onward + self.path, dict(self.headers)
            return client.request(self.command, url, headers=headers, content=content)

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def pass_on(handler):
    answer = handler.ask_the_target(handler.body())
    handler.answer(answer.status_code, answer.content)


def lose_the_answer(handler):
    handler.ask_the_target(handler.body())


def cut_the_upload(handler):
    """The target gets all but the last byte."""

    def pieces():
        yield handler.body()[:-1]
        raise InterruptedError

    with contextlib.suppress(InterruptedError):
        handler.ask_the_target(pieces())


def answering(status, body, **headers):
    def answer(handler):
        handler.body()
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.answer(status, text, **headers)

    return answer


@contextlib.contextmanager
def open_relay(onward, certificate):
    with Relay(onward, certificate) as relay:
        thread = threading.Thread(target=relay.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield relay
        finally:
            relay.shutdown()
            thread.join()
