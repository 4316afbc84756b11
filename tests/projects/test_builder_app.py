"""The app of builder_app.py, with Supabase and a font service mocked on loopback."""

import json

import pytest

from tests.projects.builder_app import (
    HERO_WIDTH,
    PATIENT,
    SECRET,
    STACKS,
    builder_app,
    create_patiently,
    restyled,
)
from tests.projects.builder_components import FEATURES, TYPE_ERRORS
from tests.projects.in_the_page import ask, cold_version, problems
from tests.support.mock_hosts import MockHost
from tests.support.outside import npm_package
from tests.support.releases import browser_files, in_both_modes

pytestmark = pytest.mark.slow

SESSION = {
    "access_token": "signed-by-the-mock",
    "token_type": "bearer",
    "expires_in": 3600,
    "refresh_token": "again",
    "user": {"id": "1", "email": "known-to-the-mock@example.com"},
}

HOME = """
    const title = await $('h1')
    ;(await $('.feature button')).click()
    await says('1 done')
    const loaded = async (font) => (await document.fonts.load(`16px ${font}`)).length > 0
    await Promise.all([...document.images].map((image) => image.decode()))
    return {
        features: document.querySelectorAll('.feature svg.lucide').length,
        style: [getComputedStyle(title).fontSize, getComputedStyle(title).color],
        fonts: [await loaded('Brand'), await loaded('Lobster')],
        images: [...document.images].map((image) => image.naturalWidth),
        isMarked: 'tent' in title.dataset,
    }"""
REPORTS = """
    ;(await $('a[href="/reports"]')).click()
    await $('.recharts-bar-rectangle')
    ;[...document.querySelectorAll('.recharts-xAxis text')].map((tick) => tick.textContent)"""
SIGN_IN = """
    ;(await $('a[href="/login"]')).click()
    ;(await $('button[type=submit]')).click()
    return (await $('[data-sonner-toast]')).textContent"""
DEEP_LINK = """
    const frame = Object.assign(document.createElement('iframe'), { src: '/projects/42' })
    document.body.append(frame)
    return (await until(() => frame.contentDocument.querySelector('h2'))).textContent"""


@pytest.fixture
def supabase():
    with MockHost() as host:
        host.files["/auth/v1/token"] = ("application/json", json.dumps(SESSION).encode())
        yield host


@pytest.fixture
def fonts(images, tmp_path):
    package = npm_package(images, "@fontsource/pacifico@5.2.6", tmp_path)
    font = (package / "files/pacifico-latin-400-normal.woff2").read_bytes()
    with MockHost() as host:
        host.files["/css2"] = ("text/css", b"@font-face { font-family: Brand; src: url(/a.woff2) }")
        host.files["/a.woff2"] = ("font/woff2", font)
        yield host


def worker_of(workspace):
    return workspace.exec("sh", "-c", "grep -l '/worker[.]js' /proc/[0-9]*/cmdline").stdout


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("stack", STACKS)
def test_an_ai_builders_app_works_as_a_preview_and_as_a_release(
    start_tentbox, supabase, fonts, stack, tmp_path
):
    hosts = [f"127.0.0.1:{host.port}" for host in (supabase, fonts)]
    tentbox = start_tentbox(f"{PATIENT}network.allow = {json.dumps(hosts)}")
    files = builder_app(stack, supabase=f"http://{hosts[0]}", fonts=f"http://{hosts[1]}")
    workspace = create_patiently(tentbox, files)

    # Tailwind remembers classes, and a worker near its memory mark would be replaced.
    worker = worker_of(workspace)
    for number in (7, 5):
        workspace.save(restyled(files, number))
        assert workspace.build()["ok"]
    assert ask(workspace, "getComputedStyle(await $('h1')).marginBottom") == "5px"
    assert worker_of(workspace) == worker != ""
    assert workspace.version == cold_version(workspace)
    found = [(finding["code"], finding["level"]) for finding in problems(workspace)]
    assert found == [("T1006", "warning")] * TYPE_ERRORS

    for mode in in_both_modes(workspace):
        assert ask(workspace, HOME) == {
            "features": FEATURES,
            "style": ["30px", "rgb(36, 99, 235)"],
            "fonts": [True, True],
            "images": [24, HERO_WIDTH],
            "isMarked": mode == "dev",
        }
        tentbox.run("shot", workspace.id, tmp_path / f"{mode}.png", check=True)
        assert ask(workspace, REPORTS) == ["Jan 3", "Jan 5", "Jan 8"]
        assert ask(workspace, SIGN_IN) == "Welcome, known-to-the-mock@example.com"
        assert ask(workspace, DEEP_LINK) == "Project 42"
        served = browser_files(workspace)
        assert [url for url, content in served.items() if SECRET.encode() in content] == []
