"""How a preview bundles packages, shown on some that a registry on loopback makes up."""

import json

import pytest

from tests.projects.in_the_page import ask, cold_version
from tests.support.orchestrator import Orchestrator
from tests.support.registry import open_registry

PACKAGES = {
    "common": {
        "index.js": "const api = {}; api['na' + 'me'] = 'common'; module.exports = api",
        "deep/path.js": "module.exports = 'deep ' + require('../index').name",
    },
    "styled": {
        "index.js": "import './look.css'\nexport { default } from './dot.svg'",
        "look.css": "body { background: url(./dot.svg) }",
        "dot.svg": "<svg><!--" + "too big to inline " * 300 + "--></svg>",
    },
    "for-worker": {"index.js": "exports.word = 'worker'"},
    "for-plugin": {"index.js": "exports.word = 'plugin'"},
    "late": {"index.js": "exports.word = 'late'"},
    "unused": {"index.js": "exports.word = 'unused'"},
    "broken": {"index.js": "export { gone } from './gone.js'"},
    "classic": {"index.js": "var classic = 'classic'"},
}
# Its plugin counts how often the dependencies were bundled, and assumes Vite's client.
CONFIG = """
    import fs from 'node:fs'
    const count = { name: 'count', buildEnd: () => fs.appendFileSync('/tmp/bundled', 'x') }
    export default {
      optimizeDeps: { rolldownOptions: { plugins: [count] } },
      plugins: [{
        name: 'virtual',
        resolveId: (id) => (id === '/@made' ? id : null),
        load: (id) => id === '/@made' ? `
          import { word } from 'for-plugin'
          import.meta.hot.accept()
          window.made = word` : null,
        transformIndexHtml: () => [{
          tag: 'script',
          attrs: { type: 'module' },
          children: 'import { createHotContext } from "/@vite/client"; import "/@made"',
        }],
      }],
    }"""
PROJECT = {
    "package.json": json.dumps({"dependencies": dict.fromkeys(PACKAGES, "1")}),
    "vite.config.mjs": CONFIG,
    "index.html": """<!doctype html><script src="node_modules/classic/index.js"></script>
        <script type="module" src="/src/main.js"></script>""",
    "src/main.js": """
        import { name } from 'common'
        import deep from 'common/deep/path'
        import dot from 'styled'
        import { extra } from '../extra.js'
        const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' })
        const reply = new Promise((got) => (worker.onmessage = ({ data }) => got(data)))
        const start = async (url) => (await (await fetch(url)).text()).slice(0, 4)
        window.seen = async () => [
          name, deep, made, classic, await reply, await start(dot),
          await start(getComputedStyle(document.body).backgroundImage.slice(5, -2)), extra,
        ].join()""",
    "src/worker.js": "import { word } from 'for-worker'\npostMessage(word)",
    "src/unused.js": "export { word as extra } from 'unused'",
    "extra.js": "export const extra = 'none'",
}
SEEN = "common,deep common,plugin,classic,worker,<svg,<svg,"


@pytest.fixture(scope="module")
def tentbox(images, tmp_path_factory):
    with open_registry() as registry:
        for name, files in PACKAGES.items():
            registry.publish(name, files=files)
        config = f'boxes.warm = 0\npackages.registry = "{registry.url}"'
        with Orchestrator(tmp_path_factory.mktemp("served") / "home", config=config) as served:
            yield served


def bundlings(workspace):
    return len(workspace.exec("cat", "/tmp/bundled").stdout)


def saved(workspace, files):
    workspace.save(files)
    assert workspace.build()["ok"], workspace.findings
    return ask(workspace, "await seen()").removeprefix(SEEN)


@pytest.mark.slow
def test_any_package_is_bundled_and_again_only_when_another_is_needed(tentbox):
    workspace = tentbox.create(PROJECT)
    assert saved(workspace, {}) == "none"
    first, before = workspace.version, bundlings(workspace)

    assert saved(workspace, {"extra.js": "export * from './src/unused.js'"}) == "unused"
    workspace.save({"extra.js": "export const ="})
    workspace.build()
    assert saved(workspace, {"extra.js": PROJECT["extra.js"], "public/a.txt": "a"}) == "none"
    assert saved(workspace, {"public/a.txt": None}) == "none"
    assert bundlings(workspace) == before

    assert saved(workspace, {"extra.js": "export { word as extra } from 'late'"}) == "late"
    assert bundlings(workspace) == before + 1
    assert workspace.version == cold_version(workspace)
    assert saved(workspace, {"extra.js": PROJECT["extra.js"]}) == "none"
    assert workspace.version == first


@pytest.mark.slow
def test_a_package_that_cannot_be_bundled_matters_only_once_a_page_uses_it(tentbox):
    workspace = tentbox.create(PROJECT | {"src/unused.js": "import 'broken'"})
    assert workspace.findings == []
    assert workspace.version == cold_version(workspace)

    for source, code, named in [
        ("import './src/unused.js'", "T1003", "gone.js"),
        ("import 'common/nowhere'", "T1003", "common/nowhere"),
        ("import 'undeclared'", "T1004", "undeclared"),
    ]:
        workspace.save({"extra.js": source})
        workspace.build()
        [finding] = workspace.findings
        assert (finding["code"], named in finding["message"]) == (code, True), finding
    assert "package.json" in finding["fix"]
