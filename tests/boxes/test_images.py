import shutil
import socket

import pytest

from orchestrator import TentError
from orchestrator.boxes import recipes
from orchestrator.boxes.docker.isolation import check_nothing_was_dropped
from orchestrator.boxes.recipes import BROWSER, Recipe
from tests.support.orchestrator import run_tentbox, write_files


def test_a_tag_follows_the_content_and_nothing_else(tmp_path, monkeypatch):
    for folder in ("images", BROWSER.folder):
        shutil.copytree(recipes.shipped() / folder, tmp_path / folder)
    original = BROWSER.tag
    monkeypatch.setattr(recipes, "shipped", lambda: tmp_path)

    def tag():
        return Recipe(BROWSER.name, BROWSER.base, BROWSER.folder).tag

    write_files(tmp_path / BROWSER.folder, {"__pycache__/a.pyc": "", "node_modules/a": ""})
    assert tag() == original
    write_files(tmp_path / BROWSER.folder, {"new.py": ""})
    assert tag() != original


def test_images_that_are_there_are_not_built_again_and_need_no_registry(images, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TENTBOX_IMAGE_REGISTRY", f"127.0.0.1:{closed.getsockname()[1]}")
        again = run_tentbox("images", "build")
    assert (again.exit, again.stderr, again.stdout.split()) == (0, "", list(images.values()))


def test_a_box_whose_limit_docker_dropped_is_refused():
    check_nothing_was_dropped(["IPv4 forwarding is disabled. Networking will not work."])
    with pytest.raises(TentError, match="T9105"):
        check_nothing_was_dropped(["PIDs limit discarded."])
