"""Services and mail as a project and its operator use them, through a real orchestrator."""

import base64
import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from tests.support.mail_server import MailServer
from tests.support.mock_hosts import MockService, http_answer
from tests.support.orchestrator import Orchestrator, containers_of, run_tentbox

KEY = "sk_test_4eC39HqLyjWDarjtT1zdp7dc"
PASSWORD = "hunter2-hunter2"

TENT = """
import { readFileSync } from 'node:fs'
import { project, action, query, service, secret, text, json, anyone } from 'tent'

const headers = { Authorization: `Bearer ${secret('PAY_KEY')}` }
export const pay = service('pay', { url: '<pay>/v1', headers })
export const thief = service('thief', { url: '<other>', headers })
export const unlisted = service('unlisted', { url: '<unlisted>' })

export const ask = action('ask', {
  access: anyone,
  input: { service: text(), path: text(), init: json() },
  run: async ({ services, input }) => {
    const answer = await services[input.service].fetch(input.path, input.init)
    const seen = [answer.status, answer.statusText, Object.fromEntries(answer.headers)]
    const body = await answer.text()
    console.log(JSON.stringify(seen), body)
    return [...seen, body]
  },
})
export const write = action('write', {
  access: anyone,
  input: { letter: json() },
  run: ({ mail, input }) => mail.send(input.letter),
})
export const surroundings = query('surroundings', {
  access: anyone,
  run: () => [process.env, process.argv, headers, readFileSync('/proc/self/environ', 'utf8')],
})
export default project({ name: 'shop' })
"""
SERVER = """
export default { fetch: (request: Request, env: any) => env.services.pay.fetch('/page') }
"""
CONFIG = """
[boxes]
warm = 0

[smtp]
host = "127.0.0.1"
port = {port}
security = "none"
sender = "Tentbox <operator@example.test>"
user = "operator"
password_env = "MAIL_PASSWORD"
"""
LETTER = {"to": "ann@example.test", "subject": "Grüße", "text": "Welcome."}


@pytest.fixture(scope="module")
def hosts():
    with MockService() as pay, MockService() as other, MockService() as unlisted:
        yield pay, other, unlisted


@pytest.fixture(scope="module")
def mail_server():
    with MailServer(login=("operator", PASSWORD)) as server:
        yield server


@pytest.fixture(scope="module")
def own_tentbox(images, tmp_path_factory, mail_server):
    home, config = tmp_path_factory.mktemp("outside") / "home", CONFIG.format(port=mail_server.port)
    with Orchestrator(home, config=config, env={"MAIL_PASSWORD": PASSWORD}) as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def shop(own_tentbox, hosts):
    source = TENT
    for word, host in zip(("<pay>", "<other>", "<unlisted>"), hosts, strict=True):
        source = source.replace(word, host.url)
    shop = own_tentbox.create({"tent.ts": source, "server.ts": SERVER})
    assert shop.version, shop.findings
    own_tentbox.run("allow", "add", shop.id, hosts[0].address, hosts[1].address, check=True)
    return shop


def places_that_hold(value, shop):
    """Among all that a box has, and that the product shows or writes."""
    tentbox = shop.orchestrator
    in_the_room = json.dumps(shop.invoke("surroundings")["value"])
    containers = [row["Id"] for row in containers_of(tentbox.home)]
    places = {
        "the room": in_the_room,
        "the containers": subprocess.check_output(["docker", "inspect", *containers], text=True),
        "the listings": json.dumps([shop.info, shop.call("GET", "/secret"), shop.boxes()]),
        "the workspace's log": shop.log,
        "the orchestrator's log": tentbox.output,
    }
    for file in filter(Path.is_file, tentbox.home.rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # One that is being written gets renamed.
            places[str(file.relative_to(tentbox.home))] = file.read_text("latin-1")
    spellings = (value, base64.b64encode(value.encode()).decode().rstrip("="))
    return [place for place, text in places.items() if any(one in text for one in spellings)]


def test_a_service_gets_its_secret_and_nothing_else_does(own_tentbox, shop, hosts):
    pay, other, unlisted = hosts

    def ask(service, path, **init):
        answer = shop.invoke("ask", {"service": service, "path": path, "init": init})
        assert KEY not in json.dumps(answer)
        return answer["value"] if answer["ok"] else answer["error"]["code"]

    def secret(verb, *words, **options):
        ran = own_tentbox.run("secret", verb, shop.id, *words, check=True, **options)
        assert KEY not in ran.stdout + ran.stderr
        return ran.stdout.split()

    secret("set", "PAY_KEY", "the live side's", "--live")
    assert (ask("pay", "/"), pay.connections) == ("T0030", 0)
    secret("set", "PAY_KEY", "an old one", "--host", f"{pay.url.upper()}/")
    assert secret("set", "PAY_KEY", input=f"{KEY}\r\n")[-2:] == ["PAY_KEY", pay.url]

    echoes = {"Set-Cookie": "session=1", "X-Echo": KEY}
    pay.answers["/v1/charges"] = http_answer(f"201 For {KEY}", echoes, f"é {KEY}".encode())
    stars, init = "*" * len(KEY), {"method": "POST", "body": "amount=7€"}
    status, reason, headers, body = ask("pay", "/charges?a=1", **init)
    assert (status, reason, headers["x-echo"], body) == (201, f"For {stars}", stars, f"é {stars}")
    pay.answers["/v1/page"] = http_answer(body=KEY.encode())
    assert shop.get("/").text == stars
    assert [(one.method, one.target, one.body.decode()) for one in pay.heard] == [
        ("POST", "/v1/charges?a=1", "amount=7€"),
        ("GET", "/v1/page", ""),
    ]
    assert {(one.headers["authorization"], one.headers["cookie"]) for one in pay.heard} == {
        (f"Bearer {KEY}", None)
    }

    assert ask("unlisted", "/") == "T0026"
    pay.redirect("/v1/away", f"{unlisted.url}/?key={KEY}")
    assert (ask("pay", "/away"), unlisted.connections) == ("T0026", 0)
    assert f"T0026: {unlisted.address} is not an allowed host" in shop.log

    assert ask("thief", "/") == "T0030"
    pay.redirect("/v1/away", f"{other.url}/?key={KEY}")
    assert (ask("pay", "/away"), other.connections) == ("T0030", 0)
    pay.redirect("/v1/away", other.url)
    assert ask("pay", "/away")[-1] == "fine"
    assert [one.headers["authorization"] for one in other.heard] == [None]

    assert {box["kind"] for box in shop.boxes()} == {"build", "room"}
    assert stars in shop.log
    assert places_that_hold(KEY, shop) == ["tentbox.db"]
    secret("rm", "PAY_KEY")
    assert ask("pay", "/") == "T0030"
    assert places_that_hold(KEY, shop) == []


def test_test_mail_stays_in_the_mailbox_until_mail_is_true(own_tentbox, shop, mail_server):
    def write(**parts):
        answer = shop.invoke("write", {"letter": LETTER | parts})
        return answer["value"] if answer["ok"] else answer["error"]["code"]

    kept = write(bcc="hidden@example.test", text="Hello \x1b[2J")
    assert (kept["sent"], mail_server.logins, mail_server.received) == (False, [], [])
    shown = own_tentbox.run("mail", shop.id, check=True).stdout
    assert all(part in shown for part in ("Grüße", "not sent", "hidden@example.test", "Hello"))
    assert "\x1b" not in shown

    own_tentbox.kill()
    config = own_tentbox.home / "tentbox.toml"
    config.write_text(f"mail = true\n{config.read_text()}")
    own_tentbox.start()

    sent = write(subject="Grüße\r\nBcc: eve@evil.test", bcc="hidden@example.test")
    assert write(to="ann@example.test\r\nBcc: eve@evil.test") == "T0002"
    assert write(to="unknown@example.test") == "T0031"
    (got,) = mail_server.received
    assert got.sender == "operator@example.test"
    assert got.recipients == ["ann@example.test", "hidden@example.test"]
    assert (got.message["subject"], got.message["bcc"]) == ("Grüße Bcc: eve@evil.test", None)
    _, *letters = shop.call("GET", "/mail")["value"]
    assert [{"id": one["id"], "sent": one["sent"]} for one in letters] == [sent, kept]
    assert sent["sent"]
    assert places_that_hold(PASSWORD, shop) == []


def test_mail_with_no_server_stops_the_start(tmp_path):
    (tmp_path / "tentbox.toml").write_text("mail = true")
    ran = run_tentbox("serve", "--port", "0", "--home", tmp_path, timeout=60)
    assert (ran.exit != 0, "Add an [smtp] table" in ran.stderr) == (True, True), ran
