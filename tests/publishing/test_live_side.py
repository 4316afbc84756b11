"""One published project, and all that must not pass between its two sides."""

import json

import pytest

from tests.publishing.notebook import (
    bodies,
    call,
    edition,
    live_boxes,
    points,
    publish,
    releases,
    script_of,
    served,
    visit,
)
from tests.support.mail_server import MailServer
from tests.support.mock_hosts import MockService, http_answer
from tests.support.orchestrator import Orchestrator, eventually
from tests.turns.scripted import undo

MORE = """import { action, query, refuse, role, secret, service } from 'tent'
const headers = { Authorization: secret('PAY_KEY') }
export const pay = service('pay', { url: '<pay>', headers })
export const unlisted = service('unlisted', { url: 'http://unlisted-host.test' })
export const charge = action('charge', {
  access: anyone,
  run: async ({ services }) => (await services.pay.fetch('/')).status,
})
export const stray = action('stray', {
  access: anyone,
  run: async ({ services }) => (await services.unlisted.fetch('/')).status,
})
export const greet = action('greet', {
  access: anyone,
  run: ({ mail }) => mail.send({ to: 'ann@example.test', subject: 'Hello', text: 'Welcome.' }),
})
export const fail = query('fail', { access: anyone, run: () => { throw new Error('insides') } })
export const miss = change('miss', {
  access: anyone,
  run: ({ db }) => db.notes.update('none', { body: '' }),
})
export const deny = query('deny', { access: anyone, run: () => { refuse('We are closed.') } })
export const audit = query('audit', { access: role('auditor'), run: () => 1 })
"""
CONFIG = """
boxes.warm = 0
[smtp]
host = "127.0.0.1"
port = {port}
security = "none"
sender = "operator@example.test"
per_hour = 1
"""


@pytest.fixture(scope="module")
def pay():
    with MockService() as service:
        service.answers["/"] = http_answer()
        yield service


@pytest.fixture(scope="module")
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def own_tentbox(images, tmp_path_factory, mail_server):
    home = tmp_path_factory.mktemp("live") / "home"
    with Orchestrator(home, config=CONFIG.format(port=mail_server.port)) as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def app(own_tentbox, pay):
    """Published in a turn, with its files changed while the release was being built."""
    files = edition("one", more=MORE.replace("<pay>", pay.url))
    app = own_tentbox.create(files | {"public/old.js.map": '{"sourcesContent": []}'})
    app.call("POST", "/allow/add", json={"hosts": [pay.address]})
    app.call("POST", "/secret/set", json={"name": "PAY_KEY", "value": "of-the-test-side"})
    for live, value in ((False, "of-the-test-side"), (True, "for-all")):
        values = {"VITE_SHOP": value, "GREETING": value}
        assert app.call("POST", "/env/set", json={"values": values, "live": live})["ok"]
    assert app.invoke("add", {"body": "of-the-test-side"})["ok"]
    app.call("POST", "/turn-begin", json={"message": "Go live"})
    app.turn = app.call("POST", "/turn-end")["value"]
    with own_tentbox.follow(f"/events?workspace={app.id}") as events:
        with pytest.raises(Exception, match="timed out"):  # It goes on without its caller.
            app.call("POST", "/publish", json={"message": "First"}, timeout=0.3)
        eventually(lambda: points(app)[-1]["why"] == "publish")
        late = {"index.html": "<h1>page late</h1>", "server.ts": "export default 1 as string"}
        assert app.call("POST", "/files", json={"files": late})["ok"]
        app.events = []
        for event in events:
            if event["type"] == "publish":
                app.events.append(event)
                if event["state"] != "started":
                    break
    assert app.call("POST", "/files", json={"files": files})["ok"]
    return app


def test_what_is_live_is_the_point_that_was_checked(app):
    assert [event["state"] for event in app.events] == ["started", "succeeded"], app.events
    assert served(app) == "one"
    (release,) = releases(app)
    version = app.info["live_version"]
    assert (release["version"], release["message"], release["is_live"]) == (version, "First", True)
    assert app.events[1]["data"]["version"] == version != app.version
    assert app.call("GET", "/diff", params={"a": release["point"]})["value"] == []
    assert visit(app, "/_t/health").json() == {"ok": True, "version": version}
    assert app.orchestrator.metric('tentbox_publishes_total{outcome="succeeded"}') == 1
    assert app.orchestrator.metric("tentbox_published") == 1
    assert [box["kind"] for box in live_boxes(app)] == ["room"]
    assert app.info["usage"]["live"]["build_seconds"] > 0 < app.info["usage"]["live"]["requests"]


def test_a_release_has_nothing_of_a_preview_and_nothing_of_the_test_side(app):
    framed = {"accept": "text/html", "sec-fetch-dest": "iframe"}
    marks = ("/_t/reload.js", "/_t/frame.js", "data-tent", "sourceMappingURL", "of-the-test-side")
    preview = app.get(headers=framed).text
    assert all(mark in preview for mark in marks[:3]), preview
    texts = {path: visit(app, path, headers=framed).text for path in ("/", "/api")}
    for file in (app.project.with_name("live")).rglob("*"):
        if file.is_file():
            texts[file.name] = file.read_text("latin-1")
    assert [(name, mark) for name in texts for mark in marks if mark in texts[name]] == []
    assert "for-all" in visit(app, script_of(texts["/"])).text
    assert "sourcesContent" not in visit(app, "/old.js.map").text
    for ours in ("reload.js", "builds", "frame.js", "relay.js", "inspect", "screens"):
        assert visit(app, f"/_t/{ours}").status_code == 404
    assert visit(app, "/env").json() == {"greeting": "for-all"}


def test_each_side_has_its_own_rows_and_log(app):
    assert call(app, "add", body="by a visitor")["ok"]
    app.orchestrator.run("call", app.id, "add", '{"body": "by hand"}', "--live", check=True)
    assert bodies(app) == ["by a visitor", "by hand"]
    assert [row["body"] for row in app.rows("notes")] == ["of-the-test-side"]

    visit(app, "/private-matter")
    lines = eventually(
        lambda: [one for one in app.call("GET", "/logs")["value"] if "private-m" in one["text"]]
    )
    assert [line["source"] for line in lines] == ["live room"]
    told = app.call("POST", "/tool", json={"name": "logs", "arguments": {}})
    assert "The build made" in json.dumps(told)
    assert "private-matter" not in json.dumps(told)


def test_a_visitor_is_told_no_internals_and_the_owner_all(app, pay, mail_server):
    assert call(app, "greet")["value"]["sent"]
    assert [letter.recipients for letter in mail_server.received] == [["ann@example.test"]]
    for name, code, inside in [
        ("charge", "T0030", "PAY_KEY"),
        ("stray", "T0026", "unlisted-host"),
        ("greet", "T7102", "an hour"),
        ("fail", "T0028", "insides"),
        ("miss", "T0001", "notes"),
        ("audit", "T3101", "auditor"),
        ("audi", "T0001", "audit"),
    ]:
        told = call(app, name)["error"]
        known = app.call("POST", "/call", json={"name": name, "live": True})["error"]
        assert told["code"] == known["code"] == code
        assert inside in json.dumps(known)
        assert [word for word in (inside, "tentbox", "tent.ts") if word in json.dumps(told)] == []
    assert call(app, "deny")["error"]["message"] == "We are closed."
    assert "body" in call(app, "add", body=1)["error"]["message"]

    assert not pay.heard
    app.call("POST", "/secret/set", json={"name": "PAY_KEY", "value": "the-real-one", "live": True})
    assert call(app, "charge")["value"] == 200
    assert [one.headers["authorization"] for one in pay.heard] == ["the-real-one"]


def test_an_undo_leaves_the_live_side_alone_and_names_what_went_live(app):
    assert call(app, "add", body="before the undo")["ok"]
    before = bodies(app), [box["id"] for box in live_boxes(app)]
    undone = undo(app, app.turn, data="back")
    assert undone["kept"] == [f"Version {app.info['live_version']} was published."]
    assert (bodies(app), [box["id"] for box in live_boxes(app)]) == before


def test_it_sleeps_and_wakes_and_can_be_taken_down_with_its_data_kept(app):
    assert call(app, "add", body="kept")["ok"]
    app.sleep()
    assert visit(app).status_code == 200
    assert app.boxes() == []
    assert served(app) == "one"
    (room,) = app.boxes()
    again = app.orchestrator.run("box", "restart", room["id"], "--json").json["value"]
    assert (again["side"], again["id"] != room["id"]) == ("live", True)

    version = app.info["live_version"]
    assert publish(app, back=True)["code"] == "T9103"
    assert app.call("POST", "/unpublish")["value"]["live_version"] is None
    assert [visit(app, path).status_code for path in ("/", "/api", "/_t/health")] == [404] * 3
    assert (live_boxes(app), [one["is_live"] for one in releases(app)]) == ([], [False])
    assert publish(app, back=True)["version"] == version
    assert bodies(app)[-1] == "kept"
    assert publish(app, back=True)["code"] == "T9103"
    assert publish(app, message="x" * 2001)["code"] == "T0002"
