import pytest

from tests.support.model_server import ModelServer
from tests.support.orchestrator import Orchestrator
from tests.turns.scripted import PROJECT, Script


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.script, model_server.requests = Script(), []
    yield model_server
    model_server.script.may_go_on.set()
    assert model_server.refused == []


@pytest.fixture(scope="session")
def tentbox(images, tmp_path_factory, model_server):
    agents = model_server.toml("builder") + model_server.toml("claude", "anthropic")
    config = f"turns_kept = 3\n{agents}"
    with Orchestrator(tmp_path_factory.mktemp("turns") / "home", config=config) as orchestrator:
        yield orchestrator


@pytest.fixture
def app(tentbox):
    app = tentbox.create(PROJECT)
    yield app
    app.rm()
