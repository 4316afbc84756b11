"""Backups of a busy orchestrator, each restored into another home that is then used."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import pytest

from tests.support.orchestrator import Orchestrator, eventually, run_tentbox
from tests.turns.scripted import PROJECT, bracketed, by_hand, tent, turns, undo

CONFIG = "turns_kept = 3\nboxes.warm = 0\n"


@dataclass
class Answered:
    """What has been answered so far, which every later backup must hold."""

    test_rows: list = field(default_factory=list)
    live_rows: list = field(default_factory=list)
    points: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    releases: list = field(default_factory=list)
    undos: list = field(default_factory=list)
    guests: list = field(default_factory=list)

    def copy(self):
        return replace(self, **{name: list(value) for name, value in vars(self).items()})


def value(answer):
    assert answer["ok"], answer
    return answer["value"]


def add_live(app, body, table="notes"):
    call = {"name": f"add_{table}", "input": {"body": body}, "live": True}
    value(app.call("POST", "/call", json=call))


def all_rows(app, *, live):
    bodies, asked = [], {"table": "notes", "limit": 1000, "live": live}
    while True:
        page = value(app.call("GET", "/rows", params=asked))
        bodies += [row["body"] for row in page["rows"]]
        if not page["next"]:
            return bodies
        asked["after"] = page["next"]


def twins(number):
    return {"a.txt": str(number), "deep/b.txt": str(number)}


def loads_on(tentbox, answered, publishes):
    shop, lab = tentbox.workspace("shop"), tentbox.workspace("lab")

    def test_row(number):
        by_hand(shop, str(number))
        answered.test_rows.append(str(number))

    def live_row(number):
        add_live(shop, str(number))
        answered.live_rows.append(str(number))

    def turn(number):
        made = bracketed(shop, twins(number))
        answered.turns.append(made["id"])
        answered.points += [made["before"], made["after"]]

    def publish(number):
        if number >= publishes:
            return
        tables = ["notes", *(f"more{one}" for one in range(number + 1))]
        files = {"index.html": f"<h1>more{number}</h1>", "tent.ts": tent(*tables)}
        value(shop.call("POST", "/files", json={"files": files}))
        answered.releases.append(value(shop.call("POST", "/publish"))["version"])

    def turn_and_undo(number):
        made = bracketed(lab, twins(number), rows=["of a turn"])
        assert undo(lab, made)["data"] == "back"
        answered.undos.append(made["id"])

    def come_and_go(number):
        path = f"/workspaces/guest{number}"
        value(tentbox.api("POST", "/workspaces", json={"id": f"guest{number}"}).json())
        value(tentbox.api("POST", f"{path}/save").json())
        value(tentbox.api("DELETE", path).json())
        answered.guests.append(f"guest{number}")

    return test_row, live_row, turn, publish, turn_and_undo, come_and_go


@contextlib.contextmanager
def repeating(loads):
    """Gives a function that raises if one of them has failed."""
    enough = threading.Event()

    def repeat(load):
        for number in itertools.count():
            load(number)
            if enough.wait(0.05):
                return

    with ThreadPoolExecutor(len(loads)) as threads:
        running = [threads.submit(repeat, load) for load in loads]
        try:
            yield lambda: [one.result() for one in running if one.done()]
        finally:
            enough.set()
    for one in running:
        one.result()


def check_history(app):
    """Every point has its files, and every turn its points. Gives the ids of both."""
    points = [point["id"] for point in value(app.call("GET", "/history?limit=1000"))]
    for point in points:
        value(app.call("GET", "/diff", params={"a": point}))
    listed = value(app.call("GET", "/turns?limit=1000"))
    assert {turn[end] for turn in listed for end in ("before", "after")} <= {*points, None}
    texts = {path.read_text() for name in twins(0) if (path := app.project / name).exists()}
    assert len(texts) == 1, "The backup caught half of an edit."
    return points, [turn["id"] for turn in listed]


def check_restored(tentbox, answered):
    ids = {info["id"] for info in value(tentbox.api("GET", "/workspaces").json())}
    assert ids.isdisjoint(answered.guests)
    assert ids == {path.name for path in tentbox.home.glob("[a-z]*") if path.is_dir()}
    shop, lab = tentbox.workspace("shop"), tentbox.workspace("lab")

    for live, rows in ((False, answered.test_rows), (True, answered.live_rows)):
        found = sorted(map(int, all_rows(shop, live=live)))
        assert found == list(range(len(found)))
        assert len(found) >= len(rows)
    points, turn_ids = check_history(shop)
    assert set(points) >= set(answered.points)
    assert set(turn_ids) >= set(answered.turns)
    assert value(shop.call("GET", "/env?live=true")) == {"MODE": "live"}
    assert [one["name"] for one in value(shop.call("GET", "/secret?live=true"))] == ["TOKEN"]

    releases = value(shop.call("GET", "/releases?limit=1000"))
    assert {release["version"] for release in releases} >= set(answered.releases[-2:])
    page = tentbox.visit(shop.info["live_url"]).text
    add_live(shop, "The live tables are this release's.", page.split("<h1>")[1].split("<")[0])
    assert "<h1>" in shop.get().text

    # A turn that the backup caught is undone with its data, and an undo goes on by itself.
    eventually(lambda: lab.call("POST", "/back", json={"point": 1})["ok"] or lab.info["turn"])
    for caught in [one for one in turns(lab) if one["state"] != "undone"]:
        assert caught["id"] not in answered.undos
        assert undo(lab, caught, data="back")["data"] == "back"
    assert all_rows(lab, live=False) == ["from the start"]
    check_history(lab)


@pytest.mark.parametrize(
    ("publishes", "restores"),
    [(1, 1), pytest.param(8, 12, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])],
)
def test_a_backup_under_load_holds_every_workspace_point_turn_and_row_on_both_sides(
    images, tmp_path, publishes, restores
):
    answered, taken = Answered(), []
    with Orchestrator(tmp_path / "home", config=CONFIG) as tentbox:
        shop, lab = (tentbox.create(PROJECT | twins(-1), id=id) for id in ("shop", "lab"))
        by_hand(lab, "from the start")
        value(shop.call("POST", "/env/set", json={"values": {"MODE": "live"}, "live": True}))
        value(
            shop.call(
                "POST", "/secret/set", json={"name": "TOKEN", "value": "s" * 20, "live": True}
            )
        )
        shop.save({"index.html": "<h1>notes</h1>"})
        answered.releases.append(value(shop.call("POST", "/publish"))["version"])

        with repeating(loads_on(tentbox, answered, publishes)) as check_the_loads:
            while not taken or len(taken[-1][1].releases) <= publishes or len(taken) < restores:
                check_the_loads()
                file, before = tmp_path / f"{len(taken)}.tar", answered.copy()
                assert tentbox.run("backup", file, "--json").json["value"]["findings"] == []
                if all(vars(before).values()):
                    taken.append((file, before))

    for file, before in taken[:: -max(len(taken) // restores, 1)][:restores]:
        home = tmp_path / f"restored-{file.stem}"
        run_tentbox("restore", file, "--home", home, check=True)
        with Orchestrator(home) as restored:
            check_restored(restored, before)
