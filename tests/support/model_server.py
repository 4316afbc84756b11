"""A scripted model on loopback. It speaks Anthropic's and OpenAI's wire formats, and refuses the
requests that those APIs refuse.

It keeps no state between requests, so a request that comes again after a restart gets the same
answer. The script is a function from a `Request` to a `Say` or a `Fail`:

    def script(request):
        if request.step == 0:
            return Say(calls=[Call("write", {"path": "a.txt", "text": "A"})])
        return Say("Done.")

    with ModelServer(script) as server:
        tentbox = start_tentbox(server.toml("builder", "anthropic"))

Each request has a thread of its own, so a script may block. `in_order` makes a script of a list.
"""

import hashlib
import json
import re
import select
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = ("anthropic", "openai")


@dataclass
class Call:
    """`arguments` that are a string go out as they are. An `id` of None is left out."""

    name: object
    arguments: object = field(default_factory=dict)
    id: object = ...


@dataclass
class Say:
    """A model's reply. `end` may be "cut" (by the token limit), "refusal" or "filter".

    `usage` is (in, out), or None for a server that does not count. `cached` more came in.
    """

    text: str = ""
    calls: Sequence[Call] = ()
    end: str | None = None
    usage: tuple[int, int] | None = (100, 10)
    cached: int = 0
    thinking: str | None = None


@dataclass
class Fail:
    """An error in the provider's own form, or else `body` as it is. A status of 0 hangs up."""

    status: int
    message: str = "It went wrong."
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass
class Result:
    """A tool's answer, as the model sees it."""

    name: str
    text: str
    failed: bool


@dataclass
class Request:
    """The same for both providers, but for `headers` and `body`."""

    provider: str
    headers: dict[str, str]
    body: dict
    system: str = ""
    tools: list[str] = field(default_factory=list)
    max_tokens: int = 0
    users: list[str] = field(default_factory=list)
    """What the person and the check said. Messages with no reply between them come as one."""
    replies: int = 0
    """How many replies of the model it holds, those of earlier rounds and turns too."""
    step: int = 0
    """How many of those follow the last of `users`: 0 at the start of each round."""
    results: list[Result] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    answered: bool = False
    """Whether the whole answer was sent, to a client that had not hung up."""

    @property
    def message(self):
        return self.users[-1]


def in_order(*answers):
    """A script that gives each round these answers, one after the other."""
    return lambda request: answers[request.step]


class ModelServer:
    """`requests` has all that reached the script, and `refused` the reasons for the others."""

    def __init__(self, script=None):
        self.script = script
        self.requests = []
        self.refused = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.port = self._http.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def settings(self, provider="openai", **more):
        """The table of an agent that uses this server."""
        url = f"http://127.0.0.1:{self.port}" + ("/v1" if provider == "openai" else "")
        return {"provider": provider, "url": url, "model": "scripted", **more}

    def toml(self, name="builder", provider="openai", **more):
        """The same as lines of dotted keys, which may stand anywhere above a file's first table."""
        settings = self.settings(provider, **more).items()
        return "".join(f"agents.{name}.{key} = {_toml(value)}\n" for key, value in settings)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(one)}" for key, one in value.items()) + "}"
    return json.dumps(value, default=str, ensure_ascii=False)


class _InvalidError(Exception):
    pass


def _require(holds, message):
    if not holds:
        raise _InvalidError(message)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        owner, length = self.server.owner, int(self.headers["content-length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        wire = {"/v1/messages": _Anthropic, "/v1/chat/completions": _OpenAI}.get(self.path)
        if not wire:
            return self._send(404, b"Not Found")
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            _require(headers.get("content-type") == "application/json", "The body must be JSON")
            request = Request(wire.provider, headers, json.loads(data))
            _require(request.body["model"], "model: Field required")
            wire.read(request)
            _require(type(request.max_tokens) is int and request.max_tokens > 0, "Bad max_tokens")
        except (_InvalidError, LookupError, TypeError, ValueError) as error:
            owner.refused.append(repr(error))
            return self._send(400, json.dumps(wire.error(Fail(400, repr(error)))).encode())
        owner.requests.append(request)
        answer = owner.script(request)
        has_hung_up = select.select([self.connection], [], [], 0)[0]
        if has_hung_up or getattr(answer, "status", None) == 0:
            raise ConnectionResetError
        request.answered = True  # ahead of sending, or the client could look before it is set
        try:
            if isinstance(answer, Say):
                return self._send(200, json.dumps(wire.reply(answer, request)).encode())
            body = json.dumps(wire.error(answer)).encode() if answer.body is None else answer.body
            return self._send(answer.status, body, answer.headers)
        except ConnectionError:
            request.answered = False
            raise

    def _send(self, status, body, headers=()):
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": str(len(body))}
        for name, value in {**usual, **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _ids(say, request, prefix):
    for number, call in enumerate(say.calls):
        id = f"{prefix}_{len(json.dumps(request.body))}_{number}" if call.id is ... else call.id
        yield call, {} if id is None else {"id": id}


def _note_call(request, open_calls, seen, id, name):
    _require(isinstance(id, str) and id and id not in seen, "Tool call ids must be unique")
    _require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), "A tool's name does not match the pattern")
    _require(request.tools, "Tool calls need tools")
    seen.add(id)
    open_calls[id] = name


class _Anthropic:
    provider = "anthropic"

    @classmethod
    def read(cls, request):
        body = request.body
        _require("anthropic-version" in request.headers, "anthropic-version: header is required")
        _require(json.dumps(body).count('"cache_control": {') <= 4, "At most 4 cache_control")
        _require(all(tool["input_schema"]["type"] == "object" for tool in body["tools"]), "Schema")
        request.system = "".join(block["text"] for block in cls._blocks(body["system"]))
        request.tools = [tool["name"] for tool in body["tools"]]
        request.max_tokens = body["max_tokens"]
        roles = [message["role"] for message in body["messages"]]
        _require(roles[0] == roles[-1] == "user", "messages must start and end with the user")
        open_calls, seen = {}, set()
        for at, message in enumerate(body["messages"]):
            blocks = cls._blocks(message["content"])
            if message["role"] == "assistant":
                request.replies += 1
                request.step += 1
            for block in blocks:
                match message["role"], block["type"]:
                    case "assistant", "tool_use":
                        _require(isinstance(block["input"], dict), "input: should be an object")
                        _note_call(request, open_calls, seen, block["id"], block["name"])
                    case "assistant", "thinking":
                        signed = cls._signature(body, at, block["thinking"])
                        _require(block["signature"] == signed, "Bound to a different conversation")
                    case "user", "tool_result":
                        _require(block["tool_use_id"] in open_calls, "unexpected tool_use_id")
                        cls._note_result(request, open_calls.pop(block["tool_use_id"]), block)
                    case "user", "text":
                        _require(not open_calls, "tool_result blocks must come first")
                        request.users.append(block["text"])
                        request.step = 0
                    case other:
                        _require(other == ("assistant", "text"), f"Unexpected block: {other}")
            _require(message["role"] == "assistant" or not open_calls, "tool_use without result")

    @classmethod
    def _note_result(cls, request, name, block):
        parts, failed = cls._blocks(block["content"]), block.get("is_error", False)
        pictures = [part["source"]["data"] for part in parts if part["type"] == "image"]
        _require(not (failed and pictures), "All content must be text if is_error is true")
        request.pictures += pictures
        request.results.append(Result(name, "".join(p.get("text", "") for p in parts), failed))

    @staticmethod
    def _blocks(content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        _require(blocks, "all messages must have non-empty content")
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        _require(all(text.strip() for text in texts), "text content blocks must be non-empty")
        return blocks

    @staticmethod
    def _signature(body, at, thinking):
        signed = [body["system"], body["tools"], body["messages"][:at], thinking]
        return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()

    @classmethod
    def reply(cls, say, request):
        content = []
        if say.thinking:
            signature = cls._signature(request.body, None, say.thinking)
            content.append({"type": "thinking", "thinking": say.thinking, "signature": signature})
        if say.text:
            content.append({"type": "text", "text": say.text, "citations": None})
        for call, id in _ids(say, request, "toolu"):
            content.append({"type": "tool_use", **id, "name": call.name, "input": call.arguments})
        ends = {"cut": "max_tokens", "refusal": "refusal", "filter": "refusal"}
        reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
        reply["content"] = content
        reply["stop_reason"] = ends.get(say.end, "tool_use" if say.calls else "end_turn")
        if say.usage:
            reply["usage"] = {
                "input_tokens": say.usage[0],
                "output_tokens": say.usage[1],
                "cache_creation_input_tokens": say.cached // 2,
                "cache_read_input_tokens": say.cached - say.cached // 2,
            }
        return reply

    @staticmethod
    def error(fail):
        types = {401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
        type = types.get(
            fail.status, "api_error" if fail.status >= 500 else "invalid_request_error"
        )
        return {"type": "error", "error": {"type": type, "message": fail.message}}


class _OpenAI:
    provider = "openai"

    @staticmethod
    def read(request):
        body = request.body
        _require(body["tools"], "[] is too short - 'tools'")
        request.tools = [tool["function"]["name"] for tool in body["tools"]]
        request.max_tokens = body.get("max_completion_tokens", body.get("max_tokens"))
        open_calls, seen = {}, set()
        for message in body["messages"]:
            role, content = message["role"], message.get("content")
            _require(
                role == "tool" or not open_calls, "tool_calls must be followed by their results"
            )
            if role == "system":
                request.system += content
            elif role == "tool":
                _require(message["tool_call_id"] in open_calls, "A tool message without its call")
                _require(isinstance(content, str), "Image URLs are only allowed for the user")
                name, text = (
                    open_calls.pop(message["tool_call_id"]),
                    content.removeprefix("Error: "),
                )
                request.results.append(Result(name, text, text != content))
            elif role == "assistant":
                _require(content or message.get("tool_calls"), "content or tool_calls is required")
                _require(message.get("tool_calls") != [], "[] is too short - 'tool_calls'")
                request.replies += 1
                request.step += 1
                for call in message.get("tool_calls", ()):
                    function = call["function"]
                    _require(isinstance(json.loads(function["arguments"]), dict), "Bad arguments")
                    _note_call(request, open_calls, seen, call["id"], function["name"])
            elif isinstance(content, str):
                request.users.append(content)
                request.step = 0
            else:
                urls = [part["image_url"]["url"] for part in content if part["type"] != "text"]
                _require(all(url.startswith("data:image/png;base64,") for url in urls), "Bad image")
                request.pictures += [url.partition(",")[2] for url in urls]
        _require(not open_calls, "tool_calls must be followed by their results")

    @staticmethod
    def reply(say, request):
        message = {"role": "assistant", "content": say.text or None, "refusal": None}
        if say.end == "refusal":
            message |= {"content": None, "refusal": say.text or "I cannot help with that."}
        if say.thinking:
            message["reasoning_content"] = say.thinking
        for call, id in _ids(say, request, "call"):
            given = (
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
            )
            function = {"name": call.name, "arguments": given}
            message.setdefault("tool_calls", []).append(
                {**id, "type": "function", "function": function}
            )
        ends = {"cut": "length", "filter": "content_filter"}
        finish = ends.get(say.end, "tool_calls" if say.calls else "stop")
        reply = {"id": "chatcmpl-1", "object": "chat.completion", "model": "scripted"}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
        if say.usage:
            reply["usage"] = {
                "prompt_tokens": say.usage[0] + say.cached,
                "completion_tokens": say.usage[1],
                "total_tokens": sum(say.usage) + say.cached,
                "prompt_tokens_details": {"cached_tokens": say.cached},
            }
        return reply

    @staticmethod
    def error(fail):
        type = "server_error" if fail.status >= 500 else "invalid_request_error"
        return {"error": {"message": fail.message, "type": type, "param": None, "code": fail.code}}
