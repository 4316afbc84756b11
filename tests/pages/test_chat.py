"""The chat in a person's playground, with the ready agent on a scripted model."""

import threading

import pytest

from tests.support.model_server import Call, Fail, ModelServer, Say, in_order
from tests.support.orchestrator import PATIENCE, Orchestrator, eventually
from tests.support.pages import MARKUP, Playground, expect, link_to
from tests.support.playground import Entered

TAG = '<h1 id="name">Camp 🏕️</h1>'
INDEX = f'<meta charset="utf-8">\n{TAG}\n<script type="module" src="/main.js"></script>\n'
FILES = {"index.html": INDEX, "main.js": "// Nothing yet\n"}
NO_TABLES = """import { project, table, change, text, anyone } from 'tent'
export default project()
"""
NOTES = f"""{NO_TABLES}
export const notes = table('notes', {{ columns: {{ body: text() }} }})
export const add = change('add', {{
  access: anyone, run: ({{ db }}) => db.notes.add({{ body: 'x' }}) }})
"""


def write(path, text):
    return Call("write", {"path": path, "text": text})


def once(*calls):
    return in_order(Say(calls=calls), Say("Finished."))


class Chat(Playground):
    def __init__(self, page, app, width=1280):
        page.set_viewport_size({"width": width, "height": 720})
        super().__init__(page, app)
        self.pane = page.get_by_role("region", name="Chat")
        self.message = self.pane.get_by_role("textbox", name="Message")
        self.chip = self.pane.get_by_role("status", name="Pointing at")
        self.turns = self.pane.get_by_role("article")

    def turn(self, title):
        return self.pane.get_by_role("article", name=title, exact=True)

    def send(self, message, ending=None):
        self.message.fill(message)
        self.message.press("Enter")
        turn = self.turn(message)
        expect(turn.locator(".ending")).to_contain_text(ending or "Working")
        expect(self.message).to_have_value("")
        return turn

    def ask_to_undo(self, turn):
        turn.get_by_role("button", name="Undo").press("Enter")
        expect(self.dialog.get_by_role("button", name="Cancel")).to_be_focused()

    def confirm(self):
        self.dialog.get_by_role("button", name="Undo").press("Enter")

    def expect_undone(self, *turns):
        expect(self.dialog).to_have_count(0)
        for turn in turns:
            expect(turn.locator(".ending")).to_contain_text("Undone")
        expect(turns[0]).to_be_focused()


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server
    assert server.refused == []


@pytest.fixture(scope="module")
def staffed(images, model, tmp_path_factory):
    agents = model.toml("builder") + model.toml("thrifty", budget={"calls": 1})
    home = tmp_path_factory.mktemp("staffed") / "home"
    with Orchestrator(home, config=f"boxes.warm = 0\n{agents}") as tentbox:
        yield tentbox


@pytest.fixture
def gate():
    """Holds a script up until the test has seen the turn at work."""
    gate = threading.Event()
    yield gate
    gate.set()


def turns_of(app):
    return app.call("GET", "/turns")["value"]


def test_a_turn_is_pointed_sent_followed_compared_and_undone(page, staffed, model, gate):
    def script(request):
        if request.step:
            gate.wait(PATIENCE)
            return Say(f"Ready, {MARKUP}" if len(request.users) > 1 else "That is all.")
        if len(request.users) > 1:
            return Say(calls=[write("main.js", f"// {MARKUP}\n")])
        edit = Call("edit", {"path": "index.html", "old": "Camp", "new": "Tents"})
        broken = write("main.js", "// one\nimport './gone.js'\n")
        return Say(f"First {MARKUP}", [edit, broken, Call("read", {"path": MARKUP})])

    model.script = script
    app = staffed.create(FILES)
    chat = Chat(page, app)
    expect(chat.pane).to_contain_text("No turns yet")
    heading = chat.output.locator("h1")

    def is_highlighted():
        heading.hover(position={"x": 3, "y": 3})
        return chat.output.locator("tentbox-highlight .label").is_visible()

    chat.choose("Chat: Point at Something")
    eventually(is_highlighted)
    heading.click(position={"x": 3, "y": 3})
    expect(chat.chip).to_have_text("<h1> index.html:2")
    expect(chat.message).to_be_focused()
    expect(chat.button("Inspect")).to_have_attribute("aria-pressed", "false")

    turn = chat.send(f"Rename {MARKUP}")
    expect(chat.chip).to_have_count(0)
    expect(turn.get_by_role("listitem")).to_have_text(
        [
            f"First {MARKUP}",
            "edit index.html",
            "write main.js",
            f"read {MARKUP} failed",
            "Asking the model…",
        ]
    )
    start = INDEX.index(TAG)
    place = f"index.html:{start}-{start + len(TAG.encode('utf-16-le')) // 2 - 1}"
    pointing = f"the tag {place} of the source of the screen index.html"
    eventually(lambda: model.requests[-1].step == 1)
    assert model.requests[-1].message == f"Rename {MARKUP}\n\nThe person points at {pointing}."
    expect(turn).to_contain_text(f"Points at {pointing}")
    expect(chat.code).to_contain_text("Tents")
    unfolded = turn.locator("summary", has_text="write main.js").first
    unfolded.press("Enter")
    expect(turn.get_by_text("import './gone.js'")).to_be_visible()

    gate.set()
    expect(turn.locator(".ending")).to_contain_text("Done in 2 rounds")
    expect(turn).to_contain_text("Round 2: the check passed")
    expect(turn).to_contain_text("Round 1: the check found 1 error")
    expect(turn.locator(".usage")).to_have_text("4 model calls · 400 tokens in · 40 tokens out")
    expect(turn.get_by_text(f"Ready, {MARKUP}")).to_have_count(1)
    expect(turn.get_by_role("list", name="Steps")).to_contain_text("That is all.")
    expect(page.get_by_role("status", name="Turn")).to_contain_text("Done in 2 rounds")
    expect(unfolded).to_be_focused()
    expect(heading).to_contain_text("Tents")

    page.reload()
    turn.get_by_role("list", name="Findings").get_by_role("button", name="main.js:2").click()
    chat.expect_editing("main.js")
    turn.get_by_role("button", name="2 files changed").press("Enter")
    expect(chat.dialog.get_by_role("deletion")).to_have_text([f"-{TAG}", "-// Nothing yet"])
    expect(chat.dialog.get_by_role("insertion").last).to_have_text(f"+// {MARKUP}")
    assert page.locator("img[src=x]").count() == 0
    chat.press("Escape")

    chat.ask_to_undo(turn)
    expect(chat.dialog).to_contain_text("2 files go back")
    expect(chat.dialog.get_by_role("radio")).to_have_count(0)
    chat.press("Enter")
    expect(chat.dialog).to_have_count(0)
    assert [one["state"] for one in turns_of(app)] == ["done"]
    chat.ask_to_undo(turn)
    chat.confirm()
    chat.expect_undone(turn)
    chat.expect_lines("// Nothing yet", "")
    expect(heading).to_contain_text("Camp")


@pytest.mark.slow
def test_anyones_turn_shows_in_the_chat_and_the_console_and_is_stopped(page, staffed, model, gate):
    model.script = lambda request: gate.wait(PATIENCE) and Say("Too late.")
    app = staffed.create(FILES)
    chat, console = Chat(page, app), page.context.new_page()
    app.call("POST", "/turn", json={"agent": "builder", "message": "From outside", "wait": False})
    expect(chat.turn("From outside")).to_contain_text("Asking the model…")
    console.goto(link_to(staffed))
    expect(console.get_by_role("table")).to_contain_text("Turn working")

    chat.message.fill("Mine")
    chat.message.press("Enter")
    expect(chat.pane.get_by_role("alert")).to_contain_text("A turn is working")
    chat.button("Stop").press("Enter")
    expect(chat.turn("From outside")).to_contain_text("Stopped on request")
    expect(chat.turn("From outside")).to_contain_text("Asking the model was cut short")
    expect(chat.message).to_be_focused()
    expect(chat.message).to_have_value("Mine")
    expect(console.get_by_role("table")).not_to_contain_text("Turn working")


@pytest.mark.slow
def test_without_an_agent_it_says_how_to_add_one_and_lists_bracketed_turns(page, tentbox):
    app = tentbox.create({"index.html": "Before"})
    chat = Chat(page, app)
    expect(chat.pane).to_contain_text("[agents.NAME] in tentbox.toml")
    expect(chat.message).to_have_count(0)
    assert app.call("POST", "/turn-begin", json={"message": "By the product"})["ok"]
    expect(chat.turn("By the product")).to_contain_text("Working")
    app.save({"index.html": "After"})
    assert app.call("POST", "/turn-end", json={})["ok"]
    expect(chat.turn("By the product")).to_contain_text("1 file changed")
    chat.expect_lines("After")


@pytest.mark.slow
def test_each_ending_says_why(page, staffed, model):
    chat = Chat(page, staffed.create(FILES))
    model.script = in_order(Say(end="refusal"))
    chat.send("Refused", "Stopped: the model refused")
    model.script = in_order(Fail(400, MARKUP))
    expect(chat.send("Failing", "Stopped by an error").locator(".ending")).to_contain_text(MARKUP)
    model.script = once(write("main.js", "import './gone.js'"))
    chat.send("Hopeless", "Stopped: errors remain after 3 rounds")
    chat.pane.get_by_role("combobox", name="Agent").select_option("thrifty")
    chat.send("Costly", "Stopped: its budget of 1 model call is used up")
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.slow
def test_undo_asks_before_it_loses_data(page, staffed, model):
    app = staffed.create({**FILES, "tent.ts": NO_TABLES})
    chat = Chat(page, app)
    keep, take_back = (chat.dialog.get_by_role("radio", name=name) for name in ("Keep", "Take"))
    model.script = once(write("tent.ts", NOTES))
    table = chat.send("Add a table", "Done")
    model.script = once(write("a.txt", "a"))
    first, second = chat.send("One", "Done"), chat.send("Two", "Done")
    assert app.invoke("add")["ok"]

    chat.ask_to_undo(first)
    expect(chat.dialog.get_by_role("heading")).to_have_text("Undo this turn and 1 later one?")
    expect(chat.dialog.get_by_role("listitem")).to_have_text(["One", "Two", "a.txt"])
    expect(keep).to_be_checked()
    chat.confirm()
    chat.expect_undone(first, second)
    expect(first).to_contain_text("The test data stays")
    assert len(app.rows("notes")) == 1

    third = chat.send("Three", "Done")
    assert app.invoke("add")["ok"]
    chat.ask_to_undo(third)
    take_back.check()
    chat.confirm()
    chat.expect_undone(third)
    assert len(app.rows("notes")) == 1

    chat.ask_to_undo(table)
    chat.confirm()
    expect(chat.dialog.get_by_role("alert")).to_contain_text("notes holds data")
    expect(keep).to_be_disabled()
    expect(take_back).not_to_be_checked()
    chat.confirm()  # A second press is no consent.
    expect(take_back).to_be_focused()
    assert len(app.rows("notes")) == 1
    take_back.check()
    chat.confirm()
    chat.expect_undone(table)
    assert (app.project / "tent.ts").read_text() == NO_TABLES


@pytest.mark.slow
def test_without_a_snapshot_undo_keeps_the_data_and_names_what_went_out(page, start_tentbox, model):
    address = f"127.0.0.1:{model.port}"
    paying = f"""import {{ action, service }} from 'tent'
    export const pay = service('pay', {{ url: 'http://{address}' }})
    export const buy = action('buy', {{
      access: anyone, run: async ({{ services }}) => (await services.pay.fetch('/')).status }})"""
    tentbox = start_tentbox(f"boxes.warm = 0\nturns_kept = 1\n{model.toml()}")
    app = tentbox.create({**FILES, "tent.ts": NO_TABLES})
    assert app.call("POST", "/allow/add", json={"hosts": [address]})["ok"]
    chat = Chat(page, app)
    model.script = once(write("tent.ts", f"{paying}\n{NOTES}"))
    table = chat.send("Add a table", "Done")
    model.script = in_order(Say("Fine."))
    last = chat.send("Do nothing", "Done")
    assert app.invoke("add")["ok"]
    assert app.invoke("buy")["ok"]

    chat.ask_to_undo(table)
    expect(chat.dialog).to_contain_text("its snapshot from then is no longer kept")
    chat.confirm()
    expect(chat.dialog.get_by_role("alert")).to_contain_text("name it under “removed”")
    expect(chat.dialog.get_by_role("radio")).to_have_count(0)
    chat.press("Escape")
    chat.ask_to_undo(last)
    expect(chat.dialog).to_contain_text("Not undone: The service pay was called")
    chat.confirm()
    chat.expect_undone(last)
    expect(last).to_contain_text("The service pay was called")


@pytest.mark.slow
def test_what_the_output_says_is_pointed_at_is_checked_and_can_be_removed(page, staffed, model):
    model.script = in_order(Say("Fine."))
    chat = Chat(page, staffed.create(FILES))
    expect(chat.message).to_be_visible()
    expect(chat.output.locator("h1")).to_be_visible()
    chat.button("Inspect").click()
    said = {"tentbox": "inspected", "screen": MARKUP, "place": {"file": MARKUP, "from": 0, "to": 1}}
    chat.output.locator("h1").evaluate("(_, said) => parent.postMessage(said, '*')", said)
    expect(chat.chip).to_have_text(MARKUP)
    chat.message.fill("This")
    chat.message.press("Enter")
    expect(chat.pane.get_by_role("alert")).to_contain_text(f"The project has no screen '{MARKUP}'")
    chat.button("Do not point at this").press("Enter")
    chat.send("This", "Done")
    assert model.requests[-1].message == "This"
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.slow
def test_a_thread_is_its_workspaces_alone_and_a_turn_is_the_link_holders(staffed, model):
    model.script = in_order(Say("Fine."))

    def send(app, user, message):
        entered = Entered(staffed, app.id, **{"as": user})
        assert entered.call("send", agent="builder", message=message) is None
        eventually(lambda: turns_of(app)[-1]["state"] == "done")
        assert turns_of(app)[-1]["caller"] == user
        return model.requests[-1].users

    app = staffed.create(FILES, id="again")
    send(app, "ada", "One")
    assert send(app, "bob", "Two") == ["One", "Two"]
    app.rm()
    assert send(staffed.create(FILES, id="again"), "ada", "Three") == ["Three"]


@pytest.mark.slow
def test_an_open_chat_follows_its_turn_through_a_restart(page, start_tentbox, model, gate):
    def script(request):
        if request.step == 0:
            return Say("Before.", [write("a.txt", "a")])
        gate.wait(PATIENCE)
        return Say("After.")

    model.script = script
    tentbox = start_tentbox(f"boxes.warm = 0\n{model.toml()}")
    chat = Chat(page, tentbox.create(FILES))
    expect(chat.pane.get_by_role("combobox")).to_have_count(0)
    turn = chat.send("Go on")
    expect(turn).to_contain_text("write a.txt")
    chat.message.fill("Next")
    tentbox.kill()
    expect(page.get_by_role("alert")).to_contain_text("The connection to Tentbox is lost")
    gate.set()
    tentbox.start(port=tentbox.port)
    for _ in ("as it was", "reloaded"):
        expect(turn.locator(".ending")).to_contain_text("Done")
        expect(turn.get_by_role("listitem")).to_have_text(
            ["Before.", "write a.txt", "Round 1: the check passed"]
        )
        expect(chat.message).to_have_value("Next")
        page.reload()


@pytest.mark.slow
def test_of_many_turns_and_steps_only_what_is_unfolded_or_new_is_fetched(page, staffed, model):
    app = staffed.create(FILES)
    model.script = in_order(Say("Fine."))
    for number in range(100):
        assert app.call("POST", "/turn", json={"agent": "builder", "message": f"Old {number}"})[
            "ok"
        ]
    fetched = []
    page.on("response", lambda one: one.url.endswith("/steps") and fetched.append(one))
    chat = Chat(page, app)
    expect(chat.turns).to_have_count(100)
    expect(chat.turn("Old 99").get_by_text("the check passed")).to_be_in_viewport()
    assert len(fetched) == 1

    reads = Say(calls=[Call("read", {"path": "main.js"})] * 20)
    model.script = in_order(*[reads] * 50, Say("Read."))
    turn = chat.send("Many")
    expect(turn).to_contain_text("the check passed")
    expect(turn.locator(".ending")).to_contain_text("Done")
    expect(turn.locator(".call")).to_have_count(1000)
    expect(turn.locator(".ending")).to_be_in_viewport()
    expect(chat.turns).to_have_count(100)
    # Each answer may repeat the one step that was under way.
    assert sum(len(one.json()["value"]) - 1 for one in fetched) < 1060
    chat.turn("Old 1").locator("summary").click()
    expect(chat.turn("Old 1").get_by_text("the check passed")).to_be_in_viewport()


@pytest.mark.slow
def test_the_chat_can_be_hidden_and_has_a_view_of_its_own_on_a_narrow_screen(page, staffed, model):
    model.script = in_order(Say("long" * 200))
    chat = Chat(page, staffed.create(FILES))
    chat.button("Show or hide the chat").click()
    page.reload()
    expect(chat.code).to_be_visible()
    expect(chat.pane).to_be_hidden()
    page.set_viewport_size({"width": 380, "height": 640})
    chat.button("Chat").click()
    turn = chat.send("Hello", "Done")
    expect(turn.get_by_role("button", name="Undo")).to_be_in_viewport()
    expect(chat.code).to_be_hidden()
    assert chat.pane.get_by_role("log").evaluate("it => it.scrollWidth <= it.clientWidth")
    assert page.evaluate("document.body.scrollWidth") == 380
