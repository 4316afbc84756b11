import json
import platform
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually, write_files
from tests.support.registry import open_registry, server_using


def brief(findings):
    return [(one["code"], one["level"], one.get("where", {}).get("line")) for one in findings]


def test_the_same_dependencies_are_installed_once_and_a_new_one_when_it_is_added(tentbox, registry):
    registry.publish("@acme/greet", dependencies={"inner": "^1"})
    registry.publish("inner")
    registry.publish("later")
    project = server_using("@acme/greet", "inner", dependencies={"@acme/greet": "^1.0.0"})
    stale = {"node_modules/inner/index.js": "module.exports = 'from the project'"}
    first = tentbox.create(project | stale)
    assert first.get().text == "@acme/greet@1.0.0 inner@1.0.0", first.findings
    assert "Installed 2 packages" in first.log
    written = first.exec("mkdir", "node_modules/inner/more")
    assert "Read-only file system" in written.stderr

    registry.heard.clear()
    renamed = {"name": "other", "scripts": {"a": "b"}, "dependencies": {"@acme/greet": "^1.0.0"}}
    saved = b"\xef\xbb\xbf" + json.dumps(renamed, indent=4).replace("\n", "\r\n").encode()
    second = tentbox.create(project | {"package.json": saved})
    second.save({"index.html": "<script type=module src=/a.js></script>"})
    second.save({"a.js": "import inner from 'inner'\ndocument.title = inner"})
    assert second.build()["ok"]
    assert second.eval("document.title") == '"inner@1.0.0"'
    assert registry.heard == []

    first.share()
    first.save(server_using("later", dependencies={"@acme/greet": "^1.0.0", "later": "1"}))
    eventually(lambda: first.get().text == "later@1.0.0")
    one, other = tentbox.home.glob("_packages/sets/*/node_modules/inner/index.js")
    assert one.samefile(other)


def test_a_package_box_holds_only_the_manifests_and_runs_no_script(tentbox, registry, tmp_path):
    script = "echo ran > ran.txt"
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare"), script)
    files = {"index.js": "module.exports = require('fs').readdirSync(__dirname).join()"}
    registry.publish("scripted", files=files, scripts=scripts)
    registry.publish("native", files={"binding.gyp": "{}"}, scripts={"install": "node-gyp rebuild"})
    arrived, go_on = threading.Event(), threading.Event()
    registry.interfere = lambda handler: arrived.set() or not go_on.wait(90)

    with open_registry() as other, ThreadPoolExecutor() as threads:
        project = server_using("scripted", dependencies={"scripted": "1", "native": "1"})
        project[".npmrc"] = f"registry={other.url}\nignore-scripts=false"
        folder = write_files(tmp_path, project)
        creating = threads.submit(tentbox.run, "create", "scripted", "--from", folder)
        assert arrived.wait(90)
        workspace = tentbox.workspace("scripted")
        (box,) = workspace.boxes("package")
        look = (
            "ls -A /box/project; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ls /sys/class/net"
        )
        inside = subprocess.check_output(["docker", "exec", box["id"], "sh", "-c", look], text=True)
        eventually(lambda: "looked up" in workspace.info["progress"])
        go_on.set()
        created = creating.result()
        assert other.heard == []

    assert inside.startswith("package.json\nPATH=")
    assert "npm install" in inside
    assert registry.token not in inside
    assert "eth0" not in inside
    assert {authorization for _, authorization in registry.heard} == {f"Bearer {registry.token}"}
    assert "Installing packages" in created.stderr
    assert workspace.get().text == "index.js,package.json"
    assert brief(workspace.findings) == [("T1023", "warning", 4), ("T1023", "note", 3)]
    assert workspace.info["progress"] is None


def test_a_lock_file_gives_the_versions_and_never_the_host(tentbox, registry):
    binary = f"tool-linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}-gnu"
    registry.publish(binary)
    with open_registry() as other:
        other.publish("pinned")
        locked = {
            "pinned": registry.publish("pinned") | {"resolved": f"{other.url}pinned/-/a.tgz"},
            "outdated": registry.publish("outdated"),
            # As written on another system, which leaves our binary out.
            "tool": registry.publish("tool", optionalDependencies={binary: "1.0.0"}),
        }
        registry.publish("pinned", "1.1.0")
        registry.publish("outdated", "2.0.0")
        packages = {f"node_modules/{name}": entry for name, entry in locked.items()}
        packages |= {"node_modules/out": {"link": True, "resolved": "../.."}, "../..": {}}
        lock = json.dumps({"lockfileVersion": 3, "packages": packages}).encode("utf-16")
        dependencies = {"pinned": "^1", "outdated": "^2", "tool": "1"}
        project = server_using("pinned", "outdated", dependencies=dependencies)
        workspace = tentbox.create(project | {"package-lock.json": lock})
        assert workspace.get().text == "pinned@1.0.0 outdated@2.0.0", workspace.findings
        assert other.heard == []
    assert binary in workspace.exec("find", "node_modules").stdout


def test_each_fault_of_a_manifest_is_a_finding_and_the_old_version_stays_up(tentbox, registry):
    registry.publish("sound")
    workspace = tentbox.create(server_using("sound", dependencies={"sound": "1"}))
    version = workspace.version

    def fault(manifest):
        workspace.save({"package.json": manifest})
        (finding,) = workspace.build()["error"]["findings"]
        assert finding["fix"]
        assert finding["where"]["file"] == "package.json"
        assert (workspace.version, workspace.get().text) == (version, "sound@1.0.0")
        return finding["code"], finding["where"]["line"], finding["message"]

    def adding(name, spec):
        return fault(json.dumps({"dependencies": {"sound": "1", name: spec}}, indent=2))

    assert fault('{\n"dependencies": {"sound": "1",}\n}')[:2] == ("T1002", 2)
    assert adding("forked", "github:someone/forked")[:2] == ("T1021", 4)
    assert adding("@a/nope", "1") == ("T1020", 4, 'The registry has no package "@a/nope".')

    registry.heard.clear()
    workspace.save({"more.txt": "An edit that leaves the manifest alone"})
    assert brief(workspace.check()["error"]["findings"]) == [("T1020", "error", 4)]
    assert registry.heard == []
    assert registry.token not in workspace.log


@pytest.mark.slow
def test_a_registry_that_fails_spoils_nothing_and_is_tried_again(tentbox, registry):
    registry.publish("steady")
    registry.publish("optional")
    workspace = tentbox.create(server_using())
    version = workspace.version
    # npm by itself would go on without it, and the set would be kept for everybody.
    registry.interfere = lambda handler: "optional-1" in handler.path and handler.answer(503)
    manifest = {"dependencies": {"steady": "1"}, "optionalDependencies": {"optional": "1"}}
    workspace.save(server_using("steady", "optional", **manifest))

    error = workspace.build()["error"]
    assert (error["code"], workspace.version) == ("T0027", version)
    assert "the registry at 127.0.0.1 answers with status 503" in error["message"]
    assert error["findings"][0]["fix"]
    registry.interfere = lambda handler: False
    eventually(lambda: workspace.get().text == "steady@1.0.0 optional@1.0.0")


def test_a_project_that_the_image_satisfies_downloads_nothing(tentbox, registry):
    manifest = json.dumps({"dependencies": {"react": "^19.0.0"}, "devDependencies": {"vite": "*"}})
    assert tentbox.create({"index.html": "Hi", "package.json": manifest}).version
    assert registry.heard == []


@pytest.mark.slow
def test_a_set_that_lacks_something_optional_is_not_shared_and_can_be_mended(tentbox, registry):
    registry.publish("scanned")
    registry.interfere = lambda handler: handler.path.endswith(".tgz") and handler.answer(403)
    optional = {"scanned": "1", "gone-darwin-arm64": "1"}
    project = server_using("scanned", optionalDependencies=optional)
    first = tentbox.create(project)
    assert brief(first.findings) == [("T1024", "warning", 3)]

    registry.interfere = lambda handler: False
    registry.heard.clear()
    assert brief(first.check()["value"]["findings"]) == [("T1024", "warning", 3)]
    assert registry.heard == []
    assert tentbox.create(project).get().text == "scanned@1.0.0"
    assert first.build()["value"]["findings"] == []
    assert first.get().text == "scanned@1.0.0"


@pytest.mark.slow
def test_a_manifest_that_is_saved_during_an_installation_gets_its_own_packages(tentbox, registry):
    registry.publish("moving", "2.0.0")
    registry.publish("moving", "3.0.0")
    workspace = tentbox.create(server_using())
    assert workspace.get().is_success
    workspace.save(server_using("moving", dependencies={"moving": "2"}))
    later = server_using("moving", dependencies={"moving": "3"})
    registry.interfere = lambda handler: "2.0.0" in handler.path and workspace.save(later)
    assert workspace.build()["ok"]
    assert workspace.get().text == "moving@3.0.0"


@pytest.mark.slow
def test_workspaces_that_ask_at_once_share_one_installation(tentbox, registry):
    registry.publish("popular")
    project = server_using("popular", dependencies={"popular": "1"})
    with ThreadPoolExecutor() as threads:
        made = list(threads.map(lambda n: tentbox.create(project, id=f"at-once-{n}"), range(3)))
    assert [workspace.get().text for workspace in made] == ["popular@1.0.0"] * 3
    assert len([path for path, _ in registry.heard if path.endswith(".tgz")]) == 1


@pytest.mark.slow
def test_what_npm_finds_wrong_is_put_plainly(tentbox, registry):
    with open_registry() as other:
        other.publish("elsewhere")
        registry.publish("by-url", dependencies={"elsewhere": f"{other.url}files/elsewhere.tgz"})
        registry.publish("by-git", dependencies={"elsewhere": f"git+{other.url}elsewhere.git"})
        registry.publish("blocked")
        registry.interfere = lambda handler: "blocked" in handler.path and handler.answer(403)
        tampered = registry.publish("plain") | {"integrity": registry.publish("x")["integrity"]}
        workspace = tentbox.create({"index.html": "Hi"})

        def finding(dependencies, lock=None):
            workspace.save({"package.json": json.dumps({"dependencies": dependencies})})
            if lock:
                workspace.save({"package-lock.json": json.dumps(lock)})
            (found,) = workspace.build()["error"]["findings"]
            return f"{found['code']} {found['message']}"

        assert finding({"plain": "^9"}) == 'T1020 The registry has no version ^9 of "plain".'
        assert finding({"blocked": "1"}) == 'T1020 The registry refuses to hand out "blocked".'
        assert finding({"by-url": "1"}).startswith("T1021")
        assert finding({"by-git": "1"}).startswith("T1021")
        lock = {"packages": {"node_modules/plain": tampered}}
        assert "T1022 A package from the registry does not have" in finding({"plain": "1"}, lock)
        lock = {"packages": {"node_modules/plain": {"version": "1.2.3"}}}
        assert 'no version 1.2.3 of "plain"' in finding({"plain": "1"}, lock)
        assert other.heard == []


@pytest.mark.slow
def test_a_peer_conflict_and_a_broken_lock_file_are_only_warnings(tentbox, registry):
    registry.publish("host", "1.0.0")
    registry.publish("host", "2.0.0")
    registry.publish("plugin", peerDependencies={"host": "^1"})
    project = server_using("host", "plugin", dependencies={"host": "2", "plugin": "1"})
    workspace = tentbox.create(project | {"package-lock.json": "<<<<<<< HEAD\n{}"})
    assert workspace.get().text == "host@2.0.0 plugin@1.0.0"
    peers, lock = workspace.findings
    assert lock["message"].startswith("The lock file cannot be read")
    assert peers["message"].startswith('"plugin" asks for host@"^1"')
    assert brief([peers]) == [("T1024", "warning", 4)]


@pytest.mark.slow
def test_a_lock_file_of_the_oldest_form_is_honoured_too(tentbox, registry):
    lock = {"lockfileVersion": 1, "dependencies": {"aged": registry.publish("aged")}}
    registry.publish("aged", "1.5.0")
    project = server_using("aged", dependencies={"aged": "^1"})
    workspace = tentbox.create(project | {"package-lock.json": json.dumps(lock)})
    assert workspace.get().text == "aged@1.0.0"


@pytest.mark.slow
def test_a_redirect_of_the_registry_is_followed_without_the_credential(tentbox, registry):
    with open_registry() as storage:
        registry.publish("stored")
        storage.publish("stored")
        moved = f"{storage.url}stored/-/stored-1.0.0.tgz"
        registry.interfere = lambda handler: (
            handler.path.endswith(".tgz") and handler.answer(302, Location=moved)
        )
        workspace = tentbox.create(server_using("stored", dependencies={"stored": "1"}))
        assert workspace.get().text == "stored@1.0.0"
        assert [authorization for _, authorization in storage.heard] == [None]
