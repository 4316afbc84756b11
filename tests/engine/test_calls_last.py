"""Changes under way while rooms and the orchestrator are killed, and versions take over."""

import itertools
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.orchestrator import eventually

DEFINITIONS = """
import { anyone, change, number, project, refuse, table, text } from 'tent'

export const halves = table('halves', { columns: { pair: number(), MORE } })
export const addPair = change('addPair', {
  access: anyone,
  input: { pair: number() },
  async run({ db, input }) {
    await db.halves.add(input)
    await new Promise((resolve) => setTimeout(resolve, 20))
    await db.halves.add(input)
    if (input.pair % 5 === 0) refuse('Not this one.')
  },
})
export default project({ name: 'pairs' })
"""


def with_columns(count):
    more = ", ".join(f"extra{number}: text({{ default: 'x' }})" for number in range(count))
    return {"tent.ts": DEFINITIONS.replace("MORE", more)}


def all_pairs(app):
    pairs, after = [], {}
    while True:
        page = app.call("GET", "/rows", params={"table": "halves", "limit": 1000, **after})["value"]
        pairs += [row["pair"] for row in page["rows"]]
        if not page["next"]:
            return pairs
        after = {"after": page["next"]}


@pytest.mark.parametrize("rounds", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_no_answered_change_is_lost_and_no_failed_one_leaves_a_trace(start_tentbox, rounds):
    tentbox = start_tentbox()
    app = tentbox.create(with_columns(0))
    numbers, outcomes, enough = itertools.count(1), {}, threading.Event()

    def write():
        while not enough.is_set():
            pair = next(numbers)
            try:
                answer = app.get("/_t/call/addPair", method="POST", json={"pair": pair}).json()
                outcomes[pair] = "made" if answer["ok"] else answer["error"]["code"]
            except httpx.TransportError:
                outcomes[pair] = "unanswered"
                enough.wait(0.05)

    def until_more_are_made():
        since = next(numbers)
        eventually(lambda: [outcomes.get(n) for n in range(since, next(numbers))].count("made") > 5)
        return since

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write) for _ in range(3)]
        try:
            for number in range(1, rounds + 1):
                until_more_are_made()
                began = until_more_are_made()
                app.save(with_columns(number))
                assert app.build()["ok"]
                ended = until_more_are_made()
                assert {outcomes.get(n) for n in range(began, ended)} <= {"made", "T0029", None}

                (room,) = eventually(lambda: len(rooms := app.boxes("room")) == 1 and rooms)
                subprocess.run(["docker", "kill", room["id"]], check=True, capture_output=True)
                until_more_are_made()
                app.sleep()
                until_more_are_made()
                tentbox.kill()
                tentbox.start()
            until_more_are_made()
        finally:
            enough.set()
    for writer in writers:
        writer.result()

    pairs = all_pairs(app)
    assert pairs[::2] == pairs[1::2]
    made = {pair for pair, outcome in outcomes.items() if outcome == "made"}
    unanswered = {pair for pair, outcome in outcomes.items() if outcome == "unanswered"}
    assert made <= set(pairs) <= made | unanswered
    assert {"T0029", "T0016", "unanswered"} <= set(outcomes.values())


def test_a_build_brings_back_a_store_that_is_ahead_of_its_version(tentbox):
    """As a crash between a table change and its record leaves it."""
    with_table = "export const spare = table('spare', { columns: {} })"
    fill = (
        "export const fill = change('fill', { access: anyone, run: ({ db }) => db.spare.add({}) })"
    )
    files = {"tent.ts": f"{with_columns(0)['tent.ts']}{with_table}\n{fill}"}
    app, ahead = tentbox.create(files), tentbox.create(files)
    ahead.save(with_columns(0))
    assert ahead.build()["ok"]
    for one in (app, ahead):
        one.sleep()
    shutil.copy(tentbox.home / ahead.id / "data/store.db", tentbox.home / app.id / "data/store.db")
    assert app.invoke("fill")["error"]["code"] == "T0025"
    assert app.build()["ok"]
    assert app.invoke("fill")["ok"]
