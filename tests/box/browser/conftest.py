from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.orchestrator import eventually


@pytest.fixture(scope="package")
def page(tentbox):
    """One workspace for every test that leaves its files alone."""
    workspace = tentbox.create({"index.html": "<!doctype html><button id=x>Save</button>"})
    yield workspace
    workspace.rm()


@pytest.fixture
def begin():
    """Starts evals that wait for `gate.resolve()` to run `code`, and returns their futures."""
    pool = ThreadPoolExecutor(64)

    def start(workspace, code, channel="o", count=1):
        workspace.eval("window.begun = 0; window.gate = Promise.withResolvers()", channel)
        source = f"begun++; await gate.promise; {code}"
        evals = [pool.submit(workspace.eval, source, channel) for _ in range(count)]
        # The last place on the channel is needed for asking, so at most 63 can be counted.
        eventually(lambda: workspace.eval("begun", channel) == str(count))
        return evals

    yield start
    pool.shutdown(wait=False)
