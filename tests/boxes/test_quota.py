import itertools
import os
import shutil

import pytest
import trio

from orchestrator import TentError
from orchestrator.base.config import BoxesConfig, BoxLimits
from orchestrator.base.quantities import MB
from orchestrator.boxes.host import Host
from orchestrator.boxes.quota import Quota
from orchestrator.boxes.runtime import BoxSpec, Kind
from tests.support.orchestrator import Orchestrator, eventually
from tests.support.projects import building_with

MEGABYTE = "Buffer.alloc(1 << 20, 1)"
WRITE = f"fs.writeFileSync(`/box/work/${{n}}`, {MEGABYTE})"
SLOWLY = "await new Promise((resolve) => setTimeout(resolve, 5))"


@pytest.fixture(scope="module")
def tentbox(images, tmp_path_factory):
    config = '[boxes]\ndisk = "20MB"\nfiles = 500'
    with Orchestrator(tmp_path_factory.mktemp("quota") / "home", config=config) as orchestrator:
        yield orchestrator


@pytest.mark.parametrize(
    ("code", "told"),
    [
        (
            f"for (let n = 0; ; n++) {{ {WRITE}; {SLOWLY} }}",
            "20 MB",
        ),
        (f"for (let n = 0; n < 25; n++) {WRITE}", "20 MB"),
        (f"for (;;) fs.appendFileSync('/box/work/one', {MEGABYTE})", "20 MB"),
        (
            "for (let n = 0; ; n++) fs.mkdirSync(`/box/work/${n}`, { recursive: true })",
            "was stopped",
        ),
        ("for (let n = 0; n < 600; n++) fs.writeFileSync(`/box/work/${n}`, '')", "500 files"),
        (
            f"for (let n = 0; n < 3; n++) {{ {WRITE}; fs.truncateSync(`/box/work/${{n}}`, 1e7) }}",
            "MB",
        ),
    ],
    ids=["without end", "in a burst", "in one file", "folders", "empty files", "sparse"],
)
def test_a_build_that_fills_its_disk_is_stopped_and_the_next_works(tentbox, code, told):
    app = tentbox.create(building_with(code))
    (finding,) = app.findings
    assert (app.version, finding["code"]) == (None, "T7102")
    assert told in finding["message"]
    app.save(building_with(""))
    assert app.build()["ok"]


def test_what_a_command_leaves_running_is_watched_too(tentbox):
    app = tentbox.create({"index.html": ""})
    fill = "sleep 1; for n in 1 2 3; do head -c 9000000 /dev/urandom > /box/work/$n; done"
    assert app.exec("sh", "-c", f"({fill}) > /dev/null 2>&1 &").exit == 0
    eventually(lambda: "T7102" in app.log and not app.boxes())


async def test_sparse_files_made_just_after_a_measuring_are_found_when_the_command_ends(
    tmp_path, monkeypatch
):
    spec = BoxSpec("box", Kind.BUILD, BoxLimits(disk="20MB"), tmp_path)
    spec.work.mkdir()
    host = Host(tmp_path, BoxesConfig())
    space, ticks = host.space(), itertools.count()
    monkeypatch.setattr(Host, "space", lambda _: space)
    # A measuring then seems to take a second, so the next is not due for twenty.
    monkeypatch.setattr(trio, "current_time", lambda: next(ticks))
    quota = Quota(spec, host, trio.CapacityLimiter(1))
    await quota.check()
    (spec.work / "sparse").touch()
    os.truncate(spec.work / "sparse", 30 * MB)
    await quota.check()
    with pytest.raises(TentError, match="more than its 20 MB"):
        await quota.check(afresh=True)


async def test_a_remote_disk_that_is_slow_to_answer_does_not_hold_up_the_loop(
    tmp_path, monkeypatch
):
    spec = BoxSpec("box", Kind.BUILD, BoxLimits(), tmp_path)
    spec.work.mkdir()
    host = Host(tmp_path, BoxesConfig(), is_remote=True)
    space = host.space()

    def once_the_loop_has_run(_):
        trio.from_thread.run(trio.lowlevel.checkpoint)
        return space

    monkeypatch.setattr(Host, "space", once_the_loop_has_run)
    (spec.work / "one").touch()
    quota = Quota(spec, host, trio.CapacityLimiter(1))
    await quota.check()
    assert quota.measured.files == 1


def test_a_file_with_many_names_counts_once(tentbox):
    app = tentbox.create({"index.html": ""})
    link = "cd /box/work; head -c 9000000 /dev/urandom > a; ln a b; ln a c; sleep 0.5"
    assert app.exec("sh", "-c", link).exit == 0


def test_below_the_disks_floor_nothing_is_made_and_all_is_still_served(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create({"index.html": "<h1>Here</h1>"})
    tentbox.stop()
    floor = shutil.disk_usage(tentbox.home).total + MB
    (tentbox.home / "tentbox.toml").write_text(f"boxes.min_free_disk = {floor}")
    tentbox.start()
    for refused in (app.build(), tentbox.api("POST", "/workspaces", json={"id": "new"}).json()):
        assert refused["error"]["code"] == "T0022"
        assert "nearly full" in refused["error"]["message"]
    assert "Here" in app.get().text
    assert app.rm()["ok"]
