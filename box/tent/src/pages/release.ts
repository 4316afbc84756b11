/** A release of the pages: `vite build`. */
import path from 'node:path'
import type { InlineConfig, Plugin, ResolvedConfig } from 'vite'
import { contentOfFile } from '../bundle/content.ts'
import { explainBuildError } from '../findings/explain.ts'
import { hasError } from '../findings/finding.ts'
import type { Layout } from '../project/layout.ts'
import { listFiles, type Mirror } from '../project/mirror.ts'
import { loadVite, type Vite } from '../project/vite.ts'
import { privateAssets } from './private-assets.ts'
import { decodePath } from './references.ts'
import { Site } from './site.ts'
import { sharedConfig } from './vite-config.ts'

export class ReleasePages {
  #site: Site | undefined

  constructor(
    private readonly mirror: Mirror,
    private readonly outDir: string,
  ) {}

  /** Throws only if the configuration fails. */
  async build(layout: Layout): Promise<Site> {
    const { config, run } = await prepare(await loadVite(this.mirror), this.#settings())
    const site = (this.#site = new Site(this.mirror, layout, config, 'release'))
    if (this.#inputs().length > 0 && !hasError(site.findings)) {
      try {
        await run()
        for (const name of listFiles(this.outDir)) {
          site.add(`/${name}`, contentOfFile(path.join(this.outDir, name)))
        }
      } catch (error) {
        site.findings.push(...explainBuildError(this.mirror, error))
      }
    }
    site.addStaticFiles()
    return site
  }

  #settings(): InlineConfig {
    const shared = sharedConfig(this.mirror, () => this.#site)
    return {
      ...shared,
      plugins: [shared.plugins, privateAssets(this.mirror, () => this.#site), this.#plugin()],
      // The minifier is to forgive what browsers and the --dev build forgive.
      css: { ...shared.css, lightningcss: { errorRecovery: true } },
      build: {
        outDir: this.outDir,
        write: true,
        watch: null,
        emptyOutDir: true,
        copyPublicDir: false,
        sourcemap: false,
        reportCompressedSize: false,
      },
    }
  }

  #inputs(): string[] {
    const pages = this.#site?.pages ?? []
    return pages.filter(({ built }) => built).map(({ file }) => this.mirror.pathOf(file))
  }

  #plugin(): Plugin {
    return {
      name: 'tent:release',
      // A page names its scripts by URL, and Vite would take that for a path.
      resolveId(specifier, importer, options) {
        if (!importer?.endsWith('.html') || !specifier.includes('%')) return null
        const decoded = decodePath(specifier)
        return decoded === specifier ? null : this.resolve(decoded, importer, options)
      },
      options: (options) => {
        const { input = [] } = options
        const named = typeof input === 'string' ? [input] : Object.values(input)
        const scripts = named.filter((name) => !name.endsWith('.html'))
        return { ...options, input: [...this.#inputs(), ...scripts] }
      },
    }
  }
}

/** Reads the configuration, and gives a way to build by it for browsers. */
async function prepare(
  vite: Vite,
  settings: InlineConfig,
): Promise<{ config: ResolvedConfig; run(): Promise<unknown> }> {
  if (!vite.createBuilder) {
    const config = await vite.resolveConfig(settings, 'build', 'production', 'production')
    return { config, run: () => vite.build(settings) }
  }
  const builder = await vite.createBuilder(settings)
  return { config: builder.config, run: () => builder.build(builder.environments.client!) }
}
