"""A room and a page call mocks on loopback, of which some are allowed and one is not."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.mock_hosts import MockHost, Resolver, make_certificate
from tests.support.orchestrator import Orchestrator, eventually

HELPERS = """
globalThis.json = async (url, options) => (await fetch(url, options)).json()
globalThis.echo = (url, Socket = WebSocket, options) => new Promise((resolve, reject) => {
  const socket = new Socket(url, options)
  socket.onopen = () => socket.send('hello')
  socket.onmessage = ({ data }) => { resolve(data); socket.close() }
  socket.onerror = () => reject(new Error('The WebSocket failed.'))
})
"""
SERVER = """
import http from 'node:http'
import { text } from 'node:stream/consumers'
import './helpers.js'

globalThis.get = (url, options = {}) => new Promise((resolve, reject) => {
  const client = process.getBuiltinModule(new URL(url).protocol.slice(0, -1))
  client.get(url, options, async (got) => resolve(JSON.parse(await text(got)))).on('error', reject)
})

http.createServer(async (request, response) => {
  if (request.method !== 'POST') return response.end('"own"')
  const source = await text(request)
  const value = await Promise.try(() => eval(`(async () => ${source})()`)).catch((error) => {
    const { code, message } = error.cause ?? error
    return { code, message }
  })
  response.end(JSON.stringify(value ?? null))
}).listen(process.env.PORT)
"""
# Chromium trusts what is in its user's NSS database. The image has the library, but no certutil.
TRUST_IN_CHROMIUM = """
import ctypes as c, os, sys
os.makedirs(folder := os.path.expanduser("~/.pki/nssdb"), exist_ok=True)
nss, smime, pem = c.CDLL("libnss3.so"), c.CDLL("libsmime3.so"), sys.argv[1].encode()
nss.PK11_GetInternalKeySlot.restype = smime.CERT_DecodeCertFromPackage.restype = c.c_void_p
assert nss.NSS_InitReadWrite(f"sql:{folder}".encode()) == 0
slot, trust = c.c_void_p(nss.PK11_GetInternalKeySlot()), (c.c_uint * 3)()
nss.PK11_InitPin(slot, None, b"")
certificate = c.c_void_p(smime.CERT_DecodeCertFromPackage(pem, len(pem)))
assert nss.PK11_ImportCert(slot, certificate, c.c_ulong(0), b"mock", 0) == 0
assert nss.CERT_DecodeTrustString(trust, b"CP,,") == 0
assert nss.CERT_ChangeCertTrust(None, certificate, trust) == 0
"""
FILES = {
    "index.html": '<script src="/helpers.js"></script><p>Hello',
    "helpers.js": HELPERS,
    "server.js": SERVER,
    "package.json": '{"type": "module"}',
}


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    certificate = make_certificate(folder, "secure.test")
    with MockHost() as allowed, MockHost(certificate) as secure, MockHost() as other:
        with MockHost() as closed:
            pass
        yield SimpleNamespace(
            allowed=allowed,
            secure=secure,
            other=other,
            closed=closed,
            certificate=certificate.read_text(),
            resolver=Resolver(folder),
        )


@pytest.fixture(scope="module")
def served(images, hosts, tmp_path_factory):
    entries = [f"127.0.0.1:{one.port}" for one in (hosts.allowed, hosts.secure, hosts.closed)]
    config = f"""
        boxes.warm = 0
        door.live = "http://{{id}}.live.test"
        network.allow = {json.dumps([*entries, "*.test:*"])}
    """
    home = tmp_path_factory.mktemp("served") / "home"
    with Orchestrator(home, config=config, program=hosts.resolver.program) as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def app(served):
    app = served.create(FILES)
    assert app.share()["ok"]
    return app


def in_room(app, expression):
    answer = app.get("/run", method="POST", content=expression)
    assert answer.status_code == 200, answer.text
    return answer.json()


def in_page(app, expression):
    caught = "({ message }) => ({ message })"
    return json.loads(app.eval(f"await (async () => {expression})().catch({caught})"))


def in_browser_box(app, *command):
    app.eval("1")
    (box,) = app.boxes("browser")
    return subprocess.check_output(["docker", "exec", box["id"], *command])


def console(app):
    return [one["text"] for one in json.loads((app.project / "📜.json").read_text())["entries"]]


def shown(app, *words):
    """The lines of the log, and the entries of 📜.json, that hold all the words."""

    def among(lines):
        return [line for line in lines if all(word in line for word in words)]

    return among(app.log.splitlines()), eventually(lambda: among(console(app)))


either_box = pytest.mark.parametrize("run", [in_room, in_page])


@either_box
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "api.test"])
def test_fetch_and_websockets_reach_an_allowed_host(app, hosts, run, host):
    host = f"{host}:{hosts.allowed.port}"
    options = "{ method: 'POST', headers: { 'x-key': '1' }, body: 'x'.repeat(3e6) }"
    heard = run(app, f"json('http://{host}/', {options})")
    assert heard == {"method": "POST", "host": host, "bytes": 3_000_000}
    assert run(app, f"echo('ws://{host}/')") == "echo hello"


def test_a_page_loads_scripts_styles_images_and_fonts_and_its_workers_fetch(app, hosts):
    font = "/usr/share/fonts/truetype/liberation/LiberationMono-Regular.ttf"
    hosts.allowed.files["/font.ttf"] = "font/ttf", in_browser_box(app, "cat", font)
    source = """{
      const add = (tag, fields) => new Promise((onload, onerror) => document.head.append(
        Object.assign(document.createElement(tag), fields, { onload, onerror })))
      await add('script', { src: `${host}/script.js` })
      await add('link', { rel: 'stylesheet', href: `${host}/style.css` })
      await add('img', { src: `${host}/picture.svg` })
      const work = `fetch('${host}/').then((got) => postMessage(got.status))`
      const worker = new Worker(URL.createObjectURL(new Blob([work])))
      return [
        (await new Promise((heard) => (worker.onmessage = heard))).data,
        fromScript,
        (await import(`${host}/module.js`)).default,
        getComputedStyle(document.documentElement).getPropertyValue('--from'),
        (await new FontFace('Far', `url(${host}/font.ttf)`).load()).status,
      ]
    }""".replace("${host}", f"http://127.0.0.1:{hosts.allowed.port}")
    assert in_page(app, source) == [200, "ran", "imported", "styled", "loaded"]


def test_a_room_calls_with_any_agent_and_checks_certificates_itself(app, hosts):
    plain, secure = f"api.test:{hosts.allowed.port}", f"secure.test:{hosts.secure.port}"
    ca = json.dumps(hosts.certificate)
    own_agent = "{ agent: new http.Agent({ keepAlive: true }) }"
    assert in_room(app, f"get('http://{plain}/', {own_agent})")["host"] == plain
    assert in_room(app, f"json('https://{secure}/')")["code"] == "DEPTH_ZERO_SELF_SIGNED_CERT"
    for host in (secure, f"127.0.0.1:{hosts.secure.port}"):
        assert in_room(app, f"get('https://{host}/', {{ ca: {ca} }})")["host"] == host
    misnamed = in_room(app, f"get('https://api.test:{hosts.secure.port}/', {{ ca: {ca} }})")
    assert misnamed["code"] == "ERR_TLS_CERT_ALTNAME_INVALID"

    in_room(app, f"process.getBuiltinModule('tls').setDefaultCACertificates([{ca}])")
    assert in_room(app, f"json('https://{secure}/')")["host"] == secure
    assert in_room(app, f"echo('wss://{secure}/')") == "echo hello"


def test_a_page_calls_over_tls_and_checks_certificates_itself(app, hosts):
    secure = f"secure.test:{hosts.secure.port}"
    in_browser_box(app, "python", "-c", TRUST_IN_CHROMIUM, hosts.certificate)
    assert in_page(app, f"json('https://{secure}/')")["host"] == secure
    assert in_page(app, f"echo('wss://{secure}/')") == "echo hello"
    in_page(app, f"json('https://api.test:{hosts.secure.port}/')")
    assert shown(app, "https://api.test", "net::ERR_CERT_COMMON_NAME_INVALID")[1]


def test_a_rooms_worker_threads_and_forked_processes_call_too(app, hosts):
    source = """{
      const { Worker } = await import('node:worker_threads')
      const { fork } = await import('node:child_process')
      const { writeFileSync } = await import('node:fs')
      const code = `fetch('URL').then(({ status }) => process.exit(status))`
      writeFileSync('/tmp/call.cjs', code)
      const callers = [
        new Worker('/tmp/call.cjs'), new Worker(code, { eval: true }), fork('/tmp/call.cjs'),
      ]
      return Promise.all(callers.map((one) => new Promise((done) => one.on('exit', done))))
    }""".replace("URL", f"http://api.test:{hosts.allowed.port}/")
    assert in_room(app, source) == [200, 200, 200]


def test_a_room_that_gives_calls_up_keeps_no_descriptor(app, hosts):
    count = "process.getBuiltinModule('fs').readdirSync('/proc/self/fd').length"
    source = """{
      const { connect } = await import('node:net')
      for (let n = 0; n < 90; n++) {
        const socket = connect(PORT, 'api.test').on('error', () => {})
        if (n % 3) await new Promise((go) => n % 3 > 1 ? socket.on('connect', go) : setTimeout(go))
        socket.destroy()
      }
    }""".replace("PORT", str(hosts.allowed.port))
    before = in_room(app, count)
    assert in_room(app, source) is None
    eventually(lambda: in_room(app, count) <= before + 2)


@either_box
def test_a_workspaces_own_entry_holds_at_once_and_ends_at_once(app, hosts, run):
    with MockHost() as mock:
        host = f"localhost:{mock.port}"
        assert app.call("POST", "/allow/add", json={"hosts": [f"http://{host.upper()}/"]})["ok"]
        assert run(app, f"json('http://{host}/')")["host"] == host
        assert app.call("POST", "/allow/rm", json={"hosts": [host]})["ok"]
        assert "message" in run(app, f"json('http://{host}/')")
        assert all(shown(app, f"{host} is not an allowed host"))


@either_box
def test_no_entry_opens_the_door(app, served, hosts, run):
    everything = {"hosts": ["localhost:*", "127.0.0.0/8:*"]}
    assert app.call("POST", "/allow/add", json=everything)["ok"]
    try:
        # The last is a workspace's name, at what could be a front proxy.
        by_name = f"shop.live.test:{hosts.allowed.port}"
        for host in (f"127.0.0.1:{served.port}", f"door.test:{served.port}", by_name):
            assert "message" in run(app, f"fetch('http://{host}/', {{ mode: 'no-cors' }})")
            assert all(shown(app, f"{host} is Tentbox's own door"))
    finally:
        app.call("POST", "/allow/rm", json=everything)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_room_still_calls_its_own_port(app, host):
    assert in_room(app, f"json(`http://{host}:${{process.env.PORT}}/`)") == "own"


@either_box
def test_a_host_that_is_not_allowed_hears_nothing_by_any_way(app, hosts, run):
    port = hosts.other.port
    redirect = f"http://127.0.0.1:{hosts.allowed.port}/redirect?to=http://"
    for host in ("127.0.0.1", "localhost", "[::ffff:7f00:1]", "resolves-to-it.test", "unlisted.x"):
        for call in ("json('http://", f"json('{redirect}", "echo('ws://"):
            assert "message" in run(app, f"{call}{host}:{port}/')")
    assert hosts.other.connections == 0
    assert "resolves-to-it.test" in hosts.resolver.looked_up
    assert "unlisted.x" not in hosts.resolver.looked_up
    assert shown(app, f"resolves-to-it.test:{port}", "private address", "network.allow")[0]


@pytest.mark.parametrize(("run", "box"), [(in_room, "room"), (in_page, "browser box")])
def test_a_refusal_is_shown_once_with_the_host_and_the_setting(app, run, box):
    host = f"{box.replace(' ', '-')}.invalid"
    calls = f"Array.from({{ length: 100 }}, (_, n) => fetch(`https://{host}/${{n}}`))"
    run(app, f"Promise.allSettled({calls})")
    line = (
        f"A call from the {box} failed. T0026: {host}:443 is not an allowed host."
        f""" To allow it, add "{host}" to network.allow, or to the workspace's own list."""
    )
    logged, entries = shown(app, host)
    assert logged == [line]
    assert line in entries
    assert len(entries) <= 3  # A page's first request also has one, with its place.


def test_a_rooms_code_gets_the_cause(app, hosts):
    for host, code, cause in [
        ("refused.invalid", "ECONNREFUSED", "T0026: refused.invalid:80 is not an allowed host."),
        ("gone.test", "ENOTFOUND", "is allowed, but its name could not be resolved."),
        (f"127.0.0.1:{hosts.closed.port}", "ECONNREFUSED", "is allowed, but could not be reached"),
    ]:
        for call in ("json", "get"):
            error = in_room(app, f"{call}('http://{host}/')")
            assert (error["code"], cause in error["message"]) == (code, True), error


def test_open_connections_end_with_their_boxes_and_a_refusal_at_start_is_kept(app, hosts):
    for run in (in_room, in_page):
        socket = f"(globalThis.kept = new WebSocket('ws://api.test:{hosts.allowed.port}/'))"
        assert run(app, f"new Promise((ok) => {socket}.onopen = () => ok('open'))") == "open"
    assert len(hosts.allowed.open) >= 2
    assert app.sleep()["ok"]
    eventually(lambda: not hosts.allowed.open)

    in_room(app, "json('http://before-the-browser.invalid/')")
    assert all(shown(app, "before-the-browser.invalid"))
    assert app.eval_file("console.log('Up')") == "undefined"
    assert "before-the-browser.invalid" in console(app)[0]


@pytest.mark.slow
def test_clients_from_npm_need_no_setting(start_tentbox, hosts):
    plain, secure = (f"127.0.0.1:{one.port}" for one in (hosts.allowed, hosts.secure))
    tentbox = start_tentbox(f"boxes.warm = 0\nnetwork.allow = {json.dumps([plain, secure])}")
    clients = {"axios": "1.23.0", "node-fetch": "3.3.2", "undici": "8.14.1", "ws": "8.23.4"}
    manifest = json.dumps({"type": "module", "dependencies": clients})
    imports = """
        import axios from 'axios'
        import nodeFetch from 'node-fetch'
        import * as undici from 'undici'
        import ws from 'ws'
        Object.assign(globalThis, { axios, nodeFetch, undici, ws })
    """
    app = tentbox.create(FILES | {"package.json": manifest, "server.js": imports + SERVER})
    assert app.version, app.findings
    ca = f"{{ ca: {json.dumps(hosts.certificate)} }}"
    agent = f"new (process.getBuiltinModule('https').Agent)({ca})"
    dispatcher = f"new undici.Agent({{ connect: {ca} }})"
    for call in (
        f"(await axios('https://{secure}/', {{ httpsAgent: {agent} }})).data",
        f"(await nodeFetch('https://{secure}/', {{ agent: {agent} }})).json()",
        f"(await undici.request('https://{secure}/', {{ dispatcher: {dispatcher} }})).body.json()",
    ):
        assert in_room(app, call) == {"method": "GET", "host": secure, "bytes": 0}
    assert in_room(app, f"echo('ws://{plain}/', ws)") == "echo hello"
    assert in_room(app, f"echo('wss://{secure}/', ws, {ca})") == "echo hello"
    refused = in_room(app, f"axios('http://127.0.0.1:{hosts.other.port}/')")
    assert refused["message"].startswith("T0026: ")
    assert hosts.other.connections == 0
