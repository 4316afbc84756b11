/** A --dev build of the pages: Vite's dev server, kept between builds. */
import { explainBuildError } from '../findings/explain.ts'
import { FindingError, hasError } from '../findings/finding.ts'
import { JsxMarks } from '../marks/jsx.ts'
import { addMarkedPages } from '../marks/pages.ts'
import type { Layout } from '../project/layout.ts'
import type { Changes, Mirror } from '../project/mirror.ts'
import { loadVite, stopEsbuild } from '../project/vite.ts'
import { Dependencies, likelyImports } from './dependencies.ts'
import { catchUp } from './dev-changes.ts'
import { Crawl } from './dev-crawl.ts'
import { type DevServer, startServer } from './dev-server.ts'
import { withoutEffect } from './no-effect.ts'
import { findPages } from './page.ts'
import { Site } from './site.ts'
import { sharedConfig } from './vite-config.ts'

/** Two settle the dependencies, unless a plugin's imports differ from one compilation to the next. */
const MAX_ROUNDS = 4

interface Running {
  server: DevServer
  dependencies: Dependencies
  /** What decides how imports resolve, apart from the configuration. */
  resolution?: string
}

export class DevPages {
  readonly #marks: JsxMarks
  #running: Running | undefined
  #site: Site | undefined
  #unheeded: Changes[] = []
  /** The bare imports that the last crawl met. */
  #imported: string[] = []
  /** A guess that named a package which cannot be bundled. */
  #badGuess: string | undefined

  constructor(private readonly mirror: Mirror) {
    this.#marks = new JsxMarks(mirror)
  }

  notice(changes: Changes): void {
    this.#unheeded.push(changes)
  }

  /** Throws only if the configuration fails, or a dependency cannot be bundled. */
  async build(layout: Layout): Promise<Site> {
    for (const changes of this.#unheeded.splice(0)) {
      if (this.#running && !(await catchUp(this.#running.server, this.mirror, changes)))
        await this.#stop()
    }
    const warm = this.#running
    for (let round = 1; ; round++) {
      const running = (this.#running ??= await this.#start(layout))
      const site = await this.#crawl(running, layout)
      if (round === MAX_ROUNDS || (await this.#isSettled(running, site))) {
        site.addStaticFiles()
        site.findings.push(...withoutEffect(running.server, site))
        addMarkedPages(site, running.server.vite.config.root)
        if (running !== warm) await stopEsbuild(this.mirror)
        return site
      }
      await this.#stop()
    }
  }

  async #crawl(running: Running, layout: Layout): Promise<Site> {
    const { server, dependencies } = running
    const site = (this.#site = new Site(this.mirror, layout, server.vite.config, 'dev'))
    const resolution = JSON.stringify([site.mappings, layout.server, layout.definitions])
    if (resolution !== running.resolution) server.client.moduleGraph.invalidateAll()
    running.resolution = resolution
    this.#imported = await new Crawl(server, dependencies, site, this.#marks).run()
    return site
  }

  async #isSettled({ dependencies }: Running, site: Site): Promise<boolean> {
    // An error hides the imports behind it, and those are wanted again as soon as it is mended.
    if (hasError(site.findings)) return !(await dependencies.lacksAny(this.#imported))
    const guess = site.pages.some(({ built }) => built) ? this.#guess(site.layout) : []
    const wanted = await dependencies.select([...this.#imported, ...guess])
    return wanted.join() === dependencies.bundled.join()
  }

  #guess(layout: Layout): string[] {
    const guess = likelyImports(this.mirror, layout)
    return guess.join() === this.#badGuess ? [] : guess
  }

  async #start(layout: Layout): Promise<Running> {
    const { mirror } = this
    const guess = this.#guess(layout)
    const dependencies = new Dependencies(mirror, (config) => {
      const buildsPages = findPages(mirror, layout, config).some(({ built }) => built)
      return buildsPages ? [...this.#imported, ...guess] : []
    })
    const shared = sharedConfig(mirror, () => this.#site)
    const plugins = [shared.plugins, this.#marks.plugin(), dependencies.plugin()]
    try {
      return {
        server: await startServer(await loadVite(mirror), { ...shared, plugins }),
        dependencies,
      }
    } catch (error) {
      // Both bundlers list their errors. Anything else is the configuration's.
      if (dependencies.bundled.length === 0 || !Array.isArray(Object(error).errors)) throw error
      if (guess.length === 0) {
        const errors = explainBuildError(mirror, error).map((each) => new FindingError(each))
        throw new AggregateError(errors, 'A dependency cannot be bundled.', { cause: error })
      }
      this.#badGuess = guess.join()
      return this.#start(layout)
    }
  }

  async #stop(): Promise<void> {
    await this.#running?.server.vite.close()
    this.#running = this.#site = undefined
  }
}
