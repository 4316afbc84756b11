import pytest

from tests.support.orchestrator import Orchestrator
from tests.support.registry import open_registry


@pytest.fixture(scope="module")
def _registry():
    with open_registry(token="s3cret-of-the-operator") as registry:
        yield registry


@pytest.fixture
def registry(_registry):
    """The module's, with nothing heard yet."""
    _registry.heard.clear()
    yield _registry
    _registry.interfere = lambda handler: False


@pytest.fixture(scope="module")
def tentbox(images, _registry, tmp_path_factory):
    """It finds the registry by npm's own settings."""
    folder = tmp_path_factory.mktemp("packages")
    scope = _registry.url.removeprefix("http:")
    (folder / "npmrc").write_text(f"registry={_registry.url}\n{scope}:_authToken=${{TOKEN}}\n")
    env = {"npm_config_userconfig": str(folder / "npmrc"), "TOKEN": _registry.token}
    env |= {"npm_config_registry": "", "NPM_CONFIG_REGISTRY": ""}
    with Orchestrator(folder / "home", config="boxes.warm = 0", env=env) as orchestrator:
        yield orchestrator
