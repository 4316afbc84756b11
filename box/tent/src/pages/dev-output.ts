/** Makes an answer of Vite's dev server fit a static one, and the same in every box. */
import path from 'node:path'
import { init, parse } from 'es-module-lexer'
import type { TransformResult } from 'vite'
import { type Content, contentOf } from '../bundle/content.ts'
import { IMAGE_FOLDER } from '../fence.ts'
import type { Mirror } from '../project/mirror.ts'
import { isCssRequest } from '../project/vite.ts'
import { CLIENT_URL, VITE_CLIENT_URL } from './dev-client.ts'
import { LEFT_TO_BROWSER } from './import-maps.ts'
import { cssReferences, type Link } from './references.ts'

await init()

const PACKAGES_IN_A_BOX = '/box/project/node_modules'
const STRING = String.raw`("(?:[^"\\\n]|\\.)*")`
/** The forms in which Vite writes a URL into a module. A string of the project's own is not one. */
const NEW_URL = new RegExp(
  String.raw`new URL\((?:/\* @vite-ignore \*/ )?${STRING}, '' \+ import\.meta\.url\)`,
  'g',
)
const NEW_URL_OF_EARLIER_VITE = /new URL\(("\/(?:[^"\\\n]|\\.)*"), import\.meta\.url\)/g
const WORKER_URL = /("\/[^"\n]*[?&]worker_file&type=\w+[^"\n]*")/g
const ONLY_EXPORT = new RegExp(`^export default ${STRING};?\\s*$`)
const EMBEDDED_CSS = new RegExp(`(?:const __vite__css =|^export default) ${STRING}`)
const HOISTED_IMPORTS =
  /(?: ?(?:const \S+ = [^;\n]*__vite__cjsImport\d|export (?:default|\{) __vite__cjsExport)[^;\n]*;)+/

export interface Frozen {
  content: Content
  /** With their URLs as Vite wrote them. */
  references: Link[]
}

/** Vite hands back the same result until a module changes. */
const frozen = new WeakMap<TransformResult, Frozen>()

export function freezeStyle(result: TransformResult, _request: string, mirror: Mirror): Frozen {
  return once(result, () => {
    const references = cssReferences(result.code)
    return { content: contentOf(relocate(result.code, references, mirror)), references }
  })
}

export function freezeModule(result: TransformResult, request: string, mirror: Mirror): Frozen {
  return once(result, () => {
    const { code, imports } = rewriteImports(sortHoistedImports(result.code), mirror)
    const assets = assetsOf(result.code, request)
    const content = contentOf(
      relocate(code, assets, mirror) + sourceMapComment(result, request, mirror),
    )
    return { content, references: [...imports, ...assets] }
  })
}

/** Where we serve what Vite calls `url`. */
export function servedUrl(url: string, mirror: Mirror): string {
  if (url === VITE_CLIENT_URL) return CLIENT_URL
  if (url.startsWith(LEFT_TO_BROWSER)) return url.slice(LEFT_TO_BROWSER.length)
  if (!/^\/(?!\/)/.test(url)) return url
  return url
    .replace(`${mirror.root}/`, '/')
    .replace(`${mirror.packages}/`, `${PACKAGES_IN_A_BOX}/`)
    .replace(`/@fs${IMAGE_FOLDER}/`, '/@fs/opt/tent/') // On the host it is anywhere.
    .replace(/[?&]v=[0-9a-f]{8}$|(?<=[?&])v=[0-9a-f]{8}&/, '') // A hash of the mirror's path, and more.
    .replace(/^[^?]*/, (urlPath) => urlPath.replaceAll('/.', '/@.')) // No dot-folder is served.
}

export function importsIn(code: string): Link[] {
  return parse(code)[0].flatMap(({ specifier }) =>
    specifier?.startsWith('/') ? { kind: 'module', url: specifier } : [],
  )
}

function once(result: TransformResult, freeze: () => Frozen): Frozen {
  const known = frozen.get(result) ?? freeze()
  frozen.set(result, known)
  return known
}

/** Vite declares the names imported from CommonJS in the order in which they happened to resolve. */
function sortHoistedImports(code: string): string {
  if (!code.includes('__vite__cjsImport')) return code
  return code.replace(HOISTED_IMPORTS, (hoisted) =>
    hoisted
      .split(/(?<=;)/)
      .toSorted((a, b) => (a.trim() < b.trim() ? -1 : 1))
      .join(''),
  )
}

function rewriteImports(source: string, mirror: Mirror): { code: string; imports: Link[] } {
  const imports: Link[] = []
  let code = ''
  let copied = 0
  for (const entry of parse(source)[0].toSorted((a, b) => a.start - b.start)) {
    const { specifier, type } = entry
    if (!specifier || (entry.type === 'dynamic' && entry.glob)) continue
    // Vite tells a stylesheet from its module by a request header, and the engine cannot.
    const url =
      isCssRequest(specifier) && /^\/(?!\/)/.test(specifier) ? asImport(specifier) : specifier
    const quote = type === 'dynamic' ? 0 : 1
    code += source.slice(copied, entry.start - quote) + JSON.stringify(servedUrl(url, mirror))
    copied = entry.end + quote
    imports.push({ kind: 'module', url })
  }
  return { code: code + source.slice(copied), imports }
}

function asImport(url: string): string {
  return url.includes('?') ? url.replace('?', '?import&') : `${url}?import`
}

function assetsOf(code: string, request: string): Link[] {
  if (/[?&]raw\b/.test(request)) return []
  const isUrlImport = /[?&]url\b/.test(request)
  if (isCssRequest(request) && !isUrlImport) {
    return cssReferences(JSON.parse(EMBEDDED_CSS.exec(code)?.[1] ?? '""'))
  }
  const literals = [NEW_URL, NEW_URL_OF_EARLIER_VITE, WORKER_URL].flatMap((form) =>
    [...code.matchAll(form)].map((match) => match[1]),
  )
  if (isUrlImport || !/\.(?:[cm]?[jt]sx?|json)(?:\?|$)/.test(request))
    literals.push(ONLY_EXPORT.exec(code)?.[1])
  return literals.flatMap((literal) => {
    if (!literal) return []
    const url: string = JSON.parse(literal)
    if (/[?&]worker_file\b/.test(url) || /\.(?:m?ts|[jt]sx)$/.test(url))
      return { kind: 'module', url }
    return { kind: isCssRequest(url) ? 'style' : 'file', url }
  })
}

/** Points asset URLs to where they are served, and takes the mirror's path out of everything. */
function relocate(code: string, assets: Link[], mirror: Mirror): string {
  const urls = new Set(assets.map(({ url }) => url))
  const moved = [...urls].reduce(
    (text, url) => text.replaceAll(url, () => servedUrl(url, mirror)),
    code,
  )
  return moved
    .replaceAll(`${mirror.root}/`, '/')
    .replaceAll(`${mirror.packages}/`, `${PACKAGES_IN_A_BOX}/`)
}

function sourceMapComment({ map }: TransformResult, request: string, mirror: Mirror): string {
  if (!map?.mappings || !('sources' in map) || request.includes('/node_modules/')) return ''
  const { mappings, names, sourcesContent } = map
  const sources = map.sources.map((source) => path.basename(source ?? ''))
  const json = JSON.stringify({ version: 3, sources, sourcesContent, names, mappings })
  const encoded = Buffer.from(json.replaceAll(`${mirror.root}/`, '/')).toString('base64')
  return `\n//# sourceMappingURL=data:application/json;base64,${encoded}\n`
}
