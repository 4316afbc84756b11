"""What a pod can and cannot do."""

import json

import pytest

from tests.support.on_kubernetes import pod_of, serving_on
from tests.support.projects import SERVER

# Says what came of sending `text` to an address: "silence", "refused", "closed" or "open".
CALL = """
const [host, port, text] = process.argv.slice(1)
const end = (how) => (console.log(how), process.exit())
const socket = require('net').connect(port, host, () => socket.write(text)).resume()
socket.on('error', () => end(socket.bytesWritten ? 'closed' : 'refused'))
socket.on('end', () => end('closed'))
setTimeout(() => end(socket.connecting ? 'silence' : 'open'), 3000)
"""


@pytest.fixture(scope="module")
def tentbox(cluster):
    # So that a test can take the enforcer away, and see that it made the difference.
    with serving_on(cluster, allow_unenforced_network_policy=True) as opened:
        yield opened


def call(app, host, port, text=""):
    return app.exec("node", "--eval", CALL, host, str(port), text).stdout.strip()


def test_one_box_cannot_reach_another_or_the_api_server(tentbox, cluster):
    caller, called = tentbox.create(SERVER), tentbox.create(SERVER)
    listen = "require('net').createServer().listen(3000, () => console.log('up'))"
    called.exec(
        "sh",
        "-c",
        'node --eval "$0" >/tmp/up 2>&1 & until [ -s /tmp/up ]; do sleep .1; done',
        listen,
    )
    others = [
        (pod_of(cluster, called, "build")["status"]["podIP"], 3000),
        cluster.server.removeprefix("https://").split(":"),
    ]
    assert [call(caller, *address) for address in others] == ["open", "open"]
    with cluster.enforcing():
        assert [call(caller, *address) for address in others] == ["silence", "silence"]
        assert caller.get().status_code == 200


def test_one_box_cannot_use_anothers_token(tentbox, cluster):
    with cluster.enforcing():
        thief, victim = tentbox.create(SERVER), tentbox.create(SERVER)
        host, port, token = victim.exec("cat", "/box/link/link.tcp").stdout.split()
        assert token not in json.dumps(pod_of(cluster, victim, "build"))
        assert token not in thief.exec("cat", "/box/link/link.tcp").stdout
        before = victim.boxes("build")

        # Had this got through, the victim would have been stopped for nonsense.
        assert call(thief, host, port, f"{token}\nnonsense\n") == "closed"
        assert call(thief, host, port, f"{token}\n") == "closed"
        assert victim.boxes("build") == before
        assert call(victim, host, port, f"{token}\n") == "open"


def test_a_box_has_its_own_folders_and_nothing_of_the_clusters(tentbox, cluster):
    app = tentbox.create(SERVER)
    writable = app.exec(
        "find",
        "/",
        "-path",
        "/proc",
        "-prune",
        "-o",
        "-writable",
        "(",
        "-type",
        "f",
        "-o",
        "-type",
        "d",
        ")",
        "-print",
        "-prune",
    )
    assert set(writable.stdout.split()) <= {"/box/work", "/tmp", "/dev/shm", "/dev/mqueue"}
    assert "/box/work" in writable.stdout
    assert app.exec("ls", "/box", "/box/link").stdout.split() == [
        *("/box:", "link", "project", "work"),
        *("/box/link:", "link.tcp"),
    ]
    assert app.exec("test", "-e", "/var/run/secrets").exit == 1
    assert "TENTBOX" not in app.exec("env").stdout
    status = app.exec("cat", "/proc/1/status").stdout
    for line in ("Uid:\t65532", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        assert line in status
    assert (
        app.exec("sh", "-c", "df --output=size -k /tmp /dev/shm").stdout.split()[1:]
        == ["262144"] * 2
    )


def test_nothing_in_a_box_can_write_to_its_nodes_log(tentbox, cluster):
    app = tentbox.create(SERVER)
    app.exec(
        "sh", "-c", 'for fd in /proc/1/fd/* /proc/*/fd/1 /proc/*/fd/2; do echo flood >"$fd"; done'
    )
    assert cluster.kubectl("logs", pod_of(cluster, app, "build")["metadata"]["name"]) == ""


def test_orphans_are_reaped_and_a_fork_bomb_stays_in_its_pod(tentbox):
    app, neighbour = tentbox.create(SERVER), tentbox.create(SERVER)
    orphans = "for _ in $(seq 400); do (true &); done; sleep .5; cat /proc/[0-9]*/stat"
    ran = app.exec("sh", "-c", orphans)
    assert (ran.stderr, ") Z " in ran.stdout) == ("", False)
    bomb = app.exec("sh", "-c", "while :; do sleep 60 >/dev/null 2>&1 & done")
    assert "fork" in bomb.stderr
    assert neighbour.get().status_code == 200
    assert tentbox.api("GET", "/boxes/stats").json()["ok"]
