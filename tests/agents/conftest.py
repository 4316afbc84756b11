import pytest

from tests.support.model_server import PROVIDERS, ModelServer


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server
    assert server.refused == []


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def settings(server, provider):
    return server.settings(provider)
