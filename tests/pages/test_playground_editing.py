"""Files, the editor and saving, in a person's browser."""

import pytest

from tests.support.pages import MARKUP, Playground, expect


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create({"index.html": "<h1>Hello</h1>", "photo.bin": b"\xff\xfe\x00"})
    app.share()
    yield app
    app.rm()


def test_a_save_by_keyboard_changes_the_output(playground):
    expect(playground.output.locator("h1")).to_have_text("Hello")
    assert "token" not in playground.page.url
    playground.choose("Go to: Editor")
    playground.press("Control+a")
    playground.type("<h1>Changed</h1>")
    playground.press("Control+s")
    expect(playground.output.locator("h1")).to_have_text("Changed")
    playground.expect_saved("index.html", "<h1>Changed</h1>")


def test_a_save_keeps_the_bom_and_each_lines_ending(playground):
    cases = {
        "\ufeffa\r\nb\r\nc\r\nd": "\ufeffa\r\nb🏕\r\nnew\r\nc\r\nd!",
        "a\nb\nc\nd": "a\nb🏕\nnew\nc\nd!",
        "a\r\nb\nc\rd\r\ne\r\nf\ng": "a\r\nb🏕\nnew\r\nc\rd\r\ne\r\nf\ng!",
    }
    for number, (before, after) in enumerate(cases.items()):
        playground.edit(f"endings{number}.txt", before)
        playground.press("ArrowDown", "End")
        playground.type("🏕")
        playground.press("Enter", "n", "e", "w", "Control+End", "!", "Control+s")
        playground.expect_saved(f"endings{number}.txt", after)


def test_an_untouched_file_follows_outside_edits_and_keeps_the_cursor(playground, app):
    playground.edit("follow.txt", "one\ntwo")
    playground.press("ArrowDown", "ArrowRight")
    app.save({"follow.txt": "zero\none\ntwo\nthree"})
    playground.expect_lines("zero", "one", "two", "three")
    playground.press("-", "Control+s")
    playground.expect_saved("follow.txt", "zero\none\nt-wo\nthree")


def test_a_save_over_an_edit_that_the_page_never_heard_of_is_refused(playground, app):
    playground.edit("unheard.txt", "old")
    playground.type("mine ")
    app.unshare()
    try:
        expect(playground.button("Not shared")).to_be_visible()
        app.save({"unheard.txt": "theirs"})
        playground.press("Control+s")
        expect(playground.notices).to_contain_text("Not saved")
        playground.expect_lines("mine old")
        assert (app.project / "unheard.txt").read_text() == "theirs"
        playground.button("Save mine over it").press("Enter")
        playground.expect_saved("unheard.txt", "mine old")
    finally:
        app.share()


def test_a_person_compares_takes_the_other_version_and_can_undo_that(playground, app):
    playground.edit("conflict.txt", "old")
    playground.type("mine ")
    app.save({"conflict.txt": "theirs"})
    playground.button("Compare").click()
    expect(playground.code).to_contain_text("theirsmine old")
    app.save({"conflict.txt": "newest"})
    expect(playground.code).to_contain_text("newestmine old")
    playground.button("Use theirs").click()
    expect(playground.code).to_have_text("newest")
    playground.expect_saved("conflict.txt", "newest")
    playground.press("Control+z")
    playground.expect_lines("mine old")


def test_unsaved_edits_outlast_another_file_a_reload_and_their_files_removal(playground, app):
    playground.edit("draft.txt", "old")
    playground.type("mine ")
    playground.file("index.html").click()
    expect(playground.code).to_contain_text("<h1>")
    playground.file("draft.txt").click()
    playground.expect_lines("mine old")
    app.save({"draft.txt": None})
    playground.page.reload()
    playground.expect_lines("mine old")
    expect(playground.file("draft.txt")).to_have_accessible_description("Unsaved")
    playground.button("Save it again").click()
    playground.expect_saved("draft.txt", "mine old")


def test_a_file_is_made_renamed_and_deleted_by_keyboard(playground, app):
    playground.choose("File: New")
    playground.type("index.html")
    playground.press("Enter")
    expect(playground.dialog).to_contain_text("index.html already exists")
    playground.press("Control+a")
    playground.type("made/first.txt")
    playground.press("Enter")
    playground.expect_editing("made/first.txt")
    playground.type("kept")

    expect(playground.file("first.txt")).to_be_visible()
    playground.choose("Go to: Files")
    playground.press("F2")
    playground.type("second.txt")
    playground.press("Enter")
    expect(playground.dialog).to_be_hidden()
    playground.press("Control+s")
    playground.expect_saved("made/second.txt", "kept")
    assert not (app.project / "made/first.txt").exists()

    expect(playground.tree).to_be_focused()
    playground.press("Delete", "Tab", "Enter")
    expect(playground.file("second.txt")).to_be_hidden()
    expect(playground.dialog).to_be_hidden()
    assert not (app.project / "made/second.txt").exists()


def test_the_keyboard_gets_out_of_the_editor_and_a_binary_file_is_not_opened(playground):
    playground.choose("Go to: Editor")
    playground.press("Escape", "Tab")
    expect(playground.page.get_by_role("separator", name="Width of the output")).to_be_focused()
    playground.choose("photo.bin")
    expect(playground.editor).to_contain_text("This file cannot be edited here")


def test_a_file_name_and_a_title_that_hold_html_stay_text(playground, app):
    playground.edit(f"{MARKUP}.txt", MARKUP)
    playground.choose("Workspace: Rename")
    playground.type(MARKUP)
    playground.press("Enter")
    expect(playground.page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert app.info["title"] == MARKUP
    assert playground.page.locator("img[src=x]").count() == 0


@pytest.mark.slow
def test_a_tree_of_thousands_of_files_draws_only_those_in_sight(page, app):
    paths = ["index.html", *(f"many/{number:05}.txt" for number in range(19_000))]
    page.route(
        "**/playground/files", lambda route: route.fulfill(json={"ok": True, "value": paths})
    )
    playground = Playground(page, app)
    playground.tree.focus()
    playground.press("Home", "ArrowRight", "End", "ArrowUp")
    expect(playground.file("18999.txt")).to_be_in_viewport()
    assert playground.tree.get_by_role("treeitem").count() < 100
    playground.press("ArrowLeft", "ArrowLeft")
    expect(playground.tree.get_by_role("treeitem")).to_have_text(["many", "index.html"])


def test_a_narrow_screen_shows_one_pane_at_a_time(playground):
    playground.page.set_viewport_size({"width": 380, "height": 640})
    expect(playground.output.locator("h1")).to_be_visible()
    playground.button("Files").click()
    playground.file("index.html").click()
    expect(playground.code).to_be_in_viewport()
    expect(playground.tree).to_be_hidden()
    assert playground.page.evaluate("document.body.scrollWidth") == 380
