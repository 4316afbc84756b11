// The output runs the project's code, so anything that it posts may be a lie, or huge.
import type { Entry, Place } from '../../shared/shapes.ts'

const MOST_ENTRIES = 500
const MOST_TEXT = 2000
const LEVELS = ['debug', 'log', 'info', 'warn', 'error'] as const

/** Offsets into the file as saved. `to` is the tag's last character. */
export interface Tag {
  file: string
  from: number
  to: number
}

/** What a click means while Inspect is on. */
export interface Pointed {
  screen: string
  place: Tag
}

export function fieldsOf(data: unknown): Record<string, unknown> {
  return typeof data === 'object' && data !== null ? (data as Record<string, unknown>) : {}
}

export function textOf(data: unknown): string {
  return typeof data === 'string' ? data.slice(0, MOST_TEXT) : ''
}

export function entriesOf(data: unknown): Entry[] {
  if (!Array.isArray(data)) return []
  return Array.from(data.slice(-MOST_ENTRIES), (item) => {
    const { time, level, text, where } = fieldsOf(item)
    return {
      time: typeof time === 'number' ? time : Date.now() / 1000,
      level: LEVELS.find((known) => known === level) ?? 'log',
      text: textOf(text),
      where: placeOf(where),
    }
  })
}

export function tagOf(data: unknown): Tag | null {
  const { file, from, to } = fieldsOf(data)
  const isValid = typeof file === 'string' && isCount(from) && isCount(to) && from <= to
  return isValid ? { file: textOf(file), from, to } : null
}

/** The path, query and fragment of an address of the output, or null for any other address. */
export function routeOf(address: string, base: string): string | null {
  if (!URL.canParse(address, base)) return null
  const { protocol, host, pathname, search, hash } = new URL(address, base)
  return `${protocol}//${host}` === new URL(base).origin ? pathname + search + hash : null
}

function placeOf(data: unknown): Place | null {
  const { file, line, column } = fieldsOf(data)
  const isValid = typeof file === 'string' && isCount(line) && isCount(column)
  return isValid ? { file: textOf(file), line, column } : null
}

function isCount(data: unknown): data is number {
  return typeof data === 'number' && Number.isSafeInteger(data) && data >= 0
}
