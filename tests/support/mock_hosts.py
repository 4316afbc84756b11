"""Hosts on loopback for boxes to call, and names for them that no real resolver ever hears of."""

import contextlib
import json
import socket
import ssl
import subprocess
import sys
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from wsproto import ConnectionType, WSConnection, events

PICTURE = b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="5"/>'
SERVED = {
    "/script.js": ("text/javascript", b"globalThis.fromScript = 'ran'"),
    "/module.js": ("text/javascript", b"export default 'imported'"),
    "/style.css": ("text/css", b"html { --from: styled }"),
    "/picture.svg": ("image/svg+xml", PICTURE),
}

# A `tentbox` with a resolver of its own. Names that start with "gone" do not exist.
RESOLVER = """
import pathlib, socket
from orchestrator.cli.main import main

real = socket.getaddrinfo

def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    name = host.decode() if isinstance(host, bytes) else host
    if name and not flags & socket.AI_NUMERICHOST and name != "127.0.0.1":
        with pathlib.Path(__file__).with_name("looked-up").open("a") as file:
            print(name, file=file)
        if name.startswith("gone"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        host = "127.0.0.1"
    return real(host, port, family, type, proto, flags)

socket.getaddrinfo = getaddrinfo
main()
"""


class Resolver:
    """Has every name resolve to 127.0.0.1 in an orchestrator that is started as `program`."""

    def __init__(self, folder):
        self.program = folder / "tentbox"
        self.program.write_text(f"#!{sys.executable}{RESOLVER}")
        self.program.chmod(0o755)
        self._record = folder / "looked-up"
        self._record.touch()

    @property
    def looked_up(self):
        return set(self._record.read_text().split())


def make_certificate(folder, name):
    """The path of a self-signed certificate, with its key beside it."""
    certificate = folder / "certificate.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-nodes", "-days", "2", "-subj", f"/CN={name}"),
            *("-addext", f"subjectAltName=DNS:{name},IP:127.0.0.1"),
            *("-out", certificate, "-keyout", certificate.with_suffix(".key")),
        ],
        check=True,
        capture_output=True,
    )
    return certificate


class MockHost(ThreadingHTTPServer):
    """Serves `files`, `/redirect?to=URL` and an echoing WebSocket, and describes other requests."""

    request_queue_size = 512

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.files = dict(SERVED)
        self.connections = 0
        self.open = set()
        self._tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self._tls.load_cert_chain(certificate, certificate.with_suffix(".key"))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def server_bind(self):
        self.socket.bind(self.server_address)  # The base class would look its own name up.
        self.server_address = self.socket.getsockname()

    def finish_request(self, request, client_address):
        self.connections += 1
        self.open.add(client_address)
        with contextlib.suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(request, True) if self._tls else request as connection:
                super().finish_request(connection, client_address)
        self.open.remove(client_address)


@dataclass
class Heard:
    method: str
    target: str
    headers: Message
    body: bytes


def http_answer(status="200 OK", headers=(), body=b""):
    lines = [f"HTTP/1.1 {status}", *(f"{name}: {value}" for name, value in dict(headers).items())]
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body


class MockService(MockHost):
    """Notes each request in `heard`. `answers` has, by path, the bytes that it sends back."""

    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.RequestHandlerClass = _ServiceHandler
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http{'s' if certificate else ''}://{self.address}"
        self.heard = []
        self.answers = {}

    def redirect(self, path, to, status="302 Found", **headers):
        self.answers[path] = http_answer(status, {"Location": to, **headers})


class _ServiceHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._answer

    def log_message(self, *_):
        pass

    def _answer(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        self.server.heard.append(Heard(self.command, self.path, self.headers, body))
        answer = self.server.answers.get(self.path.partition("?")[0], http_answer(body=b"fine"))
        self.close_connection |= b"Connection: close" in answer[:200]
        self.wfile.write(answer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        if self.headers["upgrade"]:
            self._echo()
        elif url.path == "/redirect":
            self._send(302, "text/plain", b"", location=dict(parse_qsl(url.query))["to"])
        elif url.path in self.server.files:
            self._send(200, *self.server.files[url.path])
        else:
            heard = {"method": self.command, "host": self.headers["host"], "bytes": len(body)}
            self._send(200, "application/json", json.dumps(heard).encode())

    do_GET = do_POST = do_OPTIONS = answer  # noqa: N815 (the base class's names)

    def log_message(self, *_):
        pass

    def _send(self, status, type, body, **headers):
        self.send_response(status)
        headers |= {"content-type": type, "content-length": len(body)}
        headers |= {"access-control-allow-origin": "*", "access-control-allow-headers": "*"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _echo(self):
        self.close_connection = True
        peer = WSConnection(ConnectionType.SERVER)
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        peer.initiate_upgrade_connection(headers, self.path)
        while True:
            for event in peer.events():
                match event:
                    case events.Request():
                        self.wfile.write(peer.send(events.AcceptConnection()))
                    case events.TextMessage(data=text):
                        self.wfile.write(peer.send(events.TextMessage(f"echo {text}")))
                    case events.CloseConnection():
                        self.wfile.write(peer.send(event.response()))
                        return
            if not (data := self.rfile.read1()):
                return
            peer.receive_data(data)
