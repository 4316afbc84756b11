"""Workspaces share a template's first build. Each real build here puts a new id in its page."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.host_node import host_path  # noqa: F401
from tests.support.orchestrator import containers_of, eventually, write_files
from tests.support.registry import open_registry

SHOP = {
    "index.html": "<h1>Shop</h1><script type=module src=/main.js></script>",
    "main.js": "document.title = 'One'",
    "vite.config.mjs": """
        const id = crypto.randomUUID()
        console.log('Reading the configuration')
        export default { plugins: [{ name: 'id', transformIndexHtml: (html) => html + id }] }""",
}


@pytest.fixture
def start_shop(start_tentbox, tmp_path):
    def start(files=SHOP, more="boxes.warm = 0", **options):
        folder = write_files(tmp_path / "shop", files)
        return start_tentbox(config=f'templates.shop = "{folder}"\n{more}', **options)

    return start


def test_a_template_is_built_once_until_it_changes_and_no_workspace_has_a_say(start_shop, tmp_path):
    tentbox = start_shop()
    with ThreadPoolExecutor(5) as threads:
        apps = list(threads.map(lambda id: tentbox.create(template="shop", id=id), "abcde"))
    ((version, page),) = {(app.version, app.get().text) for app in apps}
    (builder,) = (app for app in apps if app.boxes())
    assert "Shop" in page

    builder.save({"main.js": "document.title = 'Mine'"})
    assert builder.build()["value"]["version"] != version
    builder.rm()
    later = tentbox.create(template="shop")
    assert (later.version, later.boxes(), later.findings) == (version, [], [])
    assert "One" in later.get("/main.js").text

    write_files(tmp_path / "shop", {"main.js": "document.title = 'Two'"})
    changed = tentbox.create(template="shop")
    assert "Two" in changed.get("/main.js").text
    assert tentbox.create(template="shop").version == changed.version
    later.sleep()
    assert "One" in later.get("/main.js").text


def test_no_two_workspaces_share_a_server_that_the_operators_template_builds(start_shop):
    tentbox = start_shop(SHOP | {"server.js": "export default { fetch: () => new Response() }"})
    versions = {tentbox.create(template="shop").version for _ in range(2)}
    assert len(versions - {None}) == 2


@pytest.mark.slow
def test_only_a_good_build_of_a_template_is_shared_and_a_lost_one_is_made_again(
    start_shop, tmp_path
):
    tentbox = start_shop(SHOP | {"main.js": "const = ;"})
    for _ in range(2):
        assert tentbox.create(template="shop").findings[0]["where"]["file"] == "main.js"
    write_files(tmp_path / "shop", SHOP)
    versions = [tentbox.create(SHOP).version, tentbox.create(template="shop").version]
    versions.append(tentbox.create(SHOP).version)
    shutil.rmtree(tentbox.home / "_template-builds")
    versions.append(tentbox.create(template="shop").version)
    taker = tentbox.create(template="shop")
    assert (len(set(filter(None, versions))), taker.version) == (4, versions[-1])

    tentbox.kill()
    tentbox.start()
    assert not (tentbox.home / "_template-builds").exists()
    assert (taker.version, taker.get().status_code) == (versions[-1], 200)
    eventually(lambda: not containers_of(tentbox.home))


@pytest.mark.slow
def test_a_warm_box_gets_ready_for_the_first_save_unless_the_workspace_sleeps(start_shop):
    tentbox = start_shop(more="boxes.warm = 1")

    def create_beside_a_warm_box():
        def warm():
            boxes = tentbox.api("GET", "/boxes?all=true").json()["value"]
            return [
                one["id"] for one in boxes if (one["kind"], one["workspace"]) == ("build", None)
            ]

        (box,) = eventually(warm)
        app = tentbox.create(template="shop")
        assert [one["id"] for one in app.boxes()] == [box]
        return app

    version = tentbox.create(template="shop").version
    app = create_beside_a_warm_box()
    eventually(lambda: "Reading the configuration" in app.log)
    assert app.version == version
    app.save({"main.js": "document.title = 'Two'"})
    assert app.build()["ok"]
    assert "Two" in app.get("/main.js").text
    assert (app.log.count("Reading the configuration"), len(app.boxes())) == (1, 1)

    sleeper = create_beside_a_warm_box()
    sleeper.sleep()
    time.sleep(1.5)  # Nothing tells that a box has not been started.
    assert sleeper.info["state"] == "asleep"


@pytest.mark.slow
def test_what_is_saved_while_packages_are_installed_reaches_no_other_workspace(start_shop):
    arrived, go_on = threading.Event(), threading.Event()
    with open_registry() as registry, ThreadPoolExecutor() as threads:
        registry.publish("greet")
        registry.interfere = lambda handler: arrived.set() or not go_on.wait(90)
        files = SHOP | {"package.json": '{"dependencies": {"greet": "1"}}'}
        tentbox = start_shop(files, f'boxes.warm = 0\npackages.registry = "{registry.url}"')
        creating = threads.submit(tentbox.create, template="shop", id="first")
        assert arrived.wait(90)
        tentbox.workspace("first").save({"main.js": "document.title = 'Mine'"})
        go_on.set()
        assert "Mine" in creating.result().get("/main.js").text

        second, third = (tentbox.create(template="shop") for _ in range(2))
        assert (third.version, third.boxes()) == (second.version, [])
        assert "One" in third.get("/main.js").text


@pytest.mark.slow
def test_nothing_is_shared_with_a_trusted_owner_in_either_direction(start_shop, host_path):  # noqa: F811
    tentbox = start_shop(more='boxes.warm = 0\ntrusted = ["staff"]', env={"PATH": host_path})

    def version(id, role):
        body = {"id": id, "template": "shop", "owner": "ann", "roles": [role]}
        return tentbox.api("POST", "/workspaces", json=body).json()["value"]["version"]

    made = [version(*one) for one in zip("abcd", ["staff", "guest"] * 2, strict=True)]
    assert (len(set(filter(None, made))), made[1]) == (3, made[3])
