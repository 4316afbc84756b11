/** The Vite that builds a project: its own if it has one, and otherwise the image's. */
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import type { ResolvedConfig } from 'vite'
import { codes } from '../codes.ts'
import { FindingError } from '../findings/finding.ts'
import { placeInManifest } from './foreign.ts'
import type { Mirror } from './mirror.ts'

const OLDEST_MAJOR = 5

type Newest = typeof import('vite')
/** Vite 5 has no environments, and so no builder. Before Vite 8 the bundler is not Rolldown. */
type Recent = 'createBuilder' | 'rolldownVersion'
export type Vite = Omit<Newest, Recent> & Partial<Pick<Newest, Recent>>

/** Throws a `FindingError` for one that is too old. */
export async function loadVite(mirror: Mirror): Promise<Vite> {
  const folder = fs.realpathSync(mirror.pathOf('node_modules/vite'))
  const { version } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8'))
  if (Number.parseInt(version) < OLDEST_MAJOR) {
    throw new FindingError({
      code: codes.oldVite,
      level: 'error',
      message: `The project has Vite ${version}, and only Vite ${OLDEST_MAJOR} or later builds here.`,
      fix: 'Raise the versions of "vite" and of its plugins in package.json.',
      where: placeInManifest(mirror, 'vite'),
    })
  }
  return import(pathToFileURL(path.join(folder, 'dist/node/index.js')).href)
}

/** Before Vite 8, esbuild's process keeps all the memory that bundling took. It restarts by itself. */
export async function stopEsbuild(mirror: Mirror): Promise<void> {
  const require = createRequire(fs.realpathSync(mirror.pathOf('node_modules/vite/package.json')))
  if (!(await loadVite(mirror)).rolldownVersion) await require('esbuild').stop?.()
}

/** Whether the configuration has JSX compiled in files of other endings than .jsx and .tsx. */
export function jsxMayBeAnywhere({ oxc, esbuild }: ResolvedConfig): boolean {
  return [oxc, esbuild].some((compiler) => compiler && compiler.include !== undefined)
}

/** Vite's own test, which is the same in every version. */
export function isCssRequest(request: string): boolean {
  return /\.(?:css|less|sass|scss|styl|stylus|pcss|postcss|sss)(?:$|\?)/.test(request)
}
