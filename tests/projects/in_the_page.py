"""Evals that wait for what a page shows."""

import json

HELPERS = """
const until = async (look) => {
    for (const end = Date.now() + 60_000; Date.now() < end; ) {
        const seen = await look()
        if (seen) return seen
        await new Promise((go) => setTimeout(go, 20))
    }
    throw new Error(`Still not so: ${look}. The page says: ${document.body.innerText}`)
}
const $ = (selector) => until(() => document.querySelector(selector))
const says = (text) => until(() => document.body.innerText.includes(text))
"""


def ask(workspace, source):
    """The value of an eval that has `until`, `$` and `says`. An error fails the test."""
    said = workspace.eval(f"{HELPERS};{source}")
    try:
        return json.loads(said)
    except ValueError:
        raise AssertionError(said) from None


def problems(workspace):
    """The findings of `tent check` that are more than notes."""
    ran = workspace.exec("tent", "check", "--json")
    assert ran.exit in (0, 1), ran
    return [finding for finding in ran.json["findings"] if finding["level"] != "note"]


def cold_version(workspace):
    ran = workspace.exec("tent", "build", "--dev", "--out", "/box/work/by-hand", "--json")
    assert ran.exit == 0, ran
    return ran.json["value"]["version"]
