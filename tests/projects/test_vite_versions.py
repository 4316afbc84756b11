"""A project's own Vite builds it, whichever version that is."""

import json

import pytest

from tests.box.tent.test_tent_builder import EDITS, START
from tests.box.tent.test_tent_pages import EVERYTHING, SEEN
from tests.projects.in_the_page import ask, cold_version
from tests.support.releases import in_both_modes

pytestmark = pytest.mark.slow

VERSIONS = ("5.4.19", "6.3.5", "7.1.5")


def manifest(vite, **others):
    return {
        "package.json": json.dumps({"type": "module", "dependencies": {"vite": vite, **others}})
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_all_that_vite_offers_works_in_an_earlier_version(start_tentbox, version):
    config = "import { version } from 'vite'\n" + EVERYTHING["vite.config.ts"].replace(
        "define: {", "define: { __VITE__: JSON.stringify(version),"
    )
    packages = """
        import { chunk } from 'lodash'
        import sum from 'lodash/sum'
        window.fromPackages = [__VITE__, chunk([1, 2], 1), sum([1, 2])]"""
    main = EVERYTHING["src/main.ts"] + packages
    files = EVERYTHING | {"vite.config.ts": config, "src/main.ts": main}
    workspace = start_tentbox().create(files | manifest(version, lodash="4.17.21"))
    for _ in in_both_modes(workspace):
        assert ask(workspace, "[await seen(), ...fromPackages]") == [SEEN, version, [[1], [2]], 3]


def test_a_warm_build_of_vite_5_equals_a_cold_one(start_tentbox):
    workspace = start_tentbox().create(START | manifest(VERSIONS[0]))
    for number, saves in enumerate(EDITS):
        for save in saves:
            workspace.save({name: t and t.replace("#", str(number)) for name, t in save.items()})
            built = workspace.build()
        assert built["ok"], built
        assert workspace.version == cold_version(workspace), saves


def test_a_vite_that_is_too_old_is_named(start_tentbox):
    workspace = start_tentbox().create({"index.html": "<p>"} | manifest("4.5.14"))
    [finding] = [one for one in workspace.findings if one["level"] == "error"]
    assert (finding["code"], finding["where"]["file"]) == ("T1017", "package.json")
    assert "4.5.14" in finding["message"]


def test_unocss_and_sass_work_and_forget_what_was_removed(start_tentbox):
    script = "import 'virtual:uno.css'\nimport './a.scss'\nimport './late.jsx'"
    files = {
        "vite.config.js": "import uno from 'unocss/vite'\nexport default { plugins: [uno()] }",
        "index.html": "<!doctype html><script type=module src=/main.js></script>",
        "main.js": script,
        "a.scss": "$gap: 3px; body { margin: $gap }",
        "late.jsx": "document.body.className = 'p-1'",
    }
    tools = manifest(VERSIONS[-1], unocss="66.5.1", sass="1.92.1")
    workspace = start_tentbox().create(files | tools)
    workspace.save({"late.jsx": "document.body.className = 'p-2'"})
    assert workspace.build()["ok"]
    assert workspace.version == cold_version(workspace)
    look = "const { margin, padding } = getComputedStyle(document.body); [margin, padding]"
    for _ in in_both_modes(workspace):
        assert ask(workspace, look) == ["3px", "8px"]
