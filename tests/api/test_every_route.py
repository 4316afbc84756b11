"""Every route and operation has a row here, which says who may use it."""

import contextlib
import inspect
import io
import json
import re
from dataclasses import dataclass, field, replace

import httpx
import jsonschema
import pytest
from fastapi.routing import iter_route_contexts

import orchestrator
from orchestrator import Caller, TentError, Workspaces
from orchestrator.api.app import make_app
from orchestrator.base.home import socket_address
from orchestrator.base.plain import encode
from tests.support.api import KEYS, refusal
from tests.support.orchestrator import PATIENCE, tar_of

OWNER, OPERATOR, ANYBODY = "its owner", "the operator alone", "anybody, who sees only their own"
ANN, BOB = Caller("ann"), Caller("bob")
W = "/v1/workspaces/anns"
PAGE = tar_of({"index.html": "new"})


@dataclass(frozen=True)
class Row:
    who: str
    request: str
    """The method and the path, aimed at what is ann's. `{box}` is one of her boxes."""
    arguments: tuple = ("anns",)
    """The same through the library."""
    body: object = None
    options: dict = field(default_factory=dict)


def own(request, *arguments, body=None, **options):
    method, _, path = request.partition(" ")
    return Row(OWNER, f"{method} {W}{path}", ("anns", *arguments), body, options)


# In an order in which ann can do them all. A name with a comma is a second way to use a route.
ROWS = {
    "openapi": Row(ANYBODY, "GET /v1/openapi.json"),
    "status": Row(ANYBODY, "GET /v1/status", ()),
    "templates": Row(ANYBODY, "GET /v1/templates", ()),
    "tools": Row(ANYBODY, "GET /v1/tools", ()),
    "ls": Row(ANYBODY, "GET /v1/workspaces", ()),
    "box_ls, all": Row(ANYBODY, "GET /v1/boxes?all=true", (), options={"all": True}),
    "box_stats, all": Row(ANYBODY, "GET /v1/boxes/stats", ()),
    "metrics": Row(OPERATOR, "GET /metrics", ()),
    "backup": Row(OPERATOR, "GET /v1/backup", (io.BytesIO(),)),
    "box_prune": Row(OPERATOR, "POST /v1/boxes/prune", ()),
    "console, the operator's": Row(OPERATOR, "POST /v1/console", ()),
    "events, all": Row(OPERATOR, "GET /v1/events", ()),
    "allow_add": replace(
        own("POST /allow/add", ["a.test"], body={"hosts": ["a.test"]}), who=OPERATOR
    ),
    "quotas": Row(OWNER, "GET /v1/quotas?owner=ann", ("ann",)),
    "create": Row(
        OWNER, "POST /v1/workspaces", ("a",), {"id": "a", "owner": "ann"}, {"owner": ANN}
    ),
    "create_from_archive": Row(OWNER, "PUT /v1/workspaces/b?owner=ann", body=PAGE),
    "console": Row(OWNER, "POST /v1/console", body={"workspace": "anns"}),
    "events": Row(OWNER, "GET /v1/events?workspace=anns"),
    "box_ls": Row(OWNER, "GET /v1/boxes?workspace=anns"),
    "box_stats": Row(OWNER, "GET /v1/boxes/stats?workspace=anns"),
    "box_restart": Row(OWNER, "POST /v1/boxes/{box}/restart", ("{box}",)),
    "box_stop": Row(OWNER, "POST /v1/boxes/{box}/stop", ("{box}",)),
    "box_exec": own("POST /exec", ["echo"], None, body={"command": ["echo"]}),
    "info": own("GET"),
    "url": own("GET /url"),
    "fork": own("POST /fork", "c", body={"new": "c"}),
    "inspect": own("POST /inspect", "https://p.test", body={"origin": "https://p.test"}),
    "build": own("POST /build"),
    "check": own("POST /check"),
    "logs": own("GET /logs"),
    "follow_logs": own("GET /logs/follow"),
    "files": own("GET /files"),
    "read": own("GET /files/index.html", "index.html"),
    "export": own("GET /export", io.BytesIO()),
    "env_set": own("POST /env/set", {"A": "b"}, body={"values": {"A": "b"}}),
    "env_ls": own("GET /env"),
    "env_rm": own("POST /env/rm", ["KEPT"], body={"names": ["KEPT"]}),
    "secret_set": own("POST /secret/set", "A", "hunter2", body={"name": "A", "value": "hunter2"}),
    "secret_ls": own("GET /secret"),
    "secret_rm": own("POST /secret/rm", ["KEPT"], body={"names": ["KEPT"]}),
    "allow_ls": own("GET /allow"),
    "allow_rm": own("POST /allow/rm", ["kept.test"], body={"hosts": ["kept.test"]}),
    "call": own("POST /call", "latest", body={"name": "latest"}),
    "rows": own("GET /rows?table=notes", "notes"),
    "mail": own("GET /mail"),
    "share": own("POST /share"),
    "eval": own("POST /eval", "1", body={"source": "1"}),
    "shot": own("POST /shot"),
    "diagnose": own("POST /diagnose"),
    "unshare": own("POST /unshare"),
    "save": own("POST /save", "first", body={"name": "first"}),
    "write": own("POST /files", {"a.txt": "a"}, body={"files": {"a.txt": "a"}}),
    "unpack": own("PUT /files", io.BytesIO(PAGE), body=tar_of({"b.txt": "b"})),
    "history": own("GET /history"),
    "diff": own("GET /diff?a=first", "first"),
    "back": own("POST /back", "first", body={"point": "first"}),
    "tool": own("POST /tool", "check", body={"name": "check"}),
    "turn_begin": own("POST /turn-begin", "Go", body={"message": "Go"}),
    "turn_end": own("POST /turn-end"),
    "turn_begin, again": own("POST /turn-begin", "Go", body={"message": "Go"}),
    "turn_stop": own("POST /turn-stop"),
    "turn": own("POST /turn", "idle", "Go", body={"agent": "idle", "message": "Go"}),
    "turns": own("GET /turns"),
    "steps": own("GET /steps?turn={turn}", "{turn}"),
    "undo": own("POST /undo", "{turn}", body={"turn": "{turn}"}),
    "publish": own("POST /publish"),
    "releases": own("GET /releases"),
    "unpublish": own("POST /unpublish"),
    "receive": own("PUT /release", io.BytesIO(PAGE), body=PAGE),
    "sleep": own("POST /sleep"),
    "wake": own("POST /wake"),
    "rm": own("DELETE"),
}
ONLY_ROUTES, ONLY_OPERATIONS = {"openapi", "create_from_archive"}, {"dev"}


def named(row_name):
    return row_name.partition(",")[0]


def test_no_route_and_no_operation_is_without_a_row():
    routes = {one.name: one for one in iter_route_contexts(make_app(None, None).routes)}
    operations = {name for name in dir(Workspaces) if not name.startswith("_")}
    assert set(map(named, ROWS)) == routes.keys()
    assert set(map(named, ROWS)) - ONLY_ROUTES == operations - ONLY_OPERATIONS
    assert len(routes) == len(list(iter_route_contexts(make_app(None, None).routes)))
    for name, row in ROWS.items():
        method, path = row.request.partition("?")[0].split()
        assert routes[named(name)].methods == {method}, name
        assert routes[named(name)].path_regex.fullmatch(path), name


class Home:
    """An orchestrator in which ann has a workspace."""

    def __init__(self, workspaces):
        self.workspaces = workspaces

    async def filled(self, value):
        """With what only a running orchestrator knows."""
        text = value if isinstance(value, str) else json.dumps(value, default=repr)
        if "{box}" in text:
            text = text.replace("{box}", (await self.workspaces.box_ls("anns"))[0].id)
        elif "{turn}" in text:
            turns = await self.workspaces.turns("anns")
            text = text.replace("{turn}", turns[-1].id if turns else "t0")
        else:
            return value
        return text if isinstance(value, str) else json.loads(text)

    async def ask(self, client, row):
        """Of a stream that never ends, only the head."""
        method, path = (await self.filled(row.request)).split()
        body = {"content" if isinstance(row.body, bytes) else "json": await self.filled(row.body)}
        async with client.stream(method, path, **body) as answer:
            if answer.headers["content-type"] != "text/event-stream":
                await answer.aread()
        return answer

    async def use(self, name, row, caller):
        arguments = [await self.filled(one) for one in row.arguments]
        begun = getattr(self.workspaces, named(name))(*arguments, **row.options, caller=caller)
        if inspect.isawaitable(begun):
            return await begun
        async with begun:
            return None

    async def state(self):
        looks = "info files env_ls secret_ls allow_ls history turns releases logs"
        seen = [await getattr(self.workspaces, name)("anns") for name in looks.split()]
        boxes = [box.id for box in await self.workspaces.box_ls(all=True)]
        return [*seen, boxes, [one.id for one in await self.workspaces.ls()]]

    async def client(self, key=None, caller=None, socket=None):
        headers = {"authorization": key and f"Bearer {key}", "tent-caller": caller}
        return httpx.AsyncClient(
            base_url=(await self.workspaces.status()).api,
            headers={name: value for name, value in headers.items() if value},
            transport=httpx.AsyncHTTPTransport(uds=socket, verify=False),
            timeout=PATIENCE,
            trust_env=False,
        )


@contextlib.asynccontextmanager
async def anns_home(path, template):
    async def idle(run):
        return "Done."

    keys = {"product": {"key": KEYS["product"]}, "bob": {"key": KEYS["bob"], "owner": "bob"}}
    api = {"listen": "127.0.0.1:0", "keys": keys}
    options = {"port": 0, "api": api, "boxes": {"warm": 0}, "pause_after": "1h"}
    async with orchestrator.open_workspaces(path, agents={"idle": idle}, **options) as workspaces:
        await workspaces.create("anns", template=template, caller=ANN)
        await workspaces.env_set("anns", {"KEPT": "a"})
        await workspaces.secret_set("anns", "KEPT", "hunter2")
        await workspaces.allow_add("anns", ["kept.test"])
        yield Home(workspaces)


async def test_no_key_is_401_and_another_owner_is_t3101_and_neither_changes_a_thing(
    images, tmp_path
):
    async with anns_home(tmp_path, "static") as home, contextlib.AsyncExitStack() as stack:

        async def client(*who):
            return await stack.enter_async_context(await home.client(*who))

        socket = stack.enter_context(socket_address(tmp_path / "tentbox.sock"))
        strangers = [await client(), await client(KEYS["product"][:-1], "ann")]
        bobs = [
            await client(KEYS["product"], "bob"),
            await client(KEYS["bob"]),
            await client(None, "bob", socket),
        ]
        ann = await client(KEYS["product"], "ann")
        before = await home.state()

        for name, row in ROWS.items():
            for stranger in strangers:
                assert refusal(await home.ask(stranger, row)) == (401, "T3102"), name
            for outsider in [*bobs, ann] if row.who == OPERATOR else bobs:
                answer = await home.ask(outsider, row)
                if row.who == ANYBODY:
                    assert (answer.status_code, "anns" in answer.text) == (200, False), name
                else:
                    assert answer.is_error, name
                    assert refusal(answer) == (403, "T3101"), name
            if name in ONLY_ROUTES:
                continue
            if row.who == ANYBODY:
                assert b"anns" not in encode(await home.use(name, row, BOB)), name
                continue
            for caller in [BOB, ANN] if row.who == OPERATOR else [BOB]:
                with pytest.raises(TentError, match="T3101"):
                    await home.use(name, row, caller)

        assert await home.state() == before
        for name in ("ls", "box_ls, all", "box_stats, all"):
            assert "anns" in (await home.ask(ann, ROWS[name])).text


@pytest.mark.slow
async def test_whoever_may_use_a_route_gets_the_answer_that_openapi_describes(images, tmp_path):
    async with (
        anns_home(tmp_path, "guestbook") as home,
        await home.client(KEYS["product"]) as operator,
        await home.client(KEYS["product"], "ann") as ann,
    ):
        described = (await ann.get("/v1/openapi.json")).json()
        routes = {
            one["operationId"]: one for at in described["paths"].values() for one in at.values()
        }

        def check(value, schema):
            jsonschema.validate(value, {**schema, "components": described["components"]})

        for name, row in ROWS.items():
            if name == "openapi":
                continue
            answer = await home.ask(operator if row.who == OPERATOR else ann, row)
            # Only another Tentbox has a bundle to send.
            assert answer.is_client_error if name == "receive" else answer.is_success, (
                name,
                answer.text,
            )
            responses = routes[named(name)]["responses"]
            expected = responses[str(answer.status_code) if answer.is_success else "default"]
            assert all(header in answer.headers for header in expected.get("headers", ())), name
            media_type = re.sub(";.*", "", answer.headers["content-type"])
            content = expected["content"][media_type]
            if media_type == "application/json":
                check(answer.json(), content["schema"])
            elif media_type == "application/x-ndjson":
                for line in answer.text.splitlines():
                    check(json.loads(line), content["x-item-schema"])
