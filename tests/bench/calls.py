"""A query through the door beside a plain Node server behind Caddy, and a store that is large."""

import contextlib
import itertools
import sqlite3
import statistics
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import httpx

from orchestrator.engine.store import catalog
from orchestrator.engine.store.file import Connection
from orchestrator.engine.store.ids import new_id
from orchestrator.engine.values import spelled_time
from tests.bench.door import CADDY, EVERY_CHECK_ON, ROUNDS, peer, requests_a_second, tool
from tests.bench.measuring import (
    LOCKED_DOWN,
    RATE,
    compare,
    note,
    quietly,
    record,
    repeating,
    timed,
)
from tests.support.orchestrator import Orchestrator, run_tentbox, write_files

FEW, MANY, BATCH = 1000, 1_000_000, 2000
DEFINITIONS = """
import { anyone, change, number, project, query, table, text } from 'tent'

export const notes = table('notes', { columns: { body: text(), author: text({ indexed: true }) } })
export const latest = query('latest', {
  access: anyone,
  run: ({ db }) => db.notes.list({ order: '-createdAt', limit: 20 }),
})
export const by = query('by', {
  access: anyone,
  input: { author: text() },
  run: ({ db, input }) => db.notes.list({ where: input, order: '-createdAt', limit: 20 }),
})
export const scan = query('scan', {
  access: anyone,
  run: ({ db }) => db.notes.count({ where: { body: { contains: 'nowhere' } } }),
})
export const fill = change('fill', {
  access: anyone,
  input: { from: number(), to: number(), authors: number() },
  async run({ db, input: { from, to, authors } }) {
    for (let n = from; n < to; n++)
      await db.notes.add({
        body: `Note ${n}, which is of about the usual length`,
        author: `a${n % authors}`,
      })
  },
})
export default project({ name: 'bench' })
"""
PLAIN_SERVER = """
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import http from 'node:http'
import { DatabaseSync } from 'node:sqlite'

const db = new DatabaseSync('/tmp/notes.db')
db.exec(`PRAGMA journal_mode = WAL;
  CREATE TABLE notes (id TEXT UNIQUE, createdAt TEXT, updatedAt TEXT, body TEXT, author TEXT);
  CREATE INDEX by_time ON notes (createdAt)`)
for (let n = 0; n < 1000; n++) {
  const now = new Date().toISOString(), body = `Note ${n}, which is of about the usual length`
  db.prepare('INSERT INTO notes VALUES (?, ?, ?, ?, ?)')
    .run(randomBytes(13).toString('hex'), now, now, body, `a${n % 50}`)
}
const latest = db.prepare('SELECT * FROM notes ORDER BY createdAt DESC LIMIT 20')
http.createServer((request, response) => {
  request.resume().on('end', () => {
    response.setHeader('content-type', 'application/json')
    response.end(JSON.stringify({ ok: true, value: latest.all() }))
  })
}).listen('/peer/node.sock', () => fs.chmodSync('/peer/node.sock', 0o777))
"""
POST = 'wrk.method = "POST"; wrk.body = "{}"; wrk.headers["Content-Type"] = "application/json"'


def filled(tentbox, id, rows):
    """With 20 rows for each author. Calls would take minutes over a million, so SQL adds them."""
    app = tentbox.create({"tent.ts": DEFINITIONS, "index.html": "<h1>Notes</h1>"}, id=id)
    app.sleep()
    path = tentbox.home / id / "data" / "store.db"
    with contextlib.closing(sqlite3.connect(path, factory=Connection)) as store, store:
        store.execute("PRAGMA cache_size = -500000")
        key = f"{catalog.load(store).id_key}1".encode()  # of the first table

        def row(n):
            now, body = (
                spelled_time(datetime.now(UTC)),
                f"Note {n}, which is of about the usual length",
            )
            return n + 1, new_id(key, n + 1), now, now, None, body, f"a{n % (rows // 20)}"

        store.executemany("INSERT INTO t1 VALUES (?, ?, ?, ?, ?, ?, ?)", map(row, range(rows)))
        store.execute("UPDATE changes SET count = ?", (rows,))
    return app


def bench_adding(app):
    def add():
        answer = app.invoke("fill", {"from": 0, "to": BATCH, "authors": 100})
        assert answer["ok"], answer

    seconds = statistics.median(timed(add)() for _ in range(5))
    note(f"Rows added to those, {BATCH:,} to a call", BATCH / seconds, RATE)


@contextlib.contextmanager
def plain_node(top, image):
    """Its port behind Caddy."""
    folder = write_files(top / "peer", {"server.mjs": PLAIN_SERVER})
    folder.chmod(0o777)
    run = ("docker", "run", "--detach", *LOCKED_DOWN, "--tmpfs", "/tmp", "-v", f"{folder}:/peer")
    container = quietly(*run, image, "node", "/peer/server.mjs").decode().strip()
    caddy = (tool("caddy"), "run", "--adapter", "caddyfile", "--config")
    try:
        with peer(top, folder / "node.sock", CADDY, *caddy) as port:
            yield port
    finally:
        subprocess.run(["docker", "rm", "--force", container], check=True, capture_output=True)


def bench_rate(app, peers_port):
    headers = {"Host": f"{app.id}.localhost", **app.session("ada")}
    targets = ((app.orchestrator.port, "/_t/call/latest"), (peers_port, "/api"))
    for port, path in targets:
        answer = httpx.post(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False)
        assert len(answer.json()["value"]) == 20
    for connections in (1, 32):
        turns = [
            [requests_a_second(*target, connections, headers, POST) for target in targets]
            for _ in range(ROUNDS + 1)
        ]
        ours, theirs = zip(*turns[1:], strict=True)
        what = f"A query of 20 rows, on {connections} connection{'s' * (connections > 1)}"
        record(what, ours, "Node and `node:sqlite` behind Caddy", theirs, RATE, must=0.25)


def client_of(app):
    address = f"http://127.0.0.1:{app.orchestrator.port}"
    headers = {"Host": f"{app.id}.localhost", **app.session("ada")}
    return httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60)


def bench_size(small, large):
    def by_author(client, rows):
        authors = (f"a{number * 7919 % (rows // 20)}" for number in itertools.count())

        def ask():
            answer = client.post("/_t/call/by", json={"author": next(authors)})
            assert len(answer.json()["value"]) == 20

        return timed(ask)

    with client_of(small) as few, client_of(large) as many:
        what = f"An indexed query on {MANY:,} rows"
        compare(what, by_author(many, MANY), f"{FEW:,} rows", by_author(few, FEW), 1000, must=2)

        scan = timed(lambda: many.post("/_t/call/scan").raise_for_status())
        for what, ask in (
            ("A file", timed(lambda: few.get("/").raise_for_status())),
            ("A query", by_author(few, FEW)),
        ):
            alone = iter([ask() for _ in range(1001)])
            with repeating(*[scan] * 4) as seconds:
                busy = iter([ask() for _ in range(1001)])
            scans = itertools.chain(*seconds)
            during = f"{what}, during another's scans of {statistics.median(scans) * 1000:,.0f} ms"
            compare(during, busy.__next__, "none", alone.__next__, 1000)


def main():
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        images = run_tentbox("images", "build", "--json", "--home", top / "home").json["value"]
        with Orchestrator(top / "home", config=EVERY_CHECK_ON) as tentbox:
            small = filled(tentbox, "small", FEW)
            with plain_node(top, images["tent"]) as port:
                bench_rate(small, port)
            large = filled(tentbox, "large", MANY)
            size = (tentbox.home / "large" / "data" / "store.db").stat().st_size
            note(f"A store of {MANY:,} rows", size / 2**20, "MB")
            bench_size(small, large)
            bench_adding(large)
