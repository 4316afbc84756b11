"""The API on TCP: keys, callers, and what a key must not lead to."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.datastructures import Headers

import orchestrator
from orchestrator import Agent, AsyncClient, Caller, TentError
from orchestrator.api.callers import caller_of
from tests.support.api import KEYS, api_url, over_tcp, refusal
from tests.support.orchestrator import write_files

KEY = KEYS["product"]
FETCHING = {
    "tent.ts": """
    import { project, action, service, text, anyone } from 'tent'
    export const api = service('api', { url: '<api>' })
    const told = (answer) => answer.then(({ status }) => status, (error) => String(error))
    export const ask = action('ask', {
      access: anyone,
      input: { url: text() },
      run: ({ services, input }) =>
        told(input.url ? fetch(input.url) : services.api.fetch('/v1/status')),
    })
    export default project({ name: 'fetching' })"""
}


@pytest.fixture
def url(keyed):
    return api_url(keyed)


def test_serve_and_status_say_where_it_listens_and_the_door_does_not_lead_there(keyed, url):
    with over_tcp(url) as product:
        assert product.get("/v1/status").json()["value"]["api"] == url
    for host in (url, "http://api.tentbox.test"):
        at_the_door = keyed.visit(f"{host}/v1/status", headers={"authorization": f"Bearer {KEY}"})
        assert at_the_door.status_code == 404
    assert not any(key in keyed.output for key in KEYS.values())


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ([f"bearer   {KEY}"], 200),
        ([f"Bearer {KEYS['ann']}"], 200),
        ([KEY], 401),
        (["Bearer"], 401),
        ([f"Basic {KEY}"], 401),
        ([f"Bearer {KEY}0"], 401),
        ([f"Bearer {KEY.upper()}"], 401),
        ([f"Bearer {KEY}é"], 401),
        ([f"Bearer {KEY}", "Bearer other"], 401),
    ],
)
def test_only_a_whole_key_is_let_in(url, sent, status):
    with over_tcp(url, None) as client:
        answer = client.get("/v1/status", headers=[("authorization", one.encode()) for one in sent])
    assert answer.status_code == status
    assert answer.headers.get("www-authenticate") == ("Bearer" if status == 401 else None)
    assert answer.headers.get("connection") == ("close" if status == 401 else None)
    assert KEY not in answer.text


def test_a_stranger_learns_nothing_of_the_routes_and_hears_the_refusal_of_a_large_upload(url):
    with over_tcp(url, None) as client:
        assert refusal(client.get("/v1/nothing")) == (401, "T3102")
        assert refusal(client.put("/v1/workspaces/a", content=bytes(30 << 20))) == (401, "T3102")
        assert refusal(client.get(f"/v1/status?key={KEY}")) == (401, "T3102")


@pytest.mark.parametrize(
    ("key", "headers", "refused"),
    [
        ("product", [("tent-caller", "")], (400, "T0002")),
        ("product", [("tent-caller", "ann"), ("tent-caller", "bob")], (400, "T0002")),
        ("product", [("tent-caller", "%ff")], (400, "T0002")),
        ("product", [("tent-caller", "a%0Ab")], (400, "T0002")),
        ("product", [("tent-caller", "a" * 257)], (400, "T0002")),
        ("product", [("tent-roles", "staff")], (400, "T0002")),
        ("product", [("tent-caller", "tentbox%3Aoperator")], (403, "T3101")),
        ("ann", [("tent-caller", "bob")], (403, "T3101")),
        ("ann", [("tent-roles", "staff")], (403, "T3101")),
        ("ann", [("tent-caller", "ann"), ("tent-roles", "editor,staff")], (403, "T3101")),
    ],
)
def test_a_caller_that_cannot_be_is_refused_and_never_taken_for_the_operator(
    url, key, headers, refused
):
    with over_tcp(url, KEYS[key]) as client:
        assert refusal(client.get("/v1/workspaces", headers=headers)) == refused


NAMES = st.text('aZ0 ,;%+/@"éß語🙂', min_size=1, max_size=20)


@given(NAMES, st.lists(NAMES, max_size=4))
def test_any_caller_comes_through_the_headers_as_they_are(id, roles):
    headers = {"tent-caller": quote(id), "tent-roles": ", ".join(map(quote, roles))}
    assert caller_of(Headers(headers), None) == Caller(id, tuple(roles))


def test_an_owners_key_makes_workspaces_and_links_for_nobody_else(keyed, url):
    with over_tcp(url, KEYS["ann"]) as ann:
        for theft in ({"owner": "bob"}, {"owner": "ann", "roles": ["staff"]}):
            assert refusal(ann.post("/v1/workspaces", json={"id": "a", **theft})) == (403, "T3101")
        made = ann.post("/v1/workspaces", json={"id": "a", "template": "shop"})
        app = keyed.workspace("a")
        assert made.json()["value"]["owner"] == "ann"
        assert ann.get("/v1/workspaces/a/url?as=ann&role=editor").is_success
        assert refusal(ann.get("/v1/workspaces/a/url?as=ann&role=staff")) == (403, "T3101")
        assert refusal(ann.get("/v1/workspaces/a/url?as=bob")) == (403, "T3101")
        assert ann.get("/v1/templates").json()["value"][3:] == ["shop", "static"]
    assert "our shop" in app.get().text
    assert not (app.project / ".git").exists()


def test_a_trusted_workspace_is_closed_to_its_owners_key_without_the_role(keyed, url):
    path = "/v1/workspaces/on-the-host"
    with over_tcp(url) as product:
        # Without files its build fails, whether or not the host has Node.
        product.post(
            "/v1/workspaces", json={"id": "on-the-host", "owner": "bob", "roles": ["staff"]}
        )
        keyed.workspace("on-the-host")
    with over_tcp(url, KEYS["bob"]) as bob:
        assert refusal(bob.post(f"{path}/files", json={"files": {"a": "a"}})) == (403, "T3101")
        assert bob.get("/v1/workspaces").json()["value"] == []
    with over_tcp(url, caller="bob") as for_bob:
        assert for_bob.get(path).is_success
        assert (
            for_bob.post(f"{path}/exec", json={"command": ["true"]}).json()["error"]["code"]
            == "T3101"
        )


async def test_an_owners_key_cannot_raise_an_agents_budget(images, tmp_path):
    async def idle(run):
        return "Done."

    keys = {"product": {"key": KEY}, "ann": {"key": KEYS["ann"], "owner": "ann"}}
    options = {"port": 0, "api": {"listen": "127.0.0.1:0", "keys": keys}, "boxes": {"warm": 0}}
    agents, ann = {"idle": Agent(idle, budget={"calls": 5})}, Caller("ann")
    async with orchestrator.open_workspaces(tmp_path, agents=agents, **options) as workspaces:
        await workspaces.create("a", owner=ann)

        async def budget_for(key, **budget):
            async with AsyncClient((await workspaces.status()).api, key=key) as client:
                turn = await client.turn("a", "idle", "Go", budget=budget, wait=False, caller=ann)
            await workspaces.undo("a", turn.id)
            return turn.budget

        with pytest.raises(TentError, match=r"T3101: .* budget of 5 calls"):
            await budget_for(KEYS["ann"], calls=6)
        assert await budget_for(KEYS["ann"], calls=4, other=9) == {"calls": 4, "other": 9}
        assert await budget_for(KEY, calls=6) == {"calls": 6}


def test_no_allowed_host_opens_the_api_to_a_room_or_a_service(keyed, url):
    app = keyed.create({name: text.replace("<api>", url) for name, text in FETCHING.items()})
    host = url.removeprefix("http://")
    assert app.call("POST", "/allow/add", json={"hosts": [host, "api.tentbox.test"]})["ok"]
    assert "own door or API" in app.invoke("ask", {"url": ""})["value"]
    for asked in (host, "api.tentbox.test:80"):
        assert "failed" in app.invoke("ask", {"url": f"http://{asked}/v1/status"})["value"]
        assert f"{asked} is Tentbox's own door or API" in app.log


def test_openapi_has_the_key_the_callers_headers_and_the_streams(url):
    with over_tcp(url) as product:
        described = product.get("/v1/openapi.json").json()
    assert described["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    assert described["security"] == [{"key": []}]
    for route in (one for at in described["paths"].values() for one in at.values()):
        assert {"$ref": "#/components/parameters/Tent-Caller"} in route["parameters"]
        assert "401" in route["responses"]
        assert all(answer["content"] for answer in route["responses"].values()), route
    events = described["paths"]["/v1/events"]["get"]["responses"]["200"]["content"]
    assert "workspace" in events["text/event-stream"]["x-item-schema"]["properties"]
    assert "HTTPValidationError" not in json.dumps(described)


LISTEN = 'api.listen = "127.0.0.1:0"\n'
SECRET = "hunter2-hunter2-hunter2-hunter2"


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (LISTEN, "should have an [api.keys.NAME] with a key"),
        ('api.listen = "8401"', "api.listen should be an IP address and a port"),
        ('api.keys.a.key = "hunter2"', "api.keys.a.key should be 24 to 512"),
        (f'api.keys.a.key = "{SECRET} 2"', "with no space"),
        (f'api.keys.a = "{SECRET}"', "api.keys.a should be a table"),
        (f'api.keys = ["{SECRET}"]', "api.keys should be a table"),
        (f'api.keys.key = "{SECRET}"', "api.keys.key should be a table"),
        (f'api.key = "{SECRET}"', "Did you mean api.keys?"),
        (f'api.keys.a.Key = "{SECRET}"', "Did you mean api.keys.a.key?"),
        (f'api.keys.a.key_env = "{SECRET}"', "name of an environment variable"),
        (f'api.keys.a = {{ key = "{SECRET}", key_env = "A" }}', "and not both"),
        ('api.keys.a.owner = "ann"', "should have a key or a key_env"),
        (f'api.keys.a = {{ key = "{SECRET}", roles = ["a"] }}', "should have an owner"),
        (f'api.keys.a = {{ key = "{SECRET}", owner = "" }}', "api.keys.a.owner"),
        (LISTEN + 'api.keys.a.key_env = "hunter2"', "api.keys.a.key_env names is empty or not set"),
        (LISTEN + 'api.keys.a.key_env = "SHORT"', "does not hold 24 to 512"),
        (LISTEN + f'api.keys = {{ a.key = "{SECRET}", b.key = "{SECRET}" }}', "the same key"),
        ('templates.shop = "nowhere"', "templates.shop cannot be used"),
        ('templates.all = "."', "every caller could copy its keys"),
        ("quotas.boxes = 2", "quotas.boxes should be greater than or equal to 3"),
        ('quotas.disk = "lots"', "quotas.disk should be a size"),
        ("quotas.roles.free.turns = 1", "a role can only raise a quota"),
        ("quotas.roles.pro.turn = 1", "Did you mean quotas.roles.pro.turns?"),
    ],
)
async def test_a_wrong_setting_stops_the_start_and_shows_no_key(
    tmp_path, monkeypatch, content, told
):
    monkeypatch.setenv("SHORT", "hunter2")
    (tmp_path / "tentbox.toml").write_text(content)
    with pytest.raises(TentError) as caught:
        async with orchestrator.open_workspaces(tmp_path, port=0):
            pass
    said = f"{caught.value.message} {caught.value.fix}"
    assert told in said
    assert "hunter2" not in said


async def test_a_port_that_is_taken_names_its_setting(tmp_path, url):
    api = {"listen": url.removeprefix("http://"), "keys": {"a": {"key": KEY}}}
    with pytest.raises(TentError, match="T0007: The API cannot listen") as caught:
        async with orchestrator.open_workspaces(tmp_path, port=0, api=api):
            pass
    assert "api.listen" in caught.value.fix


@pytest.mark.parametrize(
    ("folder", "told"), [("", "could copy its keys"), ("../data", "holds Tentbox's home folder")]
)
async def test_no_template_holds_the_settings_or_the_home(tmp_path, folder, told):
    write_files(tmp_path, {"etc/tentbox.toml": f'templates.shop = "{folder}"', "data/a": ""})
    home, config = tmp_path / "data/home", tmp_path / "etc/tentbox.toml"
    with pytest.raises(TentError, match=told):
        async with orchestrator.open_workspaces(home, config=config, port=0):
            pass
