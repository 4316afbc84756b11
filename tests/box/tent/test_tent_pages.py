import json

import pytest

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><!--' + "big " * 1100 + "--></svg>"
CLICK = """
    const button = () => document.querySelector('#counter')
    const shows = async (text) => {
        while (button()?.textContent !== text) await new Promise((go) => setTimeout(go, 10))
    }
    await shows('Count is 0')
    button().click()
    await shows('Count is 1')
    button().textContent"""

EVERYTHING = {
    "vite.config.ts": """export default {
        define: { __DEFINED__: '"defined"' },
        resolve: { alias: { '@': import.meta.dirname + '/src' } },
    }""",
    ".env": "VITE_SHOWN=shown\nHIDDEN=hunter2\n",
    "index.html": """<!doctype html><title>%VITE_SHOWN%</title>
        <script type="importmap">
          {"imports": {"mapped": "./src/mapped.js",
                       "inline": "data:text/javascript,export default 7"}}
        </script>
        <link rel="stylesheet" href="src/both.css"><script src="classic.js"></script>
        <script type="module">import { seen } from '/src/main.ts'; window.seen = seen</script>""",
    "über uns/index.html": '<!doctype html><script type="module" src="./%C3%A9%20a.ts"></script>',
    "über uns/é a.ts": "document.title = 'second' as string",
    "classic.js": "var classic = 'classic'",
    "public/open.txt": "open",
    "src/main.ts": """
        import './both.css'
        import styles from './card.module.css'
        import data from './data.json'
        import raw from './note.txt?raw'
        import noteUrl from './note.txt?url'
        import logo from './logo one.svg'
        import { aliased } from '@/aliased'
        import { dotted } from './.generated/dotted'
        import mapped from 'mapped'
        import inline from 'inline'
        import Imported from './worker?worker'
        export const remote = () => import('https://cdn.invalid/x.js')
        const text = async (url) => (await fetch(url)).text()
        const reply = (worker) => new Promise((got) => (worker.onmessage = (e) => got(e.data)))
        export const seen = async () => {
          document.body.className = styles.card
          const style = getComputedStyle(document.body)
          return [
            style.color, style.paddingTop,
            (await text(style.backgroundImage.slice(5, -2))).slice(0, 4),
            data.n, raw, await text(noteUrl), (await text(logo)).slice(0, 4),
            await text(new URL('./by-url.txt', import.meta.url)), await text('/open.txt'),
            aliased, dotted, mapped, inline, classic, __DEFINED__, import.meta.env.VITE_SHOWN,
            (await import('./lazy')).default,
            Object.values(import.meta.glob('./parts/*.ts', { eager: true, import: 'default' })),
            await reply(new Imported()),
            await reply(new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' })),
            await reply(new Worker(new URL('./old-worker.js', import.meta.url))),
          ].join()
        }""",
    "src/both.css": "@import './inner.css'; body { background: url(./back.svg) }",
    "src/inner.css": "body { color: rgb(1, 2, 3) }",
    "src/card.module.css": ".card { padding: 5px }",
    "src/back.svg": SVG,
    "src/logo one.svg": SVG + " ",
    "src/data.json": '{"n": 4}',
    "src/note.txt": "note",
    "src/by-url.txt": "by url",
    "src/aliased.ts": "export const aliased = 'aliased'",
    "src/.generated/dotted.ts": "export const dotted = 'dotted'",
    "src/mapped.js": "export default 'mapped'",
    "src/lazy.ts": "export default 'lazy'",
    "src/parts/a.ts": "export default 'a'",
    "src/parts/b.ts": "export default 'b'",
    "src/worker.ts": "import { aliased } from './aliased'; postMessage('worker ' + aliased)",
    "src/old-worker.js": "postMessage('old')",
}
SEEN = (
    "rgb(1, 2, 3),5px,<svg,4,note,note,<svg,by url,open,aliased,dotted,mapped,7,classic,"
    "defined,shown,lazy,a,b,worker aliased,worker aliased,old"
)
SERVER = {
    "server.ts": "import { key } from './keys'\n"
    "export default { fetch: () => new Response(key.slice(9), { status: 404 }) }",
    "keys.ts": "export const key = 'swordfish'",
    "private.json": '"swordfish"',
    "views/admin.html": "swordfish",
}


@pytest.mark.parametrize(
    "template", ["static", pytest.param("react", marks=pytest.mark.slow), "server"]
)
def test_a_template_counts_clicks_and_has_no_findings(tentbox, template):
    workspace = tentbox.create(template=template)
    assert json.loads(workspace.eval(CLICK)) == "Count is 1"
    checked = workspace.exec("tent", "check", "--json")
    assert (checked.exit, checked.json) == (0, {"ok": True, "value": None, "findings": []})


def test_all_that_vite_offers_works_beside_a_server_and_nothing_else_is_served(built, release):
    workspace = built(EVERYTHING | SERVER)
    assert workspace.findings == []
    assert json.loads(workspace.eval("await seen()")) == SEEN
    assert "second" in workspace.get("/über uns/é a.ts").text
    for hidden in [*SERVER, ".env", "vite.config.ts"]:
        assert workspace.get(f"/{hidden}").status_code == 404

    files = release(workspace)
    assert {"/index.html", "/über uns/index.html", "/classic.js", "/open.txt"} <= set(files)
    for secret in ("swordfish", "hunter2", "sourceMappingURL", "/box/"):
        assert [url for url, text in files.items() if secret in text] == []

    # A release is itself a plain site, which lets Chromium judge it.
    served = built({f"public{url}": text for url, text in files.items()})
    assert json.loads(served.eval("await seen()")) == SEEN


def test_a_plain_site_is_served_byte_for_byte(built, release):
    files = {
        "index.html": '<link rel=stylesheet href="a b.css"><script src="café.js"></script>',
        "a b.css": "p { color: red }\r\n",
        "café.js": "var load = async () => (await fetch('data/100%25 é.csv')).text()",
        "data/100% é.csv": "a;b",
        "parts/head.html": "<p>a fragment",
    }
    workspace = built(files | {"café.js.map": "{}", ".secret": "no"})
    assert workspace.findings == []
    assert json.loads(workspace.eval("await load()")) == "a;b"
    assert workspace.get("/parts/head.html").text.startswith("<p>a fragment")
    assert release(workspace) == {f"/{name}": text for name, text in files.items()}


def test_files_are_read_however_an_editor_saved_them(built):
    files = {
        "index.html": '<title>é %VITE_WORD%</title>\r\n<script type="module" src="a.js"></script>',
        "a.js": "window.word = import.meta.env.VITE_WORD",
        ".env": "VITE_WORD=naïve\r\n",
        "package.json": '{"type": "module"}\r\n',
    }
    workspace = built(files)
    served = [workspace.get(path).text for path in ("/", "/a.js")]
    assert "<title>é naïve</title>" in served[0]
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        workspace.save({name: text.encode(encoding) for name, text in files.items()})
        assert workspace.build()["ok"]
        assert [workspace.get(path).text for path in ("/", "/a.js")] == served
        codes = {finding["code"] for finding in workspace.findings}
        assert codes == ({"T1008"} if encoding == "cp1252" else set())
