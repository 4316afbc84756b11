"""Small projects that several tests need."""

JSON = {"accept": "application/json"}

SERVER = {
    "server.js": """
    const born = crypto.randomUUID()
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
    export default {
      async fetch(request) {
        const { pathname, searchParams } = new URL(request.url)
        if (pathname === '/exit') process.exit(3)
        if (pathname !== '/ticks') return new Response(born)
        const ticks = Number(searchParams.get('n') ?? Infinity)
        return new Response(ReadableStream.from((async function* () {
          for (let n = 0; n < ticks; n++) yield (await pause(100), Buffer.from(`${n}\\n`))
        })()))
      },
    }"""
}
"""Answers with an id of its own run, and at /ticks?n= with a line every 100 ms."""


def building_with(code):
    """A page whose build first runs `code`."""
    config = f"import fs from 'node:fs'\n{code}\nexport default {{}}"
    return {"index.html": "<h1>Hi</h1>", "vite.config.mjs": config}
