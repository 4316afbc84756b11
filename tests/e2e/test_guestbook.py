"""The guestbook template, as its visitors use it."""

import shlex
import subprocess

import pytest

from tests.support.orchestrator import PATIENCE, Orchestrator, containers_of, eventually
from tests.support.pages import MARKUP, expect


class Visitor:
    def __init__(self, profile, url):
        self.page = page = profile.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.goto(url)
        page.evaluate("window.isFirstLoad = true")

    def sign(self, note):
        self.page.get_by_label("Your note").fill(note)
        self.page.get_by_role("button", name="Sign").click()

    def sees(self, *notes):
        """The newest first."""
        expect(self.page.locator("#notes li p")).to_have_text(list(notes))

    @property
    def has_reloaded(self):
        return not self.page.evaluate("window.isFirstLoad")


@pytest.fixture(scope="module")
def book(images, tmp_path_factory):
    home = tmp_path_factory.mktemp("guestbook") / "home"
    with Orchestrator(home, config="boxes.warm = 0") as tentbox:
        tentbox.run("create", "book", "--template", "guestbook", check=True)
        yield tentbox.workspace("book")


@pytest.fixture(scope="module")
def newcomer(chromium, book):
    with chromium.new_context() as profile:
        yield Visitor(profile, book.url)


@pytest.fixture(scope="module")
def ada(chromium, book, newcomer):
    """Signed in by the very command that the page shows."""
    program, *arguments = shlex.split(newcomer.page.inner_text("#sign-in code"))
    assert (program, *arguments) == ("tentbox", "url", "book", "--as", "ada")
    with chromium.new_context() as profile:
        yield Visitor(profile, book.orchestrator.run(*arguments, check=True).stdout.strip())


def stored(book):
    return [note["body"] for note in book.invoke("latest")["value"]]


def test_it_passes_its_check_and_needs_no_download(book):
    assert book.findings == []
    checked = book.orchestrator.run("check", "book", "--json")
    assert checked.exit == 0, checked
    assert book.findings == []
    assert "install" not in book.log.lower()


def test_one_page_signs_and_the_other_shows_it_as_text_without_a_reload(book, newcomer, ada):
    earlier = stored(book)
    expect(newcomer.page.get_by_role("region", name="Notes")).not_to_contain_text("Loading")
    assert newcomer.page.locator("form").count() == 0
    ada.sign(MARKUP)
    for visitor in (newcomer, ada):
        visitor.sees(MARKUP, *earlier)
        expect(visitor.page.locator("#notes li strong").first).to_have_text("ada")
        assert (visitor.page.locator("img").count(), visitor.errors) == (0, [])
        assert not visitor.has_reloaded
    expect(ada.page.get_by_label("Your note")).to_have_value("")


def test_a_refused_note_stays_in_its_field_with_the_reason(book, ada):
    earlier = stored(book)
    ada.sign("  ")
    expect(ada.page.get_by_role("alert")).to_have_text("Write something first.")
    expect(ada.page.get_by_label("Your note")).to_have_value("  ")
    assert book.invoke("sign", {"body": "Who?"})["error"]["code"] == "T3101"
    assert stored(book) == earlier


def test_the_rows_outlive_all_else_and_the_open_page_goes_on_following(book, newcomer, ada):
    tentbox, notes = book.orchestrator, stored(book)

    def sign_after(what):
        ada.sign(what)
        notes.insert(0, what)
        newcomer.sees(*notes)
        expect(ada.page.get_by_label("Your note")).to_have_value("")

    sign_after("nothing")
    assert book.sleep()["ok"]
    assert book.boxes() == []
    sign_after("sleep")

    [room] = [one for one in containers_of(tentbox.home) if one["Labels"]["tentbox.kind"] == "room"]
    subprocess.run(["docker", "kill", room["Id"]], capture_output=True, check=True)
    eventually(lambda: "room" not in book.states())
    sign_after("a killed room")

    tentbox.kill()
    tentbox.start(tentbox.port)
    sign_after("kill -9")
    assert not newcomer.has_reloaded

    source = (book.project / "src/App.tsx").read_text()
    book.save({"src/App.tsx": source.replace("<h1>Guestbook", "<h1>Visitors")})
    assert book.build()["ok"]
    for visitor in (newcomer, ada):
        expect(visitor.page.get_by_role("heading", level=1)).to_have_text("Visitors")
    sign_after("a rebuild")
    assert newcomer.errors == ada.errors == []
