import socket

import pytest

from orchestrator.base.counts import Stopwatch
from orchestrator.base.logs import Log
from orchestrator.boxes.tenant import Tenant
from tests.support.mock_hosts import make_certificate


@pytest.fixture
def allowed():
    """The allow-list of `tenant`, which a test may change."""
    return []


@pytest.fixture
async def tenant(allowed):
    return Tenant("shop", None, False, Log(), Stopwatch(), Stopwatch(), lambda: tuple(allowed))


@pytest.fixture
def looked_up(monkeypatch):
    """Has every name resolve to 127.0.0.1, with no real resolver asked, and lists them."""
    real, names = socket.getaddrinfo, []

    def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
        if not flags & socket.AI_NUMERICHOST:
            names.append(host.decode() if isinstance(host, bytes) else host)
            host = "127.0.0.1"
        return real(host, port, family, type, proto, flags)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """For api.test and 127.0.0.1."""
    return make_certificate(tmp_path_factory.mktemp("certificate"), "api.test")
