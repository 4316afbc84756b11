"""Publishing and going back while visitors come, and releases that must never go live."""

import pytest

from tests.publishing.notebook import (
    SERVER,
    TAGS,
    Visitors,
    bodies,
    call,
    edition,
    files_below,
    live_boxes,
    points,
    publish,
    releases,
    script_of,
    served,
    tent,
    visit,
)
from tests.support.orchestrator import eventually

# It listens, writes, and then finds that it cannot go on with the new tables.
DIES_LATE = """import { envOf } from 'tent'
const { db }: any = envOf(new Request('http://localhost/'))
db.notes.add({ body: 'by a release on trial' }).then(async () => {
  const rows = await db.notes.list()
  throw new Error(`cannot bear ${rows.map((row: any) => row.mood).join(' and ')}`)
})
export default { fetch: () => new Response('server dying') }
"""


def effects(published):
    return [
        (one["kind"], one["name"], one["rows"], one["needs_accepting"])
        for one in published["impact"]
    ]


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "plan", ["pb", pytest.param("ppppb" * 5, marks=pytest.mark.slow, id="20 and 5")]
)
def test_under_load_no_request_fails_and_no_answered_write_is_lost(start_tentbox, plan):
    tentbox = start_tentbox("boxes.warm = 0\nreleases_kept = 2\npoints_kept = 1")
    app = tentbox.create(edition("e0"))
    stack, columns = [("e0", publish(app)["version"])], []
    first_script = script_of(visit(app).text)
    with Visitors(app).visiting() as visitors:
        for number, step in enumerate(plan, 1):
            if step == "p":
                columns += [f"c{number}"] * (number % 2)  # Every other one changes the table.
                published = publish(app, edition(f"e{number}", columns=columns))
                assert published.get("previous") == stack[-1][1], published
                stack.append((f"e{number}", published["version"]))
            else:
                stack.pop()
                assert publish(app, back=True).get("version") == stack[-1][1]
            assert served(app) == stack[-1][0]
            eventually(lambda: visitors.failures or f"server {stack[-1][0]}" in visitors.editions)
            if number == 1:
                assert "script e0" in visit(app, first_script).text

        def set_env(**values):
            return app.call("POST", "/env/set", json={"values": values, "live": True})

        assert set_env(GREETING="new")["ok"]
        assert "BROKEN is set" in set_env(BROKEN="1", GREETING="newer")["error"]["message"]
        assert app.call("GET", "/env?live=true")["value"] == {"GREETING": "new"}
        assert visit(app, "/env").json() == {"greeting": "new"}
    assert visitors.failures == []
    assert sorted(bodies(app)) == sorted(visitors.written)
    assert len(visitors.written) > 10 * len(plan)

    listed = releases(app)
    assert [one["is_live"] for one in listed] == [False] * len(plan) + [True]
    for _ in range(3):
        app.call("POST", "/save")
    kept = [point["id"] for point in points(app)]
    assert listed[-1]["point"] in kept
    assert len(kept) <= 4
    folder = app.project.with_name("live")
    assert 1 < len(list(folder.glob("snapshots/*"))) <= 4
    assert len(list(folder.glob("bundles/*.json"))) <= 6  # 3 of them for the pages still open
    eventually(lambda: len(live_boxes(app)) == 1)


def test_what_fails_or_hides_data_unasked_leaves_the_old_version_on_unharmed_data(tentbox):
    app = tentbox.create(edition("one", more=TAGS))
    first = publish(app)
    assert effects(first) == [("added", "notes", 0, False), ("added", "tags", 0, False)]
    assert call(app, "add", body="a")["ok"] and call(app, "tag")["ok"]  # noqa: PT018
    folder = app.project.with_name("live")
    before = releases(app), files_below(folder)

    def refused(files, **options):
        error = publish(app, files, **options)
        assert (served(app), bodies(app), bodies(app, "tags")) == ("one", ["a"], ["a"])
        assert (releases(app), files_below(folder)) == before
        assert not folder.with_name("candidate").exists()
        eventually(lambda: len(live_boxes(app)) == 1)
        return error

    error = refused({"main.ts": "export const count: number = 'one'"})
    assert (error["code"], error["findings"][0]["where"]["file"]) == ("T9101", "main.ts")
    error = refused(edition("two", more=TAGS, columns=["mood"]) | {"server.ts": DIES_LATE})
    assert (error["code"], "cannot bear mood and mood" in error["message"]) == ("T0016", True)
    assert refused(edition("two"), accept_impact=True)["code"] == "T2003"

    made = len(points(app))
    dry = refused(edition("two", removed=["tags"], columns=["mood"]), dry_run=True)
    assert effects(dry) == [("added", "notes.mood", 1, False), ("hidden", "tags", 1, True)]
    assert (dry["point"], dry["previous"], len(points(app))) == (None, first["version"], made)
    error = refused({})
    assert error["code"] == "T9103"
    assert [one["message"] for one in error["findings"]] == [dry["impact"][1]["words"]]

    second = publish(app, accept_impact=True)
    assert (second["version"], second["impact"]) == (dry["version"], dry["impact"])
    assert served(app) == "two"
    foreseen = publish(app, back=True, dry_run=True)
    assert effects(foreseen) == [("hidden", "notes.mood", 1, False), ("returned", "tags", 1, False)]
    assert served(app) == "two"
    assert publish(app, back=True)["impact"] == foreseen["impact"]
    assert (served(app), bodies(app), bodies(app, "tags")) == ("one", ["a"], ["a"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("server", "code"),
    [
        ("throw new Error('at once')\nexport {}", "T0016"),
        ("export {}", "T0018"),
        ("export default {", "T9101"),
    ],
)
def test_a_first_release_that_does_not_start_publishes_nothing(tentbox, server, code):
    app = tentbox.create({"server.ts": server, "tent.ts": tent()})
    assert publish(app)["code"] == code
    assert (visit(app).status_code, releases(app), app.info["live_version"]) == (404, [], None)
    assert not app.project.with_name("live").joinpath("store.db").exists()
    assert publish(app, {"server.ts": SERVER.format(edition="mended")})["previous"] is None
    assert visit(app, "/api").text == "server mended"


def test_without_lazy_a_live_room_starts_by_itself_and_stays_up(start_tentbox):
    tentbox = start_tentbox("boxes.warm = 0\nlazy = false\npause_after = 0.2\nsleep_after = 1")
    app = tentbox.create({"server.js": "export default { fetch: () => new Response('up') }"})
    version = publish(app)["version"]
    again = publish(app)
    assert (again["version"], again["previous"], len(releases(app))) == (version, version, 1)
    tentbox.stop()
    tentbox.start()
    (room,) = eventually(lambda: [one for one in live_boxes(app) if one["state"] == "running"])
    assert app.get().text == "up"
    eventually(lambda: app.boxes() == [room])  # The preview's came later, and has gone to sleep.
    assert visit(app).text == "up"
