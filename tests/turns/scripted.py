"""A model whose script is the person's own message, and a small project for it to work on."""

import json
import threading

from tests.support.model_server import Call, Fail, Say

TABLES = """import {{ anyone, change, project, table, text }} from 'tent'
{tables}
export default project({{ name: 'lists', removed: {removed} }})
"""
TABLE = """export const {0} = table('{0}', {{ columns: {{ body: text() }} }})
export const add_{0} = change('add_{0}', {{
  access: anyone,
  input: {{ body: text() }},
  run: ({{ db, input }}) => db.{0}.add(input),
}})"""


def tent(*tables, removed=()):
    return TABLES.format(tables="\n".join(map(TABLE.format, tables)), removed=list(removed))


PROJECT = {"index.html": "<h1>Lists</h1>", "tent.ts": tent("notes")}


def write(path, text):
    return ["write", {"path": path, "text": text}]


def add(body, table="notes"):
    return ["run", {"name": f"add_{table}", "input": {"body": body}}]


def program(*rounds):
    """Each round is a list of tool calls, or of "wait", "refuse" and "fail"."""
    return json.dumps(rounds)


class Script:
    def __init__(self):
        self.is_waiting, self.may_go_on = threading.Event(), threading.Event()

    def __call__(self, request):
        texts = "\n\n".join(request.users).split("\n\n")
        at = max(index for index, text in enumerate(texts) if text.startswith("[["))
        round = sum(text.startswith("The project fails") for text in texts[at:])
        rounds = json.loads(texts[at])
        steps = rounds[min(round, len(rounds) - 1)]
        match steps[request.step] if request.step < len(steps) else None:
            case None:
                return Say(f"That was round {round + 1}.")
            case "refuse":
                return Say(end="refusal")
            case "fail":
                return Fail(401)
            case "wait":
                self.is_waiting.set()
                assert self.may_go_on.wait(120)
                return Say(calls=[Call("map")])
            case [name, arguments]:
                return Say(calls=[Call(name, arguments)])


def turn(app, message, agent="builder", **options):
    answer = app.call("POST", "/turn", json={"agent": agent, "message": message, **options})
    return answer["value"] if answer["ok"] else answer["error"]


def bracketed(app, files=None, rows=(), table="notes"):
    assert app.call("POST", "/turn-begin", json={"message": "By the product"})["ok"]
    if files:
        assert app.call("POST", "/files", json={"files": files})["ok"]
    for body in rows:
        by_hand(app, body, table)
    return app.call("POST", "/turn-end")["value"]


def by_hand(app, body, table="notes"):
    answer = app.invoke(f"add_{table}", {"body": body})
    assert answer["ok"], answer


def undo(app, turn, **options):
    answer = app.call("POST", "/undo", json={"turn": turn["id"], **options})
    return answer["value"] if answer["ok"] else answer["error"]


def turns(app):
    return app.call("GET", "/turns")["value"]


def bodies(app, table="notes"):
    return [row["body"] for row in app.rows(table)]


def files_of(app):
    paths = (one["path"] for one in app.call("GET", "/files")["value"])
    return {path: (app.project / path).read_text() for path in paths}
