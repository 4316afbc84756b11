/** Which packages a project can import. For now, those that the image carries. */
import fs from 'node:fs'
import path from 'node:path'
import { PerContent } from '../bundle/content.ts'
import { codes } from '../codes.ts'
import { IMAGE_FOLDER } from '../fence.ts'
import type { Finding } from '../findings/finding.ts'
import type { Mirror } from './mirror.ts'

const PACKAGES = ['react', 'react-dom', 'vite', '@vitejs/plugin-react', 'typescript']
const TYPE_PACKAGES = ['@types/node', '@types/react', '@types/react-dom']
const BROWSER_ENTRY =
  /["'](react(?:\/(?:jsx|jsx-dev|compiler)-runtime)?|react-dom(?:\/client|\/(?:server|static)(?:\.browser)?)?)["']/g

/**
 * The project's own packages, and the image's for each that it lacks. `node_modules` is a real
 * folder, since tools keep their caches in it.
 */
export function linkPackages({ root, project }: Mirror): void {
  const installed = path.join(project, 'node_modules')
  const image = path.join(IMAGE_FOLDER, 'node_modules')
  const homes = new Map([
    ...[...PACKAGES, ...TYPE_PACKAGES].map((name) => [name, image] as const),
    ...packagesIn(installed).map((name) => [name, installed] as const),
  ])
  for (const [name, home] of homes) {
    const link = path.join(root, 'node_modules', name)
    fs.mkdirSync(path.dirname(link), { recursive: true })
    fs.symlinkSync(path.join(home, name), link)
  }
}

function packagesIn(folder: string): string[] {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : []
  return names.flatMap((name) => {
    if (!name.startsWith('@')) return name.startsWith('.') ? [] : name
    return fs.readdirSync(path.join(folder, name)).map((inner) => `${name}/${inner}`)
  })
}

export function missingPackage(name: string): Finding | undefined {
  if (PACKAGES.includes(name)) return undefined
  return {
    code: codes.missingPackage,
    level: 'error',
    message: `The package "${name}" is not available: packages cannot be installed yet.`,
    fix: `Use only ${PACKAGES.join(', ')}, or copy the code into the project. If you meant a file, start its path with "./".`,
  }
}

const mentionedEntries = new PerContent<string[]>()

/**
 * The entries of packages that a --dev build bundles ahead. They are read off the sources, because
 * what Vite discovers by itself depends on timing and on earlier builds.
 */
export function browserEntries(mirror: Mirror): string[] {
  const entries = mirror.files
    .filter((file) => /\.(?:m?[jt]s|[jt]sx|html)$/.test(file))
    .flatMap((file) => [
      ...(file.endsWith('x') ? ['react', 'react/jsx-runtime', 'react/jsx-dev-runtime'] : []),
      ...mentionedEntries.get(mirror.content(file), (text) =>
        [...text.matchAll(BROWSER_ENTRY)].flatMap(([, entry]) => entry ?? []),
      ),
    ])
  return [...new Set(entries)].toSorted()
}
