/** Says why `tent` cannot be imported. It is ours only in a project that has a tent.ts. */
import fs from 'node:fs'
import path from 'node:path'
import { codes } from '../codes.ts'
import { type Finding, startOf } from '../findings/finding.ts'
import type { Mirror } from '../project/mirror.ts'
import { DEFINITIONS_FILE } from './evaluation.ts'

const NEAR_NAME = /^tent(?:\.[cm]?[jt]sx?)+(?:\.txt)?$/i
const IMPORTS_TENT = /\b(?:from|require\()\s*["']tent["']/

/** For a project with no tent.ts. One about camping may well have a Tent.tsx, so its text must agree. */
export function misnamedDefinitions(mirror: Mirror): Finding[] {
  if (hasPackage(mirror)) return []
  return mirror.files
    .filter((file) => NEAR_NAME.test(path.basename(file)) && IMPORTS_TENT.test(mirror.text(file)))
    .map((file) => {
      const isCase = file.toLowerCase() === DEFINITIONS_FILE
      const cause = isCase
        ? 'letter case counts here'
        : 'only that name counts, at the top of the project'
      return {
        code: isCase ? codes.letterCase : codes.noDefinitions,
        level: 'error',
        message: `${file} is not taken for ${DEFINITIONS_FILE}: ${cause}.`,
        fix: file.includes('/')
          ? `Move it there, as ${DEFINITIONS_FILE}.`
          : `Rename it to ${DEFINITIONS_FILE}.`,
        where: startOf(file),
      }
    })
}

/** For an import of `tent`, or of a path within it, that led nowhere. */
export function notOurs(mirror: Mirror, specifier: string): Finding | undefined {
  if (mirror.has(DEFINITIONS_FILE)) {
    return {
      code: codes.unresolvedImport,
      level: 'error',
      message: `"${specifier}" cannot be imported here.`,
      fix: `${DEFINITIONS_FILE} and a server import "tent". A page imports "tent/client".`,
    }
  }
  if (hasPackage(mirror)) return undefined
  return {
    code: codes.noDefinitions,
    level: 'error',
    message: `"${specifier}" is there only in a project that has a ${DEFINITIONS_FILE}.`,
    fix: `Add a ${DEFINITIONS_FILE} at the top of the project. It is no package to install.`,
  }
}

function hasPackage(mirror: Mirror): boolean {
  return fs.existsSync(mirror.pathOf('node_modules/tent'))
}
