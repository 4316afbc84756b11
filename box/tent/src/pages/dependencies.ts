/**
 * Which entries of packages a --dev build has Vite bundle ahead. What Vite discovers by itself
 * depends on timing and on earlier builds. This list depends on the sources alone: it is what the
 * pages turn out to import, and what the sources around them seem to.
 */
import path from 'node:path'
import { init, parse } from 'es-module-lexer'
import type { Plugin, ResolvedConfig } from 'vite'
import { PerContent } from '../bundle/content.ts'
import { BARE_SPECIFIER } from '../fence.ts'
import type { Layout } from '../project/layout.ts'
import type { Mirror } from '../project/mirror.ts'
import { isCssRequest } from '../project/vite.ts'

await init()

const COMPONENT = /\.(?:[jt]sx|vue|svelte)$/
const SCRIPT_IN_SRC = /(?:^|\/)src\/.*\.m?[jt]s$/
const NOT_FOR_PAGES =
  /\.(?:test|spec|stories|config|server|d)\.\w+$|(?:^|\/)(?:\.|(?:tests?|__\w+__|e2e|server|public)\/)|setupTests/
const IMPORT =
  /(?:^[ \t]*(?:import|(?:import|export)\s(?!type\b)[\w\s,*{}$]{1,4000}?\bfrom)|\bimport\()\s*["']([@\w][^"'\s]*)["']/gm
const BUNDLABLE = /\.[cm]?[jt]s$/

const mentioned = new PerContent<string[]>()

/**
 * A guess, which spares a cold build a second round. It also covers the components that no page
 * uses yet, so the edit that first uses one bundles nothing.
 */
export function likelyImports(mirror: Mirror, layout: Layout): string[] {
  const serverFolder = `${path.dirname(layout.server ?? '')}/`
  const found = mirror.files
    .filter(
      (file) =>
        COMPONENT.test(file) || (SCRIPT_IN_SRC.test(file) && !file.startsWith(serverFolder)),
    )
    .filter((file) => !NOT_FOR_PAGES.test(file) && file !== layout.server)
    .flatMap((file) =>
      mentioned.get(mirror.content(file), (text) =>
        [...text.matchAll(IMPORT)].map(([, name]) => name!),
      ),
    )
  if (found.some((name) => /^react(?:-dom\/client)?$/.test(name)))
    found.push('react/jsx-dev-runtime')
  return [...new Set(found)].toSorted()
}

/** The dependencies of one dev server. */
export class Dependencies {
  /** Sorted. The configuration's own `optimizeDeps.include` is bundled too, and is not listed. */
  bundled: string[] = []
  readonly #imports = new Map<string, string[]>()
  readonly #verdicts = new Map<string, Promise<boolean>>()
  #judge: (specifier: string) => Promise<boolean> = async () => false

  constructor(
    private readonly mirror: Mirror,
    private readonly expected: (config: ResolvedConfig) => string[],
  ) {}

  plugin(): Plugin {
    return {
      name: 'tent:dependencies',
      // After every compiler, which may add imports, and before Vite resolves them.
      enforce: 'post',
      configResolved: async (config) => {
        this.#judge = judgeBy(config, this.mirror)
        this.bundled = await this.select(this.expected(config))
        config.optimizeDeps.include = [...(config.optimizeDeps.include ?? []), ...this.bundled]
      },
      transform: (code, id, options) => {
        // As under `vite dev`, what a package imports is that package's affair.
        if (options?.ssr || id.includes('/node_modules/') || isCssRequest(id)) return
        this.#imports.set(id, bareImports(code))
      },
    }
  }

  /** What a module imported when it was last compiled. */
  importsOf(id: string): string[] {
    return this.#imports.get(id) ?? []
  }

  /** Those that are to be in `bundled`. */
  async select(specifiers: Iterable<string>): Promise<string[]> {
    const all = [...new Set(specifiers)].toSorted()
    for (const specifier of all) {
      if (!this.#verdicts.has(specifier)) this.#verdicts.set(specifier, this.#judge(specifier))
    }
    const verdicts = await Promise.all(all.map((specifier) => this.#verdicts.get(specifier)))
    return all.filter((_, index) => verdicts[index])
  }

  async lacksAny(specifiers: string[]): Promise<boolean> {
    return (await this.select(specifiers)).some((specifier) => !this.bundled.includes(specifier))
  }
}

/** By Vite's own rules: a script in a package, unless the configuration has a say on it. */
function judgeBy(config: ResolvedConfig, mirror: Mirror): (specifier: string) => Promise<boolean> {
  const resolve = config.createResolver()
  const { include = [], exclude = [], extensions = [] } = config.optimizeDeps
  return async (specifier) => {
    if (specifier.includes('?') || include.includes(specifier)) return false
    if (exclude.some((name) => `${specifier}/`.startsWith(`${name}/`))) return false
    // The import itself reports what is wrong with it.
    const file = await resolve(specifier, path.join(config.root, 'index.html')).catch(
      () => undefined,
    )
    if (!file || !path.isAbsolute(file) || !mirror.isInPackage(file)) return false
    return BUNDLABLE.test(file) || extensions.some((ending) => file.endsWith(ending))
  }
}

function bareImports(code: string): string[] {
  try {
    return parse(code)[0].flatMap(({ specifier }) =>
      specifier && BARE_SPECIFIER.test(specifier) ? specifier : [],
    )
  } catch {
    return [] // Vite parses it next, and says why it cannot.
  }
}
