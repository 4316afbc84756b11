"""`tent/client` in a visitor's Chromium, against the real engine."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pages.client_project import FILES, FOLLOWS
from tests.projects.in_the_page import ask
from tests.support.orchestrator import eventually
from tests.support.pages import expect

# Playwright's pages are all in sight, and stay so.
HIDING = """
    let isHidden = false
    Object.defineProperty(document, 'hidden', { get: () => isHidden })
    window.hide = (hidden) => {
      isHidden = hidden
      document.dispatchEvent(new Event('visibilitychange'))
    }"""
SIMULATION = Path(__file__).with_name("simulated_engine.js")


@pytest.fixture(scope="module")
def app(tentbox):
    app = tentbox.create(FILES)
    assert app.findings == []
    yield app
    app.rm()


class Tab:
    def __init__(self, page, app):
        self.page = page
        self.calls = Counter()
        self.streams = set()
        page.add_init_script(HIDING)
        page.on("request", self._began)
        page.on("requestfailed", self.streams.discard)
        page.goto(app.url)

    def _began(self, request):
        if request.url.endswith("/_t/changes"):
            self.streams.add(request)
        elif "/_t/call/" in request.url:
            self.calls[request.url.rpartition("/")[2]] += 1

    def watch(self, name, input=None):
        self.page.evaluate(
            """([name, input]) => {
                const store = ((window.stores ??= {})[name] = watch(name, input))
                ;(window.stops ??= []).push(store.subscribe(() => {})) }""",
            [name, input],
        )

    def shows(self, name, value=None, code=None):
        self.page.wait_for_function(
            """([name, value, code]) => {
                const state = stores[name].get()
                return !state.loading && (state.value ?? null) === value
                    && (state.error?.code ?? null) === code }""",
            arg=[name, value, code],
            polling=10,
        )

    def failure_of(self, call):
        return self.page.evaluate(
            f"{call}.catch((it) => it instanceof TentError && [it.code, it.message, it.fix])"
        )

    def until(self, look):
        """Playwright hears of requests only while it is asked something."""
        eventually(lambda: self.page.evaluate("1") and look())


@pytest.fixture
def tab(page, app):
    return Tab(page, app)


def write(app, name, body):
    assert app.get(f"/_t/call/{name}", method="POST", json={"body": body}).json()["ok"]


def test_a_call_gives_its_value_or_throws_the_engines_error(tab):
    assert tab.page.evaluate("call('note', { body: 'é😀' })") == "é😀"
    assert tab.page.evaluate("call('latest')") == "é😀"
    assert tab.failure_of("call('tagged', { body: 'x' })")[:2] == ["T0029", "No x."]
    codes = {"call('admin')": "T3101", "call('note')": "T0002", "call('../health')": "T0001"}
    for call, code in codes.items():
        failure = tab.failure_of(call)
        assert (failure[0], all(failure)) == (code, True)


def test_a_call_that_no_engine_answers_is_an_error_too_and_is_sent_once(tab):
    tab.page.route("**/_t/call/note", lambda route: route.abort())
    tab.page.route("**/_t/call/tag", lambda route: route.fulfill(status=502, body="<h1>Down"))
    assert tab.failure_of("call('note', { body: 'a' })")[0] == "T0006"
    assert tab.failure_of("call('tag', { body: 'a' })")[0] == "T0020"
    assert tab.calls == {"note": 1, "tag": 1}


def test_a_store_keeps_to_what_react_and_svelte_ask_of_one(tab, app):
    write(app, "note", "first")
    told = tab.page.evaluate("""async () => {
        const { subscribe, get } = watch('latest')
        const states = []
        subscribe(() => {})()
        subscribe(() => { throw new Error('A listener of its own') })
        subscribe((state) => states.push(state))
        const atOnce = states.length
        await new Promise((go) => subscribe(({ loading }) => loading || go()))
        const isSame = [get() === states.at(-1), watch('latest', {}).get === get]
        return [atOnce, ...isSame, JSON.stringify(states)] }""")
    assert told[:3] == [1, True, True]
    assert json.loads(told[3]) == [{"loading": True}, {"value": "first", "loading": False}]
    assert tab.calls == {"latest": 1}


def test_only_a_query_that_read_the_table_is_asked_again_even_one_that_failed(tab, app):
    write(app, "note", "still")
    tab.watch("latest")
    tab.watch("tagged", {"body": "soon"})
    tab.watch("admin")
    tab.shows("latest", "still")
    tab.shows("tagged", code="T0029")
    tab.shows("admin", code="T3101")
    write(app, "note", "following")
    tab.shows("latest", "following")

    before = tab.calls.copy()
    write(app, "tag", "soon")
    tab.shows("tagged", "soon")
    write(app, "note", "moved")
    tab.shows("latest", "moved")
    assert tab.calls - before == {"tagged": 1, "latest": 1}


def test_a_change_during_a_fetch_is_not_missed(tab, app):
    write(app, "note", "old")
    held = []
    tab.watch("count")
    tab.page.route("**/_t/call/latest", lambda route: held.append(route), times=1)
    tab.watch("latest")
    tab.until(lambda: held)
    answer = app.get("/_t/call/latest", method="POST", json={})
    write(app, "note", "new")
    tab.shows("count", app.get("/_t/call/count", method="POST", json={}).json()["value"])
    headers = {name: answer.headers[name] for name in ("tent-stamp", "tent-read")}
    held[0].fulfill(body=answer.text, headers=headers)
    tab.shows("latest", "new")


def test_a_change_before_the_stream_opens_is_not_missed_nor_does_a_bad_status_end_it(tab, app):
    write(app, "note", "early")
    tab.page.route("**/_t/changes", lambda route: route.fulfill(status=502))
    tab.watch("latest")
    tab.shows("latest", "early")
    write(app, "note", "unheard")
    tab.page.unroute("**/_t/changes")
    tab.shows("latest", "unheard")


def test_a_passing_failure_keeps_the_value_and_is_tried_again(tab, app):
    write(app, "note", "kept")
    tab.watch("latest")
    tab.shows("latest", "kept")
    tab.page.route("**/_t/call/latest", lambda route: route.abort())
    write(app, "note", "at last")
    tab.shows("latest", "kept", code="T0006")
    tab.page.unroute("**/_t/call/latest")
    tab.shows("latest", "at last")


def test_a_change_that_is_watched_runs_only_once(tab, app):
    tab.watch("note", {"body": "once"})
    tab.shows("note", code="T0002")
    tab.watch("latest")
    tab.shows("latest", "once")
    write(app, "note", "another")
    tab.shows("latest", "another")
    assert tab.calls["note"] == 1


@pytest.mark.parametrize("setting", ["", "delete Navigator.prototype.locks"])
def test_nothing_is_left_open_after_the_last_unsubscribe(tab, app, setting):
    tab.page.evaluate(f"window.locks = navigator.locks; {setting}")
    tab.watch("latest")
    tab.watch("count")
    tab.page.evaluate("stops.pop()()")
    write(app, "note", f"open {len(setting)}")
    tab.shows("latest", f"open {len(setting)}")
    tab.until(lambda: len(tab.streams) == 1)
    tab.page.evaluate("stops.pop()()")
    tab.until(lambda: not tab.streams)
    locks = "locks.query().then(({ held, pending }) => [...held, ...pending].map((it) => it.name))"
    eventually(lambda: "tentbox/changes/1" not in tab.page.evaluate(locks))


@pytest.mark.slow
def test_ten_tabs_share_one_stream_and_a_hidden_one_catches_up(page, app):
    tabs = []
    for number in range(10):
        tabs.append(tab := Tab(page.context.new_page(), app))
        tab.watch("latest")
        if number < 2:
            tab.page.evaluate("hide(true)")
    hidden, shown = tabs[:2], tabs[2:]
    write(app, "note", "to all")
    for tab in shown:
        tab.shows("latest", "to all")
    tab.until(lambda: sum(len(tab.streams) for tab in tabs) == 1)

    [reader] = [tab for tab in shown if tab.streams]
    shown.remove(reader)
    reader.page.close()
    write(app, "note", "to the rest")
    for tab in shown:
        tab.shows("latest", "to the rest")
    hidden[0].page.evaluate("hide(false)")
    hidden[0].shows("latest", "to the rest")


@pytest.mark.slow
def test_ten_windows_all_show_a_failed_build_and_then_the_next_version(page, tentbox):
    site = tentbox.create({"index.html": "<h1>One</h1>"})
    windows = [page.context.new_page() for _ in range(10)]
    for window in windows[:9]:
        window.goto(site.url)
    site.save({"index.html": '<script type="module">(</script>'})
    assert not site.build()["ok"]
    windows[9].goto(site.url)
    for window in windows:
        expect(window.get_by_role("alert")).to_contain_text("The build failed")
    windows.pop(0).close()
    for heading in ("Two", "Three"):
        site.save({"index.html": f"<h1>{heading}</h1>"})
        assert site.build()["ok"]
        for window in windows:
            expect(window.get_by_role("heading")).to_have_text(heading)


STEPS = ("note", "tag", "run", "answer", "fail", "announce", "hear", "cut", "wait", "hide", "leave")


def test_in_any_order_of_events_a_store_ends_fresh_and_never_goes_back(tab):
    tab.page.add_script_tag(path=SIMULATION)

    @settings(max_examples=100)
    @given(st.lists(st.sampled_from(STEPS), min_size=10, max_size=60))
    def check(steps):
        outcome = tab.page.evaluate("(steps) => simulate(steps)", steps)
        assert outcome["seen"] == sorted(outcome["seen"])
        assert outcome["seen"][-1] == steps.count("note")
        assert outcome["afterACut"] == steps.count("note") + 1
        assert (outcome["needless"], outcome["left"]) == (0, 0)

    check()


@pytest.mark.slow
def test_it_works_in_a_browser_box_whose_user_may_have_roles(app):
    assert ask(app, FOLLOWS) is True
    app.eval("watch('latest').subscribe(() => {}); 0")
    who = "o.eval(\"call('admin').catch(({ code }) => code)\")"
    admin = {"id": "ada", "roles": ["admin"]}
    forms = {
        "'ada', { roles: ['admin'] }": admin,
        "'ada'": "T3101",
        "{ id: 'ada', roles: ['admin'] }": admin,
        "null": "T3101",
    }
    for form, told in forms.items():
        assert json.loads(app.eval(f"await o.as({form}); {who}", "io")) == told
    for form in ("'ada', ['admin']", "'ada', { role: 'admin' }", "'ada', { roles: 'admin' }"):
        assert app.eval(f"await o.as({form})", "io").startswith("TypeError: o.as takes roles")
    for form in ("null, { roles: ['admin'] }", "'ada', { roles: [''] }"):
        assert app.eval(f"await o.as({form})", "io").startswith("Error: T0002")
