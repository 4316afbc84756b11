/** A project's pages, and which of them need Vite. */
import path from 'node:path'
import type { ResolvedConfig } from 'vite'
import { PerContent } from '../bundle/content.ts'
import type { Layout } from '../project/layout.ts'
import type { Mirror } from '../project/mirror.ts'
import { localAddress, type Markup, readMarkup } from './references.ts'

const SERVER_VIEWS = /(?:^|\/)(?:views|templates)\//
const TOOL_OUTPUT = /^(?:dist|build|coverage)\//

export interface Page extends Markup {
  file: string
  /** The path that it is served at. */
  path: string
  html: string
  /** Otherwise it is served byte for byte, as by any static host. */
  built: boolean
}

const parsed = new PerContent<Markup & { html: string }>()

export function findPages(mirror: Mirror, layout: Layout, config: ResolvedConfig): Page[] {
  const configured = mirror.files.some((file) => /^(?:vite|postcss)\.config\./.test(file))
  return mirror.files.flatMap((file) => {
    if (!/\.html?$/i.test(file)) return []
    const absolute = mirror.pathOf(file)
    const served = `/${path.relative(config.root, absolute)}`
    const isPage =
      !served.includes('/.') &&
      !(config.publicDir && absolute.startsWith(`${config.publicDir}/`)) &&
      !(layout.hasPrivateFiles && SERVER_VIEWS.test(file)) &&
      !(mirror.has('package.json') && TOOL_OUTPUT.test(file))
    if (!isPage) return []
    const source = parsed.get(mirror.content(file), (html) => ({ html, ...readMarkup(html) }))
    const built = file.endsWith('.html') && needsVite(source, configured)
    return { ...source, file, path: served, built }
  })
}

function needsVite(page: Markup & { html: string }, configured: boolean): boolean {
  const local = page.references.filter(({ url }) => localAddress(url))
  // A fragment that a script fetches is no page for plugins to add to.
  const wholeDocument = /<!doctype|<html/i.test(page.html)
  return (
    (configured && wholeDocument) ||
    page.html.includes('%VITE_') ||
    page.inlineScripts.some(({ kind }) => kind === 'module') ||
    local.some(({ kind, url }) => kind === 'module' || /\.(?:s[ac]ss|less|styl)$/.test(url))
  )
}
