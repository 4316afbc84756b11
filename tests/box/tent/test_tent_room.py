import json
import socket

import pytest

from tests.publishing.notebook import publish, visit
from tests.support.orchestrator import eventually

HANDLER = """import { readFileSync } from 'node:fs'
import { renderToString } from 'react-dom/server'
import { view, fail } from './lib/view'
import data from './data.json'
enum Status { Made = 201 }
let aborted = 0
export default {
  async fetch(request: Request, env: Record<string, string>) {
    const { pathname } = new URL(request.url)
    if (pathname === '/throw') fail()
    if (pathname === '/echo') return new Response(request.body)
    if (pathname === '/aborted') return Response.json(aborted)
    if (pathname === '/endless') {
      request.signal.onabort = () => aborted++
      return new Response(new ReadableStream({ start: (out) => out.enqueue(Buffer.from('first')) }))
    }
    const body = [renderToString(view), readFileSync('data.json', 'utf8'), data.n, env.WORD]
    const headers: [string, string][] = [['set-cookie', 'a=1'], ['set-cookie', 'b=2']]
    return Response.json(body, { status: Status.Made, headers })
  },
}"""
VIEW = """import { readFileSync } from 'node:fs'
type Unused = { takes: 'a line' }
export const view = <b>{readFileSync(__dirname + '/word.txt', 'utf8') + require('./old.cjs')}</b>
export function fail(): never {
  throw new Error('on purpose')
}"""
LISTENER = """const http = require('http')
const { createHash } = require('crypto')
const server = http.createServer((request, response) => {
  const seen = [__filename, require('./data').n, require('./typed').n, process.env.WORD]
  response.end(JSON.stringify(seen))
})
server.on('upgrade', (request, socket) => {
  const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11'
  socket.write('HTTP/1.1 101 Switching Protocols\\r\\n')
  socket.write('Upgrade: websocket\\r\\nConnection: Upgrade\\r\\n')
  const accept = createHash('sha1').update(key).digest('base64')
  socket.write(`Sec-WebSocket-Accept: ${accept}\\r\\n\\r\\n`)
  socket.write(Buffer.from([0x81, 2, 104, 105]))
})
try { require('an-optional-package') } catch {}
if (require.main === module) setTimeout(() => server.listen(80, '0.0.0.0'), 50)"""


def test_a_fetch_handler_sees_its_project_and_streams(built):
    workspace = built(
        {
            "server.ts": HANDLER,
            "lib/view.tsx": VIEW,
            "lib/word.txt": "near",
            "lib/old.cjs": "module.exports = 'by'",
            "data.json": '{"n": 4}',
            ".env": "WORD=set",
        }
    )
    answer = workspace.get("/")
    assert answer.status_code == 201, workspace.log
    assert answer.json() == ["<b>nearby</b>", '{"n": 4}', 4, "set"]
    assert answer.headers.get_list("set-cookie") == ["a=1", "b=2"]
    assert workspace.get("/echo", method="POST", content=b"x" * 2**20).content == b"x" * 2**20

    assert workspace.get("/throw").status_code == 500
    assert eventually(lambda: "lib/view.tsx:5:" in workspace.log, seconds=10)

    with socket.create_connection(("127.0.0.1", workspace.orchestrator.port), 10) as visitor:
        host = workspace.url.removeprefix("http://")
        visitor.sendall(f"GET /endless HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
        with visitor.makefile("rb") as lines:
            assert b"first\r\n" in lines
    assert eventually(lambda: workspace.get("/aborted").json(), seconds=10) == 1


def test_a_server_that_listens_takes_requests_and_websockets(built):
    workspace = built(
        {
            "package.json": '{"type": "module", "scripts": {"start": "node app/main.js"}}',
            "app/main.js": LISTENER,
            "app/data.json": '{"n": 4}',
            "app/typed.ts": "export const n: number = 5",
            ".env": "WORD=set",
            "index.html": "<p>",
        }
    )
    assert workspace.get("/api").json() == ["/box/project/app/main.js", 4, 5, "set"]
    greeting = """await new Promise((got) => {
        new WebSocket(`ws://${location.host}/live`).onmessage = (event) => got(event.data)
    })"""
    assert json.loads(workspace.eval(greeting)) == "hi"


def test_a_server_runs_only_in_a_room_which_notices_that_it_never_listens(tentbox):
    workspace = tentbox.create({"server.js": "console.log('ran in', process.cwd())"})
    by_hand = workspace.exec("tent", "build", "--out", "/box/work/release")
    assert (by_hand.exit, by_hand.stderr) == (0, "")
    answer = workspace.get("/")
    assert answer.status_code >= 500
    assert "listen" in answer.text


@pytest.mark.slow
def test_a_release_holds_no_development_env_unless_its_script_names_it(tentbox):
    listing = """import { globSync } from 'node:fs'
    export default { fetch: () => Response.json(globSync('**/.env*').toSorted()) }"""
    kept = [".env", ".env.production", "named/.env.development"]
    others = [".env.development", ".env.development.local", "web/.env.development"]
    script = {"start": "node --env-file=./named/.env.development server.js"}
    files = {"server.js": listing, "package.json": json.dumps({"scripts": script})}
    app = tentbox.create(files | dict.fromkeys(kept + others, "KEY=1"))
    assert app.get().json() == sorted(kept + others)
    assert publish(app).get("version")
    assert visit(app).json() == kept
