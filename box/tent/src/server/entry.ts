/** Finds the source file of a project's server. No build script is run, so output is traced back. */
import path from 'node:path'
import type { Mirror } from '../project/mirror.ts'
import { commandsOf, type Launch, launchOf } from './scripts.ts'

export const SERVER_FILES = ['server.ts', 'server.js']
const ENDINGS = ['.js', '.ts', '.mjs', '.mts', '.cjs', '.cts', '.tsx', '.jsx']
const SCRIPT_ENDING = /\.[cm]?[jt]sx?$/
const OUTPUT = /^((?:[^/]+\/)*?)(?:dist|build|out|lib)(?:[-_]\w+)?(?:\/(.*))?$/
const SOURCE_FOLDERS = ['server', 'src/server', 'backend', 'src', '.']
const SERVER_FOLDER = /^(?:server|backend|api)\//i
const BUNDLER = /^(?:esbuild|tsup|tsdown|ncc|bun|rolldown)$/
const OTHER_SCRIPTS = /^(?:dev|serve|(?:(?:start|dev)[:-])?(?:prod|server|api|backend)(?::dev)?)$/
const USUAL_NAMES = [
  'server',
  'src/server',
  'backend/server',
  'server/server',
  'app',
  'index',
  'src',
]

const SERVER_IMPORT =
  /(?:from\s*|require\(\s*)["'](?:express|fastify|koa|hono|ws|@hono\/node-server|@nestjs\/core|(?:node:)?http)["']/
const SERVES = /\.listen\(|\bserve\(|\bnew WebSocket\.?Server\(/

export interface PackageManifest {
  main?: unknown
  workspaces?: unknown
  scripts?: Record<string, unknown>
  dependencies?: Record<string, unknown>
  devDependencies?: Record<string, unknown>
}

export interface Start {
  /** Undefined if there is no server, or if `launch` names a file that nothing stands for. */
  entry: string | undefined
  /** What the start script says. */
  launch: Launch | undefined
}

export function findServer(mirror: Mirror, manifest: PackageManifest): Start {
  const scripts = manifest.scripts ?? {}
  const main = path.normalize(String(manifest.main ?? 'index.js'))
  const launches = (name: string) =>
    commandsOf(scripts, name)
      .flatMap((command) => launchOf(command) ?? [])
      .map((launch) => (launch.file === '.' ? { ...launch, file: main } : launch))

  const isServer = (file: string | undefined) =>
    file !== undefined && looksLikeServer(mirror.text(file))
  const others = Object.keys(scripts)
    .filter((name) => OTHER_SCRIPTS.test(name))
    .flatMap(launches)
    .map((launch) => ({ launch, entry: sourceOf(mirror, launch.file, scripts) }))
  const atTop = SERVER_FILES.find((file) => mirror.has(file))

  // What comes before the server in a start script prepares for it.
  const started = launches('start').map((launch) => ({
    launch,
    entry: sourceOf(mirror, launch.file, scripts),
  }))
  const endsInLaunch = commandsOf(scripts, 'start').slice(-1).some(launchOf)
  const chosen =
    started.findLast(({ entry }) => isServer(entry)) ?? (endsInLaunch ? started.at(-1) : undefined)
  const other = others.find(({ entry }) => isServer(entry))
  if (chosen) {
    const standIn = OUTPUT.test(chosen.launch.file) ? other?.entry : undefined
    return { ...chosen, entry: chosen.entry ?? atTop ?? standIn }
  }
  if (atTop) return { entry: atTop, launch: undefined }
  if (other) return other
  // Without a package.json, a script is a page's until it is named server.js.
  const usual = mirror.has('package.json') ? [main, ...USUAL_NAMES] : []
  const files = usual.flatMap((name) => fileFor(mirror, name) ?? [])
  return { entry: files.find((file) => isServer(file) && !isInAPage(mirror, file)), launch: undefined }
}

/** A server's file in a folder that is named for one, be it started or not. */
export function serverInItsFolder(mirror: Mirror): string | undefined {
  return mirror.files.find(
    (file) =>
      SERVER_FOLDER.test(file) &&
      SCRIPT_ENDING.test(file) &&
      looksLikeServer(mirror.text(file)) &&
      !isInAPage(mirror, file),
  )
}

function isInAPage(mirror: Mirror, file: string): boolean {
  const named = new RegExp(`\\bsrc\\s*=\\s*["']?(?:\\.{0,2}/)*${RegExp.escape(file)}(?![\\w.])`, 'i')
  return mirror.files.some((page) => /\.html?$/i.test(page) && named.test(mirror.text(page)))
}

function looksLikeServer(text: string): boolean {
  const exportsHono = /\bnew Hono\b/.test(text) && /\bexport default\b/.test(text)
  return (
    exportsHono || (SERVES.test(text) && (SERVER_IMPORT.test(text) || /\bapp\.listen\(/.test(text)))
  )
}

/** A source wins over its output, which is as old as the last build on somebody's machine. */
function sourceOf(
  mirror: Mirror,
  named: string,
  scripts: Record<string, unknown>,
): string | undefined {
  const itself = fileFor(mirror, named)
  const output = OUTPUT.exec(named)
  if (!output || (itself && !scripts.build)) return itself

  const [, above = '', within = 'index'] = output
  const bundled = commandsOf(scripts, 'build')
    .filter(({ words }) => BUNDLER.test(words[0] ?? ''))
    .flatMap(({ words, folder }) => words.map((word) => path.join(folder, word)))
    .filter((file) => SCRIPT_ENDING.test(file) && mirror.has(file) && !OUTPUT.test(file))
  const compiled = SOURCE_FOLDERS.flatMap(
    (folder) => fileFor(mirror, path.join(above, folder, within)) ?? [],
  )
  const sources = [...bundled, ...compiled].filter((file) => !isInAPage(mirror, file))
  const server = sources.find((file) => looksLikeServer(mirror.text(file)))
  const isHandWritten =
    itself &&
    looksLikeServer(mirror.text(itself)) &&
    !sources.some((file) => SERVES.test(mirror.text(file)))
  if (isHandWritten) return server ?? itself
  return server ?? sources.find((file) => !itself || file.endsWith('ts')) ?? itself
}

function fileFor(mirror: Mirror, named: string): string | undefined {
  const stems = [named.replace(SCRIPT_ENDING, ''), path.join(named, 'index')]
  const meanings = stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending))
  return [named, ...meanings].find((file) => mirror.has(file))
}
