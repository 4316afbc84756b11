import pytest

from tests.support.api import KEYS
from tests.support.orchestrator import Orchestrator, write_files

CONFIG = f"""
trusted = ["staff"]
templates.shop = "../our templates/shop"
boxes.warm = 0

[api]
listen = "127.0.0.1:0"
address = "https://api.tentbox.test"
keys.product.key = "{KEYS["product"]}"
keys.ann = {{ key_env = "ANNS_KEY", owner = "ann", roles = ["editor"] }}
keys.bob = {{ key = "{KEYS["bob"]}", owner = "bob" }}
"""


@pytest.fixture(scope="session")
def keyed(images, tmp_path_factory):
    """One `tentbox serve` with the API on TCP."""
    folder = tmp_path_factory.mktemp("keyed")
    write_files(folder / "our templates/shop", {"index.html": "our shop", ".git/HEAD": "ours"})
    with Orchestrator(folder / "home", config=CONFIG, env={"ANNS_KEY": KEYS["ann"] + "\n"}) as one:
        yield one
