from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal

from orchestrator import open_workspaces
from tests.client.ways import KEY


@pytest.fixture(scope="module")
def boxless(tmp_path_factory):
    """An orchestrator in this process, which runs no boxes. Its home is deep, for its socket."""
    home = tmp_path_factory.mktemp("boxless") / ("deep" * 30)
    api = {"listen": "127.0.0.1:0", "keys": {"tests": {"key": KEY}}}
    opening = open_workspaces(home, port=0, api=api, boxes={"runtime": "none"})
    with (
        start_blocking_portal("trio") as portal,
        portal.wrap_async_context_manager(opening) as workspaces,
    ):
        url = portal.call(workspaces.status).api
        yield SimpleNamespace(workspaces=workspaces, home=home, url=url)
