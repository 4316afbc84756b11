import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.host_node import host_path  # noqa: F401
from tests.support.orchestrator import containers_of, eventually, tar_of, write_files
from tests.support.registry import open_registry, server_using

pytestmark = pytest.mark.slow


def config(registry, more=""):
    return f"""
        boxes.warm = 0
        packages.registry = "{registry.url}"
        packages.token = "{registry.token}"
        {more}"""


def test_a_room_gets_the_same_versions_again_after_its_set_was_pruned(start_tentbox, registry):
    registry.publish("drifting")
    tentbox = start_tentbox(config(registry))
    workspace = tentbox.create(server_using("drifting", dependencies={"drifting": "^1"}))
    registry.publish("drifting", "1.1.0")
    registry.publish("large", files={"index.js": "a" * 2_000_000})
    tentbox.stop()
    write_files(tentbox.home, {"tentbox.toml": config(registry, 'packages.cache_size = "1MB"')})
    tentbox.start()

    registry.heard.clear()
    assert workspace.get().text == "drifting@1.0.0"
    assert registry.heard == []

    larger = tentbox.create(server_using(dependencies={"large": "1"}))
    assert larger.version
    eventually(lambda: not list(tentbox.home.glob("_packages/sets/*/node_modules/drifting")))
    assert workspace.get().text == "drifting@1.0.0"
    workspace.sleep()
    assert workspace.get().text == "drifting@1.0.0"


@pytest.mark.parametrize(
    ("settings", "code", "said"),
    [
        ('registry = "{url}"\ntoken = "hunter2"', "T0027", "check packages.token"),
        ('registry = "{closed}"', "T0027", "does not answer"),
        ('registry = "{url}"\ntoken = "hunter2\\nb"', "T0027", "not one line of ASCII"),
        ("install = false", "T9105", "packages.install = true"),
    ],
)
def test_the_operators_faults_name_their_setting(start_tentbox, registry, settings, code, said):
    with open_registry() as closed:
        pass
    settings = settings.format(url=registry.url, closed=closed.url)
    tentbox = start_tentbox(f"boxes.warm = 0\n[packages]\n{settings}")
    workspace = tentbox.create(server_using(dependencies={"any": "1"}))
    (finding,) = workspace.findings
    assert finding["code"] == code
    assert said in finding["message"] + finding["fix"]
    assert "hunter2" not in f"{finding}{workspace.log}{tentbox.output}"


def test_an_installation_ends_with_its_time_its_workspace_or_a_cut(start_tentbox, registry):
    registry.publish("any")
    tentbox = start_tentbox(config(registry, 'packages.install_timeout = "15s"'))
    project, over = server_using(dependencies={"any": "1"}), threading.Event()
    registry.interfere = lambda handler: over.wait(90)
    assert [finding["code"] for finding in tentbox.create(project).findings] == ["T0008"]

    workspace = tentbox.create({"index.html": "Hi"})
    workspace.save(project)
    registry.heard.clear()
    with ThreadPoolExecutor() as threads:
        building = threads.submit(workspace.build)
        eventually(lambda: registry.heard)
        assert workspace.rm()["ok"]
        assert not building.result()["ok"]
    eventually(lambda: containers_of(tentbox.home) == [])
    over.set()

    registry.interfere = lambda handler: handler.answer(200, b"{", **{"Content-Length": 9})
    (finding,) = tentbox.create(project).findings
    assert (finding["code"], "broke off" in finding["message"]) == ("T0027", True)


def test_a_trusted_workspace_can_spoil_no_packages_but_its_own(start_tentbox, registry, host_path):  # noqa: F811
    with open_registry() as other:
        registry.publish("shared", optionalDependencies={"far": f"{other.url}far.tgz"})
        tentbox = start_tentbox(config(registry, 'trusted = ["staff"]'), env={"PATH": host_path})
        project = server_using("shared", dependencies={"shared": "1"})
        owner = {"owner": "ada", "role": "staff"}
        tentbox.api("PUT", "/workspaces/trusted", params=owner, content=tar_of(project))
        trusted = tentbox.workspace("trusted")
        assert trusted.get().text == "shared@1.0.0", trusted.findings
        assert other.heard == containers_of(tentbox.home) == []

    assert trusted.exec("sh", "-c", "echo spoiled > node_modules/shared/index.js").exit == 0
    trusted.sleep()
    assert trusted.get().text == "shared@1.0.0"
    registry.heard.clear()
    assert tentbox.create(project).get().text == "shared@1.0.0"
    assert registry.heard
