"""What the globals of an `io` eval must get right beyond one eval."""

import json

import pytest


@pytest.mark.slow
def test_the_open_file_and_what_was_seen_of_it_outlast_a_restart(start_tentbox):
    tentbox = start_tentbox()
    app = tentbox.create({"index.html": "page", "a.txt": "first"})
    assert app.eval("Code.open('a.txt'); i", "io") == '"first"'
    tentbox.stop()
    app.save({"a.txt": "newer"})
    tentbox.start()
    assert "T0025" in app.eval("i = 'stale'", "io")
    assert app.eval("i += ' still'", "io") == '"newer still"'
    assert [(app.project / name).read_text() for name in ("index.html", "a.txt")] == [
        "page",
        "newer still",
    ]


@pytest.fixture(scope="module")
def app(tentbox):
    button = "<button>Go</button><script>clicked = new Promise((go) => { onclick = go })</script>"
    workspace = tentbox.create({"index.html": button})
    yield workspace
    workspace.rm()


def test_what_a_boxs_playground_asks_is_not_the_previews_traffic(app):
    app.eval("1")
    before = app.info["usage"]["test"]["requests"]
    assert app.eval("Code.D.join()", "io") == '"index.html"'
    assert app.info["usage"]["test"]["requests"] == before


def test_output_evals_that_wait_hold_up_no_act(app):
    many = """const all = [...Array(10).keys()].map((n) => o.eval(`await clicked; ${n}`))
        await o.click('button')
        await Promise.all(all)"""
    assert json.loads(app.eval(many, "io")) == list(range(10))
