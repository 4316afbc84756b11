"""What each workspace must hold, and the operations that change or question it."""

import errno
import hashlib
import itertools
import json
import re

from tests.faults.client import CLEAR_CODES, CutError, RefusedError, SetbackError
from tests.support.orchestrator import eventually, tar_of, write_files

STREAM_LINES = 20

_SERVER = """
require('node:http').createServer(async (request, response) => {
  const lines = request.url === '/stream' ? %d : 0
  for (let line = 0; line < lines; line++) {
    response.write(`${line}\\n`)
    await new Promise((resolve) => setTimeout(resolve, 40))
  }
  response.end('%s')
}).listen(3000)
"""
# What stays the same. The many files give a fault time to land in a create or a removal.
_BULK = {f"public/bulk/{n}.txt": f"File {n}\n" * 50 for n in range(60)}


class Model:
    """One workspace. Every answer names the revision that it came from, and can be told whole."""

    def __init__(self, client, id, *, shared=False):
        self.id = id
        self.shared = shared
        self.folder = client.tentbox.home / id
        self.saved = 0
        """The revision in its project folder."""
        self.served = 0
        """No later answer may be older than this, whatever is killed."""
        self._client = client
        self._path = f"/workspaces/{id}"
        self._project = self.folder / "project"
        self._drafts = client.tentbox.home.with_name("drafts") / id
        self._build_asked_of = None
        self._evals = itertools.count()

    def create(self):
        info = self._client.call("PUT", self._path, content=tar_of(self._files(0) | _BULK))
        for finding in info["findings"]:  # a failed first build is no error, but it must be clear
            assert finding["code"] in CLEAR_CODES, f"A first build hides its cause: {finding}"
        if self.shared:
            self._client.call("POST", f"{self._path}/share")

    def remove(self):
        try:
            self._client.call("DELETE", self._path)
        except RefusedError as refusal:
            raise AssertionError(f"rm must always work: {refusal}") from None

    def sleep(self):
        self._client.call("POST", f"{self._path}/sleep")

    def is_asleep(self):
        return self._client.call("GET", self._path)["state"] == "asleep"

    def save(self):
        revision = self.saved + 1
        files = self._files(revision)
        self._draft(files)
        self.saved = revision
        for name in files:
            (self._drafts / name).rename(self._project / name)

    def edit(self):
        self.save()
        if not self.shared:
            self._build()

    def repeat_a_lost_build(self):
        """A build that was refused is the orchestrator's to try again, as long as it lives."""
        is_lost = self.served < self.saved and self._build_asked_of != self._client.tentbox.life
        if is_lost and not self.shared:
            self._build()

    def get_asset(self):
        oldest = self.served
        try:
            text = self._client.visit(self.id, "/note.txt")
        except RefusedError as refusal:
            raise AssertionError(f"An asset of {self.id} was refused: {refusal}") from None
        return self._revision_of(text, self._note, oldest)

    def get_route(self):
        oldest = self.served
        return self._revision_of(self._client.visit(self.id, "/route"), self._mark, oldest)

    def get_stream(self):
        oldest = self.served
        text = self._client.visit(self.id, "/stream", may_break=True)
        lines = "".join(f"{line}\n" for line in range(STREAM_LINES))
        return self._revision_of(text, lambda revision: lines + self._mark(revision), oldest)

    def eval(self):
        """By the file protocol, which promises that all that was saved before has been built."""
        number = next(self._evals)
        request, result = self._project / "o.eval.js", self._project / "o.eval.json"
        self._draft({request.name: f"`${{document.title}} eval {number}`"})
        (self._drafts / request.name).rename(request)

        swap = result.with_suffix(".json.crswap")
        try:
            eventually(lambda: not request.exists() and result.exists() and not swap.exists())
        except AssertionError:
            step = "taken" if request.exists() else "answered"
            raise AssertionError(f"Eval {number} was never {step}.") from None
        if (text := result.read_text()).startswith("Error: "):
            raise _setback_of_eval(text)
        expected = json.dumps(f"{self._mark(self.saved)} eval {number}")
        assert text == expected, f"An eval gave {text!r} for {expected}"

    def check_it_is_up_to_date(self):
        for answer in (self.get_asset, self.get_route):
            revision = answer()
            assert revision == self.saved, f"{self.id} serves {revision}, not {self.saved}"
        info = self._client.call("GET", self._path)
        assert info["state"] != "building", f"{self.id} is still building"
        assert not info["findings"], f"{self.id} has {info['findings']}"
        assert info["shared"] == self.shared, f"{self.id} has lost its share"
        self.served = self.saved

    def check_its_project(self):
        for name, text in (self._files(self.saved) | _BULK).items():
            assert (self._project / name).read_text() == text, f"{self.id}'s {name} is not whole"

    def check_its_bulk_is_served(self):
        for name, text in _BULK.items():
            served = self._client.visit(self.id, name.removeprefix("public"))
            assert served == text, f"{self.id} does not serve {name} whole"

    def _build(self):
        revision, self._build_asked_of = self.saved, self._client.tentbox.life
        self._client.call("POST", f"{self._path}/build")
        self.served = revision

    def _draft(self, files):
        """Outside the project, so that a full disk leaves no half of a file of our own in it."""
        try:
            write_files(self._drafts, files)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise SetbackError("unsaved") from None

    def _revision_of(self, text, content, oldest):
        named = re.search(r"revision (\d+)", text)
        whole = named and text == content(int(named[1]))
        assert whole, f"{self.id} gave {len(text)} characters of wrong content: {text[:200]!r}"
        revision = int(named[1])
        assert oldest <= revision <= self.saved, f"{self.id} went from {oldest} to {revision}"
        return revision

    def _files(self, revision):
        mark = self._mark(revision)
        return {
            "index.html": f"<!doctype html><title>{mark}</title>",
            "server.js": _SERVER % (STREAM_LINES, mark),
            "public/note.txt": self._note(revision),
        }

    def _mark(self, revision):
        return f"{self.id} revision {revision}"

    def _note(self, revision):
        mark = self._mark(revision)
        return f"{mark}\n{hashlib.shake_128(mark.encode()).hexdigest(50_000)}"


def _setback_of_eval(text):
    if text.startswith("Error: The eval was cut short, because the orchestrator stopped"):
        return CutError()
    code = re.search(r"\bT\d{4}\b", text)
    assert code, f"An eval's error has no code: {text}"
    return RefusedError({"code": code[0], "message": text, "fix": text.splitlines()[-1]})
