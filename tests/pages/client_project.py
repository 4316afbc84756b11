"""A project whose page hands `tent/client` to a test."""

DEFINITIONS = """
import { anyone, change, project, query, refuse, role, table, text } from 'tent'

const PRIVATE = 'swordfish'
export const notes = table('notes', { columns: { body: text() } })
export const tags = table('tags', { columns: { body: text() } })
const input = { body: text({ max: 20 }) }

export const latest = query('latest', {
  access: anyone,
  run: async ({ db }) => (await db.notes.list({ order: '-createdAt', limit: 1 }))[0]?.body ?? null,
})
export const findTag = query('tagged', {
  access: anyone,
  input,
  run: async ({ db, input }) =>
    (await db.tags.list({ where: input }))[0]?.body ?? refuse(`No ${input.body}.`),
})
export const whoAmI = query('admin', { access: role('admin'), run: ({ caller }) => caller })
export const note = change('note', {
  access: anyone,
  input,
  run: async ({ db, input }) => (await db.notes.add(input)).body.replace(PRIVATE, ''),
})
export const tag = change('tag', {
  access: anyone,
  input,
  run: async ({ db, input }) => void (await db.tags.add(input)),
})
export const countNotes = query('count', { access: anyone, run: ({ db }) => db.notes.count() })
export default project()
"""

FILES = {
    "tent.ts": DEFINITIONS,
    "index.html": """<!doctype html><link rel="icon" href="data:,">
        <script type="module" src="/src/main.ts"></script>""",
    "src/main.ts": """import type { notes } from '../tent.ts'
import type { Row } from 'tent'
import * as client from 'tent/client'

export type Note = Row<typeof notes>
const inWorker = () =>
  new Promise((got) => {
    const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' })
    worker.onmessage = ({ data }) => got(data)
  })
Object.assign(window, client, { inWorker })
""",
    "src/worker.ts": """import { watch } from 'tent/client'
watch('latest').subscribe(({ value, loading }) => loading || postMessage(value))
""",
}

FOLLOWS = """
    const seen = []
    const stop = watch('latest').subscribe(({ value }) => seen.push(value))
    await until(() => seen.length > 1)
    const body = String(Math.random())
    await call('note', { body: body.slice(0, 20) })
    await until(() => seen.at(-1) === body.slice(0, 20))
    stop()
    return (await inWorker()) === seen.at(-1)"""
"""An eval for `ask`, which is true if the client works in the page and in a worker."""
