"""A real archive of a real folder, with short words for what tests ask of it."""

import shutil
import tempfile
from pathlib import Path

from orchestrator.history import Archive


class Attic:
    def __init__(self, top):
        self.top = top
        self.project = top / "project"
        self.project.mkdir(exist_ok=True)
        self.file = top / "history" / "files.db"
        self.on_check_space = lambda: None
        self.archive = Archive(self.file.parent, self.project, lambda: self.on_check_space())

    def write(self, files):
        for path, content in files.items():
            (self.project / path).parent.mkdir(parents=True, exist_ok=True)
            (self.project / path).write_bytes(content)

    def save(self, files):
        self.write(files)
        return self.archive.save()

    def save_only(self, files):
        shutil.rmtree(self.project)
        self.project.mkdir()
        return self.save(files)

    def files(self):
        found = {str(path.relative_to(self.project)): path for path in self.project.rglob("*")}
        return {
            name: path.read_bytes()
            for name, path in found.items()
            if path.is_file() and not name.startswith(".tentbox/")
        }

    def go_to(self, tree):
        """The project's files afterwards."""
        with tempfile.TemporaryDirectory(dir=self.top) as scratch:
            self.archive.edit(self.archive.save(), tree, Path(scratch)).apply(self.project)
        return self.files()

    def changes(self, before, after):
        return {one.path: one.change for one in self.archive.changes(before, after)}
