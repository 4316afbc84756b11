/** The files that tools read once and then remember, so that a change to one needs a new worker. */
import path from 'node:path'
import type { Mirror } from './mirror.ts'

const CONFIGURATION_FILE =
  /^(?:(?:vite|postcss|tailwind|svelte|uno|unocss|babel)\.config\.\w+|\.(?:postcss|babel|browserslist)rc(?:\.\w+)?|[tj]sconfig.*\.json|package\.json|\.env(?:\..+)?)$/
const RELATIVE_IMPORT = /\b(?:from|import|require|extends)\b["\s:([]*["'](\.\.?\/[^"'\n]*)["']/g
const ENDINGS = [
  '',
  '.ts',
  '.js',
  '.mts',
  '.mjs',
  '.cts',
  '.cjs',
  '.json',
  '/index.ts',
  '/index.js',
]

export function isConfiguration(file: string): boolean {
  return CONFIGURATION_FILE.test(path.basename(file))
}

/** With all that they import. */
export function configurationFiles(mirror: Mirror): string[] {
  const files = new Set(mirror.files.filter(isConfiguration))
  for (const file of files) {
    for (const [, specifier = ''] of mirror.text(file).matchAll(RELATIVE_IMPORT)) {
      const target = path.join(path.dirname(file), specifier)
      const candidates = [...ENDINGS.map((ending) => target + ending), target.replace(/js$/, 'ts')]
      for (const candidate of candidates) if (mirror.has(candidate)) files.add(candidate)
    }
  }
  return [...files]
}
