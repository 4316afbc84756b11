/** What kind of project this is, told from its files' names and its package.json. */
import path from 'node:path'
import { codes } from '../codes.ts'
import { type Finding, hasError, placeAt, startOf } from '../findings/finding.ts'
import { jsonSyntax } from '../findings/syntax.ts'
import type { Mirror } from './mirror.ts'

const SERVER_FILES = ['server.ts', 'server.js']
const SPECIAL_FILES = [
  'index.html',
  'package.json',
  'tsconfig.json',
  '.env',
  'vite.config.ts',
  'vite.config.js',
  ...SERVER_FILES,
]
const START_SCRIPT =
  /^\s*(?:cross-env\s+)?(?:\w+=\S*\s+)*(?:node|nodemon|tsx|ts-node)\s+(?:-\S+\s+)*(?:"([^"]+)"|'([^']+)'|([^\s-]\S*))\s*(?:$|-)/

interface Manifest {
  main?: unknown
  scripts?: Record<string, unknown>
  dependencies?: Record<string, unknown>
}

export interface Layout {
  /** The server's entry. */
  server: string | undefined
  /** Whether there is server code, even of a kind that is not run here. */
  hasPrivateFiles: boolean
  scripts: Record<string, unknown>
  findings: Finding[]
}

export function readLayout(mirror: Mirror): Layout {
  const findings = [...letterCaseFindings(mirror), ...manifestSyntax(mirror)]
  const readable = mirror.has('package.json') && !hasError(findings)
  const manifest: Manifest = (readable && JSON.parse(mirror.text('package.json'))) || {}
  const server = findServer(mirror, manifest, findings)
  const foreign = foreignParts(mirror, manifest)
  return {
    server,
    hasPrivateFiles: server !== undefined || foreign.length > 0,
    scripts: manifest.scripts ?? {},
    findings: [...findings, ...foreign],
  }
}

/** Asked after the build, since the configuration says where the pages are. */
export function whatIsMissing(layout: Layout, served: string[]): Finding[] {
  if (layout.server || served.includes('/index.html')) return []
  const page = served.filter((url) => /\.html?$/i.test(url)).toSorted()[0]
  if (page) {
    const message = `There is no index.html, so the address / shows nothing. There is ${page}.`
    return [
      { code: codes.noHomePage, level: 'warning', message, fix: 'Name the first page index.html.' },
    ]
  }
  return [
    {
      code: codes.nothingToBuild,
      level: 'error',
      message: 'This project has no page and no server.',
      fix: 'Add an index.html, or a server.ts that default-exports { fetch(request) }.',
    },
  ]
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

function findServer(mirror: Mirror, manifest: Manifest, findings: Finding[]): string | undefined {
  const named = START_SCRIPT.exec(String(manifest.scripts?.start))?.slice(1).find(Boolean)
  const target =
    named && path.normalize(named === '.' ? String(manifest.main ?? 'index.js') : named)
  const meanings = target
    ? [target, `${target}.js`, `${target}/index.js`, target.replace(/js$/, 'ts')].map(
        path.normalize,
      )
    : []
  const server = [...meanings, ...SERVER_FILES].find((file) => mirror.has(file))
  if (named && !server) {
    const text = mirror.text('package.json')
    findings.push({
      code: codes.missingServer,
      level: 'error',
      message: `The start script runs ${named}, which is not in the project.`,
      fix: "Name the server's source file there. It may be TypeScript: no build script is run.",
      where: placeAt('package.json', text, text.indexOf('"start"')),
    })
  }
  return server
}

function foreignParts(mirror: Mirror, manifest: Manifest): Finding[] {
  const dependsOn = (name: string) => (manifest.dependencies?.[name] ? 'package.json' : undefined)
  const isPythonServer = (file: string) =>
    file.endsWith('.py') && /^(?:from|import) (?:flask|fastapi|django)\b/m.test(mirror.text(file))
  const evidence = {
    'Next.js': dependsOn('next'),
    Expo: dependsOn('expo'),
    'A Python server': mirror.files.find(isPythonServer),
    'supabase/functions': mirror.files.find((file) => file.startsWith('supabase/functions/')),
  }
  return Object.entries(evidence).flatMap(([part, file]) => {
    if (!file) return []
    return {
      code: codes.notRunHere,
      level: 'warning',
      message: `${part} is not run here.`,
      fix: 'Put pages in HTML files that Vite can build, and server code in server.ts.',
      where: startOf(file),
    }
  })
}
