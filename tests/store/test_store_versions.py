"""Table changes as an author meets them: through builds, calls and a real room."""

DEFINITIONS = """import {{ project, table, query, change, text, anyone }} from 'tent'
export const notes = table('notes', {{ columns: {{
  {columns}
}} }})
export const all = query('all', {{ access: anyone, run: ({{ db }}) => db.notes.list() }})
export const sign = change('sign', {{ access: anyone, run: ({{ db }}) => db.notes.add({row}) }})
export default project({{ removed: {removed} }})
"""
COLOUR = "colour: text({ default: 'red' })"


def version(columns, row, removed=()):
    return {"tent.ts": DEFINITIONS.format(columns=columns, row=row, removed=list(removed))}


def test_a_refused_change_leaves_the_old_version_serving_and_going_back_loses_nothing(tentbox):
    first = version(f"body: text(), {COLOUR}", "{ body: 'a', colour: 'blue' }")
    app = tentbox.create(first)
    served, row = app.version, app.invoke("sign")["value"]

    for files, code, line, to_type in [
        (version("body: text()", "{ body: 'b' }"), "T2003", 2, "removed: ['notes.colour']"),
        (version(f"words: text(), {COLOUR}", "{ words: 'b' }"), "T2004", 3, "was: 'body'"),
    ]:
        app.save(files)
        assert not app.build()["ok"]
        [finding] = app.findings
        place = finding["where"]["file"], finding["where"]["line"]
        assert (finding["code"], place) == (code, ("tent.ts", line))
        assert to_type in finding["fix"]
        assert (app.version, app.invoke("all")["value"]) == (served, [row])

    app.save(version(f"body: text(), {COLOUR}", "{ body: 'b' }", ["notes", "notes.colour"]))
    assert app.build()["ok"], app.findings
    assert [(one["code"], one["level"]) for one in app.findings] == [("T2016", "warning")] * 2
    assert app.invoke("all")["value"] == [row]

    app.save(version("words: text({ was: 'body' })", "{ words: 'b' }", ["notes.colour"]))
    assert app.build()["ok"], app.findings
    later = app.invoke("sign")["value"]
    built_in = {name: row[name] for name in ("id", "createdAt", "updatedAt")}
    assert app.invoke("all")["value"] == [built_in | {"words": "a"}, later]

    app.save(first)
    assert app.build()["ok"], app.findings
    later |= {"body": later.pop("words"), "colour": "red"}
    assert app.invoke("all")["value"] == app.rows("notes") == [row, later]
