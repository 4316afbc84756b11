"""The commands, settings and Python of the README and the docs, run as they stand."""

import ast
import hashlib
import inspect
import re

import httpx
import pytest
import trio

import orchestrator
from orchestrator.base.config_file import load_config
from orchestrator.base.home import Home
from tests.docs.reader import Reader, commands_of
from tests.support.api import KEYS, api_url
from tests.support.docs import PAGES, examples
from tests.support.model_server import Call, ModelServer, Say, in_order
from tests.support.orchestrator import Orchestrator, write_files

# What cannot be typed here, by how it begins, and what covers it instead.
NOT_TYPED = {
    ("README", "make demo"): "CI runs `make test`, and `make demo` is `tentbox dev`",
    ("README", "pip install"): "e2e/test_installed.py; the `dev` fixture is its second line",
    ("README", "tentbox serve &"): "the `dev` fixture",
    ("install", "export TENTBOX_PROJECT"): "e2e/test_in_container.py",
    ("product", "export TENTBOX_API"): "test_product.py",
    ("targets", "tentbox"): "test_a_target_is_set_up_and_published_to",
    ("trusted", "tentbox create"): "workspaces/test_trusted.py, which brings a Node for the host",
    ("kubernetes", ""): "It needs a cluster. kubernetes/test_deployment.py does the like.",
    ("scaling", "kubectl"): "kubernetes/test_deployment.py",
    ("deploy", ""): "It changes the machine. cli/test_init.py checks the files that it installs.",
}
IN_CI = ("README", "api", "history", "turns")
TEMPLATES = {"shop": "static", "book": "guestbook"}
FILES = {"my-app/index.html": "<h1>My app</h1>", "greeting.txt": "Hello,\nworld", "key.txt": "sk_1"}
CONFIG = f"""
trusted = ["staff"]
boxes.warm = 0
api.listen = "127.0.0.1:0"
api.keys.product.key = "{KEYS["product"]}"
"""


def typed_on(page):
    left = tuple(start for where, start in NOT_TYPED if where == page)
    return [command for command in commands_of(page) if not command.startswith(left)]


def is_a_program(source):
    return bool(re.search(r"^(with Client|trio\.run|asyncio\.run)\(", source, re.M))


def programs_of(page):
    return list(filter(is_a_program, examples(page, "python")))


def fragments_of(page):
    return [source for source in examples(page, "python") if not is_a_program(source)]


def pages_with(found_on):
    return [
        pytest.param(page, marks=() if page in IN_CI else pytest.mark.slow)
        for page in PAGES
        if found_on(page)
    ]


@pytest.fixture(scope="module")
def model():
    call = Call("write", {"path": "NOTES.md", "text": "Done."})
    with ModelServer(in_order(Say(calls=[call]), Say("Done."))) as server:
        yield server


@pytest.fixture(scope="module")
def dev(images, model, tmp_path_factory):
    """`tentbox dev ./my-app`, on the default home of a user whose own is the folder above."""
    top = write_files(tmp_path_factory.mktemp("u"), FILES)
    home, command = top / ".local/share/tentbox", ("dev", top / "my-app")
    with Orchestrator(home, config=CONFIG + model.toml(), command=command) as tentbox:
        yield tentbox


@pytest.fixture
def reader(dev):
    top = dev.home.parents[2]
    yield Reader(dev, top, HOME=str(top))
    for info in dev.api("GET", "/workspaces").json()["value"]:
        if info["id"] != "my-app":
            dev.api("DELETE", f"/workspaces/{info['id']}")


@pytest.mark.parametrize(("page", "start"), NOT_TYPED)
def test_each_exception_is_still_needed(page, start):
    assert any(command.startswith(start) for command in commands_of(page))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "toml")])
def test_the_settings_load(page, tmp_path, monkeypatch):
    (tmp_path / "templates/shop").mkdir(parents=True)
    for settings in examples(page, "toml"):
        for name in re.findall(r'_env = "(\w+)"', settings):
            monkeypatch.setenv(name, name * 4)
        (tmp_path / "tentbox.toml").write_text(settings)
        assert load_config(Home(tmp_path)).model_fields_set


@pytest.mark.parametrize("page", pages_with(typed_on))
def test_the_commands_work(reader, page):
    commands = typed_on(page)
    script = "\n".join(commands)
    for id, template in TEMPLATES.items():
        if re.search(rf"\b{id}\b", script) and not re.search(f'(create |"id": "){id}', script):
            reader.types(f"tentbox create {id} --template {template}")
    if page == "evals":
        reader.types("tentbox share shop")
        reader.folder /= "my-app"
    said = "".join(map(reader.types, commands))
    assert page != "README" or '"My app"' in said


@pytest.mark.parametrize("page", pages_with(programs_of))
def test_the_programs_print_an_address_or_a_version(reader, page):
    for program in programs_of(page):
        assert re.match("http://|[0-9a-f]{16}", reader.runs(program))


@pytest.mark.slow
def test_a_target_is_set_up_and_published_to(images, tmp_path, monkeypatch):
    monkeypatch.setenv("STUDIO_KEY", KEYS["product"])
    receiving, sending = examples("targets", "toml")
    on_the_sender, on_the_target = (block.splitlines() for block in examples("targets", "sh"))
    with Orchestrator(tmp_path / "target", config=receiving.replace(":8401", ":0")) as target:
        sending = sending.replace("https://api.example.com", api_url(target))
        for command in on_the_target:  # Its empty preview fails to build, as the page says.
            target.run(*command.split()[1:], check=True)
        with Orchestrator(tmp_path / "sender", config=sending) as sender:
            shop, reader = sender.create({"index.html": "One"}, id="shop"), Reader(sender, tmp_path)
            reader.types("tentbox publish shop --target production")
            shop.save({"index.html": "Two"})
            live = []
            for command in on_the_sender:
                reader.types(command)
                live.append(target.visit("http://shop--live.localhost/").text)
    assert live == ["One", "Two", "One"]


class Stranger:
    """Stands for what the examples call "your own"."""

    def __init__(self):
        self.billed = trio.Event()

    def user_of(self, cookie):
        return orchestrator.Caller(cookie) if cookie else None

    async def bill(self, owner, workspace, side, seconds):
        self.billed.set()

    async def my_model(self, message):
        return f"<h1>{message}</h1>", 7


async def run(source, names):
    code = compile(source, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if inspect.iscoroutine(result := eval(code, names)):
        await result


@pytest.mark.slow
async def test_the_fragments_work_in_a_product(images, model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    own = Stranger()
    names = {name: getattr(orchestrator, name) for name in orchestrator.__all__}
    names |= {"orchestrator": orchestrator, "hashlib": hashlib, "Sequence": list}
    names |= {"sessions": own, "bill": own.bill, "my_model": own.my_model, "picture": b"\x89PNG"}
    names["home"] = write_files(tmp_path / "a", {"tentbox.toml": 'door.listen = "127.0.0.1:0"'})
    names["new_text"] = "export default () => <h1>New</h1>\nexport const App = () => null"

    fragments = [source for page in PAGES for source in fragments_of(page)]
    (following,) = [source for source in fragments if "workspaces.events()" in source]
    on_a_shop = [one for one in fragments if re.match(r"\w+ = await workspaces", one)]
    for source in fragments:
        if source not in (following, *on_a_shop):
            await run(source, names)
    assert (await names["main"](names["home"])).answer == "I wrote the page."

    write_files(tmp_path / "b", {"tentbox.toml": model.toml()})
    hooks = {"identify": names["identify"], "counting": names["counting"]}
    async with (
        orchestrator.open_workspaces(tmp_path / "b", port=0, **hooks) as names["workspaces"],
        trio.open_nursery() as nursery,
        httpx.AsyncClient(trust_env=False) as visitor,
    ):
        workspaces = names["workspaces"]
        nursery.start_soon(run, following, names)
        await workspaces.create("shop", template="react")
        await workspaces.write("shop", {"src/Old.tsx": ""})
        for source in on_a_shop:
            await run(source, names)
        assert await workspaces.read("shop", "public/logo.png") == names["picture"]
        assert [turn.state for turn in await workspaces.turns("shop")] == ["undone"]
        door, headers = (await workspaces.status()).listening, {"host": "shop.localhost"}
        assert (await visitor.get(door, headers={**headers, "cookie": "ada"})).is_success
        await own.billed.wait()
        nursery.cancel_scope.cancel()
    assert "shop build succeeded" in capsys.readouterr().out
