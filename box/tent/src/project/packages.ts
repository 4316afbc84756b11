/** Which packages a project can import. */
import fs from 'node:fs'
import path from 'node:path'
import { codes } from '../codes.ts'
import { IMAGE_FOLDER } from '../fence.ts'
import type { Finding } from '../findings/finding.ts'
import type { Mirror } from './mirror.ts'

/** Each suits only the first of its family, so a project that brings that one gets none of them. */
const IMAGE_FAMILIES = [
  ['react', 'react-dom'],
  ['vite', '@vitejs/plugin-react'],
  ['typescript', '@types/node', '@types/react', '@types/react-dom'],
]

/**
 * The project's own packages, and the image's for each that it lacks. `node_modules` is a real
 * folder, since tools keep their caches in it.
 */
export function linkPackages({ root, packages: installed }: Mirror): void {
  const image = path.join(IMAGE_FOLDER, 'node_modules')
  const own = packagesIn(installed)
  const lent = IMAGE_FAMILIES.filter(([first]) => !own.includes(first!)).flat()
  const homes = new Map([
    ...lent.map((name) => [name, image] as const),
    ...own.map((name) => [name, installed] as const),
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

/** Undefined if the package is there, so that it is a path within it that is wrong. */
export function missingPackage(mirror: Mirror, name: string): Finding | undefined {
  if (fs.existsSync(mirror.pathOf(`node_modules/${name}`))) return undefined
  return {
    code: codes.missingPackage,
    level: 'error',
    message: `The package "${name}" is not installed.`,
    fix: `Add "${name}" to "dependencies" in package.json. If you meant a file, start its path with "./".`,
  }
}
