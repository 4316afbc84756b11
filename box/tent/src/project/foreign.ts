/** The kinds of project, and the parts of one, that are not run here. docs/servers.md lists them. */
import { codes } from '../codes.ts'
import { type Finding, type Place, placeAt, startOf } from '../findings/finding.ts'
import { type PackageManifest, serverInItsFolder } from '../server/entry.ts'
import type { Mirror } from './mirror.ts'

const USE_REACT =
  'Move the pages to Vite with React, or to TanStack Start to render them on a server.'
const USE_VUE = 'Move the pages to Vite with Vue, and server code to a server.ts.'
const USE_EXPORT = 'Build it to static files on your machine, and bring those as the project.'
const USE_NODE =
  'Write the server for Node, in a server.ts, or host it elsewhere and call it as an allowed host.'
const PYTHON_SERVER =
  /^[ \t]*(?:from|import) (?:flask|fastapi|django|starlette|aiohttp|streamlit|gradio)\b/m

/**
 * - `tool`: it builds the pages in Vite's place.
 * - `plugin`: it takes over vite.config, and needs more than one build by it.
 * - `part`: the pages can do without it.
 * - `maybe`: some versions emit a server that runs here, so only a build can tell.
 */
type Role = 'tool' | 'plugin' | 'part' | 'maybe'

const FRAMEWORKS: [dependency: string, name: string, role: Role, fix: string][] = [
  ['next', 'Next.js', 'tool', USE_REACT],
  [
    'expo',
    'Expo',
    'tool',
    'Run "expo export --platform web", and bring its output as the project.',
  ],
  ['nuxt', 'Nuxt', 'tool', USE_VUE],
  ['astro', 'Astro', 'tool', USE_EXPORT],
  ['gatsby', 'Gatsby', 'tool', USE_EXPORT],
  ['@angular/cli', 'Angular', 'tool', USE_EXPORT],
  [
    'react-scripts',
    'Create React App',
    'tool',
    'Move index.html to the top, with a module script for src/index, and name files with JSX .jsx.',
  ],
  [
    '@vue/cli-service',
    'Vue CLI',
    'tool',
    'Move index.html to the top, with a module script for src/main, and add a vite.config.js with @vitejs/plugin-vue.',
  ],
  ['@sveltejs/kit', 'SvelteKit', 'plugin', `Move the pages to Vite with Svelte. Or: ${USE_EXPORT}`],
  ['@remix-run/dev', 'Remix', 'plugin', 'Upgrade to React Router 8.'],
  [
    '@react-router/dev',
    "React Router's framework mode before version 8",
    'maybe',
    'Set future.v8_viteEnvironmentApi to true in react-router.config.ts, or upgrade to version 8.',
  ],
  [
    'vinxi',
    'A framework on Vinxi',
    'maybe',
    'Upgrade it to a version that is a plugin in vite.config.ts.',
  ],
  ['parcel', 'Parcel', 'maybe', 'Put index.html at the top, with a module script for the entry.'],
  ['webpack', 'webpack', 'maybe', 'Add an index.html with a module script for the entry.'],
]

export interface Foreign {
  role: Role
  name: string
  fix: string
  where: Place
}

export function foreignParts(mirror: Mirror, manifest: PackageManifest): Foreign[] {
  const dependencies = { ...manifest.dependencies, ...manifest.devDependencies }
  const parts = FRAMEWORKS.filter(([dependency]) => Object.hasOwn(dependencies, dependency)).map(
    ([dependency, name, role, fix]): Foreign => ({
      role,
      name,
      fix,
      where: placeInManifest(mirror, dependency),
    }),
  )
  const note = (role: Role, name: string, fix: string, file: string | undefined) => {
    if (file) parts.push({ role, name, fix, where: startOf(file) })
  }
  const isPythonServer = (file: string) =>
    file.endsWith('.py') && PYTHON_SERVER.test(mirror.text(file))
  note('part', 'A Python server', USE_NODE, mirror.files.find(isPythonServer))
  note(
    'part',
    'supabase/functions',
    'Deploy them to Supabase and allow its host, or move their code to a server.ts.',
    mirror.files.find((file) => file.startsWith('supabase/functions/')),
  )
  note(
    'tool',
    'A monorepo',
    'Bring one app as the project, with all its dependencies in the package.json at its top.',
    monorepoEvidence(mirror, manifest),
  )
  const buildsTwice = Object.values(manifest.scripts ?? {}).some((script) =>
    /\bvite build\b[^&;]*--ssr\b/.test(String(script)),
  )
  note(
    'part',
    'A second build with "vite build --ssr"',
    'Declare it under "environments" in vite.config, with "builder: {}", so that one build makes both.',
    buildsTwice ? 'package.json' : undefined,
  )
  return parts
}

/** A server's entry that calls on another runtime than Node. */
export function foreignServer(mirror: Mirror, entry: string): Foreign | undefined {
  const text = mirror.text(entry)
  const call = /^(?![ \t]*(?:\/\/|\*)).*\b(Bun|Deno)\.serve\(/m.exec(text)
  // One that asks where it runs has a way for Node too.
  if (!call || /typeof (?:Bun|Deno)\b|\.listen\(|export default/.test(text)) return undefined
  return {
    role: 'part',
    name: `A server on ${call[1]}.serve`,
    fix: 'Write "export default { fetch }" in its place, and use the modules of Node.',
    where: placeAt(entry, text, call.index),
  }
}

/** Told apart so that its code is not served as files. */
export function unstartedServer(mirror: Mirror): Foreign | undefined {
  const file = serverInItsFolder(mirror)
  if (!file) return undefined
  return {
    role: 'part',
    name: 'A server that the package.json at the top does not start',
    fix: `Give that package.json its dependencies, and "start": "node ${file}".`,
    where: startOf(file),
  }
}

export function notRunHere({ name, fix, where }: Foreign, pagesWork: boolean): Finding {
  const message = `${name} is not run here${pagesWork ? '' : ', and the project has no page without it'}.`
  return { code: codes.notRunHere, level: pagesWork ? 'warning' : 'error', message, fix, where }
}

export function placeInManifest(mirror: Mirror, key: string): Place {
  const text = mirror.text('package.json')
  return placeAt('package.json', text, text.search(new RegExp(`"${RegExp.escape(key)}"\\s*:`)))
}

/** Only the package.json at the top is installed. */
function monorepoEvidence(mirror: Mirror, manifest: PackageManifest): string | undefined {
  const inner = mirror.files.filter((file) => file.endsWith('/package.json'))
  const declared = Boolean(manifest.workspaces) || mirror.has('pnpm-workspace.yaml')
  if (declared) return inner[0]
  const hasPages = mirror.files.some((file) => /^(?:[^/]+\.html|vite\.config\.\w+)$/.test(file))
  const isApp = (file: string) =>
    /^[^/]+\/package\.json$/.test(file) && /"(?:dev|start)"\s*:/.test(mirror.text(file))
  return hasPages ? undefined : inner.find(isApp)
}
