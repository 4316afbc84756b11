"""docs/product.py, set up as its page says, and used in Chromium."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.api import KEYS, api_url
from tests.support.docs import TOP, examples
from tests.support.model_server import Call, ModelServer, Say, in_order
from tests.support.orchestrator import PATIENCE, Orchestrator, eventually
from tests.support.pages import MARKUP, expect

ENV = {"TENTBOX_KEY": KEYS["product"]}
PAGE = "<!doctype html><h1>{}</h1>"
NO_TABLES = "import { project } from 'tent'\nexport default project({ removed: ['notes'] })\n"


def writing(files):
    calls = [
        Call("write", {"path": path, "text": text}) if text else Call("remove", {"path": path})
        for path, text in files.items()
    ]
    return in_order(Say(calls=calls), Say(f"Done {MARKUP}"))


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def tentbox(images, model, tmp_path):
    (config,) = examples("product", "toml")
    config = config.replace(":8000", ":*").replace(":8401", ":0")
    config = f'boxes.warm = 0\n{config}url = "{model.settings("anthropic")["url"]}"\n'
    with Orchestrator(tmp_path / "home", config=config, env=ENV) as orchestrator:
        yield orchestrator


@pytest.fixture
def product(tentbox, tmp_path):
    said, env = tmp_path / "product.log", {**os.environ, **ENV, "TENTBOX_API": api_url(tentbox)}
    command = [sys.executable, "-m", "hypercorn", f"{TOP}/docs/product.py:app"]
    command += ["--bind", "127.0.0.1:0", "--workers", "0"]
    with said.open("w") as log, subprocess.Popen(command, env=env, cwd=tmp_path, stderr=log) as it:
        try:
            found = eventually(lambda: it.poll() or re.search(r"on (http\S+)", said.read_text()))
            assert it.poll() is None, said.read_text()
            yield found[1]
        finally:
            it.kill()
    assert "Traceback" not in said.read_text(), said.read_text()


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def sign_in(page, product, name, password):
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(product)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign in")


def send(page, message):
    page.get_by_label("Message").fill(message)
    press(page, "Send")
    expect(page.get_by_text(f"{message}: Done {MARKUP} (done)")).to_be_visible()


def test_a_user_signs_in_sends_a_turn_undoes_it_and_publishes(page, product, tentbox, model):
    sign_in(page, product, "ada", "a tent")
    preview = page.frame_locator("iframe[title=Preview]")
    preview.get_by_label("Your note").fill("Only a test")
    preview.get_by_role("button", name="Sign").click()
    expect(preview.locator("#notes li")).to_contain_text(["ada"])
    (info,) = tentbox.api("GET", "/workspaces").json()["value"]
    assert (info["owner"], tentbox.visit(info["url"]).status_code) == ("ada", 403)

    model.script = writing({"index.html": PAGE.format("Tents")})
    send(page, "Sell tents")
    expect(preview.get_by_role("heading")).to_have_text("Tents")
    press(page, "Undo")
    expect(page.get_by_text("(undone)")).to_be_visible()
    expect(preview.locator("#notes li p")).to_have_text(["Only a test"])

    press(page, "Publish")
    page.get_by_role("link", name="Your live app").click()
    expect(page.locator("#sign-in code")).to_have_text(f"tentbox url {info['id']} --as ada --live")
    assert tentbox.visit(info["live_url"] + "/_t/call/latest", "POST").json()["value"] == []

    sign_in(page, product + "/sign-in", "ada", "a guess")
    expect(page.get_by_text("That is not the password.")).to_be_visible()
    stranger = page.request.post(product + "/publish", headers={"sec-fetch-site": "cross-site"})
    assert stranger.status == 403


@pytest.mark.slow
def test_a_publish_that_hides_live_data_is_shown_and_accepted(page, product, tentbox, model):
    sign_in(page, product, MARKUP, "a tent")
    expect(page.get_by_role("heading")).to_have_text(MARKUP)
    press(page, "Publish")
    expect(page.get_by_role("link", name="Your live app")).to_be_visible()
    (info,) = tentbox.api("GET", "/workspaces").json()["value"]
    tentbox.run("call", info["id"], "sign", '{"body": "Hi"}', "--as", "bob", "--live", check=True)

    gone = {f"src/{name}.tsx": None for name in ("App", "Notes", "SignForm", "main")}
    model.script = writing({**gone, "index.html": PAGE.format("Closed"), "tent.ts": NO_TABLES})
    send(page, "Close the book")
    press(page, "Publish")
    expect(page.locator("body")).to_contain_text("notes")
    press(page, "Publish anyway")
    page.get_by_role("link", name="Your live app").click()
    expect(page.get_by_role("heading")).to_have_text("Closed")
