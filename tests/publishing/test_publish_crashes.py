"""`kill -9` after each lasting step of a publish, and of going back."""

import itertools
from pathlib import Path

import pytest

from tests.publishing.notebook import TAGS, bodies, call, edition, publish, releases, rows, served
from tests.turns.test_crashes import dies_in


@pytest.fixture
def fuse(tmp_path):
    return tmp_path / "fuse"


@pytest.fixture
def mortal(start_tentbox, fuse):
    env = {"FUSE": str(fuse), "PYTHONPATH": str(Path(__file__).parents[2])}
    return start_tentbox(program=Path(__file__).with_name("dying.py"), env=env)


def whole(app, written):
    """The edition that is live, once all that belongs to a version is seen to agree with it."""
    name = served(app)
    written.append(f"n{len(written)}")
    assert call(app, "add", body=written[-1])["ok"]
    assert bodies(app) == written
    assert {row.get("mood") for row in rows(app)} == {"mood" if name == "new" else None}
    assert call(app, "tag")["ok"] == (name == "old")
    (live,) = (one for one in releases(app) if one["is_live"])
    assert live == releases(app)[-1]
    assert live["version"] == app.info["live_version"]
    return name


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("back", "moments"),
    [
        pytest.param(True, [4, 5], id="on both sides of the commit"),
        pytest.param(True, itertools.count(1), marks=pytest.mark.slow, id="going back"),
        pytest.param(False, itertools.count(1), marks=pytest.mark.slow, id="publishing"),
    ],
)
def test_the_old_version_is_left_or_the_new_and_either_is_whole(mortal, fuse, back, moments):
    app, written, seen = mortal.create(edition("old", more=TAGS)), [], []
    assert publish(app)["version"]
    assert whole(app, written) == "old"
    new = edition("new", columns=["mood"], removed=["tags"])
    start = "new" if back else "old"

    def go(back):
        assert publish(app, new, back=back, accept_impact=True)["version"]

    for steps in moments:
        if served(app) != start:
            go(not back)
        has_died = dies_in(lambda: go(back), mortal, fuse, steps)
        seen.append(whole(app, written))
        if not has_died:
            break
    assert [name for name, _ in itertools.groupby(seen)] == [start, "old" if back else "new"], seen
