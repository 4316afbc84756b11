"""Each kind of project that does not work is told so by name."""

import json

import pytest

PAGE = {"index.html": "<!doctype html><p>"}


def needs(*names, section="dependencies", **rest):
    return {"package.json": json.dumps({section: dict.fromkeys(names, "*"), **rest}, indent=2)}


def needs_to_build(*names, **rest):
    return needs(*names, section="devDependencies", **rest)


# What its finding names, and the files that its generator writes and that could mislead.
WITHOUT_PAGES = {
    "Next.js": needs("next", "react", scripts={"start": "node .next/standalone/server.js"})
    | {"app/page.tsx": "export default () => <p />", "postcss.config.mjs": "import 'gone'"},
    "Next.js is": needs("next", scripts={"start": "node server.js"})
    | {"server.js": "const next = require('next')"},
    "Expo": needs("expo", "react-native", main="expo-router/entry") | {"app/index.tsx": ""},
    "Nuxt": needs_to_build("nuxt") | {"nuxt.config.ts": "", "server/api/hello.ts": ""},
    "Astro": needs("astro") | {"src/pages/index.astro": "<h1>"},
    "Gatsby": needs("gatsby") | {"src/pages/index.js": ""},
    "Angular": needs_to_build("@angular/cli") | {"src/index.html": "<app-root></app-root>"},
    "Create React App": needs("react-scripts", scripts={"start": "react-scripts start"})
    | {"public/index.html": '<link href="%PUBLIC_URL%/a.ico">', "src/index.js": "<App />"},
    "Vue CLI": needs_to_build("@vue/cli-service") | {"public/index.html": "<%= BASE_URL %>"},
    "SvelteKit": needs_to_build("@sveltejs/kit", scripts={"start": "node build"})
    | {"src/app.html": "%sveltekit.body%", "vite.config.ts": "import '@sveltejs/kit/vite'"},
    "Remix": needs_to_build("@remix-run/dev") | {"vite.config.ts": "import '@remix-run/dev'"},
    "Vinxi": needs("vinxi") | {"app.config.ts": "", "public/verification.html": ""},
    "webpack": needs_to_build("webpack") | {"src/index.js": ""},
    "monorepo": needs(workspaces=["apps/*"])
    | {"apps/web/package.json": "{}", "apps/web/index.html": "<script type=module src=/a.ts>"},
    "Python": {"app.py": "from flask import Flask", "templates/index.html": "{{ title }}"},
    "Bun.serve": needs(scripts={"start": "bun run index.ts"})
    | {"index.ts": "Bun.serve({ fetch: () => new Response() })"},
}
WITH_PAGES = {
    "Next.js": needs_to_build("next"),
    "webpack": needs_to_build("webpack") | {"index.html": None, "public/index.html": "<p>"},
    "Python": {"api/main.py": "from fastapi import FastAPI"},
    "supabase/functions": {"supabase/functions/hello/index.ts": "Deno.serve(() => {})"},
    "Deno.serve": {"server.ts": "Deno.serve(() => new Response())"},
    "--ssr": needs(scripts={"build": "vite build --ssr src/entry-server.js"}),
}


@pytest.fixture(scope="module")
def findings_of(tentbox):
    """Builds each in a folder of one workspace, so that none has its packages installed."""
    kinds = {"without": WITHOUT_PAGES, "with": {k: PAGE | v for k, v in WITH_PAGES.items()}}
    files = {
        f"{group}/{kind}/{name}": text
        for group, projects in kinds.items()
        for kind, project in projects.items()
        for name, text in project.items()
        if text is not None
    }
    workspace = tentbox.create({"projects.json": json.dumps(files), **PAGE})
    unpack = """for (const [name, text] of Object.entries(require('/box/project/projects.json'))) {
        fs.mkdirSync(path.dirname(`/tmp/${name}`), { recursive: true })
        fs.writeFileSync(`/tmp/${name}`, text)
    }"""
    assert workspace.exec("node", "--eval", unpack).exit == 0
    command = ("tent", "build", "--dev", "--out", "/box/work/out", "--json", "--project")
    yield lambda folder: workspace.exec(*command, f"/tmp/{folder}").json["findings"]
    workspace.rm()


@pytest.mark.parametrize("kind", WITHOUT_PAGES)
def test_a_project_that_cannot_work_gets_one_error_that_names_its_kind(findings_of, kind):
    [finding] = findings_of(f"without/{kind}")
    assert (finding["code"], finding["level"]) == ("T1010", "error")
    assert kind in finding["message"]
    assert finding["fix"]


@pytest.mark.parametrize("kind", WITH_PAGES)
def test_it_is_a_warning_where_the_pages_still_work(findings_of, kind):
    [finding] = findings_of(f"with/{kind}")
    assert (finding["code"], finding["level"]) == ("T1010", "warning")
    assert kind in finding["message"]
