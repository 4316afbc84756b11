import contextlib
import os
from pathlib import Path

import pytest

from orchestrator.boxes.recipes import RECIPES
from tests.kubernetes.cluster.cluster import Cluster


@pytest.fixture(scope="session")
def cluster(request, images):
    folder = os.environ.get("TENTBOX_TEST_CLUSTER")
    assert folder, "This test needs namespaces of its own. Run it with `make test-kubernetes`."
    tags = {recipe.tag for recipe in RECIPES.values()}
    if any("orchestrator_image" in item.fixturenames for item in request.session.items):
        # Not at the top, since every run of the tests loads this module.
        from tests.support.compose import build_image

        tags.add(build_image())
    with contextlib.closing(Cluster(Path(folder))) as cluster:
        cluster.start(tags)
        yield cluster
