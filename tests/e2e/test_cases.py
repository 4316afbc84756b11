"""Inputs with their right results, through real files, a real door and a real room."""

import http.client
import json
import socket
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
EVALS = json.loads((CASES / "evals.json").read_text())
DOOR = json.loads((CASES / "door.json").read_text())

ECHO = """
import http from 'node:http'
http.createServer((request, response) => {
  const cookies = new URL(request.url, 'http://room').searchParams.getAll('set')
  response.setHeader('Set-Cookie', cookies)
  response.end(JSON.stringify(request.headersDistinct))
}).listen(3000)
"""


def by_name(case):
    return case["name"]


@pytest.fixture(scope="module")
def app(tentbox):
    workspace = tentbox.create({"index.html": EVALS["index.html"]})
    workspace.share()
    yield workspace
    workspace.rm()


@pytest.mark.parametrize("channel", ["o", "io"])
def test_each_eval_gives_its_result(app, subtests, channel):
    for case in EVALS["cases"]:
        if case["channel"] in (channel, "both"):
            with subtests.test(case["name"]):
                result = app.eval_file(case["request"], channel)
                if "result" in case:
                    assert result == case["result"]
                else:
                    assert result.startswith(case["starts"])


@pytest.fixture(scope="module")
def echo(tentbox):
    workspace = tentbox.create({"server.js": ECHO})
    yield workspace
    workspace.rm()


@pytest.mark.parametrize("case", DOOR["requests"], ids=by_name)
def test_what_the_room_sees_of_a_request(echo, case):
    head = ["GET / HTTP/1.1", f"Host: {echo.id}.localhost", *case["send"], "", ""]
    with socket.create_connection(("127.0.0.1", echo.orchestrator.port)) as connection:
        connection.sendall("\r\n".join(head).encode())
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            seen = json.load(response)
    assert seen["host"] == [f"{echo.id}.localhost"]
    if "cookie" in case:
        assert ("; ".join(seen["cookie"]) if "cookie" in seen else None) == case["cookie"]
    assert seen.keys().isdisjoint(case.get("absent", ()))
    assert seen.keys() >= set(case.get("present", ()))


@pytest.mark.parametrize("case", DOOR["responses"], ids=by_name)
def test_what_the_visitor_sees_of_a_response(echo, case):
    response = echo.get("/", params={"set": case["set"]})
    assert response.headers.get_list("set-cookie") == case["visitor"]
