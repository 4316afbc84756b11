"""A project folder with no boxes behind it, for what the tools do to files alone."""

import json

import trio

from orchestrator.turns.tools import Toolbox


class KilledError(Exception):
    """Ends a call at once, as kill -9 would."""


class FolderSite:
    def __init__(self, project):
        self.project = project
        self.edits = 0
        self.before_edit = lambda: None

    async def edit(self, edit):
        self.before_edit()
        await trio.to_thread.run_sync(edit.apply, self.project)
        self.edits += 1

    def call(self, tool, arguments=None, notes=None):
        return trio.run(Toolbox(self).call, tool, arguments, notes)

    def files(self):
        found = (path for path in self.project.rglob("*") if path.is_file())
        named = {str(path.relative_to(self.project)): path.read_bytes() for path in found}
        return {name: content for name, content in named.items() if ".tentbox" not in name}


class KeptNotes:
    def __init__(self, earlier=None, *, killed_once_kept=False):
        self.earlier = self.kept = earlier
        self._killed_once_kept = killed_once_kept

    async def keep(self, note):
        self.kept = json.loads(json.dumps(note))
        if self._killed_once_kept:
            raise KilledError

    def after_a_restart(self):
        return KeptNotes(self.kept)
