"""The door behind Caddy, set up by the two files that `tentbox init` writes."""

import contextlib
import random
import socket
import ssl
import subprocess
import tomllib

import httpx
import pytest

from tests.support.door_site import sha256, site_files
from tests.support.orchestrator import PATIENCE, Orchestrator, eventually, run_tentbox
from tests.support.toolbox import open_toolbox

DOMAIN = "apps.localhost"
HOST = f"shop.{DOMAIN}"
API_HOST = f"tentbox--api.{DOMAIN}"
AUTHORITY = "caddy/pki/authorities/local/root.crt"

KEPT_TO_THIS_TEST = """{{
    admin off
    skip_install_trust
    storage file_system /work/caddy
    default_bind 127.0.0.1
    http_port {http}
    https_port {https}
}}
"""


def changed(file, changes):
    """Each text in `changes` must be there."""
    text = file.read_text()
    for old, new in changes.items():
        assert old in text, f"{old} is not in {file.name}."
        text = text.replace(old, new)
    return text


@pytest.fixture(scope="module")
def ports():
    """Bound, so that nobody is handed them, but not listening, so that Caddy may."""
    with socket.socket() as http, socket.socket() as https:
        for holder in (http, https):
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
        yield {"http": http.getsockname()[1], "https": https.getsockname()[1]}


@pytest.fixture(scope="module")
def url(ports):
    return f"https://{HOST}:{ports['https']}"


@pytest.fixture(scope="module")
def behind(images, tmp_path_factory, ports):
    home = tmp_path_factory.mktemp("behind") / "home"
    run_tentbox("init", "--domain", DOMAIN, "--home", home, check=True)
    config = changed(home / "tentbox.toml", {DOMAIN: f"{DOMAIN}:{ports['https']}", ":8401": ":0"})
    config += "[boxes]\nwarm = 0\n"
    with Orchestrator(home, config=config) as orchestrator:
        orchestrator.create(site_files(images, tmp_path_factory), id="shop")
        yield orchestrator


@pytest.fixture(scope="module")
def tools(images, tmp_path_factory, ports, behind):
    """A toolbox in which Caddy runs, and whose curl has followed a signed link."""
    api = behind.api("GET", "/status").json()["value"]["api"].removeprefix("http://")
    changes = {":8400 ": f":{behind.port} ", "127.0.0.1:8401": api}
    caddyfile = KEPT_TO_THIS_TEST.format(**ports) + changed(
        behind.home / "_deploy/Caddyfile", changes
    )
    with (
        contextlib.ExitStack() as after_the_toolbox,
        open_toolbox(images, tmp_path_factory, hosts=[HOST, API_HOST]) as toolbox,
    ):
        (toolbox.folder / "Caddyfile").write_text(caddyfile)
        caddy = after_the_toolbox.enter_context(subprocess.Popen(toolbox.command("caddy", "run")))

        def shakes_hands():
            assert caddy.poll() is None, "Caddy has exited."
            with contextlib.suppress(OSError), connect(toolbox, ports):
                return True

        eventually(shakes_hands)
        link = behind.workspace("shop").call("GET", "/url?as=ada")["value"]
        curl(toolbox, "--location", "--cookie-jar", "jar", link)
        yield toolbox


def trust(tools):
    return ssl.create_default_context(cafile=tools.folder / AUTHORITY)


@contextlib.contextmanager
def connect(tools, ports):
    with (
        socket.create_connection(("127.0.0.1", ports["https"]), PATIENCE) as plain,
        trust(tools).wrap_socket(plain, server_hostname=HOST) as secured,
    ):
        yield secured


def curl(tools, *arguments):
    return tools.curl("--cacert", AUTHORITY, "--cookie", "jar", *arguments)


def session(tools):
    return "=".join((tools.folder / "jar").read_text().split()[-2:])


def test_a_preview_admits_only_whoever_has_followed_a_link(tools, url):
    assert curl(tools, f"{url}/echo").json["headers"]["tent-caller"] == "ada"
    assert "< HTTP/2 403" in tools.curl("--cacert", AUTHORITY, "--no-fail", f"{url}/echo").stderr


@pytest.mark.parametrize("version", ["2", "1.1"])
def test_an_upload_arrives_over_verified_tls(tools, url, version):
    upload = random.Random(0).randbytes(5_000_000)
    (tools.folder / "upload").write_bytes(upload)
    curled = curl(tools, f"--http{version}", "--upload-file", "upload", f"{url}/echo")
    assert f"< HTTP/{version} 200" in curled.stderr
    assert curled.json["sha256"] == sha256(upload)


def test_one_wildcard_certificate_covers_every_address_of_a_workspace(tools, ports, behind):
    with connect(tools, ports) as secured:
        assert secured.getpeercert()["subjectAltName"] == (("DNS", f"*.{DOMAIN}"),)
    door = tomllib.loads((behind.home / "tentbox.toml").read_text())["door"]

    def code_at(setting, id):
        address = door[setting].format(id=id)
        asked = ("--no-fail", "--header", "Accept: application/json", f"{address}/_t/nothing")
        return curl(tools, *asked).json["error"]["code"]

    assert code_at("address", "nobody") == "T0017"
    for setting in ("address", "live", "playground"):
        assert code_at(setting, "shop") != "T0017"


def test_the_api_is_at_its_own_host_only_and_asks_for_the_key(tools, url, behind):
    api = tomllib.loads((behind.home / "tentbox.toml").read_text())["api"]
    key = f"-HAuthorization: Bearer {api['keys']['product']['key']}"
    assert curl(tools, key, f"{api['address']}/v1/workspaces").json["value"][0]["id"] == "shop"
    assert "< HTTP/2 401" in curl(tools, "--no-fail", f"{api['address']}/v1/workspaces").stderr
    assert '"value"' not in curl(tools, "--no-fail", key, f"{url}/v1/workspaces").stdout
    curl(tools, key, "--output", "backup.tar", f"{api['address']}/v1/backup")
    run_tentbox("restore", tools.folder / "backup.tar", "--home", tools.folder / "new", check=True)


def test_the_room_learns_who_asked_for_what_and_not_what_the_visitor_claims(tools, url):
    names = ("Forwarded", *(f"X-Forwarded-{what}" for what in ("For", "Host", "Proto", "Prefix")))
    claims = [f"-H{name}: 192.0.2.1" for name in names]
    seen = curl(tools, "--interface", "127.0.0.2", *claims, f"{url}/echo").json["headers"]
    assert "accept-encoding" not in seen
    assert {name: value for name, value in seen.items() if "forwarded" in name} == {
        "x-forwarded-for": "127.0.0.2, 127.0.0.1",
        "x-forwarded-host": url.removeprefix("https://"),
        "x-forwarded-proto": "https",
    }


def test_a_websocket_works_over_wss(tools, url):
    talk = """
    const socket = new WebSocket(url, { ca, origin, headers: { cookie } })
    const [greeting] = await once(socket, 'message')
    socket.send('⛺')
    const [echo] = await once(socket, 'message')
    socket.send('bye')
    const [code] = await once(socket, 'close')
    return [JSON.parse(greeting)['x-forwarded-proto'], String(echo), code]"""
    wss, ca = url.replace("https:", "wss:"), (tools.folder / AUTHORITY).read_text()
    said = tools.node(talk, url=wss, ca=ca, origin=url, cookie=session(tools))
    assert said == ["https", "⛺", 4000]


@pytest.mark.parametrize("version", ["HTTP/2", "HTTP/1.1"])
def test_each_event_arrives_as_it_is_sent_and_the_room_sees_its_listener_leave(
    tools, ports, url, version
):
    with httpx.Client(
        base_url=f"https://127.0.0.1:{ports['https']}",
        headers={"host": url.removeprefix("https://"), "cookie": session(tools)},
        verify=trust(tools),
        http2=version == "HTTP/2",
        timeout=PATIENCE,
        trust_env=False,
    ) as client:
        named = {"extensions": {"sni_hostname": HOST}}
        with client.stream("GET", "/events", **named) as events:
            assert events.http_version == version
            lines = filter(None, events.iter_lines())
            assert next(lines) == "data: hello"
            curl(tools, "--data", "news", f"{url}/say")
            assert next(lines) == "data: news"
    eventually(lambda: curl(tools, f"{url}/state").json["open"]["events"] == 0)
