import pytest

from orchestrator import TentError
from orchestrator.base.home import Home
from tests.support.orchestrator import write_files


def mode_after_make(folder, mode, files):
    write_files(folder, files).chmod(mode)
    Home(folder).make()
    return folder.stat().st_mode & 0o7777


def test_a_folder_that_is_only_ours_becomes_private(tmp_path):
    assert mode_after_make(tmp_path, 0o755, {"tentbox.toml": ""}) == 0o700


def test_a_folder_that_holds_other_things_keeps_its_mode(tmp_path):
    assert mode_after_make(tmp_path, 0o755, {"notes.txt": ""}) == 0o755


def test_a_folder_that_users_share_is_refused(tmp_path):
    with pytest.raises(TentError, match="shared between users"):
        mode_after_make(tmp_path, 0o1777, {})
