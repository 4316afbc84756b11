"""A call that a restart cut short is made again, and takes effect exactly once."""

import json

import pytest
import trio

from orchestrator import open_workspaces
from orchestrator.turns.tools import Toolbox
from tests.support.orchestrator import write_files
from tests.tools.folder_site import KeptNotes, KilledError
from tests.tools.shop import SHOP

BEFORE = {"a": b"one"}
CHANGES = {
    "write": ({"path": "a", "text": "two"}, "Replaced a (3 bytes).", {"a": b"two"}),
    "edit": (
        {"path": "a", "old": "one", "new": "one more"},
        "Edited a at line 1.",
        {"a": b"one more"},
    ),
    "remove": ({"path": "a"}, "Removed a.", {}),
    "rename": ({"path": "a", "to": "b/c"}, "Renamed a to b/c.", {"b/c": b"one"}),
}


def killed_after(edits, site, tool, arguments):
    """The notes as the restart finds them."""

    def kill():
        if site.edits == edits:
            raise KilledError

    write_files(site.project, BEFORE)
    notes, site.before_edit = KeptNotes(), kill
    try:
        site.call(tool, arguments, notes)
    except KilledError:
        assert site.edits == edits
    site.before_edit = lambda: None
    return notes.after_a_restart()


@pytest.mark.parametrize(
    ("tool", "edits"), [*((t, n) for t in CHANGES for n in (0, 1)), ("rename", 2)]
)
def test_a_change_of_files_happens_once_with_the_same_answer(site, tool, edits):
    arguments, said, after = CHANGES[tool]
    notes = killed_after(edits, site, tool, arguments)
    assert notes.earlier
    assert b"one" in site.files().values() or site.files() == after
    for _ in "twice":
        answer = site.call(tool, arguments, notes := notes.after_a_restart())
        assert (answer.text, answer.failed, site.files()) == (said, False, after)
    assert site.edits == (2 if tool == "rename" else 1)


@pytest.mark.parametrize("edits", [0, 1])
@pytest.mark.parametrize("tool", CHANGES)
def test_what_a_person_saved_during_the_restart_is_kept(site, tool, edits):
    notes = killed_after(edits, site, tool, CHANGES[tool][0])
    write_files(site.project, {"a": "one, by hand"})
    files = site.files()
    answer = site.call(tool, CHANGES[tool][0], notes)
    assert answer.failed
    assert "A restart cut this call short" in answer.text
    assert site.files() == files


async def test_a_stop_leaves_no_half_of_a_rename(site):
    write_files(site.project, BEFORE)
    with trio.CancelScope() as turn:
        site.before_edit = lambda: site.edits == 1 and turn.cancel()
        await Toolbox(site).call("rename", {"path": "a", "to": "b"})
    assert turn.cancel_called
    assert site.files() == {"b": b"one"}


@pytest.mark.slow
async def test_no_change_action_or_eval_runs_twice(images, tmp_path):
    async with open_workspaces(tmp_path / "home", port=0, boxes={"warm": 0}) as workspaces:
        await workspaces.create("shop", from_dir=write_files(tmp_path / "shop", SHOP))
        call = Toolbox(await workspaces._get("shop", None)).call

        async def killed_before(*use):
            with pytest.raises(KilledError):
                await call(*use, notes := KeptNotes(killed_once_kept=True))
            return await call(*use, notes.after_a_restart())

        async def killed_after(*use):
            first = await call(*use, notes := KeptNotes())
            assert not first.failed, first.text
            return await call(*use, notes.after_a_restart())

        sign = ("run", {"name": "sign", "input": {"body": "Hi"}, "as": "ann"})
        assert json.loads((await killed_before(*sign)).text)["body"] == "Hi"
        assert (await workspaces.rows("shop", "notes")).total == 1
        again = await killed_after(*sign)
        assert not again.failed
        assert "counts as done" in again.text
        assert (await workspaces.rows("shop", "notes")).total == 2

        count = ("eval", {"source": "window.runs = (window.runs ?? 0) + 1"})
        for use in (("run", {"name": "greet"}), count):
            for killed in (killed_before, killed_after):
                answer = await killed(*use)
                assert answer.failed
                assert "It may have taken effect, and was not run again" in answer.text
        assert len(await workspaces.mail("shop")) == 1
        assert await workspaces.eval("shop", "window.runs") == "1"

        reads = {
            "run": {"name": "me"},
            "rows": {"table": "notes"},
            "read": {"path": "tent.ts"},
            "search": {"text": "a"},
        }
        for tool in (*reads, "map", "check", "logs", "shot", "history", "docs"):
            answer = await call(tool, reads.get(tool), notes := KeptNotes())
            assert (answer.failed, notes.kept) == (False, None), answer.text
