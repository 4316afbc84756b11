"""Every method of a client, and the docs' call from Node, against a real orchestrator."""

import hashlib
import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from orchestrator import Caller, Client, FileChange, SecretInfo, TentError
from tests.client.ways import KEY, OPERATIONS, client_on
from tests.support.host_node import host_path  # noqa: F401
from tests.support.model_server import ModelServer
from tests.support.orchestrator import Orchestrator, tar_of, write_files
from tests.support.targets import release
from tests.turns.scripted import Script, program, write

TOP = Path(__file__).parents[2]
OWNER = Caller("Zoë", ("editor",))
TENT = """import { action, project, signedIn, table, text } from 'tent'
export const notes = table('notes', { columns: { body: text() } })
export const add = action('add', {
  access: signedIn,
  input: { body: text() },
  run: async ({ db, mail, input, caller }) => {
    await db.notes.add(input)
    await mail.send({ to: 'team@example.com', subject: input.body, text: 'Added' })
    return caller.id
  },
})
export default project({ name: 'notes', removed: [] })
"""


@pytest.fixture(scope="module")
def served(images, tmp_path_factory):
    config = f'boxes.warm = 0\napi.listen = "127.0.0.1:0"\napi.keys.tests.key = "{KEY}"\n'
    home = tmp_path_factory.mktemp("client") / "home"
    with ModelServer() as model, Orchestrator(home, config=config + model.toml()) as tentbox:
        model.script = Script()
        with Client(home=home) as client:
            tentbox.api_url = client.status().api
        yield tentbox


class Noting:
    def __init__(self, client):
        self._client, self.used = client, set()

    def __getattr__(self, name):
        self.used.add(name)
        return getattr(self._client, name)


def code_of(call, *arguments, **options):
    with pytest.raises(TentError) as raised:
        call(*arguments, **options)
    return raised.value.code


def files_and_points(client, id):
    page = hashlib.sha256(client.read(id, "index.html")).hexdigest()
    first = client.save(id, "first")
    assert code_of(client.write, id, {"index.html": ""}, expect={"index.html": None}) == "T0025"
    client.write(id, {"é.bin": b"\xff\0"}, expect={"index.html": page})
    client.unpack(id, io.BytesIO(tar_of({"more.txt": "More"})))
    assert [one.path for one in client.files(id)] == ["index.html", "more.txt", "tent.ts", "é.bin"]
    exported = io.BytesIO()
    assert client.export(id, exported) == ()
    with tarfile.open(fileobj=io.BytesIO(exported.getvalue())) as archive:
        assert archive.extractfile("é.bin").read() == b"\xff\0"
    assert [one.omitted for one in client.diff(id, first.id)] == [None, "binary"]
    assert FileChange("more.txt", "removed") in client.back(id, "first").changes
    assert client.history(id)[0] == first
    assert client.build(id).version == client.info(id).version


def settings_and_data(client, id):
    client.env_set(id, {"A": "1", "B": "2"}, live=True)
    client.env_rm(id, ["A"], live=True)
    assert (client.env_ls(id, live=True), client.env_ls(id)) == ({"B": "2"}, {})
    secrets = client.secret_set(id, "TOKEN", "a-secret-value", host="example.com")
    assert client.secret_ls(id) == secrets == [SecretInfo("TOKEN", "example.com")]
    assert client.secret_rm(id, ["TOKEN"]) == []
    assert client.allow_add(id, ["example.com"]) == client.allow_ls(id) == ["example.com"]
    assert client.allow_rm(id, ["example.com"]) == []
    assert client.call(id, "add", {"body": "Milk"}, as_user=OWNER, caller=OWNER) == OWNER.id
    assert [row["body"] for row in client.rows(id, "notes").rows] == ["Milk"]
    assert [(one.subject, one.to) for one in client.mail(id)] == [("Milk", ("team@example.com",))]


def turns(client, id):
    turn = client.turn(id, "builder", program([write("a.txt", "A")]), caller=OWNER)
    assert (turn.state, turn.caller) == ("done", OWNER.id)
    assert "write" in [step.name for step in client.steps(id, turn.id)]
    assert "read" in [tool.name for tool in client.tools()]
    assert "A" in client.tool(id, "read", {"path": "a.txt"}).text
    assert client.undo(id, turn.id).changes == (FileChange("a.txt", "removed"),)
    assert client.turn_stop(id, client.turn_begin(id, "One").id).stopped == "person"
    assert client.turn_end(id, client.turn_begin(id, "Another").id).state == "done"
    assert [one.state for one in client.turns(id)] == ["undone", "stopped", "done"]
    assert client.check(id).findings == ()


def pages(client, id, served):
    assert client.share(id).shared
    assert client.eval(id, "document.title") == '"Notes"'
    assert client.shot(id).startswith(b"\x89PNG")
    assert [one.status for one in client.diagnose(id)] == ["Success", "Success"]
    assert not client.unshare(id).shared
    for link in client.url(id, as_user=OWNER, expires=90.5), client.console(id):
        assert "set-cookie" in served.visit(link).headers
    assert code_of(client.inspect, id, "not an origin") == "T0002"


def live_side(client, id, served):
    published = client.publish(id, message="First", caller=OWNER)
    assert "<title>Notes</title>" in served.visit(published.url).text
    assert [(one.message, one.is_live) for one in client.releases(id)] == [("First", True)]
    received = client.receive("far", io.BytesIO(tar_of(release("<h1>From afar</h1>"))))
    assert "From afar" in served.visit(received.url).text
    client.rm("far")
    copy = io.BytesIO()
    assert client.backup(copy) == ()
    assert tarfile.is_tarfile(io.BytesIO(copy.getvalue()))
    assert client.unpublish(id).live_version is None


def boxes(client, id):
    said = []
    command = ["sh", "-c", "echo Hi >&2; exit 3"]
    assert client.box_exec(id, command, lambda *output: said.append(output)) == 3
    assert said == [("stderr", b"Hi\n")]
    assert all(box.memory > 0 for box in client.box_stats(id))
    assert client.sleep(id).state == "asleep"
    assert client.wake(id).state == "awake"
    (old,) = client.box_ls(id)
    assert client.box_stop(client.box_restart(old.id).id).id != old.id
    assert client.box_prune().strays == ()
    assert "tentbox_boxes" in client.metrics()


@pytest.mark.parametrize(
    ("loop", "over"),
    [
        ("asyncio", "tcp"),
        pytest.param("trio", "socket", marks=pytest.mark.slow),
        pytest.param("blocking", "tcp", marks=pytest.mark.slow),
    ],
)
def test_every_method_does_its_work(served, tmp_path, loop, over):
    to = {"url": served.api_url, "key": KEY} if over == "tcp" else {"home": served.home}
    folder = write_files(tmp_path, {"index.html": "<title>Notes</title>", "tent.ts": TENT})
    with client_on(loop, **to) as plain:
        client, id = Noting(plain), loop
        assert client.status().api == served.api_url
        made = client.create(id, from_dir=folder, caller=OWNER)
        assert (made.owner, made.project) == (OWNER.id, served.home / id / "project")
        assert "react" in client.templates()
        assert client.quotas(caller=OWNER).workspaces.used == 1
        assert code_of(client.info, id, caller=Caller("another")) == "T3101"
        with client.events(id) as events, client.follow_logs(id) as lines:
            assert next(lines) == client.logs(id)[0]
            files_and_points(client, id)
            settings_and_data(client, id)
            turns(client, id)
            pages(client, id, served)
            live_side(client, id, served)
            boxes(client, id)
            client.fork(id, "copy")
            assert [one.id for one in client.ls(caller=OWNER)] == sorted([id, "copy"])
            assert client.rm("copy") is client.rm(id) is None
            assert {event.type for event in events} >= {"build", "turn", "publish", "workspace"}
    assert client.used == OPERATIONS.keys()


def test_the_docs_call_from_node_publishes(served, host_path, tmp_path):  # noqa: F811
    (program,) = re.findall(r"```js\n(.*?)```", (TOP / "docs/clients.md").read_text(), re.DOTALL)
    write_files(tmp_path, {"publish.mjs": program})
    env = {**os.environ, "PATH": host_path, "TENTBOX_API": served.api_url, "TENTBOX_KEY": KEY}
    url = subprocess.check_output(["node", "publish.mjs"], cwd=tmp_path, env=env, text=True)
    assert "<h1>Hello from Node</h1>" in served.visit(url.strip()).text
    assert served.workspace("from-node").info["owner"] == "u1"
