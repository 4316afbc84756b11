/** Turns what Vite, Rolldown and the project's plugins throw into findings. */
import { stripVTControlCharacters } from 'node:util'
import { codes } from '../codes.ts'
import type { Mirror } from '../project/mirror.ts'
import { type Finding, type Place, startOf } from './finding.ts'
import { unresolvedImport } from './imports.ts'
import { syntaxError } from './syntax.ts'

interface ToolError {
  message?: string
  stack?: string
  code?: string
  id?: string
  loc?: { file?: string; line?: number; column?: number }
  errors?: unknown[]
  finding?: Finding
}

const UNRESOLVED = [
  /failed to resolve import "(?<specifier>.+?)" from "(?<importer>.+?)"/i,
  /Failed to resolve (?<specifier>[^"\n]+?) from (?<importer>.+\.html)/,
  /Could not resolve ['"](?<specifier>.+?)['"]/,
  /Cannot find (?:package|module) '(?<specifier>.+?)'/,
  /ENOENT: no such file or directory, open '(?<specifier>[^/].*?)'/,
]

/** The machine's fault and not the project's: these fail the command itself. */
const OUT_OF_RESOURCES = /\b(?:ENOSPC|EDQUOT|EMFILE|EAGAIN|ENOMEM)\b/

export function explainBuildError(mirror: Mirror, error: unknown, file?: string): Finding[] {
  return explain(mirror, error, file, {
    code: codes.buildFailed,
    level: 'error',
    message: 'Vite could not build this',
    fix: 'Correct what the message names.',
  })
}

export function explainConfigurationError(mirror: Mirror, error: unknown): Finding[] {
  const tool = /postcss/i.test(String(error)) ? 'postcss' : 'vite'
  const file = mirror.files.find((name) => name.startsWith(`${tool}.config.`))
  return explain(mirror, error, file, {
    code: codes.configuration,
    level: 'error',
    message: 'The configuration failed',
    fix: 'Correct it. It runs with no network, and can write only beside itself.',
  })
}

function explain(
  mirror: Mirror,
  thrown: unknown,
  suspect: string | undefined,
  kind: Finding,
): Finding[] {
  const error: ToolError =
    typeof thrown === 'object' && thrown ? thrown : { message: String(thrown) }
  if (error.finding) return [error.finding]
  if (Array.isArray(error.errors) && error.errors.length > 0) {
    return error.errors.flatMap((each) => explain(mirror, each, suspect, kind))
  }
  const message = stripVTControlCharacters(String(error.message))
  if (OUT_OF_RESOURCES.test(message)) throw thrown

  const where = placeOf(mirror, error, message) ?? (suspect ? startOf(suspect) : undefined)
  const unresolved = UNRESOLVED.map((form) => form.exec(message)?.groups).find(Boolean)
  if (unresolved?.specifier) {
    const importer = mirror.fileOf(unresolved.importer) ?? where?.file
    return [unresolvedImport(mirror, unresolved.specifier, importer)]
  }
  // What follows the cause is a drawing of the code, or a stack.
  const [cause = ''] = message.split(/\n\s*(?:╭|at )/)
  if (error.code === 'PARSE_ERROR') return [syntaxError(cause.replace(/^\[\w+\] /, ''), where)]
  const unreadableCss = /postcss-import: .*?:\d+:\d+: (.*)/.exec(cause)?.[1]
  if (unreadableCss) return [syntaxError(unreadableCss, where)]
  return [{ ...kind, message: `${kind.message}: ${cause}`, where }]
}

function placeOf(
  mirror: Mirror,
  { loc, id, stack }: ToolError,
  message: string,
): Place | undefined {
  const file = mirror.fileOf(loc?.file ?? id)
  if (file && loc?.line) return { file, line: loc.line, column: (loc.column ?? 0) + 1 }
  const mentions = `${message}\n${stack}`.matchAll(
    /(?:\[ |\(|at )(?:file:\/\/)?([^\n()[]+?):(\d+):(\d+)/g,
  )
  for (const [, name, line, column] of mentions) {
    const mentioned = mirror.fileOf(name)
    if (mentioned) return { file: mentioned, line: Number(line), column: Number(column) }
  }
  return file ? startOf(file) : undefined
}
