"""A room that speaks to the engine by hand, and calls that overrun."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import Orchestrator, eventually

CONFIG = """
[boxes]
warm = 0
call_timeout = "3s"
room.memory = "128MB"
"""
DEFINITIONS = """
import net from 'node:net'
import { action, anyone, change, json, project, query, table, text } from 'tent'

export const notes = table('notes', { columns: { body: text() } })
export const diary = table('diary', { columns: { body: text() }, owned: true })

// The engine's connection, the number of the latest call on it, and the replies to our own asks.
let socket, latest, asks = 1e6
const waiting = new Map()
const emit = net.Socket.prototype.emit
net.Socket.prototype.emit = function (event, data, ...more) {
  // One read can hold several messages.
  let rest = event === 'data' ? data.toString('latin1') : '', head
  while ((head = /^(call|value|error|begun) (\\d+) (\\d+) (\\d+)\\n/.exec(rest))) {
    const end = head[0].length + Number(head[4]), body = rest.slice(head[0].length, end)
    socket = this
    if (head[1] === 'call') latest = Number(head[2])
    waiting.get(Number(head[3]))?.(head[1] === 'begun' ? Number(head[2]) : JSON.parse(body))
    rest = rest.slice(end)
  }
  return emit.call(this, event, data, ...more)
}
function ask(word, scope, fields = {}) {
  const body = typeof fields === 'string' ? fields : JSON.stringify(fields)
  socket.write(`${word} ${scope} ${++asks} ${Buffer.byteLength(body)}\\n${body}`)
  return new Promise((resolve) => waiting.set(asks, resolve))
}
const note = (body) => ({ table: 'notes', values: { body } })
const never = new Promise(() => {})

const byHand = {
  access: anyone,
  input: { code: text() },
  run: ({ input, db }) =>
    new Function(
      'ask, note, call, socket, db, never',
      `return (async () => { ${input.code} })()`,
    )(ask, note, latest, socket, db, never),
}
export const inQuery = query('inQuery', byHand)
export const inChange = change('inChange', byHand)
export const inAction = action('inAction', byHand)
export const linger = action('linger', {
  access: anyone,
  run: ({ db, transaction }) => transaction(() => db.notes.add({ body: 'slow' }).then(() => never)),
})
export const swollen = action('swollen', {
  access: anyone,
  input: { filler: text({ default: 'x'.repeat(900_000) }) },
  run: () => new Promise((resolve) => setTimeout(resolve, 1500)),
})
export default project({ name: 'hostile' })
"""
SERVER = "export default { fetch: () => new Response() }"


@pytest.fixture(scope="module")
def tentbox(images, tmp_path_factory):
    with Orchestrator(tmp_path_factory.mktemp("hostile") / "home", config=CONFIG) as orchestrator:
        yield orchestrator


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create({"tent.ts": DEFINITIONS, "server.js": SERVER})
    assert run(app, "inChange", "await db.diary.add({ body: 'dear' })", user="ada")["ok"]
    return app


@pytest.fixture(scope="module")
def serverless(tentbox):
    return tentbox.create({"tent.ts": DEFINITIONS})


def run(app, function, code, **options):
    return app.invoke(function, {"code": code}, **options)


def said(app, function, code, **options):
    """The engine's reply: a value, or the code of a refusal."""
    answer = run(app, function, code, **options)
    assert answer["ok"], answer
    value = answer["value"]
    return value.get("code", value) if isinstance(value, dict) else value


def bodies(app):
    return [row["body"] for row in app.rows("notes")]


def test_a_query_cannot_write_and_neither_it_nor_a_change_can_reach_outside(serverless):
    app = serverless
    for word in ("add", "update", "remove", "begin", "mail", "fetch"):
        assert said(app, "inQuery", f"return ask('{word}', call, note('x'))") == "T3101"
    for word in ("begin", "mail", "fetch"):
        assert said(app, "inChange", f"return ask('{word}', call)") == "T3101"
    disguised = "return ask('list', call, { ...note('x'), op: 'add' })"
    assert said(app, "inQuery", disguised) in ("T0002", [])
    assert said(app, "inQuery", "return ask('add', 0, note('as a server'))") == "T3101"
    assert run(app, "inChange", "globalThis.ended = call")["ok"]
    for other in ("ended", "call + 1"):
        assert said(app, "inQuery", f"return ask('add', {other}, note('x'))") == "T3101"
    assert bodies(app) == []


def test_nothing_in_an_ask_leads_to_another_workspace_or_side(app, serverless):
    elsewhere = {"workspace": app.id, "side": "live", "path": f"../../{app.id}/data/store.db"}
    for fields in ({"table": "diary", **elsewhere}, {"table": f"{app.id}.diary"}, {"table": "t1"}):
        reply = said(
            serverless, "inQuery", f"return ask('list', call, {json.dumps(fields)})", user="ada"
        )
        assert reply in ("T0001", "T0002", [])
    for body in ("[]", "{", '{"table": {}}', '{"table": "notes", "where": 1}', "[" * 5000):
        reply = said(serverless, "inAction", f"return ask('list', call, {json.dumps(body)})")
        assert reply in ("T0001", "T0002", "T0003")
    assert not list(app.orchestrator.home.glob("*/live"))


def test_a_room_cannot_act_as_a_caller_who_has_no_call_under_way(app):
    diary = "{ table: 'diary', as: 'ada' }"
    assert said(app, "inQuery", "return db.diary.count()", user="ada") == 1
    assert app.get("/", headers=app.session("ada")).status_code == 200
    keep = "globalThis.adas = call; globalThis.begun = await ask('begin', call)"
    assert run(app, "inAction", keep, user="ada")["ok"]
    for scope in ("adas", "begun", "0"):
        reply = said(app, "inQuery", f"return ask('count', {scope}, {diary})", user="bob")
        assert reply in ("T3101", "T0002")
    assert said(app, "inQuery", "return ask('count', begun, { table: 'diary' })") == "T3101"
    assert said(app, "inQuery", "return ask('caller', 0, { as: 'ada' })") == "T3101"
    assert said(app, "inAction", f"return ask('count', call, {diary})", user="bob") == 0
    assert run(app, "inQuery", "socket.write(`throw ${begun} 0 0\\n`)")["ok"]


def test_a_transaction_that_is_never_ended_loses_the_lock_and_its_writes(app):
    hold = "globalThis.held = await ask('begin', 0); return ask('add', held, note('held'))"
    assert said(app, "inQuery", hold)["body"] == "held"
    is_over = "return ask('count', held, { table: 'notes' })"
    eventually(lambda: said(app, "inQuery", is_over) == "T3101")
    assert run(app, "inQuery", "socket.write(`return ${held} 0 0\\n`)")["ok"]
    assert run(app, "inChange", "await db.notes.add({ body: 'next' })")["ok"]
    assert "held" not in bodies(app)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("for (;;);", "T0008"),
        pytest.param("await never", "T0008", marks=pytest.mark.slow),
        ("const kept = []; for (;;) kept.push(Buffer.alloc(1 << 24, 1))", "T0037"),
        ("socket.write('drop table notes\\n'); await never", "T0012"),
        pytest.param(
            "socket.write('add 1 1 99999999\\n'); await never", "T0012", marks=pytest.mark.slow
        ),
        pytest.param("process.exit(3)", "T0016", marks=pytest.mark.slow),
    ],
)
def test_a_change_that_ends_its_room_is_rolled_back_and_the_next_call_gets_a_new_one(
    app, serverless, code, error
):
    app.wake()
    (room,) = app.boxes("room")
    with ThreadPoolExecutor() as threads:
        doomed = threads.submit(
            run, app, "inChange", f"await db.notes.add({{body: 'lost'}}); {code}"
        )
        assert "lost" not in bodies(app)
        assert said(serverless, "inQuery", "return 1") == 1
        assert doomed.result()["error"]["code"] == error
    assert run(app, "inChange", "await db.notes.add({ body: 'after' })")["ok"]
    assert "lost" not in bodies(app)
    assert room["id"] not in [box["id"] for box in app.boxes("room") if box["state"] == "running"]


def test_a_function_that_only_waits_for_the_store_fails_in_time_and_keeps_its_room(serverless):
    serverless.wake()
    (room,) = serverless.boxes("room")
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(serverless.invoke, ["linger"] * 2))
    assert [answer["error"]["code"] for answer in answers] == ["T0008"] * 2
    assert [box["id"] for box in serverless.boxes("room")] == [room["id"]]
    assert bodies(serverless) == []


@pytest.mark.slow
def test_inputs_count_as_the_room_gets_them_with_their_defaults(serverless):
    with ThreadPoolExecutor(60) as threads:
        answers = list(threads.map(serverless.invoke, ["swollen"] * 60))
    assert "T7102" in {answer.get("error", {}).get("code") for answer in answers}
    assert serverless.invoke("swollen")["ok"]


def test_a_room_that_asks_and_never_reads_holds_little_of_the_orchestrators_memory(app, serverless):
    def resident():
        return app.orchestrator.metric("process_resident_memory_bytes")

    fill = "for (let n = 0; n < 4; n++) await db.diary.add({ body: 'a'.repeat(900_000) })"
    assert run(app, "inChange", fill, user="big")["ok"]
    flood = "socket.pause(); for (let n = 0; n < 30_000; n++) ask('list', call, { table: 'diary' })"
    before, peak = resident(), 0
    with ThreadPoolExecutor() as threads:
        flooding = threads.submit(run, app, "inAction", f"{flood}; await never", user="big")
        while not flooding.done():
            assert said(serverless, "inQuery", "return 1") == 1
            peak = max(peak, resident())
    assert flooding.result()["error"]["code"] == "T0008"
    assert peak - before < 400 << 20
    assert said(app, "inQuery", "return db.diary.count()", user="big") == 4
