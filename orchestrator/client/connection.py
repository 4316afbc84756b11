"""One connection to the API. Values come back as plain JSON, and failures as `TentError`."""

import base64
import contextlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlencode

import httpx

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home, socket_address
from orchestrator.base.names import Caller, check_caller, check_id
from orchestrator.client.transport import UnixTransport

UPLOAD_CHUNK = 1 << 18


class Connection:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def status(self) -> Any:
        return self._call("GET", "/status")

    def create(
        self,
        id: str,
        *,
        template: str | None = None,
        from_dir: Path | None = None,
        owner: str | None = None,
        roles: Sequence[str] = (),
    ) -> Any:
        if from_dir is None:
            body = {"id": id, "template": template, "owner": owner, "roles": list(roles)}
            return self._call("POST", "/workspaces", body)
        from orchestrator.base.packing import pack

        path = _path(id)
        for name in filter(None, [owner, *roles]):
            check_caller(Caller(name))  # before it has to be spelled in a URL
        query: dict[str, Any] = {"role": list(roles)} | ({} if owner is None else {"owner": owner})
        with tempfile.TemporaryFile() as archive:
            pack(from_dir, archive, name_the_rest=True)
            archive.seek(0)
            chunks = iter(lambda: archive.read(UPLOAD_CHUNK), b"")
            headers = {"content-type": "application/x-tar"}
            return _value(
                self._http.put(path, params=query, content=chunks, headers=headers).json()
            )

    def ls(self) -> Any:
        return self._call("GET", "/workspaces")

    def info(self, id: str) -> Any:
        return self._call("GET", _path(id))

    def url(
        self,
        id: str,
        *,
        live: bool = False,
        path: str | None = None,
        as_user: str | None = None,
        roles: Sequence[str] = (),
        expires: str | None = None,
    ) -> Any:
        given = {"live": live, "path": path, "as": as_user, "role": roles, "expires": expires}
        fields = {name: value for name, value in given.items() if value is not None}
        if as_user is not None:
            check_caller(Caller(as_user, roles))  # before it has to be spelled in a URL
        query = urlencode(fields, doseq=True, errors="surrogateescape")
        return self._call("GET", _path(id, f"/url?{query}"))

    def rm(self, id: str) -> Any:
        return self._call("DELETE", _path(id))

    def build(self, id: str) -> Any:
        return self._call("POST", _path(id, "/build"))

    def check(self, id: str) -> Any:
        return self._call("POST", _path(id, "/check"))

    def logs(self, id: str) -> Any:
        return self._call("GET", _path(id, "/logs"))

    def share(self, id: str, *, allow_publish: bool = False) -> Any:
        return self._call("POST", _path(id, f"/share?allow_publish={allow_publish}"))

    def unshare(self, id: str) -> Any:
        return self._call("POST", _path(id, "/unshare"))

    def eval(self, id: str, source: str, *, io: bool = False) -> Any:
        return self._call("POST", _path(id, "/eval"), {"source": source, "io": io})

    def shot(self, id: str, file: Path) -> Any:
        from orchestrator.base.folders import disk_errors

        with self._streamed(_path(id, "/shot"), "POST") as response:
            picture = response.read()
        with disk_errors(f"write {file}"), _replacing(file) as into:
            into.write(picture)
        return {"file": str(file)}

    def diagnose(self, id: str) -> Any:
        return self._call("POST", _path(id, "/diagnose"))

    def console(
        self, id: str | None = None, *, as_user: str | None = None, roles: Sequence[str] = ()
    ) -> Any:
        return self._call(
            "POST", "/console", {"workspace": id, "as": as_user, "roles": list(roles)}
        )

    def env_set(self, id: str, values: Mapping[str, str], *, live: bool = False) -> Any:
        return self._call("POST", _path(id, "/env/set"), {"values": dict(values), "live": live})

    def env_ls(self, id: str, *, live: bool = False) -> Any:
        return self._call("GET", _path(id, f"/env?live={live}"))

    def env_rm(self, id: str, names: Sequence[str], *, live: bool = False) -> Any:
        return self._call("POST", _path(id, "/env/rm"), {"names": list(names), "live": live})

    def secret_set(
        self, id: str, name: str, value: str, *, host: str | None = None, live: bool = False
    ) -> Any:
        body = {"name": name, "value": value, "host": host, "live": live}
        return self._call("POST", _path(id, "/secret/set"), body)

    def secret_ls(self, id: str, *, live: bool = False) -> Any:
        return self._call("GET", _path(id, f"/secret?live={live}"))

    def secret_rm(self, id: str, names: Sequence[str], *, live: bool = False) -> Any:
        return self._call("POST", _path(id, "/secret/rm"), {"names": list(names), "live": live})

    def call(
        self,
        id: str,
        name: str,
        input: object = None,
        *,
        as_user: str | None = None,
        roles: Sequence[str] = (),
        live: bool = False,
    ) -> Any:
        body = {"name": name, "input": input, "as": as_user, "roles": list(roles), "live": live}
        return self._call("POST", _path(id, "/call"), body)

    def rows(
        self, id: str, table: str, *, limit: int = 100, after: str | None = None, live: bool = False
    ) -> Any:
        fields = {"table": table, "limit": limit, "live": live} | (
            {"after": after} if after else {}
        )
        return self._call("GET", _path(id, f"/rows?{urlencode(fields, errors='surrogateescape')}"))

    def mail(self, id: str, *, limit: int = 20) -> Any:
        return self._call("GET", _path(id, f"/mail?limit={limit}"))

    def fork(
        self, id: str, new: str, *, owner: str | None = None, roles: Sequence[str] = ()
    ) -> Any:
        return self._call(
            "POST", _path(id, "/fork"), {"new": new, "owner": owner, "roles": list(roles)}
        )

    def history(self, id: str, *, limit: int = 100) -> Any:
        return self._call("GET", _path(id, f"/history?limit={limit}"))

    def save(self, id: str, name: str | None = None) -> Any:
        return self._call("POST", _path(id, "/save"), {"name": name})

    def diff(self, id: str, a: int | str, b: int | str | None = None) -> Any:
        query = urlencode({"a": a} | ({} if b is None else {"b": b}), errors="surrogateescape")
        return self._call("GET", _path(id, f"/diff?{query}"))

    def back(self, id: str, point: int | str) -> Any:
        return self._call("POST", _path(id, "/back"), {"point": point})

    def turn(self, id: str, agent: str, message: str, **options: object) -> Any:
        return self._call(
            "POST", _path(id, "/turn"), {"agent": agent, "message": message, **options}
        )

    def turn_begin(self, id: str, message: str, **options: object) -> Any:
        return self._call("POST", _path(id, "/turn-begin"), {"message": message, **options})

    def turn_end(self, id: str, turn: str | None = None) -> Any:
        return self._call("POST", _path(id, "/turn-end"), {"turn": turn})

    def turn_stop(self, id: str, turn: str | None = None) -> Any:
        return self._call("POST", _path(id, "/turn-stop"), {"turn": turn})

    def turns(self, id: str, *, limit: int = 100) -> Any:
        return self._call("GET", _path(id, f"/turns?limit={limit}"))

    def steps(self, id: str, turn: str, *, start: int = 0) -> Any:
        query = urlencode({"turn": turn, "start": start}, errors="surrogateescape")
        return self._call("GET", _path(id, f"/steps?{query}"))

    def undo(self, id: str, turn: str, *, data: str | None = None) -> Any:
        return self._call("POST", _path(id, "/undo"), {"turn": turn, "data": data})

    def tools(self) -> Any:
        return self._call("GET", "/tools")

    def tool(self, id: str, name: str, arguments: object = None) -> Any:
        return self._call("POST", _path(id, "/tool"), {"name": name, "arguments": arguments})

    def allow_add(self, id: str, hosts: Sequence[str]) -> Any:
        return self._call("POST", _path(id, "/allow/add"), {"hosts": list(hosts)})

    def allow_ls(self, id: str) -> Any:
        return self._call("GET", _path(id, "/allow"))

    def allow_rm(self, id: str, hosts: Sequence[str]) -> Any:
        return self._call("POST", _path(id, "/allow/rm"), {"hosts": list(hosts)})

    def sleep(self, id: str) -> Any:
        return self._call("POST", _path(id, "/sleep"))

    def wake(self, id: str) -> Any:
        return self._call("POST", _path(id, "/wake"))

    def export(self, id: str, file: Path) -> Any:
        """A file that is there stays as it is until the new one is whole."""
        from orchestrator.base.folders import disk_errors

        with self._streamed(_path(id, "/export")) as response, disk_errors(f"write {file}"):
            with _replacing(file) as into:
                into.writelines(response.iter_raw())
                if response.num_bytes_downloaded != int(response.headers["content-length"]):
                    raise httpx.ReadError("The answer ended early.")
            return {"file": str(file), "findings": json.loads(response.headers["tent-left-out"])}

    def follow_logs(self, id: str) -> Iterator[Any]:
        return self._follow(_path(id, "/logs/follow"))

    def events(self, id: str | None = None) -> Iterator[Any]:
        return self._follow(f"/events?{_only(id)}")

    def metrics(self) -> str:
        with self._streamed("http://tentbox/metrics") as response:
            return response.read().decode()

    def box_ls(self, id: str | None = None, *, all: bool = False) -> Any:
        return self._call("GET", f"/boxes?all={all}&{_only(id)}")

    def box_stats(self, id: str | None = None) -> Any:
        return self._call("GET", f"/boxes/stats?{_only(id)}")

    def box_stop(self, box: str) -> Any:
        return self._call("POST", _box_path(box, "/stop"))

    def box_restart(self, box: str) -> Any:
        return self._call("POST", _box_path(box, "/restart"))

    def box_prune(self, *, idle: bool = False) -> Any:
        return self._call("POST", f"/boxes/prune?idle={idle}")

    def box_exec(
        self, id: str, command: Sequence[str], on_output: Callable[[str, bytes], object]
    ) -> int:
        request = self._request("POST", _path(id, "/exec"), {"command": list(command)})
        with contextlib.closing(self._http.send(request, stream=True)) as response:
            for message in map(json.loads, response.iter_lines()):
                if "ok" in message:
                    return int(_value(message)["exit"])
                on_output(message["stream"], base64.b64decode(message["data"]))
        raise httpx.ReadError("The answer ended early.")

    def _follow(self, path: str) -> Iterator[Any]:
        with self._streamed(path) as response:
            failed = False
            for line in response.iter_lines():
                failed = failed or line == "event: error"
                if line.startswith("data: "):
                    item = json.loads(line.removeprefix("data: "))
                    if failed:
                        raise TentError.from_json(item)
                    yield item

    @contextlib.contextmanager
    def _streamed(self, path: str, method: str = "GET") -> Iterator[httpx.Response]:
        with self._http.stream(method, path) as response:
            if response.is_error:
                _value(json.loads(response.read()))
            yield response

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return _value(self._http.send(self._request(method, path, body)).json())

    def _request(self, method: str, path: str, body: object) -> httpx.Request:
        # Escaped by us: an argument that is not UTF-8 would make httpx's own encoder fail.
        content = None if body is None else json.dumps(body)
        headers = {"content-type": "application/json"}
        return self._http.build_request(method, path, content=content, headers=headers)


@contextlib.contextmanager
def connect(home: Home) -> Iterator[Connection]:
    start = "Start one with `tentbox serve` or `tentbox dev DIR`, or pass its --home."
    absent = TentError(Code.NOT_RUNNING, f"No orchestrator runs on {home.path}.", start)
    with contextlib.ExitStack() as stack:
        try:
            home.socket.stat()
            address = stack.enter_context(socket_address(home.socket))
        except PermissionError:
            message = f"{home.path} is another user's."
            raise TentError(Code.FORBIDDEN, message, "Run this as that user.") from None
        except OSError:
            raise absent from None
        transport = UnixTransport(address)
        http = httpx.Client(
            transport=transport, base_url="http://tentbox/v1", timeout=None, trust_env=False
        )
        try:
            yield Connection(stack.enter_context(http))
        except httpx.ConnectError:
            raise absent from None
        except (httpx.TransportError, json.JSONDecodeError):
            message = "The orchestrator stopped before it answered."
            raise TentError(Code.NOT_RUNNING, message, start) from None


def _path(id: str, rest: str = "") -> str:
    return f"/workspaces/{check_id(id)}{rest}"


def _only(id: str | None) -> str:
    return "" if id is None else f"workspace={check_id(id)}"


def _box_path(box: str, rest: str) -> str:
    if not (box.isascii() and box.isalnum()):
        message = f"{box!r:.80} is not the id of a box."
        raise TentError(Code.BAD_INPUT, message, "`tentbox box ls` shows the ids.")
    return f"/boxes/{box}{rest}"


@contextlib.contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    if file.is_symlink() or (file.exists() and not file.is_file()):  # such as /dev/stdout
        with file.open("wb") as stream:
            yield stream
        return
    fresh = file.with_name(f".tentbox-{os.urandom(6).hex()}")
    try:
        with fresh.open("xb") as stream:
            yield stream
        fresh.rename(file)
    finally:
        fresh.unlink(missing_ok=True)


def _value(answer: dict[str, Any]) -> Any:
    if not answer["ok"]:
        raise TentError.from_json(answer["error"])
    return answer["value"]
