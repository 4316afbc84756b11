"""Every tool through a real orchestrator's API, and through `tentbox mcp`."""

import base64
import json
import os
import re
import signal
import subprocess
import threading

import pytest
import trio
from mcp import Client, StdioServerParameters

from tests.support.forks import TENTBOX
from tests.support.orchestrator import PATIENCE, write_files
from tests.tools.shop import SHOP, call, refused, said

PNG = b"\x89PNG\r\n\x1a\n"
HIDDEN = "beyond the project"


def test_the_map_has_what_is_declared_and_the_files(shop):
    lines = said(shop, "map").split("\n")
    assert {
        '  notes {body: text, mood?: "glad" | "sad"}',
        "  change sign {body: text}, for signedIn",
        "  query staff {}, for the role 'staff'",
        "  home at /, in index.html",
        "  index.html (47 bytes)",
    } <= set(lines)
    assert said(shop, "map", path="index.html") == "Files (1):\n  index.html (47 bytes)"


def test_functions_run_as_nobody_or_as_a_test_user(shop):
    assert said(shop, "run", name="me") == "null"
    ann = {"as": "ann", "roles": ["staff"]}
    assert json.loads(said(shop, "run", name="me", **ann)) == {"id": "ann", "roles": ["staff"]}
    assert said(shop, "run", name="staff", **ann) == '"let in"'
    assert re.search("T3101.*\n.*`as`", refused(shop, "run", name="staff"))
    assert "Give `as`" in refused(shop, "run", name="me", roles=["staff"])
    assert "(but sign is)" in refused(shop, "run", name="signs")
    assert "body" in refused(shop, "run", name="sign", input={"body": 1}, **ann)
    assert "[Cut after 26,000 of 100,002 characters." in said(shop, "run", name="long")


def test_rows_are_read_to_the_end_by_following_the_remarks(shop):
    bodies = ["short", *(letter * 12_000 for letter in "abc"), "last"]
    for body in bodies:
        said(shop, "run", name="sign", input=json.dumps({"body": body}), **{"as": "ann"})
    read, further = [], {}
    while further is not None:
        head, *lines = said(shop, "rows", table="notes", **further).split("\n")
        assert head == "notes has 5 rows."
        cut = re.fullmatch(r'\[Cut after 3 rows. Call again with after: "(.*)".\]', lines[-1])
        read += [json.loads(line)["body"] for line in (lines[:-1] if cut else lines)]
        further = cut and {"after": cut[1]}
    assert read == bodies
    assert "[Cut after 1 row." in said(shop, "rows", table="notes", limit=1)
    assert "(but notes is)" in refused(shop, "rows", table="note")


def test_the_page_shows_every_edit_and_the_logs_have_every_source(shop):
    said(shop, "edit", path="index.html", old="Open", new="Shut")
    assert said(shop, "eval", source="console.warn('a page'); document.body.innerText") == '"Shut"'
    assert "ReferenceError" in refused(shop, "eval", source="nothing")
    assert "[Cut after" in said(shop, "eval", source="'x'.repeat(50_000)")
    picture = call(shop, "shot", {"path": "/about.html"})
    assert picture.text.endswith("/about.html")
    assert base64.b64decode(picture.png).startswith(PNG)

    assert "`logs` has where" in refused(shop, "run", name="broken")
    said(shop, "run", name="greet")
    logs = said(shop, "logs")
    words = ("build: The build made", "page: warn: a page", "the shelf fell", "mail: To ann@")
    assert all(word in logs for word in words), logs
    assert said(shop, "logs", text="WELCOME").endswith("To ann@example.com: Welcome\nCome in.")
    assert said(shop, "logs", limit=1).startswith("[Cut: ")


def test_a_failed_build_is_told_by_each_tool_that_it_affects(shop):
    said(shop, "write", path="tent.ts", text=SHOP["tent.ts"] + "export const = ")
    assert "OLDER version answered" in said(shop, "run", name="me")
    assert "OLDER version answered" in said(shop, "rows", table="notes", limit=1)
    assert "an older version's" in said(shop, "map")
    assert re.search("(?s)the eval was not run.*tent.ts:", refused(shop, "eval", source="1"))
    assert "no picture was taken" in refused(shop, "shot")
    assert re.match(r"The check failed, with \d+ errors?.\ntent.ts:", refused(shop, "check"))
    assert "outside `path`" in refused(shop, "check", path="index.html")

    said(shop, "edit", path="tent.ts", old="export const = ", new="")
    assert said(shop, "run", name="me") == "null"
    assert said(shop, "check") == "The check passed."


def test_the_history_is_newest_first(shop):
    for name in ("first", "second"):
        said(shop, "write", path="notes.txt", text=name)
        assert shop.orchestrator.run("save", shop.id, name).exit == 0
    newest, remark = said(shop, "history", limit=1).split("\n")
    assert newest.endswith("saved 'second'")
    assert "skip: 1" in remark
    assert said(shop, "history", skip=1).endswith("saved 'first'")


def uses_of(path):
    yield from (("read", {"path": path}), ("remove", {"path": path}))
    yield from (("map", {"path": path}), ("search", {"path": path, "text": "beyond"}))
    yield "write", {"path": path, "text": "written"}
    yield "edit", {"path": path, "old": "beyond", "new": "edited"}
    yield "rename", {"path": path, "to": "taken.txt"}
    yield "rename", {"path": "about.html", "to": path}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_no_path_leads_out_of_the_project_or_to_the_shares_files(shop, tmp_path):
    outside = write_files(tmp_path / "outside", {"file.txt": HIDDEN})
    (shop.project / "link.txt").symlink_to(outside / "file.txt")
    (shop.project / "dangling.txt").symlink_to(outside / "new.txt")
    (shop.project / "linked").symlink_to(outside)
    climb = os.path.relpath(outside / "file.txt", shop.project)
    paths = (
        *(climb, f"./{climb}", f"src/../{climb}", f"{outside}/file.txt", f".//{outside}/file.txt"),
        *("link.txt", "dangling.txt", "linked", "linked/file.txt", "linked/new.txt"),
        *("o.eval.js", "📜.json", ".tentbox/status.json", ".git/config"),
    )
    for path in paths:
        for tool, arguments in uses_of(path):
            assert re.match("error T000[12]", text := refused(shop, tool, **arguments)), text
    assert said(shop, "search", text="beyond") == "No line holds that."
    assert "link" not in said(shop, "map")
    assert contents(outside) == {"file.txt": HIDDEN}
    assert said(shop, "read", path="about.html") == SHOP["about.html"]
    shop.save({"link.txt": None, "dangling.txt": None, "linked": None})


@pytest.mark.parametrize("swapped", ["folder", "folder/file.txt"])
def test_a_link_that_is_swapped_in_during_a_call_is_not_followed(site, tmp_path, swapped):
    outside = write_files(tmp_path / "folder", {"file.txt": HIDDEN})
    place, aside = site.project / swapped, tmp_path / "aside"

    def link():
        place.rename(aside)
        place.symlink_to(tmp_path / swapped)

    for tool, arguments in list(uses_of("folder/file.txt"))[:-1]:
        write_files(site.project, {"folder/file.txt": "beyond doubt"})
        site.before_edit = lambda: place.is_symlink() or link()  # once the tool has looked
        answer = site.call(tool, arguments)
        assert answer.failed == place.is_symlink() == (tool not in ("read", "map", "search"))
        assert contents(outside) == {"file.txt": HIDDEN}
        assert "taken.txt" not in site.files()
        if place.is_symlink():
            place.unlink()
            aside.rename(place)

    def keep_swapping():
        while not done.is_set():
            link()
            place.unlink()
            aside.rename(place)

    done, swapper = threading.Event(), threading.Thread(target=keep_swapping)
    swapper.start()
    try:
        for _ in range(40):
            assert HIDDEN not in site.call("read", {"path": "folder/file.txt"}).text
            assert HIDDEN not in site.call("search", {"text": "beyond"}).text
    finally:
        done.set()
        swapper.join()


def mcp_client(workspace, **options):
    arguments = ["mcp", workspace.id, "--home", str(workspace.orchestrator.home)]
    return Client(StdioServerParameters(command=str(TENTBOX), args=arguments), **options)


async def test_the_official_mcp_client_lists_and_calls_the_tools(shop):
    async with mcp_client(shop) as client:
        listed = [
            (t.name, t.description, t.input_schema) for t in (await client.list_tools()).tools
        ]
        served = shop.orchestrator.api("GET", "/tools").json()["value"]
        assert listed == [(tool["name"], tool["description"], tool["schema"]) for tool in served]

        async def text_of(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            return result.content[0].text

        await text_of("write", path="mcp.txt", text="Grüße ⛺")
        await text_of("rename", path="mcp.txt", to="moved.txt")
        assert await text_of("search", text="⛺") == "moved.txt:1: Grüße ⛺"
        await text_of("remove", path="moved.txt")
        missing = await client.call_tool("read", {"path": "moved.txt"})
        assert missing.is_error
        assert "T0001" in missing.content[0].text
        assert (await text_of("docs", page="mail")).startswith("# Mail")

        _, image = (await client.call_tool("shot")).content
        assert image.mime_type == "image/png"
        assert base64.b64decode(image.data).startswith(PNG)

        async def wait_for_the_other():
            source = "await new Promise(resolve => { window.release = resolve })"
            assert await text_of("eval", source=source) == '"released"'

        async with trio.open_nursery() as nursery:
            nursery.start_soon(wait_for_the_other)
            while (
                await text_of("eval", source="window.release?.('released'); !!window.release")
                != "true"
            ):
                pass


def test_mcp_says_at_its_start_what_is_missing(tentbox, tmp_path):
    unknown = tentbox.run("mcp", "unknown")
    absent = tentbox.run("mcp", "shop", "--home", tmp_path)
    assert (unknown.exit, unknown.stdout, absent.exit, absent.stdout) == (1, "", 1, "")
    assert re.search("T0001.*unknown", unknown.stderr)
    assert "No orchestrator runs" in absent.stderr


@pytest.mark.slow
async def test_mcp_goes_on_across_a_restart_for_a_host_of_the_older_protocol(start_tentbox):
    tentbox = start_tentbox()
    async with mcp_client(tentbox.create({"index.html": "Hello"}), mode="legacy") as client:
        tentbox.stop()
        meanwhile = await client.call_tool("read", {"path": "index.html"})
        assert meanwhile.is_error
        assert "T0006" in meanwhile.content[0].text
        tentbox.start()
        assert (await client.call_tool("read", {"path": "index.html"})).content[0].text == "Hello"


@pytest.mark.slow
@pytest.mark.parametrize("ctrl_c", [False, True])
def test_mcp_ends_with_its_input_or_on_ctrl_c(shop, ctrl_c):
    command = [TENTBOX, "mcp", shop.id, "--home", shop.orchestrator.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        if ctrl_c:
            server.send_signal(signal.SIGINT)
        else:
            server.stdin.close()
        assert server.wait(PATIENCE) == (-signal.SIGINT if ctrl_c else 0)
        assert server.stdout.read() == b""
