"""Stands in front of the real daemon, to give it faults that this machine does not have."""

import contextlib
import http.client
import json
import re
import socket
import socketserver
import tempfile
import threading


@contextlib.contextmanager
def docker_proxy(real_socket, *, create=None, info=None, missing_images=()):
    """Yields a DOCKER_HOST.

    `create` changes the body of each create call in place, and `info` is laid over the daemon's
    account of itself. `missing_images` are denied to exist until they are built.
    """
    missing = set(missing_images)

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            if not (first := self.rfile.readline().decode()):
                return
            headers = http.client.parse_headers(self.rfile)
            body = self.rfile.read(int(headers.get("content-length", 0)))
            target = first.split()[1]
            if create and "/containers/create" in target:
                create(config := json.loads(body))
                body = json.dumps(config).encode()
            if "/build?" in target:
                missing.difference_update([tag for tag in missing if tag.split(":")[1] in target])
            if any(f"/images/{tag}/json" in target for tag in missing):
                self.answer("404 Not Found", {"message": "No such image"})
                return
            with socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(real_socket)
                # One request to a connection, so that the answer is all that comes until it closes.
                head = (
                    f"{first}Host: docker\r\nConnection: close\r\nContent-Length: {len(body)}\r\n"
                )
                kind = headers.get("content-type", "application/json")
                daemon.sendall(f"{head}Content-Type: {kind}\r\n\r\n".encode() + body)
                if info and re.fullmatch(r"/v[\d.]+/info", target):
                    with http.client.HTTPResponse(daemon) as response:
                        response.begin()
                        self.answer("200 OK", json.load(response) | info)
                    return
                with contextlib.suppress(ConnectionError):
                    while data := daemon.recv(65536):
                        self.wfile.write(data)

        def answer(self, status, value):
            body = json.dumps(value).encode()
            head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write(head.encode() + body)

    # Not below pytest's own folder, whose path can be too long for a socket.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/docker.sock", Relay) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"unix://{folder}/docker.sock"
        finally:
            server.shutdown()
