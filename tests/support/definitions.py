"""Runs `tent` on projects that a test lays out in a build box, and reads what it wrote."""

import json

from orchestrator.base.bundle import Description

OUT = "/box/work/by-hand"
IMPORTS = (
    "import { project, table, query, change, action, service, secret, screen, refuse, envOf, text,"
    " number, boolean, time, json, anyone, signedIn, nobody, role } from 'tent'\n"
)
PROJECT = "\nexport default project()\n"


def replace_files(workspace, files):
    present = [path for path in workspace.project.rglob("*") if path.is_file()]
    workspace.save({str(path.relative_to(workspace.project)): None for path in present} | files)


def build_by_hand(workspace, *flags):
    """The report of a cold build, and the bundle's description as the orchestrator reads it."""
    ran = workspace.exec("tent", "build", *flags, "--out", OUT, "--json")
    if not ran.json["ok"]:
        return ran.json, None
    text = workspace.exec("cat", f"{OUT}/description.json").stdout
    return ran.json, Description.model_validate_json(text)


def summary(findings):
    return ["{code} {where[file]}:{where[line]}".format(**finding) for finding in findings]


def marked(files):
    """Takes each `«T2011»` out of the files, and gives where such findings are to be."""
    expected, cleaned = [], {}
    for file, text in files.items():
        lines = []
        for number, line in enumerate(text.split("\n"), 1):
            rest, *pieces = line.split("«")
            for piece in pieces:
                code, _, after = piece.partition("»")
                expected.append(f"{code} {file}:{number}:{len(rest) + 1}")
                rest += after
            lines.append(rest)
        cleaned[file] = "\n".join(lines)
    return cleaned, sorted(expected)


def places(findings):
    form = "{code} {where[file]}:{where[line]}:{where[column]}"
    return sorted(form.format(**finding) for finding in findings)


def manifest(**dependencies):
    return json.dumps({"type": "module", "dependencies": dependencies})
