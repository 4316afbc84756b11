"""What `npm create vite` writes, with no edit."""

import pytest

from tests.projects.in_the_page import ask, cold_version, problems
from tests.support.releases import in_both_modes

FRAMEWORKS = ("vanilla", "react", "preact", "vue", "svelte", "solid", "lit")
IN_CI = ("vanilla-ts",)
TEMPLATES = [
    pytest.param(name, marks=() if name in IN_CI else pytest.mark.slow)
    for framework in FRAMEWORKS
    for name in (framework, f"{framework}-ts")
]

CLICK = """
    const root = () => document.querySelector('my-element')?.shadowRoot ?? document
    const button = await until(() => root().querySelector('button.counter'))
    await until(() => button.innerText === 'Count is 0')
    button.click()
    await until(() => button.innerText === 'Count is 1')
    const images = [...root().querySelectorAll('img')]
    await Promise.all(images.map((image) => image.decode()))
    return {
        hasImages: images.length > 0,
        isStyled: getComputedStyle(button).borderRadius !== '0px',
        markedIn: button.dataset.tent?.split(':')[0].split('.').pop() ?? null,
    }"""


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_counts_clicks_as_a_preview_and_as_a_release(
    start_tentbox, vite_template, template
):
    files = vite_template(template)
    workspace = start_tentbox().create(files)
    assert workspace.version, workspace.findings
    assert problems(workspace) == []
    jsx = next((name[-3:] for name in files if name.endswith((".jsx", ".tsx"))), None)
    for mode in in_both_modes(workspace):
        marked = jsx if mode == "dev" else None
        assert ask(workspace, CLICK) == {"hasImages": True, "isStyled": True, "markedIn": marked}


# A component, the place of its type error, and that error's level by the template's build script.
COMPONENTS = {
    "vue-ts": (
        "src/App.vue",
        """<script setup lang="ts">
        import type { Props } from './props'
        const n: number = 'WORD'
        defineProps<Props>()
        </script><template><p>{{ n }}</p></template><style scoped>p { color: COLOUR }</style>""",
        "error",
    ),
    "svelte-ts": (
        "src/App.svelte",
        """<script lang="ts">
        import type { Props } from './props'
        const n: number = 'WORD', props: Props = $props()
        </script><p>{n}{props.a}</p><style>p { color: COLOUR }</style>""",
        "warning",
    ),
}
LOOK = "const p = await $('p'); [p.innerText, getComputedStyle(p).color]"


@pytest.mark.slow
@pytest.mark.parametrize("template", COMPONENTS)
def test_a_component_is_edited_warm_and_checked_by_its_own_checker(
    start_tentbox, vite_template, template
):
    name, source, level = COMPONENTS[template]
    workspace = start_tentbox().create(vite_template(template))
    for word, colour in [("one", "rgb(1, 1, 1)"), ("two", "rgb(2, 2, 2)")]:
        workspace.save({"src/props.ts": "export interface Props { a?: string }"})
        workspace.save({name: source.replace("WORD", word).replace("COLOUR", colour)})
        assert workspace.build()["ok"]
        assert ask(workspace, LOOK) == [word, colour]
    workspace.save({"src/props.ts": "export interface Props { a?: string; b?: number }"})
    assert workspace.build()["ok"]
    assert workspace.version == cold_version(workspace)

    [finding] = problems(workspace)
    assert (finding["code"], finding["level"]) == ("T1006", level)
    assert (finding["where"]["file"], finding["where"]["line"]) == (name, 3)
