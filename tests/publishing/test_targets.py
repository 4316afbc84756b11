"""Two orchestrators on loopback, of which one publishes to the other."""

import json
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.definitions import IMPORTS, manifest
from tests.support.mock_hosts import make_certificate
from tests.support.orchestrator import Orchestrator, containers_of, tar_of
from tests.support.registry import open_registry
from tests.support.targets import (
    answering,
    cut_the_upload,
    lose_the_answer,
    open_relay,
    pass_on,
    release,
)

KEY, STAFFS_KEY, WRONG_KEY = (f"{name}-{'k' * 24}" for name in ("studio", "staff", "wrong"))
STAFF = {"tent-caller": "sam", "tent-roles": "staff"}
SERVER = "export default { fetch: () => new Response('from the room') }"
NOTES = """
export const notes = table('notes', { columns: { body: text(), %s } })
export const add = change('add', {
  access: anyone, input: { body: text() }, run: ({ db, input }) => db.notes.add({ ...input, %s }),
})
export default project({ removed: [%s] })
"""
WITH_MOOD = IMPORTS + NOTES % ("mood: text()", "mood: 'fine'", "")
WITHOUT_MOOD = IMPORTS + NOTES % ("", "", "'notes.mood'")


@pytest.fixture(scope="module")
def registry():
    with open_registry() as registry:
        yield registry


@pytest.fixture(scope="module")
def target(images, registry, tmp_path_factory):
    config = f"""
        trusted = ["staff"]
        boxes.warm = 0
        packages.registry = "{registry.url}"
        api.listen = "127.0.0.1:0"
        api.keys.studio = {{ key = "{KEY}", owner = "studio" }}
        api.keys.staff = {{ key = "{STAFFS_KEY}", owner = "sam", roles = ["staff"] }}
    """
    with Orchestrator(tmp_path_factory.mktemp("target") / "home", config=config) as target:
        target.url = target.api("GET", "/status").json()["value"]["api"]
        yield target


@pytest.fixture(scope="module")
def relay(target, tmp_path_factory):
    with open_relay(
        target.url, make_certificate(tmp_path_factory.mktemp("tls"), "relay.test")
    ) as relay:
        yield relay


@pytest.fixture(scope="module")
def sender(target, relay, registry, tmp_path_factory):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config = f"""
            boxes.warm = 0
            packages.registry = "{registry.url}"
            [targets]
            far = {{ address = "{target.url}", key_env = "FAR_KEY", callers = true }}
            relayed = {{ address = "{relay.url}", key = "{KEY}" }}
            misnamed = {{ address = "https://localhost:{relay.server_port}", key = "{KEY}" }}
            wrong = {{ address = "{target.url}", key = "{WRONG_KEY}" }}
            door = {{ address = "http://127.0.0.1:{target.port}", key = "{KEY}" }}
            down = {{ address = "http://127.0.0.1:{deaf.getsockname()[1]}", key = "{KEY}" }}
        """
        home = tmp_path_factory.mktemp("sender") / "home"
        env = {"FAR_KEY": KEY, "SSL_CERT_FILE": str(relay.certificate)}
        with Orchestrator(home, config=config, env=env) as sender:
            yield sender
            assert KEY not in sender.output


@pytest.fixture(scope="module")
def site(sender, target):
    """Its id has a release at the target, which no test may change."""
    assert put(target, "site", tar_of(release("<h1>Standing</h1>")))["ok"]
    return sender.create({"index.html": "<h1>Unwanted</h1>"}, id="site")


def put(target, id, data, key=KEY, **query):
    with httpx.Client(verify=False, timeout=200, trust_env=False) as client:
        url, headers = (
            f"{target.url}/v1/workspaces/{id}/release",
            {"authorization": f"Bearer {key}"},
        )
        return client.put(url, params=query, headers=headers, content=data).json()


def publish(workspace, target, caller=None, **body):
    headers = {"tent-caller": caller} if caller else {}
    return workspace.call("POST", "/publish", json={"target": target, **body}, headers=headers)


def live(target, id, path="/"):
    return target.visit(f"http://{id}--live.localhost:{target.port}{path}").text


def releases(target, id):
    return target.api("GET", f"/workspaces/{id}/releases").json()["value"]


def all_of(target):
    """What a refusal must leave as it is."""
    listed = target.api("GET", "/workspaces").json()["value"]
    paths = {path for path in target.home.parent.rglob("*") if "_boxes" not in path.parts}
    kept = {path for path in paths if path.name != "log.json" and ".db-" not in path.name}
    return {one["id"]: releases(target, one["id"]) for one in listed}, kept


def test_an_app_is_published_to_a_target_changed_and_taken_back(sender, target):
    app = sender.create({"index.html": "<h1>One</h1>", "tent.ts": WITH_MOOD}, id="notes")
    ran = sender.run("publish", "notes", "--target", "far", "--message", "Één & a=b", "--json")
    first = ran.json["value"]
    assert (first["target"], first["previous"]) == ("far", None)
    assert "One" in target.visit(first["url"]).text
    there = target.workspace("notes")
    assert (there.info["owner"], there.info["live_version"]) == ("studio", first["version"])
    assert there.call("GET", "/files")["value"] == []
    assert [one["message"] for one in releases(target, "notes")] == ["Één & a=b"]
    assert app.info["live_version"] is None
    assert first["point"] in [one["id"] for one in app.call("GET", "/history")["value"]]

    assert target.visit(f"{first['url']}/_t/call/add", "POST", json={"body": "Kept"}).json()["ok"]
    app.save({"index.html": "<h1>Two</h1>", "tent.ts": WITHOUT_MOOD})
    refusal = publish(app, "far")["error"]
    assert refusal["code"] == "T9103"
    assert "mood" in refusal["findings"][0]["message"]
    assert "One" in live(target, "notes")
    second = publish(app, "far", accept_impact=True)["value"]
    assert [(one["name"], one["rows"]) for one in second["impact"]] == [("notes.mood", 1)]
    assert "Two" in live(target, "notes")

    assert publish(app, "far", back=True, dry_run=True)["value"]["version"] == first["version"]
    assert "Two" in live(target, "notes")
    back = publish(app, "far", back=True)["value"]
    assert (back["version"], back["previous"]) == (first["version"], second["version"])
    assert "One" in live(target, "notes")
    rows = there.call("GET", "/rows", params={"table": "notes", "live": True})["value"]["rows"]
    assert [row["body"] for row in rows] == ["Kept"]


@pytest.mark.slow
@pytest.mark.parametrize("where", [None, "far"])
def test_going_back_exposes_no_rows_unasked(sender, target, where):
    shared = IMPORTS + NOTES % ("", "", "")
    app = sender.create({"tent.ts": shared}, id=f"diary-{where}".lower())
    first = publish(app, where)["value"]["version"]
    app.save({"tent.ts": shared.replace("{ columns", "{ owned: {}, columns")})
    second = publish(app, where)["value"]["version"]
    there = target.workspace(app.id) if where else app
    body = {"name": "add", "input": {"body": "Private"}, "as": "ada", "live": True}
    assert there.call("POST", "/call", json=body)["ok"]

    (effect,) = publish(app, where, back=True, dry_run=True)["value"]["impact"]
    refusal = publish(app, where, back=True)["error"]
    assert (refusal["code"], refusal["findings"][0]["message"]) == ("T9103", effect["words"])
    assert (effect["needs_accepting"], there.info["live_version"]) == (True, second)
    assert publish(app, where, back=True, accept_impact=True)["value"]["version"] == first


@pytest.mark.slow
def test_a_server_gets_its_packages_and_the_targets_settings(sender, target, registry):
    registry.publish("steady")
    source = "import it from 'steady'\nconst said = `${it} ${process.env.WHERE}`\n"
    server = source + "export default { fetch: () => new Response(said) }"
    app = sender.create({"package.json": manifest(steady="^1"), "server.js": server}, id="packed")
    registry.publish("steady", "1.1.0")
    assert target.run("create", "packed", "--owner", "studio").exit == 0
    for side, value in ((sender, "here"), (target, "there")):
        assert side.run("env", "set", "packed", f"WHERE={value}", "--live").exit == 0
    target.workspace("packed")
    assert publish(app, "far")["ok"]
    assert live(target, "packed") == "steady@1.0.0 there"


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("wrong", "T0032", "does not accept our key"),
        ("down", "T0032", "gave no answer"),
        pytest.param("misnamed", "T0032", "CERTIFICATE_VERIFY_FAILED", marks=pytest.mark.slow),
        ("door", "T0032", "address is that of its API"),
        ("Far", "T0001", "far"),
    ],
)
def test_a_wrong_key_or_address_changes_nothing_at_either_end(site, target, name, code, cause):
    before = all_of(target), site.call("GET", "/history")
    error = publish(site, name)["error"]
    assert error["code"] == code
    assert cause in error["message"] + error["fix"]
    assert (all_of(target), site.call("GET", "/history")) == before


def test_a_cut_upload_and_a_dry_run_change_nothing(site, target, relay):
    before = all_of(target)
    relay.faults[:] = [cut_the_upload] * 3
    assert publish(site, "relayed")["error"]["code"] == "T0032"
    assert relay.faults == []
    for id in ("site", "unborn"):
        tried = put(target, id, tar_of(release(server=SERVER)), dry_run=True)["value"]
        assert tried["dry_run"]
        assert put(target, id, tar_of(release()), WRONG_KEY)["error"]["code"] == "T3102"
    assert all_of(target) == before
    assert live(target, "site") == "<h1>Standing</h1>"


def with_member(name, size=0, **fields):
    """A sound release that ends with one more header."""
    member = tarfile.TarInfo(name)
    member.size = size
    for field, value in fields.items():
        setattr(member, field, value)
    sound = tar_of(release())
    end = -(-len(sound.rstrip(b"\0")) // 512) * 512
    return sound[:end] + member.tobuf() + bytes(size + -size % 512 + 1024)


SOUND, A_FILE = release(server=SERVER), f"files/{'0' * 64}"
CONTENT = list(SOUND)[2]
FROM_GIT = manifest(left="git+https://git.example/left.git")
OUTSIDE = json.loads(SOUND["description.json"].replace("server.mjs", "../../planted.mjs"))
BAD_ARCHIVES = {
    "'../../planted' is no part": with_member("../../planted", 1),
    "'/planted' is no part": with_member("/planted", 1),
    "'files/../../../planted' is no part": with_member("files/../../../planted", 1),
    "is a link": with_member(A_FILE, type=tarfile.SYMTYPE, linkname="../../../tentbox.toml"),
    "or a special file": with_member(A_FILE, type=tarfile.LNKTYPE, linkname="release.json"),
    "description.json twice": with_member("description.json"),
    "stays in the project": tar_of(SOUND | {"description.json": json.dumps(OUTSIDE)}),
    "does not have that hash": tar_of(SOUND | {CONTENT: "another"}),
    "is missing": tar_of({name: text for name, text in SOUND.items() if name != CONTENT}),
    "does not name": tar_of(SOUND | {list(release("Spare"))[2]: "Spare"}),
    "--dev build": tar_of(release(mode="dev")),
    "its format is not 1": tar_of(SOUND | {"release.json": '{"format": 2, "new": 1}'}),
    "does not begin with": tar_of(dict(reversed(SOUND.items()))),
    "is not JSON": tar_of(SOUND | {"package.json": "{"}),
    "what is not installed here": tar_of(SOUND | {"package.json": FROM_GIT}),
    "cut short": tar_of(SOUND)[:2000],
    "not a tar file": b"",
}


@pytest.mark.parametrize("cause", BAD_ARCHIVES)
def test_a_bad_archive_changes_nothing(site, target, cause):
    before = all_of(target)
    for id in ("site", "unborn"):
        error = put(target, id, BAD_ARCHIVES[cause])["error"]
        assert (error["code"], cause in error["message"]) == ("T0013", True), error
    assert all_of(target) == before


def test_an_oversized_bundle_changes_nothing(site, target):
    before = all_of(target)
    assert put(target, "site", with_member(A_FILE, 101 << 20))["error"]["code"] == "T0003"
    assert put(target, "unborn", with_member("package.json", 2 << 20))["error"]["code"] == "T0003"
    assert all_of(target) == before


@pytest.mark.slow
def test_an_upload_past_the_limit_is_refused_while_it_comes(site, target):
    before = all_of(target)
    assert put(target, "site", (bytes(1 << 20) for _ in range(602)))["error"]["code"] == "T0003"
    assert all_of(target) == before


def test_a_first_release_that_fails_leaves_no_workspace(site, target):
    before = all_of(target)
    error = put(target, "unborn", tar_of(release(server="throw new Error('at once')")))["error"]
    assert "at once" in json.dumps(error)
    assert all_of(target) == before
    assert not [one for one in containers_of(target.home) if "unborn" in one["Labels"].values()]


def test_nothing_is_done_twice_when_answers_are_lost(sender, target, relay):
    for page in ("First", "Second"):
        assert put(target, "again", tar_of(release(page)))["ok"]
    target.workspace("again")
    app = sender.create({"index.html": "<h1>Third</h1>"}, id="again")
    turn = app.call("POST", "/turn-begin", json={"message": "Nothing"})["value"]["id"]
    assert app.call("POST", "/turn-end")["ok"]
    relay.faults[:] = [lose_the_answer, answering(502, b"Bad Gateway")]
    assert publish(app, "relayed")["ok"]
    assert (len(releases(target, "again")), relay.faults) == (3, [])

    relay.faults[:] = [pass_on, *[lose_the_answer] * 3]
    assert "may have changed" in publish(app, "relayed", back=True)["error"]["message"]
    assert live(target, "again") == "Second"
    assert publish(app, "relayed", back=True)["ok"]
    assert live(target, "again") == "Second"
    relay.faults[:] = [pass_on, lose_the_answer]
    assert publish(app, "relayed", back=True)["ok"]
    assert live(target, "again") == "First"
    assert publish(app, "relayed", back=True)["error"]["code"] == "T9103"
    kept = sender.run("undo", "again", turn, check=True).stdout
    assert "was published to relayed" in kept
    assert "may have gone live" in kept


def test_a_refused_going_back_is_not_remembered(sender, target, relay):
    app = sender.create({}, id="refused")
    for page in ("First", "Second"):
        assert put(target, "refused", tar_of(release(page)))["ok"]
    target.workspace("refused")
    refusal = {"ok": False, "error": {"code": "T0022", "message": "Full.", "fix": "Wait."}}
    relay.faults[:] = [pass_on, answering(507, refusal)]
    assert publish(app, "relayed", back=True)["error"]["code"] == "T0022"
    third = put(target, "refused", tar_of(release("Third")))["value"]["version"]
    assert publish(app, "relayed", back=True)["value"]["previous"] == third
    assert live(target, "refused") == "Second"


def test_the_live_version_sent_again_puts_back_a_file_that_was_lost(target):
    archive = tar_of(release("Whole"))
    assert put(target, "damaged", archive)["ok"]
    target.workspace("damaged")
    (file,) = target.home.glob("damaged/live/bundles/files/*")
    file.unlink()
    assert put(target, "damaged", archive)["ok"]
    assert live(target, "damaged") == "Whole"


def test_first_releases_that_arrive_together_make_one_workspace(target):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: put(target, "rushed", tar_of(release())), range(5)))
    target.workspace("rushed")
    assert [answer["ok"] for answer in answers] == [True] * 5
    assert len(releases(target, "rushed")) == 1


PLAUSIBLE = {"version": "a" * 16, "previous": None, "url": "http://a.example", "dry_run": True}
ECHO = {"code": "T9103", "message": f"\x1b[2J{KEY}", "fix": "None."}


@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [
        (answering(200, b"<html>"), "T0032", "not as a Tentbox"),
        (answering(307, b"", location="/v1/status"), "T0032", "HTTP 307"),
        (answering(200, b"[" * 9_000_000), "T0032", "more than 8 MB"),
        (
            answering(200, {"ok": True, "value": PLAUSIBLE | {"url": "javascript:1"}}),
            "T0032",
            "API",
        ),
        (answering(200, {"ok": True, "value": PLAUSIBLE | {"dry_run": False}}), "T0032", "else"),
        (answering(409, {"ok": False, "error": ECHO}), "T9103", "relayed: \\u001b[2J[the key]"),
    ],
)
def test_a_targets_answer_is_not_taken_on_trust(site, relay, fault, code, cause):
    relay.faults[:] = [fault]
    error = publish(site, "relayed", back=True, dry_run=True)["error"]
    assert (error["code"], cause in error["message"]) == (code, True), error


def test_an_app_at_the_target_stays_its_owners_when_its_id_passes_to_another(sender, target):
    def create(owner):
        sender.run("create", "shop", "--template", "static", "--owner", owner, check=True)
        return sender.workspace("shop")

    adas = create("ada")
    assert publish(adas, "relayed", "ada")["error"]["code"] == "T3101"
    assert publish(adas, "far", "bob")["error"]["code"] == "T3101"
    for page in ("First", "Second"):
        assert put(target, "shop", tar_of(release(page, owner="ada")))["ok"]
    target.workspace("shop")
    assert publish(adas, "far", "ada", back=True)["ok"]
    adas.rm()
    bobs, before = create("bob"), all_of(target)
    assert publish(bobs, "far", "bob")["error"]["code"] == "T3101"
    assert publish(bobs, "far", back=True)["error"]["code"] == "T3101"
    assert put(target, "shop", tar_of(release(owner="ada")), STAFFS_KEY)["error"]["code"] == "T3101"
    assert all_of(target) == before


def test_a_targets_own_apps_receive_nothing(target):
    target.run("create", "own", "--template", "static", "--owner", "studio", check=True)
    assert target.api("POST", "/workspaces", json={"id": "staffs"}, headers=STAFF).is_success
    back = tar_of({"release.json": '{"format": 1, "owner": null, "back": {"leaving": null}}'})
    for id, key in (("own", KEY), ("staffs", STAFFS_KEY)):
        assert put(target, id, tar_of(release()), key)["error"]["code"] == "T9105"
        assert put(target, id, back, key, dry_run=True)["error"]["code"] == "T9105"
        assert target.workspace(id).info["live_version"] is None
    assert put(target, "unborn", back, dry_run=True)["error"]["code"] == "T9103"


def test_what_a_trusted_owner_sends_runs_in_a_room_and_stays_theirs_after_a_restart(start_tentbox):
    tentbox = start_tentbox('boxes.warm = 0\ntrusted = ["staff"]')

    def receive(owner):
        data = tar_of(release(server=SERVER, owner=owner))
        return tentbox.api("PUT", "/workspaces/sent/release", content=data, headers=STAFF).json()

    def is_in_a_room():
        assert live(tentbox, "sent", "/api") == "from the room"
        return any("room" in one["Labels"].values() for one in containers_of(tentbox.home))

    assert receive("ada")["ok"]
    assert is_in_a_room()
    tentbox.stop()
    tentbox.start()
    assert is_in_a_room()
    assert receive("bob")["error"]["code"] == "T3101"
    assert receive("ada")["ok"]
    assert "build started" not in tentbox.output
