"""A small project for the tools to work on, and the API's way to call them."""

import json

from orchestrator.base.shapes.turns import ToolAnswer

TENT = """\
import { project, table, query, change, action, screen, text, anyone, signedIn, role } from 'tent'

export const notes = table('notes', {
  columns: { body: text(), mood: text({ oneOf: ['glad', 'sad'], optional: true }) },
})
export const me = query('me', { access: anyone, run: ({ caller }) => caller })
export const staff = query('staff', { access: role('staff'), run: () => 'let in' })
export const long = query('long', { access: anyone, run: () => 'é'.repeat(100_000) })
export const broken = query('broken', {
  access: anyone,
  run: () => { throw new Error('the shelf fell') },
})
export const sign = change('sign', {
  access: signedIn,
  input: { body: text() },
  run: ({ db, input }) => db.notes.add({ body: input.body }),
})
export const greet = action('greet', {
  access: anyone,
  run: async ({ mail }) => {
    await mail.send({ to: 'ann@example.com', subject: 'Welcome', text: 'Come in.' })
  },
})
export const home = screen('home', { path: '/', file: 'index.html' })
export default project({ name: 'shop', removed: [] })
"""
SHOP = {
    "tent.ts": TENT,
    "index.html": "<!doctype html><title>Shop</title><h1>Open</h1>",
    "about.html": "<!doctype html><title>About</title><h1>Us</h1>",
}


def call(workspace, tool, arguments=None):
    body = json.dumps({"name": tool, "arguments": arguments})
    sent = workspace.call(
        "POST", "/tool", content=body, headers={"content-type": "application/json"}
    )
    assert sent["ok"], sent
    return ToolAnswer(**sent["value"])


def said(workspace, tool, /, **arguments):
    answer = call(workspace, tool, arguments)
    assert not answer.failed, answer.text
    return answer.text


def refused(workspace, tool, /, **arguments):
    answer = call(workspace, tool, arguments)
    assert answer.failed, answer.text
    return answer.text
