/** A --dev build of the pages: Vite's dev server, kept between builds and never listening. */
import path from 'node:path'
import type { InlineConfig, ViteDevServer } from 'vite'
import { JsxMarks } from '../marks/jsx.ts'
import { addMarkedPages } from '../marks/pages.ts'
import type { Layout } from '../project/layout.ts'
import type { Changes, Mirror } from '../project/mirror.ts'
import { browserEntries } from '../project/packages.ts'
import { isCssRequest, loadVite } from '../project/vite.ts'
import { Crawl } from './dev-crawl.ts'
import { clientOf } from './dev-server.ts'
import { Site } from './site.ts'
import { sharedConfig } from './vite-config.ts'

/** Code whose compiled form depends on which files exist. */
const LOOKS_FOR_FILES = /import\.meta\.(?:glob|url)|import\s*\(/

export class DevPages {
  readonly #marks: JsxMarks
  #server: ViteDevServer | undefined
  #site: Site | undefined
  /** What a server assumes for all its life, and whether a change to the files has undone that. */
  #assumed = { entries: '', resolution: '', filesHold: true }

  constructor(private readonly mirror: Mirror) {
    this.#marks = new JsxMarks(mirror)
  }

  /** Makes Vite forget what these changes have made untrue. */
  notice({ added, edited, removed }: Changes): void {
    const server = this.#server
    if (!server) return
    if (removed.length > 0 || added.some((file) => this.#redirectsImports(server, file))) {
      this.#assumed.filesHold = false
      return
    }
    const { moduleGraph } = clientOf(server)
    for (const file of edited) moduleGraph.onFileChange(this.mirror.pathOf(file))
    if (added.length === 0) return
    for (const module of moduleGraph.idToModuleMap.values()) {
      const file = this.mirror.fileOf(module.id ?? undefined)
      if (!file || !module.transformResult) continue
      if (isCssRequest(file) || LOOKS_FOR_FILES.test(this.mirror.text(file)))
        moduleGraph.invalidateModule(module)
    }
  }

  /** Throws only if the configuration fails. */
  async build(layout: Layout): Promise<Site> {
    const server = await this.#currentServer()
    const site = (this.#site = new Site(this.mirror, layout, server.config, 'dev'))
    const resolution = JSON.stringify([site.mappings, layout.server])
    if (resolution !== this.#assumed.resolution)
      clientOf(server).moduleGraph.invalidateAll()
    this.#assumed.resolution = resolution

    await new Crawl(server, site, this.#marks).run()
    site.addStaticFiles()
    addMarkedPages(site, server.config.root)
    return site
  }

  /** Whether a new file may take over a path that has so far led to another. */
  #redirectsImports(server: ViteDevServer, file: string): boolean {
    const { config } = server
    const added = this.mirror.pathOf(file)
    if (config.publicDir && added.startsWith(`${config.publicDir}/`)) return true
    const known = [...clientOf(server).moduleGraph.fileToModulesMap.keys()]
    return known.some((other) => shortestImport(other) === shortestImport(added))
  }

  async #currentServer(): Promise<ViteDevServer> {
    const entries = browserEntries(this.mirror)
    if (this.#server && this.#assumed.filesHold && this.#assumed.entries === entries.join())
      return this.#server
    await this.#server?.close()
    this.#site = undefined
    this.#assumed = { entries: entries.join(), resolution: '', filesHold: true }
    const { createServer, mergeConfig } = await loadVite(this.mirror)
    this.#server = await createServer(
      mergeConfig(
        sharedConfig(this.mirror, () => this.#site),
        {
          appType: 'custom',
          server: {
            middlewareMode: true,
            hmr: false,
            ws: false,
            preTransformRequests: false,
            fs: { strict: false },
          },
          optimizeDeps: {
            noDiscovery: true,
            include: entries,
            // Neither its comments nor its names are to depend on where the packages are.
            rolldownOptions: {
              experimental: { attachDebugInfo: 'none' },
              output: { chunkFileNames: 'shared-[name].js' },
            },
          },
          plugins: [
            this.#marks.plugin(),
            // Merging would drop a null.
            {
              name: 'tent:no-watcher',
              config: (config) => void Object.assign(config.server ?? {}, { watch: null }),
            },
          ],
        } satisfies InlineConfig,
      ),
    )
    return this.#server
  }
}

/** `a.ts`, `a.js` and `a/index.ts` can all be imported as `a`. */
function shortestImport(file: string): string {
  const { dir, name } = path.parse(file)
  return name === 'index' ? dir : path.join(dir, name)
}
