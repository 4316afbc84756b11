/** Reads stacks and errors in the process that runs a tent.ts. */
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import * as tent from '../api/tent.ts'
import { codes } from '../codes.ts'
import { type Place, placeAt, startOf } from '../findings/finding.ts'
import { DEFINITIONS_FILE, type Mistake } from './evaluation.ts'
import { nearest } from './nearest.ts'

const UNKNOWN_IMPORT = /^The requested module 'tent' does not provide an export named '(.+)'/
/** What other libraries call them. */
const OTHER_WORDS = new Map([
  ['string', 'text'],
  ['integer', 'number'],
  ['date', 'time'],
  ['mutation', 'change'],
])

/** The innermost place of the project's own in a stack. */
export function placeIn(stack: unknown, root: string): Place {
  const top = [pathToFileURL(root).href, root].map((each) => RegExp.escape(each)).join('|')
  const frames = new RegExp(`((?:${top})/(?!node_modules/).+?):(\\d+)(?::(\\d+))?\\)?$`, 'gm')
  const mentions = [...String(stack).matchAll(frames)]
  const [, name, line, column = 1] = mentions.find((each) => each[3]) ?? mentions[0] ?? []
  if (!name) return startOf(DEFINITIONS_FILE)
  const file = path.relative(root, name.startsWith('file:') ? fileURLToPath(name) : name)
  return { file, line: Number(line), column: Number(column) }
}

export function explainThrown(thrown: unknown, root: string): Mistake {
  const error = thrown instanceof Error ? thrown : undefined
  const place = placeIn(error?.stack, root)
  const unknown = UNKNOWN_IMPORT.exec(error?.message ?? '')?.[1]
  if (unknown) return unknownImport(unknown, place.file, root)
  return failure(
    `failed while it was loaded: ${error ? `${error.name}: ${error.message}` : inspect(thrown)}`,
    fixFor(error?.message ?? ''),
    place,
  )
}

export function failure(predicate: string, fix: string, call = startOf(DEFINITIONS_FILE)): Mistake {
  const message = `${DEFINITIONS_FILE} ${predicate}`
  return { code: codes.definitionsFailed, level: 'error', message, fix, spot: { call, steps: [] } }
}

function fixFor(message: string): string {
  const [, name = '', fault] = /^(\S+) is not (defined|a function)$/.exec(message) ?? []
  if (fault === 'defined' && name in tent) return `Import ${name} from "tent".`
  if (/^(?:anyone|signedIn|nobody)$/.test(name)) return `Write ${name} without the brackets.`
  const [, builder = '', method] = /^(\w+)\(\.\.\.\)\.(\w+)$/.exec(name) ?? []
  if (builder in tent) return `Give options inside the call, as in ${builder}({ ${method}: … }).`
  return 'Correct it, or move that work into a "run". A build loads the file with no network, and without the values of "env set".'
}

function unknownImport(name: string, file: string, root: string): Mistake {
  const known = Object.keys(tent)
  const meant = OTHER_WORDS.get(name) ?? nearest(name, known)
  const text = fs.readFileSync(path.join(root, file), 'utf8')
  const imported = new RegExp(`\\b${RegExp.escape(name)}\\b(?=[^{}]*\\}\\s*from\\s*["']tent["'])`)
  return failure(
    `cannot be loaded: "tent" has no export named "${name}".`,
    meant
      ? `Did you mean "${meant}"?`
      : `It has: ${known.join(', ')}. Import a type with "import type".`,
    placeAt(file, text, text.search(imported)),
  )
}
