"""The format: a tar file of `backup.json`, the home's files by their paths, and `end.json`.

`end.json` holds a SHA-256 of all that stands before it, so a cut or a changed byte shows.
"""

import hashlib
import json
import tarfile

FORMAT = 1
START = "backup.json"
END = "end.json"


class Digest:
    """Of the members and not of the file, so that it can be checked through any compression."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self.update = self._hash.update

    def begin(self, member: tarfile.TarInfo) -> None:
        about = [member.name, member.type.decode("latin-1"), member.linkname, member.size]
        self.update(json.dumps([*about, member.mode, int(member.mtime)]).encode())

    def finish(self, left_out: object) -> str:
        self.update(json.dumps(left_out).encode())
        return self._hash.hexdigest()
