/** What kind of project this is, told from its files' names and its package.json. */
import { codes } from '../codes.ts'
import { DEFINITIONS_FILE } from '../definitions/evaluation.ts'
import { misnamedDefinitions } from '../definitions/missing.ts'
import { type Finding, hasError, startOf } from '../findings/finding.ts'
import { jsonSyntax } from '../findings/syntax.ts'
import type { Site } from '../pages/site.ts'
import { findServer, type PackageManifest, SERVER_FILES } from '../server/entry.ts'
import type { Launch } from '../server/scripts.ts'
import {
  type Foreign,
  foreignParts,
  foreignServer,
  notRunHere,
  placeInManifest,
  unstartedServer,
} from './foreign.ts'
import type { Mirror } from './mirror.ts'

const SPECIAL_FILES = [
  'index.html',
  'package.json',
  'tsconfig.json',
  '.env',
  'vite.config.ts',
  'vite.config.js',
  ...SERVER_FILES,
]
const STARTS_NEXT = /(?:from|require\()\s*["']next["']/

export interface Layout {
  /** The server's entry. */
  server: string | undefined
  /** How a script of the project's starts its server. */
  launch: Launch | undefined
  /** The file that exports its definitions. */
  definitions: string | undefined
  /** Whether there is server code, even of a kind that is not run here. */
  hasPrivateFiles: boolean
  foreign: Foreign[]
  scripts: Record<string, unknown>
  findings: Finding[]
}

export function readLayout(mirror: Mirror): Layout {
  const findings = [...letterCaseFindings(mirror), ...manifestSyntax(mirror)]
  const definitions = mirror.has(DEFINITIONS_FILE) ? DEFINITIONS_FILE : undefined
  if (!definitions) findings.push(...misnamedDefinitions(mirror))
  const readable = mirror.has('package.json') && !hasError(findings)
  const manifest: PackageManifest = (readable && JSON.parse(mirror.text('package.json'))) || {}
  const start = findServer(mirror, manifest)
  const unfit = start.entry ? foreignServer(mirror, start.entry) : undefined
  const unstarted = start.entry || start.launch ? undefined : unstartedServer(mirror)
  const { entry: server, launch } = unfit ? { entry: undefined, launch: undefined } : start
  const foreign = [...foreignParts(mirror, manifest), unfit ?? unstarted ?? []].flat()
  const sure = foreign.filter(({ role }) => role !== 'maybe')

  // Building what is left of such a project would only give errors that mislead.
  const hasFrontPage = mirror.has('index.html')
  const serverWorks = server !== undefined && !STARTS_NEXT.test(mirror.text(server))
  const isHopeless = ({ role }: Foreign) =>
    !hasFrontPage &&
    (role === 'plugin' || (role === 'tool' && !serverWorks && !viteConfigOf(mirror)))
  return {
    server,
    launch,
    definitions,
    hasPrivateFiles: server !== undefined || definitions !== undefined || sure.length > 0,
    foreign,
    scripts: manifest.scripts ?? {},
    findings: [...findings, ...sure.map((part) => notRunHere(part, !isHopeless(part)))],
  }
}

export function viteConfigOf(mirror: Mirror): string | undefined {
  return mirror.files.find((file) => file.startsWith('vite.config.'))
}

/**
 * `findings`, and what the project lacks. Asked after a build that gave no server, since the
 * configuration says where the pages are.
 */
export function withWhatIsMissing(findings: Finding[], site: Site): Finding[] {
  const { mirror, layout } = site
  const hasFrontPage = site.files.has('/index.html')
  const page = [...site.files.keys()].filter((url) => /\.html?$/i.test(url)).toSorted()[0]
  // An index.html in public/ is as often a tool's template as a page.
  const needsTool = !site.pages.some(({ path }) => path === '/index.html')
  const tools = needsTool ? layout.foreign.filter(({ role }) => role === 'maybe') : []

  if (!hasFrontPage && (page ? tools : layout.foreign).length > 0) {
    const others = findings.filter(({ code }) => code !== codes.notRunHere)
    return [...others, ...layout.foreign.map((part) => notRunHere(part, false))]
  }
  if (layout.launch) return [...findings, missingServer(mirror, layout.launch)]
  if (hasFrontPage) return [...findings, ...tools.map((tool) => notRunHere(tool, true))]
  if (page) return [...findings, noHomePage(page)]
  return layout.definitions ? findings : [...findings, NOTHING_TO_BUILD]
}

const NOTHING_TO_BUILD: Finding = {
  code: codes.nothingToBuild,
  level: 'error',
  message: 'This project has no page, no server and no definitions.',
  fix: 'Add an index.html, a server.ts that default-exports { fetch(request) }, or a tent.ts.',
}

function noHomePage(page: string): Finding {
  return {
    code: codes.noHomePage,
    level: 'warning',
    message: `There is no index.html, so the address / shows nothing. There is ${page}.`,
    fix: 'Name the first page index.html.',
  }
}

function missingServer(mirror: Mirror, { file }: Launch): Finding {
  return {
    code: codes.missingServer,
    level: 'error',
    message: `The start script runs ${file}, which is not in the project.`,
    fix: "Name the server's source file there. It may be TypeScript: no build script is run.",
    where: placeInManifest(mirror, 'start'),
  }
}

function letterCaseFindings(mirror: Mirror): Finding[] {
  return mirror.files.flatMap((file) => {
    const proper = file.toLowerCase()
    if (!SPECIAL_FILES.includes(proper) || mirror.has(proper)) return []
    return {
      code: codes.letterCase,
      level: 'error',
      message: `${file} is not taken for ${proper}: letter case counts here.`,
      fix: `Rename it to ${proper}, or to something else if it is not meant as that.`,
      where: startOf(file),
    }
  })
}

function manifestSyntax(mirror: Mirror): Finding[] {
  return mirror.files.flatMap((file) => {
    if (file === 'package.json') return jsonSyntax(file, mirror.text(file), 'json')
    return /^tsconfig[^/]*\.json$/.test(file) ? jsonSyntax(file, mirror.text(file), 'jsonc') : []
  })
}
