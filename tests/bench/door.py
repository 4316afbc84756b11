"""The door beside Caddy and one-worker nginx, under wrk, with one room."""

import contextlib
import getpass
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.bench.measuring import RATE, record
from tests.support.orchestrator import Orchestrator, eventually, write_files

ROUNDS, SECONDS = 5, 1
CONNECTIONS = 32
# Behind a front proxy previews are private. The rate is checked, and never reached.
EVERY_CHECK_ON = """
boxes.warm = 0
[door]
front_proxies = ["127.0.0.1"]
rate = 1_000_000
"""
# No proxy compresses a picture, so all three send the same bytes.
FILES = {"small.png": random.Random(0).randbytes(1024)}
BODIES = {"/api": b"a" * 1024, "/small.png": FILES["small.png"]}
# The peers cannot be dialled by a room, so it also listens in its /tmp.
SERVER = """
import http from 'node:http'
import net from 'node:net'
const body = Buffer.alloc(1024, 'a')
const server = http.createServer((request, response) => {
  response.setHeader('content-type', 'application/octet-stream')
  if (request.headers['x-number']) response.setHeader('etag', request.headers['x-number'])
  response.end(body)
})
server.listen(3000)
net.createServer((socket) => server.emit('connection', socket)).listen('/tmp/room.sock')
"""
CADDY = """
{{
    admin off
    auto_https off
}}
http://:{port} {{
    bind 127.0.0.1
    handle /api {{
        reverse_proxy unix/{room}
    }}
    handle {{
        root * {top}
        file_server
    }}
}}
"""
NGINX = """
user {user}; daemon off; worker_processes 1; pid {top}/nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; keepalive_requests 1000000;
    client_body_temp_path {top}; proxy_temp_path {top}; fastcgi_temp_path {top};
    uwsgi_temp_path {top}; scgi_temp_path {top};
    upstream room {{ server unix:{room}; keepalive 64; keepalive_requests 1000000; }}
    server {{
        listen 127.0.0.1:{port};
        root {top};
        location = /api {{
            proxy_pass http://room; proxy_http_version 1.1; proxy_set_header Connection "";
        }}
    }}
}}
"""
CHROMIUMS = {
    "Connection": "keep-alive",
    "sec-ch-ua-platform": '"Linux"',
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)"
    " Chrome/140.0.0.0 Safari/537.36",
    "sec-ch-ua": '"Chromium";v="140", "Not=A?Brand";v="24"',
    "sec-ch-ua-mobile": "?0",
    "Accept": "*/*",
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Dest": "empty",
    "Referer": "http://app.localhost/",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
}
# The door keeps far fewer heads than these. The room answers each `X-Number` in kind.
NUMBERING = """
local made, turn = {}, 0
function init()
  local cookies = wrk.headers.Cookie
  for number = 1, 5000 do
    wrk.headers["X-Number"] = number
    %s
    made[number] = wrk.format()
  end
end
function request()
  turn = turn %% #made + 1
  return made[turn]
end
"""
# The door filters cookies, so it reads such a head whole.
NEW_COOKIE = 'wrk.headers.Cookie = cookies .. "; n=" .. number'
ROWS = {"1 KB from the room": "/api", "A file of 1 KB": "/small.png"}


def tool(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or sys.exit(f"There is no {name}. Run: apt-get install caddy nginx wrk")


def requests_a_second(port, path, connections, headers, lua=""):
    lines = [part for name, value in headers.items() for part in ("-H", f"{name}: {value}")]
    command = [tool("wrk"), "-t1", f"-c{connections}", f"-d{SECONDS}s", *lines]
    with tempfile.NamedTemporaryFile("w") as script:
        print(lua, file=script, flush=True)
        command += ["-s", script.name, f"http://127.0.0.1:{port}{path}"]
        said = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in said, said
    assert "Socket errors" not in said, said
    return float(re.search(r"Requests/sec: +(\S+)", said)[1])


@contextlib.contextmanager
def peer(top, room, template, *command):
    """Runs `command` on a configuration file, and gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = top / f"{port}.conf"
    config.write_text(template.format(port=port, room=room, top=top, user=getpass.getuser()))

    def answers():
        with contextlib.suppress(httpx.ConnectError):
            return httpx.get(f"http://127.0.0.1:{port}/api", trust_env=False).is_success

    quiet = {"stderr": subprocess.DEVNULL, "env": {"HOME": str(top)}}
    with subprocess.Popen([*command, config], **quiet) as process:
        try:
            eventually(answers, seconds=20)
            yield port
        finally:
            process.terminate()


def visited_app(tentbox):
    """With the headers of a Chromium that has followed a signed link to it."""
    public = {f"public/{name}": content for name, content in FILES.items()}
    app = tentbox.create({"index.html": "", "server.js": SERVER, **public}, id="app")
    cookies = f"tent_id=secret; theme=dark; {app.session('ada')['cookie']}"
    app.wake()
    return app, {"Host": "app.localhost", **CHROMIUMS, "Cookie": cookies}


@contextlib.contextmanager
def three_proxies(top):
    """Their ports, and the headers of a visitor."""
    caddy = (CADDY, tool("caddy"), "run", "--adapter", "caddyfile", "--config")
    nginx = (NGINX, tool("nginx"), "-c")
    write_files(top, FILES)
    with Orchestrator(top / "home", config=EVERY_CHECK_ON) as tentbox:
        app, headers = visited_app(tentbox)
        inspect = ["docker", "inspect", "--format", "{{.State.Pid}}", app.boxes("room")[0]["id"]]
        room = f"/proc/{int(subprocess.check_output(inspect))}/root/tmp/room.sock"
        with peer(top, room, *caddy) as caddys, peer(top, room, *nginx) as nginxs:
            yield (tentbox.port, caddys, nginxs), headers


def by_turns(ports, path, headers, lua="", rounds=ROUNDS):
    """The rates of each proxy."""
    turns = [
        [requests_a_second(port, path, CONNECTIONS, headers, lua) for port in ports]
        for _ in range(rounds)
    ]
    return zip(*turns, strict=True)


def main():
    with tempfile.TemporaryDirectory() as top, three_proxies(Path(top)) as (ports, headers):
        for what, path in ROWS.items():
            for port in ports:
                url = f"http://127.0.0.1:{port}{path}"
                assert httpx.get(url, headers=headers, trust_env=False).content == BODIES[path]
            by_turns(ports, path, headers, rounds=1)
            door, caddy, nginx = by_turns(ports, path, headers)
            record(what, door, "Caddy", caddy, RATE, must=1)
            record(what, door, "nginx with one worker", nginx, RATE, aim=0.5)
            door, caddy = by_turns(ports[:2], path, headers, NUMBERING % "")
            record(f"{what}, no two heads alike", door, "Caddy", caddy, RATE, must=1)
            door, caddy = by_turns(ports[:2], path, headers, NUMBERING % NEW_COOKIE)
            record(f"{what}, no two cookies alike", door, "Caddy", caddy, RATE)
