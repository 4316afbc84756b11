/** Asks Vite for all that a browser would, starting from the pages, and keeps each answer. */
import fs from 'node:fs'
import path from 'node:path'
import type { ViteDevServer } from 'vite'
import { contentOf } from '../bundle/content.ts'
import { explainBuildError } from '../findings/explain.ts'
import { hasError } from '../findings/finding.ts'
import { unresolvedImport } from '../findings/imports.ts'
import type { JsxMarks } from '../marks/jsx.ts'
import { isCssRequest } from '../project/vite.ts'
import { CLIENT_SOURCE, CLIENT_URL, VITE_CLIENT_URL, VITE_ENV_URL } from './dev-client.ts'
import { freezeModule, freezeStyle, servedUrl } from './dev-output.ts'
import { clientOf } from './dev-server.ts'
import type { Page } from './page.ts'
import { type Address, encodePath, localAddress, readMarkup, type Reference } from './references.ts'
import { isPrivate, mediaType, type Site } from './site.ts'
import { privateFileFinding } from './vite-config.ts'

const JAVASCRIPT = mediaType('module.js')
const CSS = mediaType('style.css')

/** Who asked for a URL. */
interface Referrer {
  path: string
  file: string | undefined
}

export class Crawl {
  readonly #visited = new Set<string>()
  /** Served only after the crawl, so that timing cannot decide between a file and its module. */
  readonly #assets = new Map<string, string>()

  constructor(
    private readonly server: ViteDevServer,
    private readonly site: Site,
    private readonly marks: JsxMarks,
  ) {}

  async run(): Promise<void> {
    if (hasError(this.site.findings)) return
    await Promise.all(
      this.site.pages.filter(({ built }) => built).map((page) => this.#visitPage(page)),
    )
    for (const [url, file] of this.#assets) this.site.addFile(url, file)
  }

  async #visitPage(page: Page): Promise<void> {
    const { mirror } = this.site
    try {
      const made = await this.server.transformIndexHtml(encodePath(page.path), page.html)
      const html = made
        .replace(`"${VITE_CLIENT_URL}"`, `"${CLIENT_URL}"`)
        .replaceAll(`${mirror.root}/`, '/')
      this.site.add(page.path, contentOf(html))
      await this.#visitAll(readMarkup(made).references, page)
    } catch (error) {
      this.site.findings.push(...explainBuildError(mirror, error, page.file))
    }
  }

  async #visitAll(references: Omit<Reference, 'offset'>[], from: Referrer): Promise<void> {
    await Promise.all(references.map(({ kind, url }) => this.#visit(kind, url, from)))
  }

  async #visit(kind: Reference['kind'], url: string, from: Referrer): Promise<void> {
    const address = localAddress(url, from.path)
    if (
      !address ||
      (this.site.isPublic(address.path) && !/[?&](?:import|url|raw)\b/.test(address.query))
    )
      return
    const file = this.#fileAt(address.path)
    const served = servedUrl(address.path + address.query, this.site.mirror.root)

    if (kind === 'script' || kind === 'file') return this.#keepAsset(address, file, from)
    if (kind === 'style' && (!file || !isCssRequest(file)))
      return this.#keepAsset(address, file, from)
    if (this.#visited.has(served)) return
    this.#visited.add(served)
    if (address.path === VITE_CLIENT_URL) {
      this.site.add(CLIENT_URL, contentOf(CLIENT_SOURCE), JAVASCRIPT)
      return this.#visit('module', VITE_ENV_URL, from)
    }

    try {
      const request = requestFor(address, kind)
      const result = await this.marks.orWithout(file, () =>
        clientOf(this.server).transformRequest(request),
      )
      if (!result) return
      const frozen = (kind === 'style' ? freezeStyle : freezeModule)(
        result,
        request,
        this.site.mirror.root,
      )
      this.site.add(served, frozen.content, kind === 'style' ? CSS : JAVASCRIPT)
      await this.#visitAll(frozen.references, { path: address.path, file })
    } catch (error) {
      const { findings, mirror } = this.site
      if ((error as NodeJS.ErrnoException)?.code === 'ERR_LOAD_URL') {
        findings.push(unresolvedImport(mirror, url.replace(/^(?![./])/, './'), from.file))
      } else {
        findings.push(...explainBuildError(mirror, error, mirror.fileOf(file)))
      }
    }
  }

  #keepAsset(address: Address, file: string | undefined, from: Referrer): void {
    // A page's own references are the site's to follow, by the rules for unbuilt files.
    if (!file || this.site.pages.some((page) => page === from && this.site.fileAt(address.path)))
      return
    if (isPrivate(file, this.site.layout)) this.site.findings.push(privateFileFinding(file))
    else this.#assets.set(servedUrl(address.path, this.site.mirror.root), file)
  }

  /** The file in the mirror that Vite would serve here, be it the project's or a plugin's. */
  #fileAt(urlPath: string): string | undefined {
    const absolute = urlPath.startsWith('/@fs/')
      ? urlPath.slice(4)
      : path.join(this.server.config.root, urlPath)
    const file = path.relative(this.site.mirror.root, absolute)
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
