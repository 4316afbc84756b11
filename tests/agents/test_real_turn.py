"""The ready agent in a real orchestrator, with its real tools."""

import base64
import contextlib
import sqlite3

import pytest

from tests.support.model_server import PROVIDERS, Call, Say

PAGE = '<!doctype html><h1>Shop</h1><script type="module" src="./main.js"></script>'


def test_a_turn_goes_on_until_the_check_passes_and_its_thread_is_kept(server, start_tentbox):
    def script(request):
        if request.step:
            return Say("Mended." if "fails its check" in request.message else "Written.")
        text = f"console.log('{request.provider}')" if "fails its" in request.message else "let = ;"
        return Say(calls=[Call("write", {"path": "main.js", "text": text}), Call("fly")])

    server.script = script
    more = {"key_env": "MODEL_KEY", "memory": {"file": "product.db"}}
    config = "".join(server.toml(provider, provider, **more) for provider in PROVIDERS)
    tentbox = start_tentbox(f"boxes.warm = 0\n{config}", env={"MODEL_KEY": "sk-hunter2"})
    shop = tentbox.create({"index.html": PAGE, "main.js": ""})

    for provider in PROVIDERS:
        ran = tentbox.run("turn", shop.id, provider, "Log.", "--thread", "t", "--json", check=True)
        turn = ran.json["value"]
        assert (turn["state"], turn["rounds"], turn["answer"]) == ("done", 2, "Mended.")
        assert turn["used"] == {"calls": 4, "tokensIn": 400, "tokensOut": 40}
        assert (shop.project / "main.js").read_text() == f"console.log('{provider}')"
        last = server.requests[-1]
        assert [result.failed for result in last.results] == [False, True]
        assert last.headers["authorization"] == "Bearer sk-hunter2"

    assert last.users[::2] == ["Log.", "Log."]
    with contextlib.closing(sqlite3.connect(tentbox.home / "product.db")) as product:
        roles = [role for (role,) in product.execute("SELECT role FROM messages")]
    assert roles == ["person", "agent", "check", "agent"] * 2
    assert "hunter2" not in tentbox.output


@pytest.mark.slow
def test_the_model_sees_the_page(server, start_tentbox):
    server.script = lambda request: Say("Seen.") if request.step else Say(calls=[Call("shot")])
    config = "".join(server.toml(provider, provider) for provider in PROVIDERS)
    tentbox = start_tentbox(f"boxes.warm = 0\n{config}")
    shop = tentbox.create({"index.html": PAGE, "main.js": ""})
    for provider in PROVIDERS:
        assert "Seen." in tentbox.run("turn", shop.id, provider, "Look.", check=True).stdout
        [picture] = server.requests[-1].pictures
        assert base64.b64decode(picture).startswith(b"\x89PNG")
