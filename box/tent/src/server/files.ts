/** A server's part of a bundle: the project's files, what was built, and a manifest. */
import fs from 'node:fs'
import path from 'node:path'
import { type Content, contentOf } from '../bundle/content.ts'
import type { ServerFiles } from '../bundle/writer.ts'
import type { Site } from '../pages/site.ts'
import type { Mirror } from '../project/mirror.ts'
import { type Manifest, MANIFEST_FILE } from './manifest.ts'

const DEVELOPMENT_ENV = /(?:^|\/)\.env\.development(?:\.local)?$/

export function serverFiles(
  mirror: Mirror,
  entry: string | undefined,
  manifest: Manifest,
  built: Map<string, Content>,
): ServerFiles {
  // A build empties its output folder, of which the project may have had an old one.
  const own = mirror.files.filter(
    (file) => fs.existsSync(mirror.pathOf(file)) && !staysBehind(file, manifest),
  )
  const files = new Map([...own.map((file) => [file, mirror.content(file)] as const), ...built])
  files.set(MANIFEST_FILE, contentOf(JSON.stringify(withoutMapsInARelease(manifest))))
  return { entry: entry ?? null, files }
}

/** A release may go to another's machine, and a developer's keys have no business there. */
function staysBehind(file: string, { mode, envFiles }: Manifest): boolean {
  return mode === 'release' && DEVELOPMENT_ENV.test(file) && !envFiles?.includes(file)
}

function withoutMapsInARelease(manifest: Manifest): Manifest {
  if (manifest.mode !== 'release') return manifest
  const modules = Object.entries(manifest.modules).map(([file, module]) => {
    const code = module.code?.replace(/\/\/# sourceMappingURL=\S*\n$/, '')
    return [file, { ...module, code }]
  })
  return { ...manifest, modules: Object.fromEntries(modules) }
}

/**
 * The built pages, where a server beside a Vite app looks for them: in Vite's output `folder`. It
 * runs from its source, so they are also as near to that as they would be to its compiled file.
 */
export function pagesForServer(
  { layout, pages, files }: Site,
  folder: string,
): Map<string, Content> {
  const { server, launch } = layout
  const folders = [folder]
  if (server && launch && path.extname(launch.file)) {
    folders.push(path.join(path.dirname(server), path.relative(path.dirname(launch.file), folder)))
  }
  const placed = new Map<string, Content>()
  for (const page of pages) {
    const content = page.built && files.get(page.path)?.content
    if (!content) continue
    for (const each of folders)
      if (!/^\.\.(?:\/|$)/.test(each)) placed.set(path.join(each, page.path), content)
  }
  return placed
}
