"""A folder is built in a box, served through the door, and answers evals."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.orchestrator import containers_of, eventually, write_files
from tests.support.outside import npm_package

CLICK = """
const button = document.querySelector('button.counter')
button.click()
await new Promise(requestAnimationFrame)
button.textContent
"""


@pytest.fixture(scope="module")
def create_vite(images, tmp_path_factory):
    return npm_package(images, "create-vite@9.4.1", tmp_path_factory.mktemp("npm"))


@pytest.mark.parametrize(
    ("template", "source", "edits"),
    [
        ("react-ts", "src/App.tsx", 2),
        pytest.param("vanilla-ts", "src/main.ts", 5, marks=pytest.mark.slow),
    ],
)
def test_a_vite_template_runs_unchanged_under_dev(
    create_vite, start_tentbox, page, tmp_path, template, source, edits
):
    folder = shutil.copytree(create_vite / f"template-{template}", tmp_path / "My App")
    before = {path.relative_to(folder).parts[0] for path in folder.rglob("*")}
    tentbox = start_tentbox(command=("dev", folder))
    app = tentbox.workspace("my-app")
    # A registry's mirror may lack an optional package.
    assert [one for one in app.findings if "optional package" not in one["message"]] == []
    assert app.check() == {"ok": True, "value": {"version": app.version, "findings": app.findings}}

    failures = []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("response", lambda response: response.status >= 400 and failures.append(response.url))
    page.goto(eventually(lambda: app.url in tentbox.output and app.url))
    expect(page.locator("h1")).to_have_text("Get started")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    assert app.eval_file(CLICK) == '"Count is 1"'
    assert app.eval_file(CLICK) == '"Count is 2"'

    original = (folder / source).read_text()
    for number in range(1, edits + 1):
        app.save({source: original.replace("Get started", f"Edit {number}")})
        assert app.eval_file("document.querySelector('h1').textContent") == f'"Edit {number}"'
    expect(page.locator("h1")).to_have_text(f"Edit {edits}")
    assert failures == []

    tentbox.stop()
    assert containers_of(tentbox.home) == []
    left = {path.name for path in folder.iterdir()} - before - {"📷.png"}
    assert left == {".tentbox", "o.eval.json", "📜.json"}


def test_a_syntax_error_is_a_finding_and_the_last_good_version_stays_up(tentbox, page):
    app = tentbox.create(template="react")
    app.share()
    good, source = app.version, (app.project / "src/App.tsx").read_text()
    page.goto(app.url + "/deep/link")

    app.save({"src/App.tsx": f"\n\nconst <b>broken</b> = ;\n{source}"})
    result = app.eval_file("window.ran = true")
    assert result.startswith("Error: Build failed\nsrc/App.tsx:3:")
    (finding,) = app.findings
    assert (finding["level"], finding["where"]["file"]) == ("error", "src/App.tsx")
    assert finding["where"]["line"] == 3
    assert app.get("/_t/health").json() == {"ok": True, "version": good}
    expect(page.get_by_role("alert")).to_contain_text("src/App.tsx:3:")
    expect(page.locator("#root button")).to_be_visible()

    app.save({"src/App.tsx": f"{source}\ndocument.title = 'Mended'"})
    assert app.eval_file("[document.title, 'ran' in window].join()") == '"Mended,false"'
    expect(page).to_have_title("Mended")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.url == app.url + "/deep/link"


def test_a_failed_first_build_shows_its_findings_until_it_is_mended(tentbox, page):
    app = tentbox.create({})
    app.share()
    assert app.version is None
    assert page.goto(app.url).status == 503
    expect(page.locator("body")).to_contain_text("index.html")
    app.save({"index.html": "<h1>Here now</h1>"})
    expect(page.locator("h1")).to_have_text("Here now")


@pytest.mark.slow
def test_the_playground_frames_the_output(tentbox, page):
    app = tentbox.create(template="server")
    page.goto(app.info["playground"])
    counter = page.frame_locator("iframe").locator("#counter")
    expect(counter).to_contain_text("0")
    counter.click()
    expect(counter).to_contain_text("1")
    assert json.loads(app.eval("(await fetch('/api/count')).json()")) == {"count": 1}


@pytest.mark.slow
def test_dev_picks_up_where_it_was_and_rm_leaves_its_folder(start_tentbox, tmp_path):
    folder = write_files(tmp_path / "site", {"index.html": "<title>One</title>"})
    tentbox = start_tentbox(command=("dev", folder))
    tentbox.stop()
    write_files(folder, {"index.html": "<title>Two</title>", "o.eval.js": "document.title"})
    tentbox.start()
    assert [info["id"] for info in tentbox.run("ls", "--json").json["value"]] == ["site"]
    assert tentbox.workspace("site").result() == '"Two"'
    assert tentbox.workspace("site").rm()["ok"]
    assert (folder / "index.html").read_text() == "<title>Two</title>"


def test_dev_follows_a_folder_that_was_moved_when_given_its_id(start_tentbox, tmp_path):
    folder = write_files(tmp_path / "old", {"index.html": "<h1>Same</h1>"})
    start_tentbox(command=("dev", folder)).stop()
    moved = start_tentbox(command=("dev", folder.rename(tmp_path / "new"), "--id", "old"))
    assert moved.workspace("old").project == tmp_path / "new"
    assert "Same" in moved.workspace("old").get().text
