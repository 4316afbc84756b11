import pytest

from tests.tools.folder_site import FolderSite
from tests.tools.shop import SHOP


@pytest.fixture
def site(tmp_path):
    (tmp_path / "project").mkdir()
    return FolderSite(tmp_path / "project")


@pytest.fixture(scope="module")
def shop(tentbox):
    workspace = tentbox.create(SHOP)
    yield workspace
    workspace.rm()
