/** What HTML and CSS refer to. */
import { type DefaultTreeAdapterTypes as Html, parse } from 'parse5'

const URL_ATTRIBUTES = new Set(['src', 'href', 'poster', 'data'])
const CLASSIC_SCRIPT_TYPE = /^(?:(?:text|application)\/(?:java|ecma)script)?$/
const CSS_URL =
  /(@import\s*)?url\(\s*(?:"([^"]*)"|'([^']*)'|((?:\\.|[^)\s])*))\s*\)|(@import\s*)["']([^"']*)["']/g
const SITE = 'http://site.invalid'

export interface Reference {
  kind: 'module' | 'script' | 'style' | 'file'
  url: string
  offset: number
}

export type Link = Omit<Reference, 'offset'>

export interface InlineScript {
  kind: 'module' | 'script' | 'importmap'
  text: string
  offset: number
}

export interface Markup {
  references: Reference[]
  inlineScripts: InlineScript[]
}

export function readMarkup(html: string): Markup {
  const markup: Markup = { references: [], inlineScripts: [] }
  const nodes: Html.Node[] = [
    parse(html, { sourceCodeLocationInfo: true, scriptingEnabled: false }),
  ]
  for (const node of nodes) {
    if ('tagName' in node) readElement(node, html, markup)
    if ('content' in node) nodes.push(node.content)
    if ('childNodes' in node) for (const child of node.childNodes) nodes.push(child)
  }
  return markup
}

function readElement(
  element: Html.Element,
  html: string,
  { references, inlineScripts }: Markup,
): void {
  const attribute = (wanted: string) => element.attrs.find(({ name }) => name === wanted)?.value
  const offset = element.sourceCodeLocation?.startOffset ?? 0
  const type = (attribute('type') ?? '').trim().toLowerCase()
  const inside = element.childNodes[0]?.sourceCodeLocation
  const innerText = () => (inside ? html.slice(inside.startOffset, inside.endOffset) : '')

  let kind: Reference['kind'] = 'file'
  if (element.tagName === 'script') {
    if (type === 'module') kind = 'module'
    else if (CLASSIC_SCRIPT_TYPE.test(type)) kind = 'script'
    const inlineKind = type === 'importmap' ? type : kind
    if (inside && inlineKind !== 'file' && attribute('src') === undefined) {
      inlineScripts.push({ kind: inlineKind, text: innerText(), offset: inside.startOffset })
    }
  }
  if (element.tagName === 'link' && /\bstylesheet\b/i.test(attribute('rel') ?? '')) kind = 'style'
  if (element.tagName === 'style')
    references.push(...cssReferences(innerText(), inside?.startOffset))

  for (const { name, value } of element.attrs) {
    if (URL_ATTRIBUTES.has(name)) references.push({ kind, url: value, offset })
    else if (name === 'style') references.push(...cssReferences(value, offset))
    else if (name.endsWith('srcset')) {
      const urls = value.split(',').map((candidate) => candidate.trim().replace(/\s.*/s, ''))
      references.push(...urls.map((url): Reference => ({ kind: 'file', url, offset })))
    } else if (
      name === 'content' &&
      (attribute('property') ?? attribute('name'))?.endsWith(':image')
    ) {
      references.push({ kind, url: value, offset })
    }
  }
}

export function cssReferences(css: string, start = 0): Reference[] {
  const live = css.replace(/\/\*.*?\*\//gs, (comment) => ' '.repeat(comment.length))
  return [...live.matchAll(CSS_URL)].map((match) => ({
    kind: (match[1] ?? match[5]) ? 'style' : 'file',
    url: (match[2] ?? match[3] ?? match[4] ?? match[6] ?? '').replace(/\\(.)/g, '$1'),
    offset: start + match.index,
  }))
}

/** A URL as the engine sees it: the path decoded, and the query as a browser sends it. */
export interface Address {
  path: string
  query: string
}

/** Where `url` leads from the file at the path `from`, unless that is another site. */
export function localAddress(url: string, from = '/'): Address | undefined {
  const target = URL.parse(url, SITE + encodePath(from))
  if (target?.origin !== SITE || url.trim() === '') return undefined
  return { path: decodePath(target.pathname), query: target.search }
}

export function decodePath(path: string): string {
  try {
    return decodeURIComponent(path)
  } catch {
    return path // A % that escapes nothing.
  }
}

export function encodePath(path: string): string {
  return encodeURI(path).replace(/[#?]/g, encodeURIComponent)
}
