"""Other kinds of project on the live side: in a browser, with packages, and outside boxes."""

import shutil

import pytest

from tests.e2e.test_guestbook import Visitor
from tests.publishing.notebook import bodies, call, edition, publish, served, visit
from tests.support.definitions import manifest
from tests.support.host_node import host_path  # noqa: F401
from tests.support.orchestrator import containers_of
from tests.support.registry import open_registry
from tests.workspaces.test_trusted import WITHOUT_DOCKER, create

pytestmark = pytest.mark.slow


def test_the_guestbook_works_live_and_an_open_page_outlasts_a_publish(tentbox, chromium):
    book = tentbox.create(template="guestbook")
    url = publish(book)["url"]
    link = book.call("GET", "/url", params={"as": "ada", "live": True})["value"]
    with chromium.new_context() as one, chromium.new_context() as other:
        newcomer, ada = Visitor(one, url), Visitor(other, link)
        ada.sign("Before")
        newcomer.sees("Before")
        declared = (book.project / "tent.ts").read_text()
        changed = declared.replace("columns: {", "columns: { mood: text({ optional: true }),", 1)
        assert [one["kind"] for one in publish(book, {"tent.ts": changed})["impact"]] == ["added"]
        ada.sign("After")
        for visitor in (newcomer, ada):
            visitor.sees("After", "Before")
            assert (visitor.errors, visitor.has_reloaded) == ([], False)
    assert book.rows("notes") == []


def test_each_release_keeps_its_packages_even_once_the_cache_has_lost_them(start_tentbox):
    server = "import word from 'word'\nexport default { fetch: () => new Response(word) }"
    with open_registry() as registry:
        tentbox = start_tentbox(f'boxes.warm = 0\npackages.registry = "{registry.url}"')
        registry.publish("word", "1.0.0")
        app = tentbox.create({"server.js": server, "package.json": manifest(word="^1.0.0")})
        assert publish(app)["version"]
        registry.publish("word", "1.1.0")
        assert publish(app, {"package.json": manifest(word="^1.1.0")})["version"]
        assert visit(app).text == "word@1.1.0"
        tentbox.stop()
        (cache,) = tentbox.home.glob("*/sets")
        shutil.rmtree(cache.parent)
        tentbox.start()
        assert visit(app).text == "word@1.1.0"
        assert publish(app, back=True)["version"]
        assert visit(app).text == "word@1.0.0"


def test_a_trusted_workspace_is_published_without_docker(start_tentbox, host_path):  # noqa: F811
    tentbox = start_tentbox(WITHOUT_DOCKER, env={"PATH": host_path})
    app = create(tentbox, "ours", edition("one"))
    assert publish(app)["version"]
    assert call(app, "add", body="a")["ok"]
    assert publish(app, edition("two", columns=["mood"]))["version"]
    assert (served(app), bodies(app), containers_of(tentbox.home)) == ("two", ["a"], [])
