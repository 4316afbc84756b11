"""Servers as people and their tools lay them out and start them, with no package to install."""

import json
import random
import shlex

import pytest

REPORTS = """const { createServer } = require('node:http')
createServer((request, response) => response.end(JSON.stringify({
  file: __filename.replace('/box/project/', ''),
  folder: process.cwd().replace('/box/project', '.'),
  args: process.argv.slice(2),
  word: process.env.WORD,
}))).listen(process.env.PORT)"""
NOT_IT = "throw new Error('This file is not the server.')"

# The scripts, the server's source, other files, and what the server is to see.
SHAPES = {
    "compiled by tsc, beside a stale output": (
        {"build": "tsc", "start": "node dist/index.js"},
        "src/index.ts",
        {"dist/index.js": NOT_IT},
        {},
    ),
    "compiled from server/, beside a page's index": (
        {"start": "cd build && cross-env WORD='a b' node index"},
        "server/index.ts",
        {"src/index.ts": NOT_IT},
        {"word": "a b"},
    ),
    "bundled under another name": (
        {
            "build": "vite build && esbuild server/_core/prod.ts --bundle --outfile=dist/app.cjs",
            "start": "node dist/app.cjs",
        },
        "server/_core/prod.ts",
        {},
        {},
    ),
    "with an env file, after a migration": (
        {"start": "node migrate.js && node --env-file=.env.app -r dotenv/config x.js --quiet"},
        "x.js",
        {"migrate.js": NOT_IT, ".env": "WORD=usual", ".env.app": "WORD=named"},
        {"word": "named", "args": ["--quiet"]},
    ),
    "through another script, in a folder": (
        {"start": "npm run api", "api": "cd server && npx tsx watch index.ts"},
        "server/index.ts",
        {},
        {"folder": "./server"},
    ),
    "with no start script, beside Vite": (
        {"dev": 'concurrently -k "vite" "nodemon --watch api --exec ts-node api/main.ts"'},
        "api/main.ts",
        {"index.html": "<p>"},
        {},
    ),
    "written by hand in lib/, beside a page's script of that name": (
        {"build": "vite build", "start": "node lib/main.js"},
        "lib/main.js",
        {"index.html": '<script type="module" src="/src/main.ts"></script>', "src/main.ts": ""},
        {},
    ),
    "with no script at all": ({}, "app.js", {"index.js": NOT_IT}, {}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_server_is_found_and_started_as_its_scripts_would(tentbox, shape):
    scripts, entry, others, expected = SHAPES[shape]
    manifest = json.dumps({"scripts": scripts})
    workspace = tentbox.create({"package.json": manifest, entry: REPORTS, **others})
    assert workspace.findings == []
    assert workspace.get("/seen").json() == {"file": entry, "folder": ".", "args": [], **expected}


def test_a_script_that_prepares_pages_or_is_a_pages_own_is_not_taken_for_a_server(tentbox):
    scripts = {"start": "node prepare.js && vite", "dev": "node prepare.js"}
    files = {"package.json": json.dumps({"scripts": scripts}), "prepare.js": NOT_IT}
    page = {"index.html": "<script src=app.js></script>", "app.js": "app.listen()"}
    workspace = tentbox.create({**files, **page, "data.json": "[]"})
    assert workspace.get("/data.json").json() == []

    workspace.save({"backend/index.js": REPORTS})
    (finding,) = workspace.build()["value"]["findings"]
    assert (finding["code"], finding["where"]["file"]) == ("T1010", "backend/index.js")
    assert workspace.get("/backend/index.js").status_code == 404


def test_a_server_that_writes_beside_itself_loses_that_when_it_sleeps(tentbox):
    server = """import fs from 'node:fs'
        fs.mkdirSync('uploads')
        export default { fetch() {
          fs.appendFileSync(new URL('visits.txt', import.meta.url), '.')
          return Response.json([fs.readFileSync('visits.txt', 'utf8'), fs.statSync('film').size])
        } }"""
    workspace = tentbox.create({"server.js": server, "visits.txt": ">", "film": bytes(33 << 20)})
    assert [workspace.get().json() for _ in range(2)] == [[">.", 33 << 20], [">..", 33 << 20]]
    workspace.sleep()
    assert workspace.get().json()[0] == ">."


def test_any_script_is_read_to_an_end_and_a_well_formed_one_gives_its_file(tentbox):
    pick = random.Random(6)
    before = ["", "A=1 ", "cross-env B='x y' ", "tsc && ", "npm run start; ", "dotenv -e .e -- "]
    runtimes = ["node", "npx tsx watch", "nodemon -e ts,js", "bun run --hot", "pm2 start"]
    flags = ["", " -r a/b", " --import=tsx", " --env-file .env", " --inspect"]
    files = [pick.choice(["a.js", "b c/d.ts", "é&;.mjs", "run.js"]) for _ in range(200)]
    formed = [
        f"{pick.choice(before)}{pick.choice(runtimes)}{pick.choice(flags)} {shlex.quote(file)}"
        for file in files
    ]
    pieces = [*before, *runtimes, *flags, *"\"'&;|= ", "concurrently ", "cd ", " --exec "]
    junk = ["".join(pick.choices(pieces, k=pick.randrange(12))) for _ in range(500)]
    program = """const { commandsOf, launchOf } = require('/opt/tent/dist/server/scripts.js')
        JSON.stringify(require('/box/project/scripts.json').map(
          (start) => commandsOf({ start }, 'start').map(launchOf).at(-1)?.file))"""
    workspace = tentbox.create({"index.html": "", "scripts.json": json.dumps(formed + junk)})
    found = workspace.exec("node", "--print", program).json
    assert (found[: len(files)], len(found)) == (files, len(formed + junk))
