/** One worker's builds, from the project's files to a report. */
import fs from 'node:fs'
import path from 'node:path'
import { BundleWriter } from './bundle/writer.ts'
import type { Mode, Task } from './command.ts'
import { DefinitionsReader } from './definitions/reader.ts'
import { typings } from './definitions/typings.ts'
import { IMAGE_FOLDER } from './fence.ts'
import { explainConfigurationError } from './findings/explain.ts'
import { type Finding, hasError } from './findings/finding.ts'
import { makeReport, type Report } from './findings/report.ts'
import { DevPages } from './pages/dev.ts'
import { ReleasePages } from './pages/release.ts'
import type { Site } from './pages/site.ts'
import { configurationFiles } from './project/configuration.ts'
import { applyEnv } from './project/env.ts'
import { type Layout, readLayout, withWhatIsMissing } from './project/layout.ts'
import { Mirror } from './project/mirror.ts'
import { type App, besidePages, buildWhole } from './server/app.ts'
import { VitePlan } from './server/emitted.ts'
import { checkTypes } from './typecheck.ts'

export class Build {
  /** False once this process holds something that could make its next build differ from a cold one. */
  reusable = true
  readonly #mirror: Mirror
  readonly #writer: BundleWriter
  readonly #devPages: DevPages
  readonly #definitions: DefinitionsReader
  #loadedConfiguration: string | undefined
  #plan: VitePlan | undefined

  constructor(
    project: string,
    private readonly folder: string,
  ) {
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    this.#mirror = new Mirror(project, path.join(folder, 'src'))
    this.#writer = new BundleWriter(path.join(folder, 'contents'))
    this.#devPages = new DevPages(this.#mirror)
    this.#definitions = new DefinitionsReader(this.#mirror, folder)
    // Tools look upwards for these two, and must find nothing that is not the project's.
    // "workspaces" is where Vite's search for a PostCSS configuration ends.
    fs.writeFileSync(path.join(folder, 'package.json'), '{"workspaces": []}')
    fs.writeFileSync(path.join(folder, 'tsconfig.json'), '{}')
    this.#mirror.fence.holdNode()
    process.chdir(this.#mirror.root)
  }

  async run(task: Task): Promise<Report | 'stale'> {
    const mirror = this.#mirror
    this.#devPages.notice(mirror.update())
    const configuration = this.#describeConfiguration(task.mode)
    if ((this.#loadedConfiguration ?? configuration) !== configuration) return 'stale'

    const layout = readLayout(mirror)
    let findings = [...mirror.findings, ...layout.findings]
    if (hasError(findings)) return this.#report(null, findings)

    this.#loadedConfiguration = configuration
    const definitions = await this.#definitions.read(layout, task.mode)
    const { names, description } = definitions?.loaded ?? {}
    findings.push(...(definitions?.findings ?? []))
    if (task.verb === 'types') return this.#report({ types: typings(names) }, findings)

    const { site, server, findings: ofApp } = await this.#buildApp(task.mode, layout)
    findings.push(...ofApp)
    if (site && !server?.entry && !hasError(findings)) findings = withWhatIsMissing(findings, site)
    if (task.verb === 'check') findings.push(...(await checkTypes(mirror, layout, names)))
    if (task.verb === 'check' || !site || hasError(findings)) return this.#report(null, findings)

    const bundle = { mode: task.mode, browser: site.files, server, definitions: description }
    return this.#report({ version: this.#writer.write(task.out, bundle) }, findings)
  }

  async #buildApp(mode: Mode, layout: Layout): Promise<App> {
    const mirror = this.#mirror
    if (mode === 'release') this.reusable = false
    // Frameworks build their servers for the production React, whatever Vite's mode is.
    process.env.NODE_ENV = 'production'
    const plan = (this.#plan ??= await VitePlan.read(mirror, layout, mode))
    if (plan?.emitsServer) {
      this.reusable = false
      return buildWhole(plan, layout)
    }

    // It is this, and not Vite's mode, that selects the development React.
    if (mode === 'dev') process.env.NODE_ENV = 'development'
    const pages =
      mode === 'dev' ? this.#devPages : new ReleasePages(mirror, path.join(this.folder, 'release'))
    let site: Site
    try {
      site = await pages.build(layout)
      const isUnexplained = site.pages.length === 0 && !layout.server && layout.foreign.length === 0
      if (plan?.failure && isUnexplained) throw plan.failure.error
    } catch (error) {
      this.reusable = false
      return { site: undefined, server: null, findings: explainConfigurationError(mirror, error) }
    }
    return besidePages(site, plan)
  }

  #describeConfiguration(mode: Mode): string {
    const files = configurationFiles(this.#mirror)
    const hashes = files.map((file) => [file, this.#mirror.content(file).hash])
    return JSON.stringify([mode, applyEnv(this.#mirror.project), hashes])
  }

  #report(value: Report['value'], findings: Finding[]): Report {
    const { root, project } = this.#mirror
    return makeReport(value, findings, [root, this.folder, project, IMAGE_FOLDER])
  }
}
