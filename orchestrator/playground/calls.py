"""What a playground may ask: a person's, or the one in the workspace's browser box."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal, Protocol

import trio
from pydantic import Field

from orchestrator.base.edits import Edit, encode_text
from orchestrator.base.errors import Code, TentError
from orchestrator.base.names import Caller, check_caller
from orchestrator.base.project_files import check_file_path, hash_of, list_files, read_file
from orchestrator.base.quantities import MB, format_size
from orchestrator.base.shapes.publishing import Published
from orchestrator.base.shapes.watching import Diagnosis, LogLine
from orchestrator.base.text import is_one_line
from orchestrator.evals.evaluator import Evaluator, View, check_request
from orchestrator.evals.results import Channel, Result
from orchestrator.evals.sharing import Sharing
from orchestrator.evals.subject import Subject
from orchestrator.pages.calls import Call, call
from orchestrator.playground.chat import Chat, Discussed
from orchestrator.playground.publishing import PublishDialog, Publishes, publish_for_an_eval

MAX_TEXT = 2 * MB
MAX_TITLE = 200
LONGEST_SIDE = 4096

_Side = Annotated[int, Field(ge=100, le=LONGEST_SIDE)]


class _Absent(Enum):
    ABSENT = None


@dataclass(frozen=True, slots=True)
class OpenFile:
    """What `i` is. It outlasts the box, or a later `i = …` would save over another file."""

    path: str
    hash: str | None
    """Of the text that an eval last saw."""


class Edited(Subject, Discussed, Publishes, Protocol):
    """What a playground knows of its workspace."""

    title: str
    revision: int
    open_file: OpenFile | None
    evaluator: Evaluator
    sharing: Sharing

    async def edit(self, edit: Edit) -> None: ...

    async def retitle(self, title: str) -> None: ...

    async def keep_open(self, file: OpenFile) -> None: ...

    async def read_log(self) -> list[LogLine]: ...


def state_of(workspace: Edited) -> dict[str, object]:
    return {
        "title": workspace.title,
        "shared": workspace.sharing.shared,
        "revision": workspace.revision,
        "build": workspace.build,
    }


class Calls:
    chat: Chat | None = None

    def __init__(self, workspace: Edited) -> None:
        self._workspace = workspace
        self.reading: dict[str, Call] = {
            "state": self.state,
            "files": self.files,
            "read": self.read,
        }
        self.acting: dict[str, Call] = {
            "write": self.write,
            "retitle": self.retitle,
            "diagnose": self.diagnose,
            "eval": self.eval,
        }

    @call
    async def state(self, /) -> dict[str, object]:
        await self._workspace.sharing.catch_up()
        return state_of(self._workspace)

    @call
    async def files(self, /) -> list[str]:
        files = await trio.to_thread.run_sync(list_files, self._workspace.project)
        return [file.path for file in files]

    @call
    async def read(self, /, path: str) -> dict[str, str]:
        try:
            content = await trio.to_thread.run_sync(
                read_file, self._workspace.project, path, MAX_TEXT
            )
        except TentError as error:
            raise _too_large(path) if error.code is Code.TOO_LARGE else error from None
        try:
            if b"\0" not in content:
                return {"text": content.decode(), "hash": hash_of(content)}
        except UnicodeDecodeError:
            pass
        fix = "Open it in another program. If it is text, save it as UTF-8."
        raise TentError(Code.BAD_INPUT, f"{path!r} is not UTF-8 text.", fix)

    @call
    async def write(
        self, /, path: str, text: str | None, expect: str | _Absent | None = _Absent.ABSENT
    ) -> dict[str, str | None]:
        content = None if text is None else encode_text(path, text)
        if content and len(content) > MAX_TEXT:
            raise _too_large(path)
        expected = {} if expect is _Absent.ABSENT else {path: expect}
        await self._workspace.edit(Edit({path: content}, expected))
        return {"hash": None if content is None else hash_of(content)}

    @call
    async def retitle(self, /, title: str) -> None:
        if not title.strip() or len(title) > MAX_TITLE or not is_one_line(title):
            fix = f"Give one line of 1 to {MAX_TITLE} characters."
            raise TentError(Code.BAD_INPUT, f"{title!r:.80} cannot be a title.", fix)
        await self._workspace.retitle(title)

    @call
    async def diagnose(self, /) -> list[Diagnosis]:
        return await self._workspace.sharing.diagnose()

    @call
    async def eval(self, /, source: str) -> Result:
        return await self._workspace.evaluator.run(Channel.OUTPUT, check_request(source))


class PersonsCalls(Calls):
    def __init__(
        self, workspace: Edited, person: Caller, frame_for: Callable[[Caller], dict[str, str]]
    ) -> None:
        super().__init__(workspace)
        self._person = person
        self._frame_for = frame_for
        self.chat = Chat(workspace, person)
        self.reading |= self.chat.reading
        self.acting |= {"frame": self.frame, "shot": self.shot, **self.chat.acting}
        dialog = PublishDialog(workspace, person)
        self.reading["live"], self.acting["publish"] = dialog.live, dialog.publish

    @call
    async def frame(self, /) -> dict[str, str]:
        return self._frame_for(self._person)

    @call
    async def shot(self, /) -> dict[str, str]:
        return {"png": base64.b64encode(await self._workspace.sharing.shot()).decode()}


class BoxsCalls(Calls):
    def __init__(self, workspace: Edited) -> None:
        super().__init__(workspace)
        self.acting |= {
            "act": self.act,
            "url": self.url,
            "as": self.act_as,
            "view": self.view,
            "keepOpen": self.keep_open,
            "shot": self.shot,
            "publish": self.publish,
        }

    @call
    async def act(
        self,
        /,
        action: Literal["goTo", "reload", "click", "fill", "press"],
        url: str | None = None,
        selector: str | None = None,
        text: str | None = None,
        key: str | None = None,
    ) -> Result:
        given = {"url": url, "selector": selector, "text": text, "key": key}
        details = {name: value for name, value in given.items() if value is not None}
        needed = {
            "goTo": ["url"],
            "click": ["selector"],
            "fill": ["selector", "text"],
            "press": ["key"],
        }
        if missing := [name for name in needed.get(action, ()) if name not in details]:
            message = f"o.{action} needs its {' and '.join(missing)}."
            raise TentError(Code.BAD_INPUT, message, "Give each as a string.")
        check_request("".join(details.values()))
        return await self._workspace.evaluator.act(action, **details)

    @call
    async def url(self, /) -> str:
        return await self._workspace.evaluator.output_url()

    @call
    async def act_as(self, /, user: str | None, roles: list[str] | None = None) -> Result:
        if user is None and roles:
            raise TentError(Code.BAD_INPUT, "Only a user has roles.", "Give a user's id with them.")
        caller = None if user is None else check_caller(Caller(user, tuple(roles or ())))
        return await self._workspace.evaluator.act_as(caller)

    @call
    async def keep_open(
        self, /, path: str, hash: Annotated[str, Field(max_length=64)] | None
    ) -> None:
        check_file_path(path)
        await self._workspace.keep_open(OpenFile(path, hash))

    @call
    async def view(
        self,
        /,
        viewport: Annotated[list[_Side], Field(min_length=2, max_length=2)] | None = None,
        zoom: Annotated[float, Field(ge=0.1, le=4)] | None = None,
    ) -> View:
        evaluator = self._workspace.evaluator
        width, height = viewport or evaluator.view.viewport
        zoom = zoom or evaluator.view.zoom
        if max(width, height) * zoom > LONGEST_SIDE:
            message = f"The picture would be over {LONGEST_SIDE:,} pixels wide or high."
            raise TentError(Code.TOO_LARGE, message, "Make `ovp` or `oz` smaller.")
        evaluator.set_view(View((width, height), zoom))
        return evaluator.view

    @call
    async def shot(self, /) -> dict[str, None]:
        await self._workspace.sharing.shot()
        return {"png": None}

    @call
    async def publish(self, /, message: str | None = None) -> Published:
        return await publish_for_an_eval(self._workspace, message)


def _too_large(path: str) -> TentError:
    message = f"{path!r} is over the {format_size(MAX_TEXT)} that the playground can edit."
    return TentError(Code.TOO_LARGE, message, "Edit it in the project's folder, or by the API.")
