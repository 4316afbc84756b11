"""Who has the powers of a playground and of the console, and who has not."""

import json

import pytest

from tests.support.orchestrator import Orchestrator, eventually
from tests.support.playground import Entered, settings_of
from tests.support.projects import JSON, building_with

PRIVATE = 'boxes.warm = 0\ndoor.front_proxies = ["127.0.0.1"]\n'
SHOP = {
    "index.html": "<title>Shop</title>",
    "server.js": "export default { fetch: (it) => Response.json(it.headers.get('tent-caller')) }",
}
WRITE = {"path": "planted.txt", "text": "planted"}


@pytest.fixture(scope="module")
def private(images, tmp_path_factory):
    with Orchestrator(tmp_path_factory.mktemp("private") / "home", config=PRIVATE) as tentbox:
        tentbox.create(SHOP, id="shop").share()
        tentbox.create(id="other")
        yield tentbox


@pytest.fixture
def shop(private):
    yield private.workspace("shop")
    assert not (private.workspace("shop").project / WRITE["path"]).exists()


def bearing(token):
    return {"authorization": f"Bearer {token}"}


@pytest.mark.parametrize("workspace", [None, "shop"])
def test_a_link_works_once(private, workspace):
    again = private.visit(Entered(private, workspace).link, headers=JSON)
    assert again.json()["error"]["message"] == "This link has already been used."


def test_a_playgrounds_cookie_shows_the_page_and_holds_no_power(private, shop):
    entered = Entered(private, "shop")
    assert private.visit(entered.origin).status_code == 403
    page = private.visit(entered.origin, headers={"cookie": entered.cookie})
    assert settings_of(page)["token"] is None
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    for headers in ({"cookie": entered.cookie}, bearing(entered.cookie.partition("=")[2])):
        assert entered.call("write", headers=headers, **WRITE) == "T3101"
        assert entered.call("files", headers=headers) == "T3101"
    assert entered.call("files") == sorted(SHOP)


def test_an_open_preview_gives_nobody_a_playgrounds_powers(tentbox):
    app = tentbox.create()
    assert settings_of(tentbox.visit(app.info["playground"]))["token"] is None
    assert Entered(tentbox, app.id).call("files", headers={}) == "T3101"
    assert Entered(tentbox).call("overview", headers={}) == "T3101"


def test_a_token_works_nowhere_else(private, shop):
    playground, other, console = (
        Entered(private, "shop"),
        Entered(private, "other"),
        Entered(private),
    )
    inspecting = playground.call("frame")["inspect"]
    for token in (other.token, console.token, inspecting, playground.token[:-1]):
        assert playground.call("write", headers=bearing(token), **WRITE) == "T3101"
    assert console.call("rm", headers=bearing(playground.token), id="other") == "T3101"
    assert shop.get(headers=bearing(playground.token)).status_code == 403
    assert [one["id"] for one in console.call("overview")["workspaces"]] == ["other", "shop"]


@pytest.mark.parametrize(("workspace", "call"), [(None, "overview"), ("shop", "files")])
def test_a_token_is_refused_from_another_origin(private, shop, workspace, call):
    entered = Entered(private, workspace)
    from_the_output = {**bearing(entered.token), "origin": shop.url, "sec-fetch-site": "same-site"}
    assert entered.call(call, headers=from_the_output) == "T3101"


def test_a_private_playground_frames_the_output_as_its_user(private, shop):
    entered = private.visit(Entered(private, "shop", **{"as": "ada"}).call("frame")["url"])
    cookie = entered.headers["set-cookie"].partition(";")[0]
    assert shop.get("/who", headers={"cookie": cookie}).json() == "ada"


@pytest.mark.parametrize(
    "path",
    ["io.eval.js", "IO.eval.js.tmp", ".tentbox/x", ".git/config", "../other/project/x", "/x", ""],
)
def test_a_playground_reaches_only_the_projects_own_files(private, shop, path):
    entered = Entered(private, "shop")
    assert entered.call("write", path=path, text="1") == "T0002"
    assert entered.call("read", path=path) == "T0002"


def test_a_person_cannot_act_as_another_user_and_bad_arguments_are_named(private, shop):
    entered = Entered(private, "shop")
    assert entered.call("as", user="root") == "T0001"
    for arguments in ({}, {"path": 1}, {"path": "index.html", "self": 1}):
        assert entered.call("read", **arguments) == "T0002"
    assert entered.call("read", path="x" * 20_000) == "T0003"
    assert entered.call("write", path="a.txt", text="\ud83d") == "T0002"
    assert entered.call("write", path="a.txt", text="x" * 3_000_000) == "T0003"
    assert entered.call("write", **dict.fromkeys(map(str, range(100_000)), 0)) == "T0002"
    assert entered.call("write", path="a.txt", text=[[]] * 1_000_000) == "T0002"
    assert entered.call("retitle", title="two\nlines") == "T0002"


def test_the_output_gains_nothing_even_with_the_token_during_an_io_eval(private, shop):
    token = json.loads(
        shop.eval('(await (await fetch(\'/\')).text()).match(/token": "(.+?)"/)[1]', "io")
    )
    port = private.port
    tries = f"""
      const tried = (url, options) => fetch(url, options).then((got) => got.status, () => 'refused')
      const write = {{ method: 'POST', body: {json.dumps(json.dumps(WRITE))} }}
      const url = 'http://play.shop.localhost:{port}/_t/playground/write'
      parent.postMessage({{ tentbox: 'write', ...{json.dumps(WRITE)} }}, '*')
      await tried(url, {{ ...write, mode: 'no-cors' }})
      return [
        await tried(url, {{ ...write, headers: {json.dumps(bearing(token))} }}),
        await tried('http://play.shop.localhost:{port}/'),
        await tried('http://other.localhost:{port}/'),
        await tried('http://tentbox--console.localhost:{port}/'),
        await tried('/_t/playground/write', write),
      ]"""
    shop.request("await new Promise((resolve) => { window.go = resolve })", "io")
    eventually(lambda: shop.eval("'go' in window", "io") == "true")
    assert json.loads(shop.eval(tries)) == [*["refused"] * 4, 404]
    shop.eval("go()", "io")
    assert shop.result("io") == "undefined"


def test_the_turn_calls_are_for_a_persons_token_only(private, shop):
    entered, other = Entered(private, "shop"), Entered(private, "other")
    turn = shop.call("POST", "/turn-begin", json={"message": "Not for boxes"})["value"]["id"]
    of_a_turn = {name: {"turn": turn} for name in ("steps", "diff", "foresee", "undo")}
    calls = {"send": {"agent": "builder", "message": "Plant a file."}, "stop": {}, **of_a_turn}
    from_the_output = {**bearing(entered.token), "origin": shop.url, "sec-fetch-site": "same-site"}
    for headers in ({}, {"cookie": entered.cookie}, bearing(other.token), from_the_output):
        answers = {entered.call(name, headers=headers, **given) for name, given in calls.items()}
        assert answers == {"T3101"}
    assert {other.call(name, turn=turn) for name in of_a_turn} == {"T0001"}

    from_a_box = f"""
      const token = (await (await fetch('/')).text()).match(/token": "(.+?)"/)[1]
      const headers = {{ authorization: `Bearer ${{token}}`, 'content-type': 'application/json' }}
      const ask = (name, options) => fetch(`/_t/playground/${{name}}`, {{ headers, ...options }})
      const said = {{}}
      for (const [name, given] of Object.entries({json.dumps({"files": {}, **calls})})) {{
        const body = JSON.stringify(given)
        const answer = await (await ask(name, {{ method: 'POST', body }})).json()
        said[name] = answer.ok || answer.error.message
      }}
      const reader = (await ask('news')).body.pipeThrough(new TextDecoderStream()).getReader()
      let news = ''
      while (!/"type": "log".*\\n$/s.test(news)) news += (await reader.read()).value
      await reader.cancel()
      return [said, news.includes('"type": "turns"'), document.querySelector('.chat-pane')]"""
    refused = dict.fromkeys(calls, "There is no such page.")
    assert json.loads(shop.eval(from_a_box, "io")) == [{"files": True, **refused}, False, None]

    assert [one["state"] for one in shop.call("GET", "/turns")["value"]] == ["working"]
    assert entered.call("steps", turn=turn) == []
    assert entered.call("steps", turn=turn, start=-1) == "T0002"
    assert entered.call("undo", turn=turn, data="all") == "T0002"
    assert entered.call("stop") is None
    assert [one["stopped"] for one in shop.call("GET", "/turns")["value"]] == ["person"]


def test_a_boxs_playground_reaches_no_other_workspace_and_no_console(private, shop):
    def requests():
        return private.workspace("other").info["usage"]["test"]["requests"]

    before, log = requests(), private.home / "access.log"
    for host in ("other", "play.other", "tentbox--console"):
        url = f"http://{host}.localhost:{private.port}/from-a-box"
        shop.eval(f"await fetch('{url}', {{ mode: 'no-cors' }}).catch(() => {{}})", "io")

    def statuses():
        lines = map(json.loads, log.read_text().split("\n")[:-1])
        return [line["status"] for line in lines if line["path"] == "/from-a-box"]

    eventually(lambda: len(statuses()) == 3)
    assert (statuses(), requests()) == ([404] * 3, before)


def test_a_boxs_playground_writes_only_while_an_io_eval_runs(shop):
    shop.eval(
        f"""addEventListener('message', ({{ data, source }}) => {{
      if (data !== 'write') return
      try {{ Code.write({json.dumps(WRITE["path"])}, 'late') }} catch (error) {{
        source.postMessage(error.message, '*')
      }}
    }})""",
        "io",
    )
    ask = "parent.postMessage('write', '*'); (await new Promise((r) => { onmessage = r })).data"
    assert "only while an `io` eval is running" in shop.eval(ask)


def test_a_build_can_write_neither_a_file_nor_a_request_into_the_project(private):
    app = private.create(
        building_with("""for (const folder of ['.', '/box/project', '/box/work'])
          for (const name of ['io.eval.js', 'planted.txt'])
            try { fs.writeFileSync(`${folder}/${name}`, 'window.planted = 1') } catch {}""")
    )
    app.share()
    assert app.build()["ok"]
    assert app.eval_file("'planted' in window", "io") == "false"
    assert [file["path"] for file in app.call("GET", "/files")["value"]] == [
        "index.html",
        "vite.config.mjs",
    ]


def test_the_output_is_nobody_until_an_io_eval_names_a_user(shop):
    who = "(await fetch('/who')).json()"
    assert shop.eval(who) == "null"
    assert shop.eval(f"await o.as('ada'); await o.eval({json.dumps(who)})", "io") == '"ada"'
    shop.sleep()
    assert shop.eval(who) == "null"


def test_evals_and_users_publish_only_while_the_share_allows_it(private, shop):
    publish = "(await edge.save.limit({ message: 'First' })).version"
    ada = Entered(private, "shop", **{"as": "ada"})
    assert "was not opened with --allow-publish" in shop.eval(publish, "io")
    assert ada.call("live")["may_publish"] is False
    for asked in ({}, {"dry_run": True}, {"back": True}):
        assert ada.call("publish", **asked) == "T9105"
    namesake = {"workspace": "shop", "as": "tentbox:operator"}
    assert private.api("POST", "/console", json=namesake).json()["error"]["code"] == "T3101"
    assert shop.info["live_version"] is None

    assert private.run("share", "shop", "--allow-publish").exit == 0
    twice = f"[{publish}, await edge.save.limit().catch((error) => error.code)]"
    assert json.loads(shop.eval(twice, "io")) == [shop.info["live_version"], "T7102"]
    assert ada.call("live")["release"]["message"] == "First"
    assert ada.call("publish", back=True) == "T9103"
    assert ada.call("publish", target="far") == "T0002"


def test_a_restart_keeps_a_playgrounds_key_and_title_and_ends_the_consoles_sessions(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create()
    playground, console = Entered(tentbox, app.id), Entered(tentbox)
    assert playground.call("retitle", title="Tents 👩‍👩‍👧") is None
    tentbox.stop()
    tentbox.start()
    assert playground.call("state")["title"] == app.info["title"] == "Tents 👩‍👩‍👧"
    assert console.call("overview") == "T3101"


def test_the_console_is_not_served_at_a_host_that_a_workspace_could_have(start_tentbox):
    tentbox = start_tentbox('boxes.warm = 0\ndoor.console = "http://console.localhost:{port}"')
    assert tentbox.run("console", "--json").json["error"]["code"] == "T9105"
    assert tentbox.visit("http://console.localhost/").status_code == 404
