"""Publishing from the playground, and what the console shows of it, in a browser."""

import pytest

from tests.support.definitions import IMPORTS
from tests.support.pages import MARKUP, expect, link_to

NOTES = """
export const notes = table('notes', { columns: { %s } })
export const add = change('add', { access: anyone, run: ({ db }) => db.notes.add({ %s }) })
export default project({ removed: [%s] })
"""
WITH_MOOD = IMPORTS + NOTES % ("body: text(), mood: text()", "body: 'Hi', mood: 'fine'", "")
WITHOUT_MOOD = IMPORTS + NOTES % ("body: text()", "body: 'Hi'", "'notes.mood'")
NEVER_THE_SAME = """
const stamp = { name: 'stamp', transformIndexHtml: (html) => `${html}<!-- ${Math.random()} -->` }
export default { plugins: [stamp] }
"""


@pytest.fixture
def app(tentbox):
    app = tentbox.create({"index.html": "<h1>One</h1>", "vite.config.js": NEVER_THE_SAME})
    yield app
    app.rm()


def live_page(app):
    return app.orchestrator.visit(app.info["live_url"]).text


def test_a_person_publishes_by_keyboard_and_the_console_shows_it(playground, page, app):
    dialog = playground.dialog
    playground.code.press("x")
    playground.choose("Workspace: Publish")
    expect(dialog).to_contain_text("Nothing is live yet")
    expect(dialog).to_contain_text("Unsaved edits in 1 file are not published")
    playground.type(MARKUP)
    expect(dialog).to_contain_text("can go live")
    assert app.info["live_version"] is None
    playground.press("Enter")
    expect(dialog).to_contain_text("Published.")
    expect(dialog).to_contain_text(MARKUP)
    expect(dialog.get_by_role("link")).to_have_attribute("href", app.info["live_url"])
    expect(playground.button("Close")).to_be_focused()

    page.goto(link_to(app.orchestrator))
    page.get_by_role("group", name="Show").get_by_role("button", name="Live").click()
    with page.context.expect_page() as live:
        page.get_by_title(f"Open the live side of {app.id}").click()
    expect(live.value.locator("body")).to_have_text("One")


def test_an_impact_must_be_ticked_and_other_files_than_it_was_of_stay_out(playground, page, app):
    effect = {"needs_accepting": True, "words": MARKUP}
    seen = {"version": "0" * 16, "previous": None, "impact": [effect], "findings": []}
    answer = {"ok": True, "value": seen}
    page.route("**/playground/publish", lambda route: route.fulfill(json=answer), times=1)
    dialog, confirm = playground.dialog, playground.dialog.get_by_role("button", name="Publish")
    playground.button("Publish").click()
    expect(dialog.get_by_role("list", name="Impact")).to_have_text(MARKUP)
    confirm.click()
    expect(dialog.get_by_role("checkbox")).to_be_focused()
    playground.press("Space")
    with page.expect_request("**/playground/publish") as sent:
        confirm.click()
    assert sent.value.post_data_json["accept_impact"] is True
    expect(dialog.get_by_role("alert")).to_contain_text("have changed since the dry run")
    assert app.info["live_version"] is None


@pytest.mark.slow
def test_an_impact_is_accepted_for_the_version_shown_and_can_be_taken_back(playground, app):
    dialog, confirm = playground.dialog, playground.dialog.get_by_role("button", name="Publish")
    app.save({"tent.ts": WITH_MOOD})
    first = app.call("POST", "/publish")["value"]
    assert app.orchestrator.visit(f"{first['url']}/_t/call/add", "POST", json={}).json()["ok"]
    app.save({"tent.ts": WITHOUT_MOOD, "index.html": "<h1>Two</h1>"})
    playground.button("Publish").click()
    expect(dialog.get_by_role("list", name="Impact")).to_contain_text("mood")
    app.save({"index.html": "<h1>Three</h1>"})
    dialog.get_by_role("checkbox").check()
    confirm.click()
    expect(dialog.get_by_role("alert")).to_contain_text("have changed since the dry run")
    assert "One" in live_page(app)
    playground.button("Check again").click()
    expect(dialog.get_by_role("checkbox")).not_to_be_checked()
    dialog.get_by_role("checkbox").check()
    confirm.click()
    expect(dialog).to_contain_text("Published.")
    assert "Three" in live_page(app)

    playground.press("Escape", "Enter")
    playground.button("Go back…").click()
    expect(dialog).to_contain_text(f"{first['version']} can go live")
    playground.button("Go back").click()
    expect(dialog).to_contain_text("is live again")
    assert "One" in live_page(app)


def test_a_failed_check_leads_to_its_place_and_a_user_is_told_who_may(playground, page, app):
    app.save({"index.html": '<script type="module" src="/main.js"></script>', "main.js": "let 1"})
    playground.button("Publish").click()
    expect(playground.dialog.get_by_role("alert")).to_contain_text("The check failed")
    playground.dialog.get_by_role("button", name="main.js:1").click()
    playground.expect_editing("main.js")

    asked = {"workspace": app.id, "as": "ada"}
    page.goto(app.orchestrator.api("POST", "/console", json=asked).json()["value"])
    playground.button("Publish").click()
    expect(playground.dialog).to_contain_text(f"tentbox share {app.id} --allow-publish")
    expect(playground.dialog.get_by_role("button")).to_have_text(["Close"])
