"""The types of `tent`, as `tent check` and an author's editor see them."""

import json
import re
from pathlib import Path

import pytest

from tests.support.definitions import IMPORTS, manifest, replace_files, summary

DOCS = Path(__file__).parents[3] / "docs" / "definitions.md"

# A line that ends in `// wrong` is to have a type error, and no other.
PRECISE = (
    IMPORTS
    + """import type { Caller, InputOf, KindOf, Row, ValueOf, Functions } from 'tent'
import type { call, watch } from 'tent/client'
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
const same = <A, B>(_: Same<A, B>) => {}

export const renamed = table('tasks', { owned: true, columns: {
  title: text({ max: 9 }), state: text({ oneOf: ['open', 'done'], default: 'open' }),
  due: time({ optional: true }), points: number({ default: 0 }),
  urgent: boolean({ default: false }),
  tags: json<string[]>({ default: [] }), more: json<{ a: 1 }>({ optional: true }) } })
export const plain = table('plain', { columns: { any: json() } })
export const pay = service('pay', { url: 'https://a.invalid', headers: { Key: secret('KEY') } })
export const home = screen('home', { path: '/', file: 'tent.ts' })

export const read = query('look', {
  access: anyone,
  input: { since: time(), n: number({ default: 1 }), word: text({ optional: true }) },
  async run({ db, input, caller }) {
    same<typeof input, { since: string; n: number; word: string | null }>(true)
    same<typeof caller, Caller | null>(true)
    await db.tasks.list({ where: { due: { gt: new Date() }, owner: { contains: 'a' } } })
    await db.tasks.list({ where: { state: { in: ['open'] }, due: null }, order: ['-due', 'id'] })
    await db.tasks.add({ title: 'a' }) // wrong
    await db.renamed.get('a') // wrong
    await db.tasks.list({ order: '-titel' }) // wrong
    await db.tasks.list({ order: 'tags' }) // wrong
    await db.tasks.list({ where: { tags: [] } }) // wrong
    await db.tasks.count({ where: { state: 'closed' } }) // wrong
    await db.tasks.count({ where: { points: { contains: 'a' } } }) // wrong
    await db.plain.count({ where: { owner: 'a' } }) // wrong
    return { at: new Date(), row: await db.tasks.get('a') }
  },
})
export const write = change('write', {
  access: signedIn,
  async run(context) {
    const { db, caller } = context
    same<typeof caller, Caller>(true)
    const row = await db.tasks.add({ title: 'a' })
    await db.tasks.update(row.id, { due: null, state: 'done' })
    await db.tasks.add({ state: 'open' }) // wrong
    await db.tasks.add({ title: 'a', id: 'a' }) // wrong
    await db.tasks.update(row.id, { title: null }) // wrong
    context.mail // wrong
    context.input.body // wrong
  },
})
export const act = action('act', {
  access: role('admin'),
  async run({ db, services, mail, transaction, caller }) {
    await mail.send({ to: [caller.id], subject: '', text: '' })
    services.other // wrong
    const answer: Response = await services.pay.fetch('/', { method: 'POST', body: '' })
    if (!answer.ok) refuse('No.')
    await envOf(new Request('https://a.invalid')).db.plain.add({ any: [1] })
    return transaction(() => db.tasks.remove('a'))
  },
})
export const closed = query('closed', { access: nobody, run: ({ db }) => db.plain.count() })

type Task = { id: string; createdAt: string; updatedAt: string; owner: string; title: string
  state: 'open' | 'done'; due: string | null; points: number; urgent: boolean; tags: string[]
  more: { a: 1 } | null }
same<Row<typeof renamed>, Task>(true)
same<InputOf<Functions['look']>, { since: Date | string; n?: number; word?: string | null }>(true)
same<ValueOf<typeof read>, { at: string; row: Task | null }>(true)
same<ValueOf<typeof write>, null>(true)
same<ValueOf<typeof act>, boolean>(true)
same<KindOf<Functions['act']>, 'action'>(true)
same<KindOf<Functions['act']>, 'query'>(true) // wrong
export async function page(client: { call: typeof call; watch: typeof watch }) {
  const count: number = await client.call('closed')
  client.watch('look', { since: new Date(), n: count })
  client.watch('write') // wrong
  await client.call('look') // wrong
}
export default project()
"""
)
WRONG = [
    f"T1006 tent.ts:{number}"
    for number, line in enumerate(PRECISE.splitlines(), 1)
    if line.endswith("// wrong")
]
STRICT = {"strict": True, "target": "es2022", "noUnusedLocals": True, "declaration": True}
CONFIGS = {
    "bundler": {"compilerOptions": STRICT | {"module": "esnext", "moduleResolution": "bundler"}},
    "node": {"compilerOptions": STRICT | {"module": "nodenext"}, "files": ["tent.ts"]},
    "from the top": {"compilerOptions": STRICT | {"paths": {"*": ["./*"]}}},
    "only src": {"compilerOptions": STRICT, "include": ["src"]},
}


@pytest.fixture(scope="module")
def workspace(tentbox):
    workspace = tentbox.create({"index.html": ""})
    yield workspace
    workspace.rm()


def checked(workspace, files):
    replace_files(workspace, files)
    answer = workspace.check()
    return (answer.get("value") or answer["error"])["findings"]


def examples():
    files = dict(re.findall(r"```ts\n// (\S+)\n(.*?)```", DOCS.read_text(), re.DOTALL))
    assert len(files) == DOCS.read_text().count("```ts")
    passed_on = (f"export * from './{name}'\n" for name in files.keys() - {"tent.ts", "server.ts"})
    return files | {"tent.ts": files["tent.ts"] + "".join(sorted(passed_on)), "src/Task.tsx": ""}


def test_the_examples_of_the_docs_pass_the_check(workspace):
    assert checked(workspace, examples()) == []


@pytest.mark.parametrize(
    "config",
    [None, "from the top", "only src", pytest.param("node", marks=pytest.mark.slow)],
)
def test_the_types_follow_the_definitions(workspace, config):
    files = {"tsconfig.json": json.dumps(CONFIGS[config]), "src/a.ts": ""} if config else {}
    findings = checked(workspace, {"tent.ts": PRECISE, **files})
    assert summary(findings) == WRONG, findings


def test_they_need_neither_the_types_of_the_dom_nor_those_of_node(workspace):
    config = {"compilerOptions": {"lib": ["es2022"], "types": [], "strict": False}}
    source = re.sub(r"export \* from .*", "", examples()["tent.ts"])
    assert checked(workspace, {"tent.ts": source, "tsconfig.json": json.dumps(config)}) == []


@pytest.mark.slow
def test_saved_types_serve_an_editor_and_an_old_copy_does_not_mislead_the_check(workspace):
    config = {"tsconfig.json": json.dumps(CONFIGS["bundler"])}
    assert summary(checked(workspace, {"tent.ts": PRECISE, **config})) == WRONG
    ran = workspace.exec("tent", "types")
    assert (ran.exit, ran.stderr) == (0, "")
    saved = {"tent-env.d.ts": ran.stdout, **config}
    assert summary(checked(workspace, {"tent.ts": PRECISE, **saved})) == WRONG

    tsc = "$(dirname $(readlink -f $(which tent)))/../node_modules/.bin/tsc"
    said = workspace.exec("sh", "-c", f"cd /box/project && {tsc} --noEmit --pretty false").stdout
    errors = re.findall(r"^(\S+)\((\d+),\d+\): error", said, re.MULTILINE)
    assert [f"T1006 {file}:{line}" for file, line in errors] == WRONG, said

    files = examples()
    assert checked(workspace, {"tent-env.d.ts": ran.stdout.encode("utf-16"), **files}) == []


@pytest.mark.slow
@pytest.mark.parametrize("version", ["5.0.4", "5.9.3"])
def test_they_are_the_same_for_a_projects_own_typescript(tentbox, version):
    files = {"package.json": manifest(typescript=version), "tent.ts": PRECISE}
    workspace = tentbox.create(files)
    for options in (
        {"moduleResolution": "node", "baseUrl": "."},
        CONFIGS["bundler"]["compilerOptions"],
    ):
        config = {"tsconfig.json": json.dumps({"compilerOptions": STRICT | options})}
        findings = checked(workspace, files | config)
        assert summary(findings) == WRONG, findings
