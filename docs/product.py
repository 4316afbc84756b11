"""An AI app builder on Tentbox. product.md says how to run it."""

import hashlib
import os
import secrets
import sqlite3
from html import escape
from typing import Annotated

from fastapi import Depends, FastAPI, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from orchestrator import AsyncClient, Caller, Code, TentError

tentbox = AsyncClient(os.environ["TENTBOX_API"], key=os.environ["TENTBOX_KEY"])
users = sqlite3.connect("users.db", isolation_level=None)
users.execute("CREATE TABLE IF NOT EXISTS users (name TEXT PRIMARY KEY, salt BLOB, hash BLOB)")
sessions: dict[str, Caller] = {}


async def from_our_own_page(request: Request) -> None:
    """A workspace's page could otherwise post these forms for its visitor."""
    if request.method == "POST" and request.headers.get("sec-fetch-site") != "same-origin":
        raise HTTPException(403)


async def signed_in(request: Request) -> Caller:
    if user := sessions.get(request.cookies.get("tent_session", "")):
        return user
    raise HTTPException(303, headers={"location": "/sign-in"})


app = FastAPI(dependencies=[Depends(from_our_own_page)])
User, Field = Annotated[Caller, Depends(signed_in)], Annotated[str, Form()]


def app_of(user: Caller) -> str:
    return "app-" + hashlib.sha256(user.id.encode()).hexdigest()[:16]


def page(body: str, status: int = 200) -> Response:
    style = "body{font:16px/2 system-ui;max-width:50em;margin:auto}iframe{width:100%;height:24em}"
    return HTMLResponse(
        f"<!doctype html><title>Builder</title><style>{style}</style>{body}", status
    )


def form(action: str, button: str, inside: str = "") -> str:
    return f'<form method="post" action="{action}">{inside} <button>{button}</button></form>'


@app.exception_handler(TentError)
async def explain(request: Request, error: TentError) -> Response:
    lines = (error.message, *map(str, error.findings), error.fix)
    told = "".join(f"<p>{escape(line)}" for line in lines)
    if error.code is Code.NOT_PUBLISHED:
        told += form("/publish?accept=true", "Publish anyway")
    return page(f'{told}<p><a href="/">Back</a>', 409)


@app.get("/sign-in")
async def ask_who() -> Response:
    name = '<label>Name <input name="name" required></label>'
    password = '<label>Password <input name="password" type="password" required></label>'
    return page(form("/sign-in", "Sign in, or sign up", f"{name} {password}"))


@app.post("/sign-in")
async def sign_in(name: Field, password: Field) -> Response:
    known = users.execute("SELECT salt, hash FROM users WHERE name = ?", [name]).fetchone()
    user, salt = Caller(name), known[0] if known else secrets.token_bytes(16)
    hashed = hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)
    if not known:
        users.execute("INSERT INTO users VALUES (?, ?, ?)", [name, salt, hashed])
    elif not secrets.compare_digest(hashed, known[1]):
        return page('That is not the password. <a href="/sign-in">Try again</a>', 403)
    if not await tentbox.ls(caller=user):
        await tentbox.create(app_of(user), template="guestbook", caller=user)
    sessions[token := secrets.token_urlsafe()] = user
    response = RedirectResponse("/", 303)
    response.set_cookie("tent_session", token, httponly=True)  # The door strips tent_*.
    return response


@app.get("/")
async def workbench(user: User) -> Response:
    info = await tentbox.info(app_of(user), caller=user)
    link = await tentbox.url(info.id, as_user=user, caller=user)  # It works once.
    body = f'<h1>{escape(user.id)}</h1><iframe title="Preview" src="{escape(link)}"></iframe>'
    for turn in await tentbox.turns(info.id, caller=user):
        said = escape(f"{turn.message}: {turn.answer or turn.stopped or ''} ({turn.state})")
        body += (
            f"<p>{said}</p>" if turn.state == "undone" else form(f"/undo/{turn.id}", "Undo", said)
        )
    body += form(
        "/turn", "Send", '<label>Message <input name="message" size="60" required></label>'
    )
    live = f'<a href="{info.live_url}">Your live app</a>' if info.live_version else ""
    return page(body + form("/publish", "Publish", live))


@app.post("/turn")
async def send(user: User, message: Field) -> Response:
    budget = {"tokensOut": 50_000}
    await tentbox.turn(
        app_of(user), "builder", message, budget=budget, thread=app_of(user), caller=user
    )
    return RedirectResponse("/", 303)


@app.post("/undo/{turn}")
async def undo(user: User, turn: str) -> Response:
    await tentbox.undo(app_of(user), turn, caller=user)
    return RedirectResponse("/", 303)


@app.post("/publish")
async def publish(user: User, accept: bool = False) -> Response:
    await tentbox.publish(app_of(user), accept_impact=accept, caller=user)
    return RedirectResponse("/", 303)
