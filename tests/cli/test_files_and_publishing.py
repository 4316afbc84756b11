"""The commands for a project's files, its tools and its live side."""

import hashlib
import os

import pytest

from tests.support.orchestrator import tar_of, write_files
from tests.turns.scripted import tent


def test_files_are_written_read_listed_and_unpacked(tentbox, tmp_path):
    here = {"in.tar": tar_of({"index.html": "One", "old": ""}), "a=b.txt": "A", "logo": b"\xff\0"}
    write_files(tmp_path, here | {"big": bytes(6 << 20), "empty.tar": tar_of({"index.html": ""})})

    def run(command, *arguments, **options):
        return tentbox.run(command, "filed", *arguments, cwd=tmp_path, **options)

    run("create", "--archive", "in.tar", check=True)
    app, was = tentbox.workspace("filed"), f"index.html={hashlib.sha256(b'One').hexdigest()}"
    words = ("index.html=-", "./a=b.txt", "img/logo.png=logo", "--rm", "old", "--expect", was)
    written = run("write", *words, "--expect", "a=b.txt=", input="Two \x1b[2J", check=True)
    assert written.stdout == f"Written. Serving version {app.version}.\n"
    assert run("read", "index.html").stdout == "Two \x1b[2J"
    assert run("read", "img/logo.png", "--json").json["value"]["base64"] == "/wA="
    listed = [line.split()[0] for line in run("files").stdout.splitlines()]
    assert listed == ["PATH", "a=b.txt", "img/logo.png", "index.html"]
    assert run("tool", "read", '{"path": "a=b.txt"}', check=True).stdout == "A\n"
    assert run("tool", "read", '{"path": "none"}').exit == 1
    assert "\nread(path" in tentbox.run("tools").stdout

    for arguments, exit, code in [
        (words, 1, "T0025"),
        (["none"], 1, "T0001"),
        (["a=."], 1, "T0022"),
        (["big"], 1, "T0003"),
        (["../out=logo"], 1, "T0002"),
        ([], 2, "T0002"),
        (["a="], 2, "T0002"),
        (["a=-", "b=-"], 2, "T0002"),
        (["logo", "--rm", "logo"], 2, "T0002"),
        (["logo", "--expect", "logo"], 2, "T0002"),
    ]:
        refused = run("write", *arguments, "--json")
        assert (refused.exit, refused.json["error"]["code"]) == (exit, code), arguments

    (tmp_path / "link").symlink_to("big")
    assert tentbox.run("export", "nobody", tmp_path / "link").exit == 1
    assert (tmp_path / "big").stat().st_size == 6 << 20
    run("export", "link", check=True)
    assert (tmp_path / "big").stat().st_size < 1 << 20
    run("unpack", "empty.tar", "--replace", check=True)
    assert [name for name in os.listdir(app.project) if name != ".tentbox"] == ["index.html"]
    assert f":{tentbox.port}\n" in tentbox.run("status").stdout


@pytest.mark.slow
def test_publish_shows_the_impact_before_it_is_accepted(tentbox):
    app = tentbox.create({"index.html": "", "tent.ts": tent("notes")})

    def run(command, *arguments):
        return tentbox.run(command, app.id, *arguments)

    first = run("publish", "-m", "First \x1b[2J")
    live = f"{app.info['live_version']} is live at {app.info['live_url']}"
    assert first.stdout.endswith(f"Version {live}\n")
    assert f"live       {live.replace(' is live', '')}\n" in run("info").stdout
    assert app.info["live_version"] in tentbox.run("ls").stdout
    assert run("call", "add_notes", '{"body": "Kept"}', "--live").exit == 0

    app.save({"tent.ts": tent("others", removed=["notes"])})
    dry = run("publish", "--dry-run").stdout.splitlines()
    (marked,) = (line[2:] for line in dry if line.startswith("! "))
    assert ("notes" in marked, "--accept-impact" in dry[-2]) == (True, True)
    assert dry[-1].startswith("Nothing was changed.")
    refused = run("publish")
    assert (refused.exit, "T9103" in refused.stderr, marked in refused.stderr) == (1, True, True)
    _, row = run("releases").stdout.splitlines()
    assert row.split()[:3] == ["1", app.info["live_version"], "yes"]
    assert "\x1b" not in row
    assert run("unpublish").exit == 0
    assert "live       -\n" in run("info").stdout
