/** Lets modules import the names that a page's import map gives. Vite knows nothing of them. */
import { parse as parseJson } from 'jsonc-parser'
import type { Plugin } from 'vite'
import type { Page } from './page.ts'
import { localAddress } from './references.ts'
import type { Site } from './site.ts'

/** Vite's dev pipeline leaves only full URLs alone, so a name passes through it behind this. */
export const LEFT_TO_BROWSER = 'https://import-map.invalid/'

export interface Mapping {
  name: string
  target: string
  /** The path of the page, which a relative target starts from. */
  base: string
}

/** The longest name first, as a browser tries them. */
export function mappingsOf(pages: Page[]): Mapping[] {
  const mappings = pages.flatMap((page) =>
    page.inlineScripts
      .filter(({ kind }) => kind === 'importmap')
      .flatMap(({ text }) => {
        const { imports, scopes } = parseJson(text) ?? {}
        return [imports, ...Object.values(scopes ?? {})].flatMap((map) => Object.entries(map ?? {}))
      })
      .map(([name, target]) => ({ name, target: String(target), base: page.path })),
  )
  return mappings.toSorted((a, b) => b.name.length - a.name.length)
}

export function importMaps(currentSite: () => Site | undefined): Plugin {
  return {
    name: 'tent:import-maps',
    // Ahead of the image's packages: a page that maps "react" wants that one.
    enforce: 'pre',
    resolveId(specifier) {
      const site = currentSite()
      const mapping = site?.mappings.find(({ name }) =>
        name.endsWith('/') ? specifier.startsWith(name) : specifier === name,
      )
      if (!site || !mapping || /^[./]/.test(specifier)) return null
      const target = localAddress(
        mapping.target + specifier.slice(mapping.name.length),
        mapping.base,
      )
      if (target && !site.isPublic(target.path)) {
        const file = site.fileAt(target.path)
        return file && site.mirror.pathOf(file)
      }
      return {
        id: site.mode === 'dev' ? LEFT_TO_BROWSER + specifier : specifier,
        external: true,
      }
    },
  }
}
