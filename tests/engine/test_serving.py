"""What the engine does with a request, through the door."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually

JSON = {"accept": "application/json"}
HASHED = ["app.3f2a9c1b.js", "css/main-0a1b2c3d4e5f.min.css", "assets/index-Bx3k9Qz1.js"]
NAMED_BY_PEOPLE = [
    "report-20240101.txt",
    "photo-20240101a.txt",
    "is-deadbeef.js",
    "assets/icon-ArrowUp2.svg",
    "assets/hero-section1.css",
    "page.3f2a9c1b.html",
]


def server(version, before=""):
    return f"""{before}
    export default {{
      async fetch(request) {{
        const {{ pathname }} = new URL(request.url)
        if (pathname === '/slow') {{
          console.log('slow began')
          await new Promise((resolve) => setTimeout(resolve, 6000))
        }} else if (pathname === '/echo') return new Response(await request.blob())
        else if (pathname !== '/version') return new Response('no route', {{ status: 404 }})
        return new Response('{version}')
      }},
    }}"""


@pytest.fixture(scope="module")
def site(tentbox):
    pages = {name: f"<h1>{name}</h1>" for name in ("index.html", "about.html", "docs/index.html")}
    pages |= {name: f"/* {name} */" * 100 for name in (*HASHED, *NAMED_BY_PEOPLE)}
    workspace = tentbox.create({**pages, "é b.txt": "0123456789", ".env": "KEY=1"})
    yield workspace
    workspace.rm()


@pytest.mark.parametrize(
    ("path", "page"),
    [("/", "index"), ("/about", "about"), ("/docs/", "docs/index"), ("/no/such", "index")],
)
def test_a_navigation_finds_its_page(site, path, page):
    assert f"{page}.html</h1>" in site.get(path, navigate=True).text


def test_a_folder_gets_its_slash(site):
    assert site.get("/docs?a=1").headers["location"] == "/docs/?a=1"


@pytest.mark.parametrize("path", ["/no.js", "/.env", "/%2eenv", "/docs/%2e%2e/.env", "/_t/no"])
def test_a_missing_or_private_file_is_404(site, path):
    assert site.get(path, headers=JSON).json()["error"]["code"] == "T0001"


def test_an_asset_has_its_type_its_tag_and_ranges(site):
    whole = site.get("/é b.txt?cache=1")
    assert (whole.text, whole.headers["content-type"][:10]) == ("0123456789", "text/plain")
    assert site.get("/é b.txt", headers={"if-none-match": whole.headers["etag"]}).status_code == 304
    assert site.get("/é b.txt", headers={"range": "bytes=2-3"}).text == "23"


def test_only_a_name_that_holds_a_hash_is_cached_without_asking(site):
    def caching(names):
        return {site.get(f"/{name}").headers["cache-control"] for name in names}

    assert caching(HASHED) == {"private, max-age=31536000, immutable"}
    assert caching(NAMED_BY_PEOPLE) == {"no-cache"}


def test_scripts_and_pages_are_compressed(site):
    for name, navigate in ((HASHED[0], False), (NAMED_BY_PEOPLE[-1], True)):
        got = site.get(f"/{name}", navigate=navigate, headers={"accept-encoding": "gzip"})
        assert (got.headers["content-encoding"], got.text.count(name)) == ("gzip", 100)
        assert ("reload.js" in got.text) == navigate


def test_the_host_alone_picks_the_workspace(tentbox, site):
    assert tentbox.visit(f"http://{site.id.upper()}.LOCALHOST.:1/é b.txt").text == "0123456789"
    unknown = tentbox.visit("http://nobody.localhost/", headers=JSON)
    assert (unknown.status_code, unknown.json()["error"]["code"]) == (404, "T0017")
    assert tentbox.visit(f"http://{site.id}--live.localhost/").status_code == 404


def test_many_first_requests_start_one_room_and_files_start_none(tentbox):
    app = tentbox.create({"index.html": "<h1>Page</h1>", "server.js": server("one")})
    assert "Page" in app.get().text
    assert app.get("/_t/health").json() == {"ok": True, "version": app.version}
    assert app.boxes("room") == []
    with ThreadPoolExecutor(30) as visitors:
        assert set(visitors.map(lambda _: app.get("/version").text, range(30))) == {"one"}
    assert len(app.boxes("room")) == 1

    assert "Page" in app.get("/no/such", navigate=True).text
    assert app.get("/no/such").text == "no route"
    assert app.get("/server.js").status_code == 404
    body = bytes(range(256)) * 40_000
    assert app.get("/echo", method="POST", content=body).content == body


def test_a_request_under_way_finishes_on_the_old_version(tentbox):
    app = tentbox.create({"server.js": server("one")})
    with ThreadPoolExecutor() as visitors:
        slow = visitors.submit(app.get, "/slow")
        eventually(lambda: "slow began" in app.log)
        app.save({"server.js": server("two")})
        assert app.build()["ok"]
        assert app.get("/version").text == "two"
        assert slow.result().text == "one"
    eventually(lambda: len(app.boxes("room")) == 1)


@pytest.mark.parametrize(
    ("source", "code", "told"),
    [
        (server("two", "throw new Error('first line')"), "T0016", "exit code 1.*first line"),
        ("console.log('no server here')", "T0018", "never listened"),
    ],
    ids=["throws", "never listens"],
)
def test_a_server_that_does_not_start_is_explained_and_does_not_take_over(
    tentbox, source, code, told
):
    app = tentbox.create({"server.js": source})
    refused = app.get(headers=JSON)
    assert (refused.status_code, refused.json()["error"]["code"]) == (502, code)
    assert re.search(told, refused.text)

    app.save({"server.js": server("one")})
    assert app.build()["ok"]
    app.save({"server.js": source})
    assert re.search(told, json.dumps(app.build()["error"]))
    assert app.get("/version").text == "one"


def test_old_builds_and_bundles_are_pruned(tentbox):
    app = tentbox.create({"index.html": "0"})
    for n in range(1, 7):
        app.save({"index.html": str(n)})
        assert app.build()["ok"]
    assert len(list((tentbox.home / app.id / "bundles").glob("*.json"))) == 3
    assert app.exec("ls", "/box/work/builds").stdout == ""


@pytest.mark.slow
def test_workspaces_that_come_and_go_leave_no_descriptors(start_tentbox):
    tentbox = start_tentbox()
    descriptors = f"/proc/{tentbox.process.pid}/fd"
    before = len(os.listdir(descriptors))
    for _ in range(2):
        app = tentbox.create({"server.js": server("one")})
        assert app.get("/version").text == "one"
        app.rm()
    eventually(lambda: len(os.listdir(descriptors)) <= before, seconds=10)
