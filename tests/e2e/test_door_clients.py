"""curl, httpx, Node and Chromium, each through the door to a real room."""

import json
import random
import re
import zlib

import httpx
import pytest

from tests.support.door_site import LINES, sha256, site_files
from tests.support.film import brightness_at, record_film
from tests.support.orchestrator import PATIENCE, eventually
from tests.support.toolbox import open_toolbox

UPLOAD = random.Random(0).randbytes(3_000_000)


@pytest.fixture(scope="module")
def site(tentbox, images, tmp_path_factory):
    workspace = tentbox.create(site_files(images, tmp_path_factory))
    assert workspace.version, workspace.findings
    yield workspace
    workspace.rm()


@pytest.fixture(scope="module")
def tools(site, images, tmp_path_factory):
    with open_toolbox(images, tmp_path_factory, hosts=[f"{site.id}.localhost"]) as toolbox:
        (toolbox.folder / "upload").write_bytes(UPLOAD)
        yield toolbox


@pytest.fixture
def client(site):
    door, host = f"http://127.0.0.1:{site.orchestrator.port}", f"{site.id}.localhost"
    options = {"timeout": PATIENCE, "trust_env": False, "verify": False}
    with httpx.Client(base_url=door, headers={"host": host}, **options) as client:
        yield client


@pytest.fixture
def tab(page, site):
    page.goto(site.url)
    return page


def statuses(curled):
    return [int(status) for status in re.findall(r"^< HTTP/\S+ (\d+)", curled.stderr, re.M)]


def test_curl_posts_twice_on_one_connection_after_it_offered_http2(site, tools):
    url, after_each = f"{site.url}/echo", r"\n%{http_version} %{num_connects}\n"
    curled = tools.curl("--http2", "--data", "a=1&b=2", "--write-out", after_each, url, url)
    assert "> Upgrade: h2c" in curled.stderr
    lines = curled.stdout.splitlines()
    assert lines[1::2] == ["1.1 1", "1.1 0"]
    for seen in map(json.loads, lines[::2]):
        assert seen["sha256"] == sha256(b"a=1&b=2")
        assert not {"upgrade", "http2-settings"} & set(seen["headers"])


def test_curl_with_http_1_0_gets_a_chunked_response_without_the_chunks(site, tools):
    url = f"{site.url}/download?size=500000&chunked"
    tools.curl("--http1.0", "--raw", "--output", "got", url)
    got = (tools.folder / "got").read_bytes()
    assert site.get("/state").json()["download"] == {"sent": len(got), "crc": zlib.crc32(got)}
    assert len(got) == 500_000


def test_curl_is_told_to_continue_once_and_its_upload_arrives(site, tools):
    expect = ("--header", "Expect: 100-continue", "--expect100-timeout", "60")
    curled = tools.curl(*expect, "--upload-file", "upload", f"{site.url}/echo")
    assert statuses(curled) == [100, 200]
    assert (curled.json["method"], curled.json["sha256"]) == ("PUT", sha256(UPLOAD))


def test_curl_uploads_in_chunks(site, tools):
    chunked = ("--header", "Transfer-Encoding: chunked")
    curled = tools.curl(*chunked, "--upload-file", "upload", f"{site.url}/echo")
    assert "> Content-Length" not in curled.stderr
    assert curled.json["sha256"] == sha256(UPLOAD)


def test_curl_learns_sizes_from_head_and_keeps_its_connection(site, tools):
    urls = [site.url + path for path in ("/lines.txt", "/download?size=70000", "/lines.txt")]
    curled = tools.curl("--head", "--write-out", r"connects: %{num_connects}\n", *urls)
    sizes = re.findall(r"^content-length: (\d+)", curled.stdout, re.M | re.I)
    assert list(map(int, sizes)) == [len(LINES), 70_000, len(LINES)]
    assert re.findall(r"connects: (\d)", curled.stdout) == ["1", "0", "0"]
    assert "Excess found" not in curled.stderr


def test_curl_gets_a_range_of_an_asset_and_resumes_from_there(site, tools):
    into = ("--output", "resumed", f"{site.url}/lines.txt")
    assert statuses(tools.curl("--range", "0-99999", *into)) == [206]
    assert (tools.folder / "resumed").read_bytes() == LINES[:100_000]
    assert statuses(tools.curl("--continue-at", "-", *into)) == [206]
    assert (tools.folder / "resumed").read_bytes() == LINES


def test_curl_reads_an_asset_in_whatever_encoding_the_door_picks(site, tools):
    assert tools.curl("--compressed", f"{site.url}/lines.txt").stdout.encode() == LINES


def test_httpx_follows_a_redirect_with_both_cookies_that_it_set(client):
    seen = client.post("/cookies", content="x", follow_redirects=True).json()
    assert (seen["method"], seen["headers"]["cookie"]) == ("GET", "a=1; b=2")


def test_httpx_streams_up_and_down_and_revalidates_on_one_connection(client):
    target = "/echo?q=%2F%20a+b&q=%E2%9B%BA"
    up = client.post(target, content=iter([UPLOAD[:1], UPLOAD[1:]]))
    assert (up.json()["url"], up.json()["sha256"]) == (target, sha256(UPLOAD))
    down = client.get("/download?size=3000000&chunked")
    state = client.get("/state")
    assert state.json()["download"] == {"sent": 3_000_000, "crc": zlib.crc32(down.content)}
    asset = client.get("/lines.txt")
    again = client.get("/lines.txt", headers={"if-none-match": asset.headers["etag"]})
    assert (asset.content, again.status_code) == (LINES, 304)
    assert len({one.extensions["network_stream"] for one in (up, down, state, asset, again)}) == 1


def test_nodes_ws_agrees_on_options_and_trades_every_kind_of_frame(site, tools):
    talk = """
    const socket = new WebSocket(url, ['chat'])
    const messages = on(socket, 'message')
    const next = async () => (await messages.next()).value[0]
    await next()
    socket.send('in two ', { fin: false })
    socket.send('parts ⛺')
    const text = String(await next())
    const large = (await import('node:crypto')).randomBytes(3e6)
    socket.send(large, { compress: false })
    const intact = large.equals(await next())
    socket.ping('there?')
    const pong = String(await once(socket, 'pong'))
    socket.send('bye')
    const closed = (await once(socket, 'close')).join(' ')
    return { agreed: [socket.protocol, socket.extensions], text, intact, pong, closed }"""
    assert tools.node(talk, url=site.url) == {
        "agreed": ["chat", "permessage-deflate"],
        "text": "in two parts ⛺",
        "intact": True,
        "pong": "there?",
        "closed": "4000 as asked",
    }


def test_nodes_fetch_reads_the_answer_to_each_piece_before_it_sends_the_next(site, tools):
    talk = """
    const { readable, writable } = new TextEncoderStream()
    const writer = writable.getWriter()
    writer.write('a')
    const response = await fetch(url, { method: 'POST', body: readable, duplex: 'half' })
    const pieces = ['b', 'c'], heard = []
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      heard.push(piece)
      await (pieces.length ? writer.write(pieces.shift()) : writer.close())
    }
    return heard"""
    assert tools.node(talk, url=f"{site.url}/mirror") == ["a", "b", "c"]


def test_chromium_talks_over_a_websocket_without_the_products_cookie(site, tab):
    talk = """() => new Promise((resolve) => {
      document.cookie = 'tent_session=secret'
      document.cookie = 'theme=dark'
      const socket = Object.assign(new WebSocket('/'), { binaryType: 'arraybuffer' })
      const replies = ['⛺', new Uint8Array([0, 255]), 'bye'], heard = []
      socket.onmessage = ({ data }) => {
        heard.push(typeof data === 'string' ? data : [...new Uint8Array(data)])
        socket.send(replies.shift())
      }
      socket.onclose = ({ code, wasClean }) => resolve([...heard, code, wasClean])
    })"""
    handshake, *rest = tab.evaluate(talk)
    assert json.loads(handshake)["cookie"] == "theme=dark"
    assert rest == ["⛺", [0, 255], 4000, True]


def test_chromium_hears_each_event_as_it_is_sent_and_the_room_sees_it_leave(site, tab):
    tab.evaluate("new EventSource('/events').onmessage = ({ data }) => document.title = data; 0")
    tab.wait_for_function("document.title === 'hello'")
    site.get("/say", method="POST", content="news")
    tab.wait_for_function("document.title === 'news'")
    assert site.get("/state").json()["open"]["events"] == 1
    tab.close()
    eventually(lambda: site.get("/state").json()["open"]["events"] == 0)


def test_chromium_uploads_a_file_with_a_form(tab):
    name, content = "zelt ü.bin", UPLOAD[:300_000]
    tab.fill("[name=title]", "Zelt ⛺")
    tab.set_input_files("[name=file]", {"name": name, "mimeType": "image/png", "buffer": content})
    with tab.expect_response("**/form") as answer:
        tab.click("button")
    assert answer.value.json() == {"title": "Zelt ⛺", "name": name, "sha256": sha256(content)}


@pytest.mark.slow
def test_chromium_seeks_in_a_video_by_asking_for_ranges(site, tab):
    tab.goto(f"{site.url}/state")  # A page would reload itself for the new version.
    film = record_film(tab)
    site.save({"public/film.webm": film})
    assert site.build()["ok"]
    # Over loopback, all of it would be there before the first seek.
    line = {"offline": False, "latency": 0, "downloadThroughput": 2e6, "uploadThroughput": -1}
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", line)
    answers = []
    tab.on("response", lambda answer: answers.append(answer))
    late, middle, first = brightness_at(tab, "/film.webm", [0.9, 0.65, 0])
    assert late > middle > first
    starts = [int(re.match(r"bytes=(\d+)-", one.request.headers["range"])[1]) for one in answers]
    assert len(set(starts)) > 2, "One range is for the start, and one for the index at the end."
    assert [(one.status, one.headers["content-range"]) for one in answers] == [
        (206, f"bytes {start}-{len(film) - 1}/{len(film)}") for start in starts
    ]
