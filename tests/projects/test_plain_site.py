"""A site with no tools, and pages as people really save them."""

import pytest

from tests.projects.in_the_page import ask
from tests.support.releases import in_both_modes

HEAD = '<!doctype html><meta charset="utf-8">'
SITE = {
    "index.html": f"""{HEAD}<link rel="stylesheet" href="css/mon style.css">
        <script src="js/outils é.js"></script>
        <a href="à propos/notre équipe.html">Équipe</a><ul></ul>
        <script src="js/menu%20du%20jour.js"></script>""",
    "à propos/notre équipe.html": f"""{HEAD}<script src="../js/outils é.js"></script>
        <img src="../images/café crème.svg" onload="document.title = crier('prête')">""",
    "css/mon style.css": "a { color: rgb(1, 2, 3) }",
    "js/outils é.js": "function crier(mot) { return mot.toUpperCase() }",
    "js/menu du jour.js": """
        fetch('données/' + 'plats du jour.json').then((got) => got.json()).then((plats) => {
          for (plat of plats) document.querySelector('ul').innerHTML += `<li>${crier(plat)}`
        })""",
    "données/plats du jour.json": '["crêpe", "pâté"]',
    "images/café crème.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
}
VISIT = """
    await $('li')
    const link = await $('a')
    const frame = Object.assign(document.createElement('iframe'), { src: link.href })
    document.body.append(frame)
    return [
        ...[...document.querySelectorAll('li')].map((item) => item.textContent),
        getComputedStyle(link).color,
        await until(() => frame.contentDocument.title),
        (await fetch('images/missing.png')).status,
    ]"""


def test_a_plain_site_of_several_pages_works_as_on_any_static_host(start_tentbox):
    workspace = start_tentbox().create(SITE)
    assert workspace.findings == []
    for _ in in_both_modes(workspace):
        assert ask(workspace, VISIT) == ["CRÊPE", "PÂTÉ", "rgb(1, 2, 3)", "PRÊTE", 404]


# Python's name for the encoding, what the page declares, its text, and whether we had to guess.
SAVED = [
    ("utf-8-sig", "utf-8", "Déjà vu €", False),
    ("utf-16", "utf-8", "Déjà vu €", False),
    ("utf-16-le", "utf-16", "Déjà vu €", False),
    ("cp1252", "windows-1252", "Déjà vu €", False),
    ("cp1252", "utf-8", "Déjà vu €", True),
    ("cp1251", "windows-1251", "Привет", False),
    ("shift_jis", "Shift_JIS", "こんにちは", False),
    ("gbk", "gb2312", "你好", False),
]
SCRIPTS = {
    "plain": '<script src="a.js"></script>',
    "built": "<script type=module src=a.js></script>",
}


@pytest.mark.parametrize("kind", ["plain", pytest.param("built", marks=pytest.mark.slow)])
def test_a_page_reads_the_same_in_any_encoding(tentbox, kind):
    workspace = tentbox.create({"index.html": "<p>", "a.js": "document.title = 'ran'"})
    for encoding, declared, text, guessed in SAVED:
        page = f'<!doctype html>\r\n<meta charset="{declared}">\r\n<p>{text}</p>\r\n{SCRIPTS[kind]}'
        workspace.save({"index.html": page.encode(encoding)})
        assert workspace.build()["ok"]
        assert [finding["code"] for finding in workspace.findings] == ["T1008"] * guessed
        seen = ask(workspace, "[(await $('p')).innerText, document.title, document.compatMode]")
        assert seen == [text, "ran", "CSS1Compat"], encoding
