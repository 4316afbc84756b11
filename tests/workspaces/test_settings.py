import contextlib
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import trio
import trio.testing

import orchestrator
from orchestrator import Caller, Code, TentError
from tests.support.host_node import host_path  # noqa: F401
from tests.support.orchestrator import eventually, tar_of, write_files

OPTIONS = {"port": 0, "boxes": {"warm": 0}}
ODD = "two\r\nlines, 'a' \"b\" `c` $HOME \\n = # \x1b[31m\x9b \u202e ⛺🎪 "
HOST = "api.example.com"
IN_FILE = {"VITE_WORD": "file", "VITE_LEFT": "file", "KEY": "file"}
READS_ITS_ENV = {
    ".env": "".join(f"{name}={value}\n" for name, value in IN_FILE.items()),
    "index.html": '<script type="module" src="/main.js"></script>',
    "main.js": "window.seen = import.meta.env",
    "server.js": "export default { fetch: () => Response.json({ ...process.env }) }",
}


async def refusal(operation):
    with pytest.raises(TentError) as caught:
        await operation
    return caught.value


@pytest.fixture(scope="module")
def shop(tentbox):
    workspace = tentbox.create({"index.html": ""})
    workspace.call("POST", "/env/set", json={"values": {"KEPT": "x" * 100}})
    workspace.call("POST", "/allow/add", json={"hosts": [HOST]})
    yield workspace
    workspace.rm()


@pytest.mark.parametrize(
    ("route", "body", "code", "cause"),
    [
        ("env/set", {"values": {"GOOD": "hush", "1ST": "hush"}}, "T0002", "'1ST' is not a name"),
        ("env/set", {"values": {"": "hush"}}, "T0002", "'' is not a name"),
        ("env/set", {"values": {"A\n": "hush"}}, "T0002", "is not a name"),
        ("env/set", {"values": {"É": "hush"}}, "T0002", "is not a name"),
        ("env/set", {"values": {"A=hush": ""}}, "T0002", "'A=…' is not a name"),
        ("env/set", {"values": {"A" * 129: "hush"}}, "T0002", "is not a name"),
        ("env/set", {"values": {"A": ["hush"]}}, "T0002", "values.A"),
        ("env/set", {"values": {"A": "hush\0"}}, "T0002", "NUL"),
        ("env/set", {"values": {"A": "hush" + "🎪" * 8192}}, "T0003", "A is over 32 KB"),
        ("env/set", {"values": dict.fromkeys("AB", "hush" * 8190)}, "T0003", "over 64 KB"),
        ("env/set", {"values": {f"N{n}": "hush" for n in range(200)}}, "T0003", "would be 201"),
        ("env/rm", {"names": ["KEPT", "kept"]}, "T0001", "has no value kept"),
        ("env/rm", {"names": ["KEPT"], "live": True}, "T0001", "The live side"),
        ("env/rm", {"names": ["KEPT=hush"]}, "T0002", "is not a name"),
        ("allow/add", {"hosts": ["good.example.com", " "]}, "T0002", "' ' should be"),
        ("allow/add", {"hosts": [f"h{n}.example.com" for n in range(100)]}, "T0003", "be 101"),
        ("allow/rm", {"hosts": [HOST, "no.example.com"]}, "T0001", "no.example.com is not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_change_is_refused_whole_and_quotes_no_value(shop, route, body, code, cause):
    error = shop.call("POST", f"/{route}", json=body)["error"]
    assert error["code"] == code
    assert cause in error["message"]
    assert "hush" not in str(error)
    assert shop.call("GET", "/env")["value"] == {"KEPT": "x" * 100}
    assert shop.call("GET", "/allow")["value"] == [HOST]


def test_the_commands_keep_any_text_and_show_it_on_one_harmless_line(tentbox, shop):
    def run(group, verb, *arguments):
        return tentbox.run(group, verb, shop.id, *arguments)

    said = run("env", "set", f"ODD={ODD}", "EMPTY=", "URL=/?a=b c", "--live").stdout
    assert said == "Set ODD, EMPTY, URL on the live side.\n"
    values = {"EMPTY": "", "ODD": ODD, "URL": "/?a=b c"}
    assert run("env", "ls", "--live", "--json").json["value"] == values
    assert run("env", "ls", "--live").stdout.splitlines() == [
        "NAME   VALUE",
        'EMPTY  ""',
        r'''ODD    "two\r\nlines, 'a' \"b\" `c` $HOME \\n = # \u001b[31m\u009b \u202e ⛺🎪 "''',
        "URL    /?a=b c",
    ]
    assert run("env", "rm", "ODD", "EMPTY", "--live").exit == 0
    assert shop.call("GET", "/env?live=true")["value"] == {"URL": "/?a=b c"}

    spaced = run("env", "set", "A=", "hush")
    assert (spaced.exit, "Pair 2" in spaced.stderr, "hush" in spaced.stderr) == (2, True, False)
    assert "A is not valid UTF-8" in run("env", "set", "A=caf\udce9").stderr

    assert run("allow", "add", "A.Example.com", HOST).stdout == f"HOST\na.example.com\n{HOST}\n"
    assert run("allow", "rm", "a.EXAMPLE.com", "--json").json["value"] == [HOST]
    assert run("allow", "ls").stdout == f"HOST\n{HOST}\n"


@pytest.mark.parametrize("role", ["guest", pytest.param("staff", marks=pytest.mark.slow)])
def test_a_page_gets_the_vite_values_and_a_server_all_also_after_a_restart(
    request, start_tentbox, role
):
    env = {"PATH": request.getfixturevalue("host_path")} if role == "staff" else {}
    tentbox = start_tentbox('trusted = ["staff"]\nlog_format = "json"\nboxes.warm = 0', env=env)
    tentbox.api("PUT", f"/workspaces/app?owner=ann&role={role}", content=tar_of(READS_ITS_ENV))
    app = tentbox.workspace("app")
    assert app.get("/env").json().items() >= IN_FILE.items()
    first = app.version

    public = {"VITE_WORD": f"shown {ODD} ${{VITE_LEFT}} </script>", "VITE_EMPTY": ""}
    values = {**public, "KEY": f"hush {ODD}", "LONG": "🎪" * 8192, "constructor": "1"}
    app.call("POST", "/env/set", json={"values": {"LIVE": "hush"}, "live": True})
    assert app.call("POST", "/env/set", json={"values": values})["value"]["findings"] == []
    in_page = json.loads(app.eval("seen"))
    assert in_page.items() >= {**public, "VITE_LEFT": "file"}.items()
    assert "KEY" not in in_page
    in_server = app.get("/env").json()
    assert in_server.items() >= (IN_FILE | values).items()
    assert "LIVE" not in in_server

    def in_the_build_box(pattern):
        search = f"grep -rlsa '{pattern}' .. \"$HOME\" /proc/$$/environ"
        if role == "guest":  # where all processes are the box's
            search += " /tmp /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
        return app.exec("sh", "-c", search).stdout

    assert ".tentbox/env.json" in in_the_build_box("show[n] two")
    assert in_the_build_box("hus[h]") == ""

    version = app.version
    tentbox.stop()
    tentbox.start()
    assert app.get("/env").json().items() >= values.items()
    assert app.build()["value"]["version"] == version

    app.call("POST", "/env/rm", json={"names": ["KEY"]})
    assert (app.get("/env").json()["KEY"], app.version) == ("file", version)
    app.call("POST", "/env/rm", json={"names": list(public)})
    assert app.version == first
    told = app.log + tentbox.output + (tentbox.home / "access.log").read_text()
    assert ("hush" in told, "shown" in told) == (False, False)


async def test_settings_are_the_products_outlast_a_restart_and_go_with_the_workspace(
    images, tmp_path
):
    owner, names = Caller("u1"), [f"N{number:02}" for number in range(20)]
    async with orchestrator.open_workspaces(tmp_path, may=lambda *_: True, **OPTIONS) as workspaces:
        await workspaces.create("shop", owner=owner)
        await workspaces.env_set("shop", {"A": ODD}, caller=owner)
        async with trio.open_nursery() as nursery:
            for name in names:
                nursery.start_soon(lambda n=name: workspaces.env_set("shop", {n: n}, live=True))
        await workspaces.allow_add("shop", [HOST, "old.example.com"])
        for caller in (owner, Caller("u2", ["staff"])):
            widening = workspaces.allow_add("shop", ["more.example.com"], caller=caller)
            assert (await refusal(widening)).code is Code.FORBIDDEN
        assert await workspaces.allow_rm("shop", ["old.example.com"], caller=owner) == [HOST]
        for mistake in (
            workspaces.allow_add("shop", HOST),
            workspaces.allow_add("shop", [None]),
            workspaces.env_rm("shop", "A"),
            workspaces.env_set("shop", ["A=1"]),
            workspaces.env_set("shop", {"PORT": 80}),
        ):
            assert (await refusal(mistake)).code is Code.BAD_INPUT

    async with orchestrator.open_workspaces(tmp_path, **OPTIONS) as workspaces:
        assert await workspaces.env_ls("shop") == {"A": ODD}
        assert list(await workspaces.env_ls("shop", live=True)) == names
        assert await workspaces.allow_ls("shop", caller=owner) == [HOST]
        await workspaces.rm("shop")
    with contextlib.closing(sqlite3.connect(tmp_path / "tentbox.db")) as database:
        assert not [line for line in database.iterdump() if "shop" in line or HOST in line]


@pytest.mark.slow
async def test_a_change_that_waited_never_reaches_a_later_workspace_of_that_id(images, tmp_path):
    replaced = trio.Event()

    async def may(caller, workspace):
        await replaced.wait()
        return True

    async def change():
        late = workspaces.env_set("shop", {"A": "1"}, live=True, caller=Caller("u2"))
        assert (await refusal(late)).code is Code.NOT_FOUND

    async with orchestrator.open_workspaces(tmp_path, may=may, **OPTIONS) as workspaces:
        await workspaces.create("shop")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(change)
            await trio.testing.wait_all_tasks_blocked()
            await workspaces.rm("shop")
            await workspaces.create("shop")
            replaced.set()
    async with orchestrator.open_workspaces(tmp_path, **OPTIONS) as workspaces:
        assert await workspaces.env_ls("shop", live=True) == {}


@pytest.mark.slow
async def test_settings_follow_a_folder_that_has_moved(images, tmp_path):
    folder = write_files(tmp_path / "app", {"index.html": ""})
    async with orchestrator.open_workspaces(tmp_path / "home", **OPTIONS) as workspaces:
        await workspaces.dev(folder)
        await workspaces.env_set("app", {"A": "1"})
        await workspaces.allow_add("app", [HOST])
        await workspaces.unshare("app")
        await workspaces.dev(folder.rename(tmp_path / "moved"), id="app")
        assert await workspaces.env_ls("app") == {"A": "1"}
        assert await workspaces.allow_ls("app") == [HOST]


@pytest.mark.slow
def test_a_value_that_is_set_while_a_new_version_is_tried_out_reaches_its_server(tentbox):
    answering = "export default { fetch: () => new Response(process.env.WORD) }"
    workspace = tentbox.create({"server.js": answering})
    slow_start = "console.log('starting'); await new Promise((go) => setTimeout(go, 4000))\n"
    workspace.save({"server.js": slow_start + answering})
    with ThreadPoolExecutor() as threads:
        threads.submit(workspace.build)
        eventually(lambda: "starting" in workspace.log)
        setting = threads.submit(tentbox.run, "env", "set", workspace.id, "WORD=new")
        eventually(lambda: workspace.get().text == "new")
        assert setting.result().exit == 0
    assert workspace.get().text == "new"
