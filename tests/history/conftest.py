import pytest

from tests.history.attic import Attic


@pytest.fixture
def attic(tmp_path):
    return Attic(tmp_path)
