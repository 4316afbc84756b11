"""Newer daemons, and mounts that the Compose file does not make."""

from pathlib import Path

import pytest

from orchestrator import TentError
from orchestrator.boxes.docker.isolation import home_label
from orchestrator.boxes.docker.placement import Mount, Placement

HOME = Path("/data/home")


def test_on_the_host_a_folder_and_the_label_keep_their_path():
    assert Placement().source(HOME / "box") == {"Type": "bind", "Source": "/data/home/box"}
    assert home_label(HOME, Placement()) == "/data/home"


def test_the_innermost_mount_holds_a_folder():
    mounts = [Mount(Path("/data"), Path("/outer")), Mount(HOME, Path("/inner"))]
    assert Placement("ours", mounts).source(HOME / "box")["Source"] == "/inner/box"
    assert Placement("ours", mounts).source(Path("/data/homely"))["Source"] == "/outer/homely"


def test_a_part_of_a_volume_is_mounted_by_name_where_the_daemon_can():
    placement = Placement("ours", [Mount(HOME, Path("/volumes/v"), "v", Path("part"))])
    assert placement.source(HOME / "box") == {
        "Type": "volume",
        "Source": "v",
        "VolumeOptions": {"Subpath": "part/box", "NoCopy": True},
    }
    assert home_label(HOME, placement) == "/volumes/v/part"


def test_a_home_on_a_tmpfs_is_refused_even_below_a_volume():
    placement = Placement("ours", [Mount(Path("/data"), Path("/outer")), Mount(HOME, None)])
    with pytest.raises(TentError, match="is in no volume"):
        placement.source(HOME / "box")
