/** Syntax errors, found in the source as saved so that their places are exact. */
import path from 'node:path'
import { type ParseError, parse as parseJsonc, printParseErrorCode } from 'jsonc-parser'
import { CssSyntaxError, parse as parseCss } from 'postcss'
import { parseSync, type ParserOptions } from 'rolldown/utils'
import { codes } from '../codes.ts'
import { type Finding, type Place, placeAt } from './finding.ts'

export const SCRIPT_FILE = /\.(?:[cm]?[jt]s|[jt]sx)$/

export function scriptSyntax(file: string, text: string, options: ParserOptions = {}): Finding[] {
  const [error] = parseSync(file, text, { showSemanticErrors: true, ...options }).errors
  if (!error) return []
  // Of several labels, the earlier ones point at context, such as where a bracket was opened.
  const offset = Math.max(0, ...error.labels.map((label) => label.start))
  const fix = holdsJsx(file, text)
    ? `This file holds JSX: rename it to end in ${path.extname(file)}x.`
    : error.helpMessage
  return [syntaxError(error.message, placeAt(file, text, offset), fix)]
}

export function holdsJsx(file: string, text: string): boolean {
  if (!/\.[jt]s$/.test(file)) return false
  return parseSync(file, text).errors.length > 0 && parseSync(`${file}x`, text).errors.length === 0
}

export function styleSyntax(file: string, text: string): Finding[] {
  try {
    parseCss(text, { map: false })
    return []
  } catch (error) {
    if (!(error instanceof CssSyntaxError)) throw error
    return [syntaxError(error.reason, { file, line: error.line ?? 1, column: error.column ?? 1 })]
  }
}

export function jsonSyntax(file: string, text: string, dialect: 'json' | 'jsonc'): Finding[] {
  const errors: ParseError[] = []
  const lenient = dialect === 'jsonc'
  parseJsonc(text, errors, {
    disallowComments: !lenient,
    allowTrailingComma: lenient,
    allowEmptyContent: lenient,
  })
  const [first] = errors
  if (!first) return []
  const cause = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()
  const fix = lenient ? null : 'JSON takes double quotes, no comments and no trailing commas.'
  return [syntaxError(`${cause} in JSON`, placeAt(file, text, first.offset), fix)]
}

export function syntaxError(cause: string, where?: Place, fix?: string | null): Finding {
  return {
    code: codes.syntax,
    level: 'error',
    message: `Syntax error: ${cause}`,
    fix: fix ?? 'Correct the code at this place, or just before it.',
    where,
  }
}
