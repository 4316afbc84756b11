/** Makes an entry for a room of what a Vite build emitted, going by what that exports. */
import path from 'node:path'
import { startOf } from '../findings/finding.ts'
import type { Foreign } from '../project/foreign.ts'
import { viteConfigOf } from '../project/layout.ts'
import type { Mirror } from '../project/mirror.ts'

const OUR_ENTRY = '.tent/entry.mjs'

export interface EmittedEntry {
  folder: string
  file: string
  exports: string[]
  /** Of all its chunks. */
  imports: string[]
}

export interface Adapted {
  entry?: string
  /** The entry's text, if it is ours. */
  source?: string
  /** Why there is no entry. */
  unfit?: Foreign
}

export function adapt(mirror: Mirror, { file, exports, imports }: EmittedEntry): Adapted {
  const entry = path.relative(mirror.root, file)
  const unfit = (name: string, fix: string): Adapted => ({
    unfit: { role: 'part', name, fix, where: startOf(viteConfigOf(mirror)!) },
  })

  const platform = imports.find((specifier) => /^(?:cloudflare|bun):/.test(specifier))
  if (platform)
    return unfit(`A server that imports "${platform}"`, 'Build for Node, and use its modules.')
  if (entry.startsWith('../'))
    return unfit(
      'A server built outside the project',
      'Set its "outDir" to a folder of the project.',
    )
  if (['routes', 'assets', 'entry'].every((name) => exports.includes(name))) {
    return { entry: OUR_ENTRY, source: reactRouterEntry(entry) }
  }
  // One that exports nothing is a program, and listens.
  if (exports.length === 0 || exports.includes('default')) return { entry }
  return unfit(
    `The server that Vite builds, which only exports ${exports.slice(0, 3).join(', ')},`,
    'Have it default-export { fetch(request) }, or name a server that imports it in the start script.',
  )
}

/** React Router emits a description of the app, and leaves serving it to its host. */
function reactRouterEntry(build: string): string {
  return `import { createRequestHandler } from 'react-router'
import * as build from ${JSON.stringify(`../${build}`)}

const handle = createRequestHandler(build, 'production')
export default { fetch: (request) => handle(request) }
`
}
