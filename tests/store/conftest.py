import pytest

from tests.store.shelf import Shelf


@pytest.fixture
async def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    yield shelf
    await shelf.store.close()
