/** Holds a default to its shape, as orchestrator/engine/values.py holds every value. */
import type { ShapeKind } from '../api/declared.ts'
import { codes } from '../codes.ts'
import { isPlainObject, isText, lengthOf, type Part, shown } from './part.ts'

const MAX_DEPTH = 64
const MAX_VALUES = 50_000
const TIME =
  /^(\d{4}-\d\d-\d\d)(?:T(?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:\d\d))?$/
const FIX = 'Give a default that fits, or take it out.'

export interface Bounds {
  type: ShapeKind
  optional?: boolean
  min?: number
  max?: number
  integer?: boolean
  oneOf?: string[]
}

export function describeDefault(part: Part, bounds: Bounds): unknown {
  const { value } = part
  if (value === undefined || (value === null && bounds.optional)) return undefined
  if (value === null) return part.report(codes.badOption, 'is null', 'Write "optional: true".')
  if (typeof value === 'function') {
    const fix = 'Give a value. Pass one that differs between rows to "add".'
    return part.report(codes.badOption, 'is a function', fix)
  }
  if (bounds.type === 'time') return describeTime(part)
  if (isNow(part, value)) return reportNow(part)
  const misfit = MISFITS[bounds.type](value, bounds)
  return misfit ? part.report(codes.badOption, misfit, FIX) : value
}

const MISFITS = {
  text(value: unknown, { min = 0, max = Infinity, oneOf }: Bounds) {
    if (typeof value !== 'string') return `should be a text, and is ${shown(value)}`
    if (!isText(value)) return 'holds half of a character'
    const length = lengthOf(value)
    if (length < min) return `should have at least ${min} characters, and has ${length}`
    if (length > max) return `should have at most ${max} characters, and has ${length}`
    return oneOf && !oneOf.includes(value) && `is ${shown(value)}, which is not in "oneOf"`
  },
  number(value: unknown, { min = -Infinity, max = Infinity, integer }: Bounds) {
    if (typeof value !== 'number' || !Number.isFinite(value))
      return `should be a number, and is ${shown(value)}`
    if (integer && !Number.isInteger(value)) return `should be a whole number, and is ${value}`
    if (value < min) return `should be at least ${min}, and is ${value}`
    return value > max && `should be at most ${max}, and is ${value}`
  },
  boolean: (value: unknown) =>
    typeof value !== 'boolean' && `should be true or false, and is ${shown(value)}`,
  json: (value: unknown) => jsonMisfit(value, MAX_DEPTH, { left: MAX_VALUES }),
}

function jsonMisfit(value: unknown, depth: number, values: { left: number }): string | undefined {
  if (values.left-- === 0) return `holds more than ${MAX_VALUES.toLocaleString('en')} values`
  if (value === null || typeof value === 'boolean' || isText(value) || Number.isFinite(value))
    return undefined
  if (!Array.isArray(value) && !isPlainObject(value))
    return `holds ${shown(value)}, which is not JSON`
  if (depth === 0) return `is nested more than ${MAX_DEPTH} deep`
  if (!Array.isArray(value) && !Object.keys(value).every(isText)) return 'holds half of a character'
  const inside = Array.isArray(value)
    ? value
    : Object.values(value).filter((each) => each !== undefined)
  for (const inner of inside) {
    const misfit = jsonMisfit(inner, depth - 1, values)
    if (misfit) return misfit
  }
  return undefined
}

function describeTime(part: Part): string | undefined {
  const moment = part.value instanceof Date ? part.value : parseTime(part.value)
  const year = moment?.getUTCFullYear() ?? NaN
  if (!moment || !(year >= 1 && year <= 9999))
    return part.shouldBe('a valid Date, or a time such as "2026-01-31T09:30:00Z"', FIX)
  return isNow(part, moment.getTime()) ? reportNow(part) : moment.toISOString()
}

function isNow({ review }: Part, time: unknown): boolean {
  return typeof time === 'number' && review.began <= time && time <= Date.now()
}

function reportNow(part: Part): undefined {
  const fix = 'Every row has "createdAt". For another time, pass it to "add".'
  return part.report(codes.badOption, 'is the time of the build, and would stay that', fix)
}

function parseTime(value: unknown): Date | undefined {
  const [whole, day] = (typeof value === 'string' && TIME.exec(value)) || []
  // Date takes the 30th of February for a day in March.
  return whole && day && new Date(day).toJSON()?.startsWith(day) ? new Date(whole) : undefined
}
