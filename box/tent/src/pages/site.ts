/** The browser's files of one build: what Vite made, and then what is served as it is. */
import fs from 'node:fs'
import path from 'node:path'
import { lookup } from 'mrmime'
import type { ResolvedConfig } from 'vite'
import { type Content, PerContent } from '../bundle/content.ts'
import type { BrowserFile } from '../bundle/writer.ts'
import { codes } from '../codes.ts'
import type { Mode } from '../command.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { type Finding, placeAt } from '../findings/finding.ts'
import { otherCaseFix } from '../findings/imports.ts'
import { scriptSyntax, styleSyntax } from '../findings/syntax.ts'
import { isConfiguration } from '../project/configuration.ts'
import type { Layout } from '../project/layout.ts'
import { listFiles, type Mirror } from '../project/mirror.ts'
import { type Mapping, mappingsOf } from './import-maps.ts'
import { findPages, type Page } from './page.ts'
import { cssReferences, localAddress, type Reference } from './references.ts'
import { serverCodeInPage } from './tent-modules.ts'

/** Of use only to a build. */
const BUILD_INPUT =
  /\.(?:[cm]?ts|[jt]sx)$|(?:^|\/)(?:package-lock\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/
const CLASSIC_SCRIPT = { lang: 'js', sourceType: 'script' } as const
const MORE_TYPES: Record<string, string> = { '.ico': 'image/x-icon' }

const fileSyntax = new PerContent<Finding[]>()
const styleReferences = new PerContent<Reference[]>()

export class Site {
  readonly files = new Map<string, BrowserFile>()
  readonly findings: Finding[] = []
  readonly pages: Page[]
  readonly mappings: Mapping[]
  readonly #publicFiles: Map<string, string>
  readonly #followedStyles = new Set<string>()

  constructor(
    readonly mirror: Mirror,
    readonly layout: Layout,
    private readonly config: ResolvedConfig,
    readonly mode: Mode,
  ) {
    this.pages = findPages(mirror, layout, config)
    this.mappings = mappingsOf(this.pages)
    const { publicDir } = config
    const names =
      publicDir && fs.statSync(publicDir, { throwIfNoEntry: false })?.isDirectory()
        ? listFiles(publicDir)
        : []
    this.#publicFiles = new Map(
      names.map((name) => [`/${name}`, path.relative(mirror.root, path.join(publicDir, name))]),
    )
    for (const page of this.pages) {
      this.#checkInlineScripts(page)
      if (layout.definitions) this.#checkForDefinitions(page)
    }
  }

  /** The first to claim a URL keeps it. */
  add(url: string, content: Content, type = mediaType(url)): void {
    const hidden =
      url.replace(/\?.*/, '').includes('/.') || (this.mode === 'release' && url.endsWith('.map'))
    if (!hidden && !this.files.has(url)) this.files.set(url, { content, type })
  }

  addFile(url: string, file: string): void {
    if (!isPrivate(file, this.layout)) this.add(url, this.mirror.content(file))
  }

  isPublic(urlPath: string): boolean {
    return this.#publicFiles.has(urlPath)
  }

  /** The project's file that a static host would serve at this path. */
  fileAt(urlPath: string): string | undefined {
    const file = path.relative(this.mirror.root, path.join(this.config.root, urlPath))
    const exists = this.mirror.has(file) || this.#isInPackage(file)
    return this.#publicFiles.get(urlPath) ?? (exists ? file : undefined)
  }

  /** Adds all that is served unbuilt. It comes last, so that what Vite made wins. */
  addStaticFiles(): void {
    for (const page of this.pages) if (!page.built) this.addFile(page.path, page.file)
    for (const [url, file] of this.#publicFiles) this.addFile(url, file)
    for (const page of this.pages) {
      for (const reference of page.references)
        this.#follow(reference, page.path, page.file, page.built)
    }
    if (this.layout.hasPrivateFiles) return
    for (const file of this.mirror.files) {
      if (BUILD_INPUT.test(file) || isConfiguration(file)) continue
      this.addFile(`/${path.relative(this.config.root, this.mirror.pathOf(file))}`, file)
    }
  }

  /** A plain page may name a file in `node_modules`, as it can on its author's machine. */
  #isInPackage(file: string): boolean {
    if (!file.startsWith('node_modules/')) return false
    const installed = path.join(this.mirror.packages, '..', file)
    return fs.existsSync(installed) && fs.statSync(installed).isFile()
  }

  #follow(reference: Reference, fromPath: string, fromFile: string, built: boolean): void {
    const { kind, url } = reference
    const target = localAddress(url, fromPath)?.path
    if (target === undefined || (built && kind === 'module')) return
    const file = this.fileAt(target)
    if (file === undefined) return this.#reportMissing(reference, target, fromFile)
    if (built && kind === 'style' && !this.isPublic(target)) return
    this.addFile(target, file)

    const content = this.mirror.content(file)
    if (kind === 'script') {
      this.#warn(fileSyntax.get(content, (text) => scriptSyntax(file, text, CLASSIC_SCRIPT)))
    } else if (kind === 'style' && !this.#followedStyles.has(target)) {
      this.#followedStyles.add(target)
      this.#warn(fileSyntax.get(content, (text) => styleSyntax(file, text)))
      for (const inner of styleReferences.get(content, cssReferences))
        this.#follow(inner, target, file, false)
    }
  }

  #reportMissing({ kind, url, offset }: Reference, target: string, fromFile: string): void {
    // A server may answer for it, and a link may be a route.
    if (kind === 'file' || this.layout.server || this.files.has(target)) return
    this.findings.push({
      code: codes.missingFile,
      level: 'warning',
      message: `"${url}" is not in the project.`,
      fix: otherCaseFix(this.mirror, target, fromFile) ?? 'Add the file, or correct the path.',
      where: placeAt(fromFile, this.mirror.text(fromFile), offset),
    })
  }

  #checkForDefinitions({ references, path: pagePath, file }: Page): void {
    const targets = references.flatMap(({ url }) => localAddress(url, pagePath)?.path ?? [])
    if (targets.some((target) => this.fileAt(target) === DEFINITIONS_FILE))
      this.findings.push(serverCodeInPage(this.mirror, DEFINITIONS_FILE, file))
  }

  #checkInlineScripts(page: Page): void {
    for (const { kind, text, offset } of page.inlineScripts) {
      if (kind === 'importmap') continue
      // Blanks stand for the markup before it, so that places are those of the page.
      const padded = page.html.slice(0, offset).replace(/[^\r\n]/g, ' ') + text
      const findings = scriptSyntax(page.file, padded, { lang: 'js', sourceType: kind })
      if (kind === 'module') this.findings.push(...findings)
      else this.#warn(findings)
    }
  }

  /** A static host would serve these files all the same. */
  #warn(findings: Finding[]): void {
    this.findings.push(...findings.map((finding): Finding => ({ ...finding, level: 'warning' })))
  }
}

export function isPrivate(file: string, layout: Layout): boolean {
  return (
    file === DEFINITIONS_FILE ||
    file === `${DEFINITIONS_FILE}.map` ||
    file === layout.server ||
    file === `${layout.server}.map` ||
    /(?:^|\/)\.env(?:\.[^/]+)?$/.test(file)
  )
}

export function mediaType(name: string): string {
  const ending = path.extname(name).toLowerCase()
  const type = MORE_TYPES[ending] ?? lookup(ending) ?? 'application/octet-stream'
  return type.startsWith('text/') ? `${type}; charset=utf-8` : type
}
