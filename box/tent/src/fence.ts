/**
 * Every resolver looks for a package in all the folders above the importer. In a container those are
 * empty. On the host they are somebody else's, and what they hold is to count as missing.
 */
import fs from 'node:fs'
import { registerHooks } from 'node:module'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

export const IMAGE_FOLDER = path.resolve(import.meta.dirname, '..')
export const BARE_SPECIFIER = /^(?!\w+:)[@\w]/

export function packageNamedBy(specifier: string): string | undefined {
  return /^(?:@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/.exec(specifier)?.[0]
}

export function isIn(folder: string, file: string): boolean {
  return file.startsWith(`${folder}/`)
}

export class Fence {
  readonly #inside: string[]
  /** The `node_modules` folders above it. */
  readonly #foreign: string[]

  constructor(...roots: string[]) {
    this.#inside = [...roots, IMAGE_FOLDER]
    this.#foreign = [...new Set(this.#inside.flatMap(foldersAbove))]
      .map((folder) => path.join(folder, 'node_modules'))
      .filter((folder) => fs.existsSync(folder))
  }

  get isNeeded(): boolean {
    return this.#foreign.length > 0
  }

  isOutside(file: string): boolean {
    return path.isAbsolute(file) && !this.#inside.some((folder) => isIn(folder, file))
  }

  /** Whether a resolver failed on what it met outside, such as a broken package.json. */
  cameFromOutside(error: unknown): boolean {
    const said = this.#inside.reduce((rest, folder) => rest.replaceAll(folder, ''), String(error))
    return this.#foreign.some(
      (folder) => said.includes(folder) || said.includes(path.join(folder, '../package.json')),
    )
  }

  /** Makes Node's own `import` and `require` keep to it. */
  holdNode(): void {
    if (!this.isNeeded) return
    registerHooks({
      resolve: (specifier, context, nextResolve) => {
        const name = this.#foreignPackageAt(specifier)
        if (name) throw notFound(name, context)
        if (!BARE_SPECIFIER.test(specifier)) return nextResolve(specifier, context)
        try {
          const resolved = nextResolve(specifier, context)
          if (!this.isOutside(pathOf(resolved.url))) return resolved
        } catch (error) {
          if (!this.cameFromOutside(error)) throw error
        }
        throw notFound(specifier, context)
      },
    })
  }

  /** Vite resolves a configuration's imports by itself, and hands Node their files. */
  #foreignPackageAt(specifier: string): string | undefined {
    const file = pathOf(specifier)
    if (!this.isOutside(file) || !this.#foreign.some((folder) => isIn(folder, file))) return undefined
    return packageNamedBy(file.split('/node_modules/').at(-1) ?? '')
  }
}

function notFound(name: string, { conditions }: { conditions: Iterable<string> }): Error {
  return new Set(conditions).has('require')
    ? Object.assign(new Error(`Cannot find module '${name}'`), { code: 'MODULE_NOT_FOUND' })
    : Object.assign(new Error(`Cannot find package '${name}'`), { code: 'ERR_MODULE_NOT_FOUND' })
}

function foldersAbove(folder: string): string[] {
  const parent = path.dirname(folder)
  return parent === folder ? [] : [parent, ...foldersAbove(parent)]
}

function pathOf(url: string): string {
  return url.startsWith('file:') ? fileURLToPath(url) : url
}
