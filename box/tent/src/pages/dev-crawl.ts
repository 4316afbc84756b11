/** Asks Vite for all that a browser would, starting from the pages, and keeps each answer. */
import fs from 'node:fs'
import path from 'node:path'
import { contentOf } from '../bundle/content.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { explainBuildError } from '../findings/explain.ts'
import { hasError } from '../findings/finding.ts'
import { unresolvedImport } from '../findings/imports.ts'
import type { JsxMarks } from '../marks/jsx.ts'
import { isCssRequest } from '../project/vite.ts'
import type { Dependencies } from './dependencies.ts'
import {
  CLIENT_ALIAS,
  CLIENT_SOURCE,
  CLIENT_URL,
  VITE_CLIENT_URL,
  VITE_ENV_URL,
} from './dev-client.ts'
import { freezeModule, importsIn, freezeStyle, servedUrl } from './dev-output.ts'
import type { DevServer } from './dev-server.ts'
import type { Page } from './page.ts'
import { inlinedIn } from './private-assets.ts'
import {
  type Address,
  encodePath,
  type Link,
  localAddress,
  readMarkup,
  type Reference,
} from './references.ts'
import { isPrivate, mediaType, type Site } from './site.ts'
import { serverCodeInPage } from './tent-modules.ts'
import { privateFileFinding } from './vite-config.ts'

const JAVASCRIPT = mediaType('module.js')
const CSS = mediaType('style.css')

/** Who asked for a URL. */
interface Referrer {
  path: string
  file: string | undefined
}

interface Target {
  kind: 'module' | 'style'
  /** As it was written. */
  url: string
  address: Address
  file: string | undefined
}

export class Crawl {
  readonly #visited = new Set<string>()
  /** The same as they were written. Most imports are of a module that another has met. */
  readonly #visitedModules = new Set<string>()
  /** Served only after the crawl, so that timing cannot decide between a file and its module. */
  readonly #assets = new Map<string, string>()
  /** Stylesheets that are no file. UnoCSS makes its own of the modules compiled before it. */
  readonly #lastOfAll: (() => Promise<void>)[] = []
  readonly #imported = new Set<string>()

  constructor(
    private readonly server: DevServer,
    private readonly dependencies: Dependencies,
    private readonly site: Site,
    private readonly marks: JsxMarks,
  ) {}

  /** Returns the bare imports that it met. */
  async run(): Promise<string[]> {
    if (hasError(this.site.findings)) return []
    await Promise.all(
      this.site.pages.filter(({ built }) => built).map((page) => this.#visitPage(page)),
    )
    for (const compile of this.#lastOfAll) await compile()
    for (const [url, file] of this.#assets) this.site.addFile(url, file)
    return [...this.#imported]
  }

  async #visitPage(page: Page): Promise<void> {
    const { mirror } = this.site
    try {
      const made = await this.server.vite.transformIndexHtml(encodePath(page.path), page.html)
      const html = made
        .replace(`src="${VITE_CLIENT_URL}"`, `src="${CLIENT_URL}"`)
        .replaceAll(`${mirror.root}/`, '/')
      this.site.add(page.path, contentOf(html))
      const { references, inlineScripts } = readMarkup(made)
      // Vite has moved the page's own inline modules to files. These are a plugin's.
      const imports = inlineScripts.flatMap(({ kind, text }) =>
        kind === 'module' ? importsIn(text) : [],
      )
      if (imports.some(({ url }) => url === VITE_CLIENT_URL))
        this.site.add(VITE_CLIENT_URL, contentOf(CLIENT_ALIAS), JAVASCRIPT)
      await this.#visitAll([...references, ...imports], page)
    } catch (error) {
      this.site.findings.push(...explainBuildError(mirror, error, page.file))
    }
  }

  async #visitAll(references: Link[], from: Referrer): Promise<void> {
    await Promise.all(references.map(({ kind, url }) => this.#visit(kind, url, from)))
  }

  async #visit(kind: Reference['kind'], url: string, from: Referrer): Promise<void> {
    if (kind === 'module' && this.#visitedModules.has(url)) return
    const address = localAddress(url, from.path)
    if (
      !address ||
      (this.site.isPublic(address.path) && !/[?&](?:import|url|raw)\b/.test(address.query))
    )
      return
    const file = this.#fileAt(address.path)
    const served = servedUrl(address.path + address.query, this.site.mirror)

    if (kind === 'script' || kind === 'file') return this.#keepAsset(address, file, from)
    if (file === DEFINITIONS_FILE) {
      const { mirror, findings } = this.site
      return void findings.push(serverCodeInPage(mirror, file, mirror.fileOf(from.file)))
    }
    if (kind === 'style' && (!file || !isCssRequest(file)))
      return this.#keepAsset(address, file, from)
    if (this.#visited.has(served)) return
    this.#visited.add(served)
    if (kind === 'module' && url.startsWith('/')) this.#visitedModules.add(url)
    if (address.path === VITE_CLIENT_URL) {
      this.site.add(CLIENT_URL, contentOf(CLIENT_SOURCE), JAVASCRIPT)
      return this.#visit('module', VITE_ENV_URL, from)
    }

    const compile = () => this.#compile({ kind, url, address, file }, from)
    if (file || !isCssRequest(address.path)) return compile()
    this.#lastOfAll.push(compile)
  }

  async #compile({ kind, url, address, file }: Target, from: Referrer): Promise<void> {
    try {
      const request = requestFor(address, kind)
      const result = await this.marks.orWithout(file, () =>
        this.server.client.transformRequest(request),
      )
      if (!result) return
      if (!request.includes('/node_modules/')) this.#refuseInlined(result.code, file)
      const frozen = (kind === 'style' ? freezeStyle : freezeModule)(
        result,
        request,
        this.site.mirror,
      )
      const served = servedUrl(address.path + address.query, this.site.mirror)
      this.site.add(served, frozen.content, kind === 'style' ? CSS : JAVASCRIPT)
      await this.#visitAll(await this.#worthFollowing(request, frozen.references), {
        path: address.path,
        file,
      })
    } catch (error) {
      const { findings, mirror } = this.site
      if ((error as NodeJS.ErrnoException)?.code === 'ERR_LOAD_URL') {
        findings.push(
          unresolvedImport(mirror, url.replace(/^(?![./])/, './'), mirror.fileOf(from.file)),
        )
      } else {
        findings.push(...explainBuildError(mirror, error, mirror.fileOf(file)))
      }
    }
  }

  #refuseInlined(code: string, user: string | undefined): void {
    const { mirror, findings } = this.site
    for (const file of inlinedIn(code, this.site))
      findings.push(privateFileFinding(mirror, file, mirror.fileOf(user)))
  }

  /** If a dependency is yet to be bundled, this crawl only serves to find the others. */
  async #worthFollowing(request: string, references: Link[]): Promise<Link[]> {
    const module = await this.server.client.moduleGraph.getModuleByUrl(request)
    const imports = this.dependencies.importsOf(module?.id ?? request)
    for (const specifier of imports) this.#imported.add(specifier)
    if (!(await this.dependencies.lacksAny(imports))) return references
    return references.filter(({ url }) => !url.includes('/node_modules/'))
  }

  #keepAsset(address: Address, file: string | undefined, from: Referrer): void {
    // A page's own references are the site's to follow, by the rules for unbuilt files.
    if (!file || ('html' in from && this.site.fileAt(address.path))) return
    const { mirror, layout, findings } = this.site
    if (isPrivate(file, layout))
      findings.push(privateFileFinding(mirror, file, mirror.fileOf(from.file)))
    else this.#assets.set(servedUrl(address.path, mirror), file)
  }

  /** The file in the mirror that Vite would serve here, be it the project's, a plugin's or a package's. */
  #fileAt(urlPath: string): string | undefined {
    const absolute = urlPath.startsWith('/@fs/')
      ? urlPath.slice(4)
      : path.join(this.server.vite.config.root, urlPath)
    const file = this.site.mirror.nameOf(absolute)
    try {
      return !file.startsWith('../') && fs.statSync(absolute).isFile() ? file : undefined
    } catch {
      return undefined
    }
  }
}

/** What Vite's own middleware makes of a URL. */
function requestFor({ path: urlPath, query }: Address, kind: 'module' | 'style'): string {
  const id = urlPath.replace(/^\/@id\//, '').replace('__x00__', '\0')
  const parameters = query
    .slice(1)
    .split('&')
    .filter((each) => each !== '' && each !== 'import')
  if (kind === 'style') parameters.unshift('direct')
  return parameters.length > 0 ? `${id}?${parameters.join('&')}` : id
}
