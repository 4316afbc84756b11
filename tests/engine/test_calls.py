"""A project's functions and its server's `env`, through the door and the command."""

import contextlib
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually

DEFINITIONS = """
import {
  action,
  anyone,
  change,
  json,
  number,
  project,
  query,
  refuse,
  role,
  signedIn,
  table,
  text,
  time,
} from 'tent'

export const notes = table('notes', { columns: { body: text({ max: 20, unique: true }) } })
export const diary = table('diary', {
  columns: { body: text() },
  owned: { othersRead: role('admin') },
})
export const tally = table('tally', { columns: { count: number() } })
const body = { body: text() }

export const echo = query('echo', {
  access: anyone,
  input: {
    word: text({ max: 5 }),
    times: number({ default: 2 }),
    at: time({ optional: true }),
    any: json({ optional: true }),
  },
  run: ({ input, caller }) => {
    console.log('heard', input.word)
    return { input, caller }
  },
})
export const latest = query('latest', {
  access: anyone,
  run: ({ db }) => db.notes.list({ order: '-createdAt' }),
})
export const mine = query('mine', {
  access: signedIn,
  run: async ({ db }) => (await db.diary.list()).map((row) => row.body),
})
export const confide = change('confide', {
  access: signedIn,
  input: body,
  run: ({ db, input }) => db.diary.add(input),
})
export const sign = change('sign', {
  access: anyone,
  input: body,
  run: ({ db, input }) => db.notes.add(input),
})
export const boss = query('boss', { access: role('admin'), run: () => 'yes' })
export const hidden = query('hidden', { run: () => 'no' })
export const increment = change('increment', {
  access: anyone,
  async run({ db }) {
    const [row] = await db.tally.list()
    return (row
      ? await db.tally.update(row.id, { count: row.count + 1 })
      : await db.tally.add({ count: 1 })).count
  },
})

const endings = {
  throws: () => {
    throw new Error('out of \\u001b[31mink')
  },
  refuses: () => refuse('Not today.'),
  clashes: (db) => db.notes.add({ body: 'doomed' }),
  forgets: (db) => void db.notes.add({ body: 'far too long to be a note' }),
  strays: (db) => (db.notes.add({ body: 7 }), db.notes.count()),
  swells: () => 'a'.repeat(5 << 20),
  circles() {
    const one = {}
    return Object.assign(one, { one })
  },
  guesses: (db) => db.notes.list({ where: { body: undefined } }),
  miscounts: (db) => db.tally.add({ count: 0 / 0 }),
  misspells: (db) => db.Notes.list(),
}
const ending = { how: text() }
export const fail = change('fail', {
  access: anyone,
  input: ending,
  async run({ db, input }) {
    await db.notes.add({ body: 'doomed' })
    return await endings[input.how](db)
  },
})
export const hurry = change('hurry', {
  access: anyone,
  run: ({ db }) => {
    for (let n = 0; n < 300; n++) db.notes.add({ body: `hurried ${n}` })
  },
})
export const partly = action('partly', {
  access: anyone,
  async run({ db, transaction }) {
    await db.notes.add({ body: 'alone' })
    const kept = await transaction(() =>
      Promise.all(['one', 'two'].map((body) => db.notes.add({ body })))
    )
    const undone = transaction(async () => {
      await db.notes.add({ body: 'three' })
      await db.notes.add({ body: 'one' })
    })
    return [kept.length, await undone.catch((error) => error.code)]
  },
})
export const cope = action('cope', {
  access: anyone,
  async run({ db, mail, transaction }) {
    const bad = () => db.notes.add({ body: 7 })
    const both = await Promise.all([bad(), bad()]).catch((error) => error.code)
    bad().catch(() => {})
    mail.send({ to: 'nobody', subject: 'a', text: 'b' }).catch(() => {})
    const inner = async () => refuse((await db.notes.add({ body: 'nested' })).body)
    const outer = transaction(() => transaction(inner).catch(() => {}))
    return [both, await outer.catch((error) => error.message)]
  },
})
export const misaddress = action('misaddress', {
  access: anyone,
  run: ({ mail }) => void mail.send({ to: 'nobody', subject: 'a', text: 'b' }),
})
export default project({ name: 'calls' })
"""
SERVER = """
export default {
  async fetch(request, env, context) {
    const { pathname } = new URL(request.url)
    if (pathname === '/write') {
      await env.transaction(() => env.db.diary.add({ body: 'by the server' }))
    }
    if (pathname === '/later') {
      const late = new Promise((resolve) => setTimeout(resolve, 300))
      context.waitUntil(
        late.then(() => env.db.diary.count()).catch((error) =>
          env.db.notes.add({ body: error.code })
        ),
      )
      return new Response()
    }
    return Response.json({
      caller: await env.getCaller(),
      entries: await env.db.diary.count(),
      port: env.PORT,
    })
  },
}
"""


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create({"tent.ts": DEFINITIONS, "server.js": SERVER})
    assert app.version, app.findings
    yield app
    app.rm()


def post(app, name, given=None, **options):
    options.setdefault("content", b"" if given is None else json.dumps(given))
    return app.get(f"/_t/call/{name}", method="POST", **options)


def bodies(app):
    return [row["body"] for row in app.rows("notes")]


def test_a_function_gets_its_input_with_defaults_and_its_caller_with_roles(app):
    given = {"word": "😀é", "at": "2026-03-01T12:00+02:00", "any": {"__proto__": [0.1]}}
    answer = post(app, "echo", given, headers=app.session("zoë 1", "a", "b"))
    assert answer.headers["content-type"] == "application/json"
    assert answer.json() == {
        "ok": True,
        "value": {
            "input": given | {"times": 2, "at": "2026-03-01T10:00:00.000Z"},
            "caller": {"id": "zoë 1", "roles": ["a", "b"]},
        },
    }
    forged = post(app, "echo", content=b'\xef\xbb\xbf{"word": ""}', headers={"tent-caller": "ada"})
    assert forged.json()["value"]["caller"] is None


REFUSED = [
    ("Echo", b"", 404, "T0001", "(but echo is)"),
    ("lastet", b"", 404, "T0001", "not a function"),
    ("latset", b"", 404, "T0001", "(but latest is)"),
    ("constructor", b"", 404, "T0001", "not a function"),
    ("mine", b"", 403, "T3101", "signed in"),
    ("boss", b"", 403, "T3101", "'admin'"),
    ("hidden", b"", 403, "T3101", "Nobody may"),
    ("echo", b"", 400, "T0002", "word is required"),
    (
        "echo",
        b'{"word": "sixsix", "Times": 1}',
        400,
        "T0002",
        "has 6; 'Times' is not declared (but",
    ),
    ("echo", b'{"word": "a", "times": "1", "at": "today"}', 400, "T0002", "a number; at should"),
    ("echo", b'{"word": "a", "times": NaN}', 400, "T0002", "no NaN"),
    ("echo", b'{"word": "a", "times": 1e999}', 400, "T0002", "should be a number"),
    ("echo", b'{"word": "\\ud83d"}', 400, "T0002", "half of a character"),
    ("echo", b"word=a", 400, "T0002", "not JSON"),
    ("echo", b'"\xff"', 400, "T0002", "not JSON"),
    ("echo", b"[]", 400, "T0002", "not an object"),
    ("echo", b'{"word": "a", "any": %b}' % (b"[" * 70 + b"]" * 70), 400, "T0002", "64 deep"),
    ("echo", b"[" * 40_000, 413, "T0003", "64 deep"),
    ("echo", b"[%b]" % (b"[]," * 60_000), 413, "T0003", "50,000 values"),
    ("echo", b" " * (2 << 20), 413, "T0003", "over 1 MB"),
]


def test_access_and_input_are_checked_before_any_room_starts(app):
    app.sleep()
    for name, body, status, code, words in REFUSED:
        answer = post(app, name, content=body)
        error = answer.json()["error"]
        assert (answer.status_code, error["code"]) == (status, code), error
        assert words in error["message"]
    assert app.get("/_t/call/latest").json()["error"]["code"] == "T0002"
    elsewhere = post(app, "latest", headers={"origin": "http://other.localhost"})
    assert elsewhere.json()["error"]["code"] == "T0004"
    assert app.invoke("hidden", user="ada", roles=["admin"])["error"]["code"] == "T3101"
    assert app.invoke("boss", user="ada", roles=["Admin"])["error"]["code"] == "T3101"
    assert app.boxes() == []
    assert post(app, "boss", headers=app.session("ada", "admin")).json()["value"] == "yes"


@pytest.mark.parametrize(
    ("how", "code", "words"),
    [
        ("throws", "T0028", "out of ink"),
        ("refuses", "T0029", "Not today."),
        ("clashes", "T0005", "body"),
        ("forgets", "T0002", "at most 20"),
        ("strays", "T0002", "should be a text"),
        ("swells", "T0003", "over 4 MB"),
        ("circles", "T0028", "circular"),
        ("guesses", "T0002", "where.body is undefined"),
        ("miscounts", "T0002", "count is NaN"),
        ("misspells", "T0002", "(but notes is)"),
    ],
)
def test_a_change_that_fails_leaves_no_trace_and_keeps_its_room(app, how, code, words):
    app.wake()
    room = app.boxes("room")
    error = post(app, "fail", {"how": how}).json()["error"]
    assert error["code"] == code
    assert words in error["message"]
    assert "doomed" not in bodies(app)
    assert post(app, "latest").json()["ok"]
    assert [box["id"] for box in app.boxes("room")] == [box["id"] for box in room]
    if how in ("throws", "clashes", "strays"):
        eventually(lambda: re.search(rf"{words}.*\n +at .*tent.ts:\d+", app.log))


def test_changes_at_once_take_turns_and_what_is_not_awaited_is_still_part_of_one(app):
    with ThreadPoolExecutor(16) as threads:
        counts = list(threads.map(lambda _: post(app, "increment").json()["value"], range(48)))
    assert sorted(counts) == list(range(1, 49))
    assert post(app, "hurry").json() == {"ok": True, "value": None}
    assert [body for body in bodies(app) if "hurried" in body] == [
        f"hurried {n}" for n in range(300)
    ]


def test_an_actions_writes_stand_alone_unless_a_transaction_groups_them(app):
    assert post(app, "partly").json()["value"] == [2, "T0005"]
    assert bodies(app)[-3:] == ["alone", "one", "two"]


def test_a_failure_that_is_caught_is_over_unless_it_ended_an_inner_transaction(app):
    assert post(app, "cope").json() == {"ok": True, "value": ["T0002", "nested"]}
    assert "nested" not in bodies(app)
    assert post(app, "misaddress").json()["error"]["code"] == "T0002"


def test_uploads_that_have_not_begun_take_nothing_from_other_calls(app):
    head = f"POST /_t/call/latest HTTP/1.1\r\nHost: {app.id}.localhost\r\n"
    with contextlib.ExitStack() as stack:
        for _ in range(150):
            idle = stack.enter_context(
                socket.create_connection(("127.0.0.1", app.orchestrator.port))
            )
            idle.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        assert [post(app, "latest").json()["ok"] for _ in range(3)] == [True] * 3


def test_rows_are_their_owners_in_functions_and_in_the_server(app):
    ada, bob, admin = app.session("ada é"), app.session("bob"), app.session("eve", "admin")
    assert post(app, "confide", {"body": "dear"}, headers=ada).json()["value"]["owner"] == "ada é"
    as_ada = {"caller": {"id": "ada é", "roles": []}, "entries": 2, "port": "3000"}
    assert app.get("/write", headers=ada).json() == as_ada
    assert post(app, "mine", headers=ada).json()["value"] == ["dear", "by the server"]
    assert post(app, "mine", headers=bob).json()["value"] == []
    assert [app.get("/", headers=one).json()["entries"] for one in (bob, {}, admin)] == [0, 0, 2]
    app.get("/later", headers=ada)
    eventually(lambda: "T3101" in bodies(app))


def test_a_page_is_told_which_tables_changed_and_a_query_says_which_it_read(app):
    def next_event(lines):
        return json.loads(next(line for line in lines if line.startswith("data: "))[6:])

    before = post(app, "latest").headers
    assert before["tent-read"] == "notes"
    with app.stream("/_t/changes") as lines:
        assert next_event(lines) == {"stamp": before["tent-stamp"], "tables": None}
        post(app, "fail", {"how": "throws"})
        post(app, "increment")
        after = post(app, "latest").headers["tent-stamp"]
        assert next_event(lines) == {"stamp": after, "tables": ["tally"]}
    assert after != before["tent-stamp"]


def test_the_commands_call_and_list_and_keep_a_rows_text_from_the_terminal(app):
    run = app.orchestrator.run
    entry = json.dumps({"body": "a\nb\x1b]0;x\x07"})
    made = run("call", app.id, "confide", "-", "--as", "cy", input=f"\ufeff{entry}\r\n")
    assert made.json["owner"] == "cy"
    assert run("call", app.id, "boss", "--as", "cy", "--role", "admin").stdout == '"yes"\n'
    assert run("call", app.id, "echo", "{word: 1}", "--json").json["error"]["code"] == "T0002"
    assert run("call", app.id, "latest", "--live", "--json").json["error"]["code"] == "T0001"
    table = run("rows", app.id, "diary").stdout
    assert '"a\\nb\\u001b]0;x\\u0007"' in table.splitlines()[-1]

    for body in ("first", "second"):
        app.invoke("sign", {"body": body})
    first = run("rows", app.id, "notes", "--limit", "1", "--json").json["value"]
    rest = run("rows", app.id, "notes", "--after", first["next"], "--limit", "1000", "--json")
    assert [row["body"] for row in first["rows"] + rest.json["value"]["rows"]] == bodies(app)
    assert "notes" in run("rows", app.id, "note").stderr


@pytest.mark.parametrize(
    "server",
    [
        pytest.param(None, id="no server"),
        pytest.param(
            """import http from 'node:http'
            import { envOf } from 'tent'
            http.createServer(async (request, response) => {
              await envOf(request).db.diary.add({ body: 'listened' })
              response.end('written')
            }).listen(3000)""",
            id="one that listens",
        ),
    ],
)
def test_functions_need_no_server_and_one_that_listens_asks_for_its_env(tentbox, server):
    files = {"tent.ts": DEFINITIONS, "index.html": "<h1>Hello</h1>"}
    app = tentbox.create(files | ({"server.js": server} if server else {}))
    ada = app.session("ada")
    assert post(app, "latest").json() == {"ok": True, "value": []}
    assert app.get("/anything", headers=ada).status_code == (200 if server else 404)
    assert post(app, "mine", headers=ada).json()["value"] == (["listened"] if server else [])
