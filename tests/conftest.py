import contextlib
import os
import subprocess

import pytest
from hypothesis import settings

from orchestrator.base.home import shipped
from tests.kubernetes.cluster.fixture import cluster  # noqa: F401
from tests.support.forks import forking
from tests.support.orchestrator import Orchestrator, run_tentbox
from tests.support.outside import visitors_browser

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-forks", action="store_true", help="Start every `tentbox` afresh.")


def pytest_collection_modifyitems(items):
    """The long files go first, so that no worker is left alone with one at the end."""
    first = [
        "projects",
        "packages",
        "turns",
        "publishing",
        "docs",
        "backup",
        "faults",
        "network",
        "e2e",
        "tent",
        "cli",
        "boxes",
        "workspaces",
        "browser",
        "pages",
        "evals",
        "engine",
        "api",
        "client",
        "playground",
        "tools",
        "agents",
        "store",
    ]
    for item in items:
        if "cluster" in item.fixturenames:
            item.add_marker("kubernetes")
    ranks = {folder: rank for rank, folder in enumerate(first)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(first)))


@pytest.fixture(scope="session", autouse=True)
def _forking(request):
    with contextlib.nullcontext() if request.config.getoption("--no-forks") else forking():
        yield


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """A daemon that answers, and the tags of the images on it. Without them, a test fails."""
    script = shipped() / "images" / "docker-host.sh"
    os.environ["DOCKER_HOST"] = subprocess.check_output([script], text=True).strip()
    built = run_tentbox("images", "build", "--json", "--home", tmp_path_factory.mktemp("home"))
    assert built.exit == 0, built.stdout + built.stderr
    return built.json["value"]


@pytest.fixture(scope="session")
def tentbox(images, tmp_path_factory):
    """One `tentbox serve` with the default settings, for all the tests."""
    with Orchestrator(tmp_path_factory.mktemp("served") / "home") as orchestrator:
        yield orchestrator


@pytest.fixture
def start_tentbox(images, tmp_path):
    """Starts an orchestrator of the test's own. Without a `config` it spares the warm boxes."""

    def start(config="boxes.warm = 0", **options):
        return stack.enter_context(Orchestrator(tmp_path / "home", config=config, **options))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Shows the logs when a test fails, and removes the workspaces that its body made."""
    running = [value for value in item.funcargs.values() if isinstance(value, Orchestrator)]
    earlier = {one: set(one.workspaces) for one in running}

    def remove_what_it_made():
        for one in running:
            for made in set(one.workspaces) - earlier[one]:
                one.workspaces[made].rm()

    # Not on Ctrl-C, which the orchestrators have had too.
    try:
        outcome = yield
    except (Exception, pytest.fail.Exception):
        for one in running:
            print(one.output[-4000:])
            for workspace in one.workspaces.values():
                print(f"--- the log of {workspace.id}\n{workspace.log[-4000:]}")
        remove_what_it_made()
        raise
    remove_what_it_made()
    return outcome


@pytest.fixture(scope="module")
def chromium(images):
    """For no longer than a module, since Playwright keeps an asyncio loop in this thread."""
    with visitors_browser(images) as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A tab of a visitor's Chromium, in a new profile."""
    with chromium.new_context(viewport={"width": 1000, "height": 640}) as profile:
        yield profile.new_page()
