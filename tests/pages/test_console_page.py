"""The operator's console, in a browser."""

from urllib.parse import urljoin

import pytest

from tests.support.pages import MARKUP, expect, link_to


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create({"index.html": "<h1>Hello</h1>"}, id="console-camp")
    yield app
    app.rm()


def row_of(page, id):
    return page.get_by_role("row").filter(has=page.get_by_label(f"Logs of {id}", exact=True))


def open_with(page, tentbox, workspaces):
    """The console of a host that has these workspaces, which the caller may change."""
    overview = {"ok": True, "value": {"workspaces": workspaces, "boxes": []}}
    page.route("**/console/overview", lambda route: route.fulfill(json=overview))
    page.goto(link_to(tentbox))


def test_without_a_link_the_console_says_how_to_get_one(page, tentbox, app):
    link = link_to(tentbox)
    page.goto(urljoin(link, "/"))
    expect(page.get_by_role("main")).to_contain_text("Run tentbox console")
    page.goto(link)
    expect(page).to_have_url(urljoin(link, "/"))
    page.reload()
    expect(row_of(page, app.id)).to_be_visible()
    stale = {"authorization": "Bearer stale", "content-type": "application/json"}
    page.route("**/_t/console/*", lambda route: route.continue_(headers=stale))
    expect(page.get_by_role("main")).to_contain_text("This session has expired")


def test_a_workspace_is_put_to_sleep_and_woken_by_keyboard(page, tentbox, app):
    page.goto(link_to(tentbox))
    row = row_of(page, app.id)
    expect(row).to_be_visible()
    app.build()
    page.keyboard.press("/")
    page.keyboard.type("console-camp")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(row).to_contain_text("Awake")
    expect(row.get_by_role("listitem")).to_contain_text(["MB"])
    for key in ["Tab"] * 8 + ["Enter"]:
        page.keyboard.press(key)
    wake = page.get_by_role("button", name=f"Wake {app.id}")
    expect(wake).to_be_enabled()
    assert app.boxes() == []
    page.keyboard.press("Enter")
    expect(row).to_contain_text("Awake")
    expect(page.get_by_role("button", name=f"Sleep {app.id}")).to_be_focused()


def test_the_playground_and_the_preview_open_in_new_tabs(page, tentbox, app):
    page.goto(link_to(tentbox))
    with page.context.expect_page() as playground:
        page.get_by_label(f"Playground of {app.id}").click()
    expect(playground.value.get_by_role("textbox", name="Code")).to_have_text("<h1>Hello</h1>")
    with page.context.expect_page() as preview:
        page.get_by_label(f"Open the preview of {app.id}").click()
    expect(preview.value.locator("h1")).to_have_text("Hello")


def test_a_broken_workspace_shows_its_html_as_text_and_is_removed_once_confirmed(page, tentbox):
    script = '<script type="module" src="/main.js"></script>'
    app = tentbox.create({"index.html": script, "main.js": f"import './{MARKUP}.js'"})
    page.goto(link_to(tentbox))
    page.get_by_role("button", name="Failing").click()
    expect(row_of(page, app.id)).to_contain_text(MARKUP)
    page.get_by_label(f"Logs of {app.id}", exact=True).press("Enter")
    expect(page.get_by_role("list", name="Findings")).to_contain_text(MARKUP)
    expect(page.get_by_role("log", name="Log")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    for key in ("Escape", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text(f"Remove {app.id}?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert app.call("GET")["ok"]
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(row_of(page, app.id)).to_have_count(0)
    assert app.call("GET")["error"]["code"] == "T0001"


def test_an_empty_host_says_how_to_begin_and_a_lost_connection_is_told(page, tentbox):
    open_with(page, tentbox, [])
    expect(page.get_by_text("tentbox create")).to_be_visible()
    page.route("**/console/overview", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("The connection to Tentbox is lost")


@pytest.mark.slow
def test_polling_a_thousand_workspaces_moves_no_focus_selection_or_scroll(page, tentbox, app):
    info = app.info
    workspaces = [info | {"id": f"w{n:04}", "title": f"Number {n}"} for n in range(1000)]
    open_with(page, tentbox, workspaces)
    page.get_by_role("button", name="Show more (900 workspaces left)").click()
    page.keyboard.press("ArrowDown")
    page.evaluate("getSelection().selectAllChildren(document.activeElement.closest('tr').cells[0])")
    look = "[scrollY, document.activeElement.ariaLabel, getSelection().toString()]"
    before = page.evaluate(look)
    assert before[1] == "Playground of w0101"

    workspaces[101]["state"] = "building"
    workspaces[102]["title"] = MARKUP
    expect(page.get_by_text(MARKUP)).to_be_attached()
    assert page.evaluate(look) == before
    page.get_by_label("Filter").fill("number 999")
    expect(page.locator("tbody strong")).to_have_text(["Number 999"])
