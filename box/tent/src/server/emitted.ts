/**
 * A Vite build that emits a server, as TanStack Start's does. Such a server renders its pages, so
 * there is no HTML to start a --dev build from, and both modes run the whole build.
 */
import fs from 'node:fs'
import path from 'node:path'
import type { InlineConfig, Plugin, ViteBuilder } from 'vite'
import { type Content, contentOf, contentOfFile } from '../bundle/content.ts'
import { codes } from '../codes.ts'
import type { Mode } from '../command.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { isIn } from '../fence.ts'
import { explainBuildError } from '../findings/explain.ts'
import { type Finding, startOf } from '../findings/finding.ts'
import { JsxMarks } from '../marks/jsx.ts'
import { privateAssets } from '../pages/private-assets.ts'
import { Site } from '../pages/site.ts'
import { sharedConfig } from '../pages/vite-config.ts'
import { type Layout, viteConfigOf } from '../project/layout.ts'
import { listFiles, type Mirror } from '../project/mirror.ts'
import { loadVite } from '../project/vite.ts'
import { adapt, type Adapted, type EmittedEntry } from './adapt.ts'

/** Beside an index.html, only a configuration with such a word is worth a second reading. */
const MAY_EMIT = /\b(?:builder|environments|nitro|cloudflare|tanstackStart|reactRouter|rsc)\b/

const LEAVE_TENT_TO_THE_ROOM: Plugin = {
  name: 'tent:module',
  enforce: 'pre',
  resolveId(id) {
    const isServers = id === 'tent' && this.environment.config.consumer === 'server'
    return isServers ? { id, external: true } : null
  },
}

export interface Emitted extends Omit<Adapted, 'source'> {
  site: Site
  /** All that the build wrote, by paths within the project. */
  files: Map<string, Content>
}

/** What `vite build` would do with a project. */
export class VitePlan {
  #builder: ViteBuilder | undefined
  #site: Site | undefined
  /** Where it puts the pages, within the project. */
  pagesFolder = 'dist'
  /** A preview of pages can do without a configuration for building. */
  failure: { error: unknown } | undefined
  /** The server's files and entries, in the order of their writing. */
  readonly #written = { files: new Set<string>(), entries: [] as EmittedEntry[] }

  private constructor(
    private readonly mirror: Mirror,
    private readonly mode: Mode,
  ) {}

  /** Nothing, where it cannot matter. */
  static async read(mirror: Mirror, layout: Layout, mode: Mode): Promise<VitePlan | undefined> {
    const file = viteConfigOf(mirror)
    if (!file) return undefined
    if (!layout.server && mirror.has('index.html') && !MAY_EMIT.test(mirror.text(file)))
      return undefined
    const plan = new VitePlan(mirror, mode)
    await plan.#configure().catch((error) => (plan.failure = { error }))
    return plan
  }

  get emitsServer(): boolean {
    return this.#builder !== undefined
  }

  async build(layout: Layout): Promise<Emitted> {
    const { mirror, mode } = this
    const builder = this.#builder!
    const site = (this.#site = new Site(mirror, layout, builder.config, mode))
    try {
      await builder.buildApp()
    } catch (error) {
      site.findings.push(...explainBuildError(mirror, error))
      return { site, files: new Map() }
    }
    if (mode === 'dev') site.findings.push(slowSaves(viteConfigOf(mirror)!))

    // React Router builds a server to render a page with, and may then delete it.
    const last = this.#written.entries.findLast(({ file }) => fs.existsSync(file))
    const serverFiles = last ? filesUnder(last.folder) : []
    const client = builder.environments.client?.config
    const pagesFolder = client && outputOf(client)
    const pageFiles = pagesFolder ? filesUnder(pagesFolder) : []
    for (const file of pageFiles) {
      const isServers = last && isIn(pagesFolder!, last.folder) && isIn(last.folder, file)
      if (isServers || this.#written.files.has(file)) continue
      site.add(`/${path.relative(pagesFolder!, file)}`, withoutSources(file))
    }

    const files = new Map(
      [...serverFiles, ...pageFiles]
        .filter((file) => isIn(mirror.root, file))
        .map((file) => [path.relative(mirror.root, file), withoutSources(file)]),
    )
    const { entry, source, unfit }: Adapted = last ? adapt(mirror, last) : {}
    if (entry && source) files.set(entry, contentOf(source))
    return { site, files, entry, unfit }
  }

  async #configure(): Promise<void> {
    const vite = await loadVite(this.mirror)
    const settings = this.#settings()
    // With null, as by the `vite` command: the configuration says whether to build more than pages.
    const builder = await vite.createBuilder?.(settings, null)
    const config = builder?.config ?? (await vite.resolveConfig(settings, 'build'))
    this.pagesFolder = path.relative(this.mirror.root, outputOf(config))
    if (!config.builder || !builder) return

    const { client, ...others } = builder.environments
    const servers = Object.values(others).filter((each) => each.config.consumer === 'server')
    const pagesFolder = client && outputOf(client.config)
    if (servers.some((each) => outputOf(each.config) !== pagesFolder)) this.#builder = builder
    else if (servers.length > 0)
      throw new Error('The server and the pages are built into the same folder.')
  }

  #settings(): InlineConfig {
    const { mirror } = this
    const isDev = this.mode === 'dev'
    const shared = sharedConfig(mirror, () => this.#site)
    return {
      ...shared,
      mode: isDev ? 'development' : 'production',
      // Both sides get the marks, or what the server rendered would not match.
      plugins: [
        shared.plugins,
        isDev && aheadOfAll(new JsxMarks(mirror).plugin()),
        privateAssets(mirror, () => this.#site),
        mirror.has(DEFINITIONS_FILE) && aheadOfAll(LEAVE_TENT_TO_THE_ROOM),
        this.#recorder(),
      ],
      build: {
        write: true,
        watch: null,
        sourcemap: isDev,
        reportCompressedSize: false,
        ...(isDev && { minify: false }),
      },
    }
  }

  #recorder(): Plugin {
    const written = this.#written
    return {
      name: 'tent:emitted-server',
      writeBundle({ dir = '.' }, output) {
        if (this.environment.config.consumer !== 'server') return
        const folder = path.resolve(dir)
        for (const { fileName } of Object.values(output))
          written.files.add(path.join(folder, fileName))
        const chunks = Object.values(output).filter((each) => each.type === 'chunk')
        const entries = chunks.filter(({ isEntry }) => isEntry)
        const entry = entries.find(({ exports }) => exports.includes('default')) ?? entries[0]
        if (!entry) return
        const imports = chunks.flatMap((chunk) => chunk.imports)
        written.entries.push({
          folder,
          file: path.join(folder, entry.fileName),
          exports: entry.exports,
          imports,
        })
      },
    }
  }
}

/** Ours come after the configuration's plugins, and TanStack's devtools also ask to be first. */
function aheadOfAll(plugin: Plugin): Plugin[] {
  const mover: Plugin = {
    name: `${plugin.name}:ahead`,
    configResolved(config) {
      const plugins = config.plugins as Plugin[]
      const at = plugins.findIndex(({ name }) => name === plugin.name)
      if (at > 0) plugins.unshift(...plugins.splice(at, 1))
    },
  }
  return [plugin, mover]
}

/** A page's source holds its server functions too, so a source map comes without the text. */
function withoutSources(file: string): Content {
  if (!/\.(?:m?js|css)\.map$/.test(file)) return contentOfFile(file)
  return contentOf(
    JSON.stringify({ ...JSON.parse(fs.readFileSync(file, 'utf8')), sourcesContent: undefined }),
  )
}

function outputOf({ root, build }: { root: string; build: { outDir: string } }): string {
  return path.resolve(root, build.outDir)
}

function filesUnder(folder: string): string[] {
  return fs.existsSync(folder) ? listFiles(folder).map((name) => path.join(folder, name)) : []
}

function slowSaves(config: string): Finding {
  return {
    code: codes.wholeBuild,
    level: 'note',
    message:
      "This project's Vite build makes a server, so each save runs the whole build and takes longer.",
    where: startOf(config),
  }
}
