import pytest

from tests.support.orchestrator import Orchestrator


@pytest.fixture(scope="module")
def served(images, tmp_path_factory):
    """It finds no Docker and so builds nothing, which files, points and settings do not need."""
    folder = tmp_path_factory.mktemp("served")
    env = {"DOCKER_HOST": f"unix://{folder}/none"}
    with Orchestrator(folder / "home", config="boxes.warm = 0", env=env) as served:
        shop = served.create({"index.html": "<h1>Shop</h1>", "ü/" + "long" * 40: "⛺"}, id="shop")
        assert shop.call("POST", "/save", json={"name": "first"})["ok"]
        yield served


@pytest.fixture(scope="module")
def whole(served):
    return served.api("GET", "/backup").content
