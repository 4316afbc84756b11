import json
import os
import subprocess
import sys

import httpx
import pytest

from tests.support.orchestrator import TENTBOX, eventually, run_tentbox, write_files


def test_a_workspace_from_create_to_rm(tentbox, tmp_path):
    files = {"index.html": "<title>Shop</title>", "node_modules/big.js": "", ".git/HEAD": ""}
    created = tentbox.run("create", "shop", "--from", write_files(tmp_path, files), "--json")
    info, app = created.json["value"], tentbox.workspace("shop")
    assert info.keys() >= {"id", "url", "project", "state", "version", "findings"}
    later = tentbox.run("--json", "info", "shop").json["value"]
    assert later | {"usage": info["usage"]} == info
    assert later["usage"]["test"]["box_seconds"] > info["usage"]["test"]["box_seconds"]
    assert os.listdir(app.project) == ["index.html"]

    assert tentbox.run("url", "shop").stdout == f"{app.url}\n"
    assert "//shop--live.localhost" in tentbox.run("url", "shop", "--live").stdout
    row = ["shop", "awake", info["version"], "-", app.url, "-"]
    assert row in [line.split() for line in tentbox.run("ls").stdout.splitlines()]
    assert tentbox.run("eval", "shop", "document.title").stdout == '"Shop"\n'
    assert tentbox.run("eval", "shop", "--io", "-", input="window === top").stdout == "true\n"
    assert tentbox.run("eval", "shop", "-1 * 2", "--json").json == {"ok": True, "value": "-2"}
    thrown = tentbox.run("eval", "shop", "throw new Error('\\x1b[2J')")
    assert (thrown.exit, thrown.stdout.splitlines()[0]) == (1, "Error: \\x1b[2J")
    boxes = tentbox.run("box", "ls", "shop", "--json").json["value"]
    assert {(box["workspace"], box["kind"]) for box in boxes} == {
        ("shop", "build"),
        ("shop", "browser"),
    }
    assert tentbox.run("share", "shop", "--json").json["value"]["shared"]
    assert not tentbox.run("unshare", "shop", "--json").json["value"]["shared"]
    assert f"The build made {info['version']}" in tentbox.run("logs", "shop").stdout

    assert tentbox.run("rm", "shop").exit == 0
    assert tentbox.run("info", "shop", "--json").json["error"]["code"] == "T0001"


def test_a_failed_first_build_still_creates_but_build_and_check_fail(tentbox, tmp_path):
    files = {"index.html": '<script type="module" src="a.js"></script>', "a.js": "\nlet = = 1"}
    created = tentbox.run("create", "broken", "--from", write_files(tmp_path, files), "--json")
    tentbox.workspace("broken")
    assert (created.exit, created.json["value"]["version"]) == (0, None)
    for verb in ("build", "check"):
        failed = tentbox.run(verb, "broken", "--json")
        assert (failed.exit, failed.json["error"]["findings"][0]["where"]["line"]) == (1, 2)
        assert tentbox.run(verb, "broken").stderr.startswith("a.js:2:")


def test_box_exec_passes_on_arguments_output_and_the_exit_code(tentbox):
    app = tentbox.create({"index.html": ""})
    command = ("--", "sh", "-c", 'echo "$@"; pwd >&2; exit 3', "-", "--json", "--home")
    plain = tentbox.run("box", "exec", app.id, *command)
    assert (plain.exit, plain.stdout, plain.stderr) == (3, "--json --home\n", "/box/project\n")
    as_json = tentbox.run("box", "exec", app.id, "--json", *command)
    assert (as_json.exit, as_json.json["value"]["stdout"]) == (3, plain.stdout)
    missing = tentbox.run("box", "exec", app.id, "--", "no-such-program")
    assert (missing.exit, missing.stdout, "no-such-program" in missing.stderr) == (127, "", True)


def test_a_command_whose_caller_has_gone_does_not_hold_up_builds(tentbox):
    app = tentbox.create({"index.html": ""})
    command = ["box", "exec", app.id, "--home", tentbox.home, "--", "sh", "-c", "echo; sleep 999"]
    (box,) = app.boxes()
    with subprocess.Popen([TENTBOX, *command], stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        caller.kill()
    eventually(lambda: box not in app.boxes(), seconds=30)
    assert app.build()["ok"]


@pytest.mark.parametrize(
    ("arguments", "exit", "code"),
    [
        (("frobnicate",), 2, "T0002"),
        (("info",), 2, "T0002"),
        (("serve", "--port", "many"), 2, "T0002"),
        (("create", "a", "--from", ".", "--template", "react"), 2, "T0002"),
        (("ls",), 1, "T0006"),
        (("ls", "--home", ""), 1, "T0002"),
        (("ls", "--home", "~nobody-here/home"), 1, "T0006"),
        (("dev", "x" * 300), 1, "T0001"),
        (("dev", "no-such-folder"), 1, "T0001"),
        (("dev", ".", "--port", "0"), 1, "T0002"),
        (("dev", "app", "--port", "0"), 1, "T0014"),
        (("serve", "--config", "no-such.toml"), 1, "T0002"),
        (("doctor",), 1, "T0014"),
        (("images", "build"), 1, "T0014"),
    ],
    ids=lambda value: " ".join(value)[:40] if isinstance(value, tuple) else "",
)
def test_a_failure_is_one_object_or_a_few_lines_and_never_a_traceback(
    tmp_path, arguments, exit, code
):
    write_files(tmp_path, {"app/index.html": ""})
    env = {**os.environ, "TENTBOX_HOME": "home", "DOCKER_HOST": f"unix://{tmp_path}/nobody.sock"}
    as_json = run_tentbox(*arguments, "--json", env=env, cwd=tmp_path)
    assert (as_json.exit, as_json.json["error"]["code"]) == (exit, code)
    plain = run_tentbox(*arguments, env=env, cwd=tmp_path)
    assert plain.exit == exit
    assert f"error {code}: " in plain.stderr
    assert "Traceback" not in plain.stderr + as_json.stderr


def test_a_port_that_is_taken_is_named(tentbox, tmp_path):
    error = run_tentbox("serve", "--port", tentbox.port, "--home", tmp_path, "--json").json["error"]
    assert (error["code"], str(tentbox.port) in error["message"]) == ("T0007", True)


def test_a_client_command_loads_no_orchestrator(tentbox):
    command = [sys.executable, "-X", "importtime", TENTBOX, "ls", "--home", tentbox.home]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "httpx" in loaded
    assert {"docker", "fastapi", "trio", "orchestrator.workspaces"}.isdisjoint(loaded)


@pytest.mark.slow
def test_a_caller_that_stops_reading_holds_up_neither_builds_nor_the_stop(start_tentbox):
    tentbox = start_tentbox(config='boxes.build_timeout = "8s"\nboxes.warm = 0')
    app = tentbox.create({"index.html": ""})
    command = [TENTBOX, "box", "exec", app.id, "--home", tentbox.home, "--", "yes"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as caller:
        try:
            caller.stdout.readline()
            assert app.build()["ok"]
            tentbox.stop()
        finally:
            caller.kill()


@pytest.mark.slow
def test_dev_goes_on_while_nobody_reads_its_log(images, tmp_path):
    chatty = "for (let n = 0; n < 200; n++) console.log('x'.repeat(1000))"
    server = f"export default {{ fetch() {{ {chatty}; return new Response('ok') }} }}"
    folder = write_files(tmp_path / "app", {"server.js": server})
    command = [TENTBOX, "dev", folder, "--port", "0", "--json", "--home", tmp_path / "home"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as dev:
        try:
            listening = json.loads(dev.stdout.readline())["value"]["listening"]
            for _ in range(3):
                assert (
                    httpx.get(listening, headers={"host": "app.localhost"}, timeout=30).text == "ok"
                )
        finally:
            dev.terminate()
        assert dev.wait(60) == 0


def test_create_sends_neither_the_home_nor_an_owner_that_is_no_text(tentbox, tmp_path):
    assert "home folder" in tentbox.run("create", "new", "--from", tentbox.home.parent).stderr
    assert "T0002" in tentbox.run("create", "new", "--from", tmp_path, "--owner", "\udcff").stderr
