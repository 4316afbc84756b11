/** Reads what an author gave to a builder, and notes each mistake where it was made. */
import { Declaration } from '../api/declared.ts'
import { type Code, codes } from '../codes.ts'
import { type Level, type Place, startOf } from '../findings/finding.ts'
import { DEFINITIONS_FILE, type Mistake, type Spot } from './evaluation.ts'
import { nearest } from './nearest.ts'

export const NAME = /^[A-Za-z][A-Za-z0-9_]{0,63}$/
const NAME_RULE = 'Start it with a letter, and use up to 64 of A-Z, a-z, 0-9 and _.'
const LONGEST_QUOTE = 80

export class Review {
  readonly mistakes: Mistake[] = []
  readonly began = Date.now()
  /** Where each was made, in the order of their making. */
  readonly declared = new Map<Declaration, Place>()

  /** The argument of a builder's call at `index`. */
  argument(made: Declaration, index: number, value: unknown, subject: string): Part {
    const call = this.declared.get(made) ?? startOf(DEFINITIONS_FILE)
    return new Part(this, value, subject, { call, steps: [index] })
  }
}

export class Part {
  constructor(
    readonly review: Review,
    readonly value: unknown,
    /** What messages call it, as in `the table notes`. */
    readonly subject: string,
    readonly spot: Spot,
  ) {}

  get isGiven(): boolean {
    return this.value !== undefined
  }

  at(key: string | number, subject = `"${key}" of ${this.subject}`): Part {
    const holds = typeof this.value === 'object' && this.value !== null
    const value = holds ? Reflect.get(this.value, key) : undefined
    const spot = { ...this.spot, steps: [...this.spot.steps, key] }
    return new Part(this.review, value, subject, spot)
  }

  /** `predicate` reads on from the subject. */
  report(code: Code, predicate: string, fix: string, level: Level = 'error'): undefined {
    const message = `${this.subject.replace(/^./, (first) => first.toUpperCase())} ${predicate}.`
    this.review.mistakes.push({ code, level, message, fix, spot: this.spot })
  }

  shouldBe(wanted: string, fix: string, code: Code = codes.badOption): undefined {
    const found = `should be ${wanted}, and is ${shown(this.value)}`
    return this.report(code, this.isGiven ? found : 'is missing', fix)
  }

  /** None if it is no plain object. */
  keys(fix: string): string[] | undefined {
    return isPlainObject(this.value) ? Object.keys(this.value) : this.shouldBe('an object', fix)
  }

  /** Whether it is an object. It may have no keys but `known` and `explained`. */
  hasOptions(known: string[], example: string, explained: string[] = []): boolean {
    const keys = this.keys(`Give its options, as in ${example}.`)
    for (const key of keys ?? []) {
      if (known.includes(key) || explained.includes(key)) continue
      const meant = nearest(key, known)
      const fix = meant
        ? `Did you mean "${meant}"?`
        : `Take it out. There are: ${known.join(', ')}.`
      this.at(key, this.subject).report(codes.unknownOption, `has no option ${shown(key)}`, fix)
    }
    return keys !== undefined
  }

  /** Undefined unless it is true, so that a description holds only what was chosen. */
  flag(): true | undefined {
    if (this.isGiven && typeof this.value !== 'boolean')
      return this.shouldBe('true or false', 'Write true, or take it out.')
    return this.value ? true : undefined
  }

  /** `name` is its value, or else the key that it stands under. */
  name(name = this.value): string | undefined {
    if (typeof name === 'string' && NAME.test(name)) return name
    if (typeof name !== 'string') return this.shouldBe('a text', NAME_RULE, codes.badName)
    return this.report(codes.badName, `cannot be ${shown(name)}`, NAME_RULE)
  }

  atMost(limit: number, count: number, things: string, fix: string): void {
    if (count <= limit) return
    const [has, most] = [count, limit].map((each) => each.toLocaleString('en'))
    this.report(codes.overLimit, `has ${has} ${things}, and may have ${most}`, fix)
  }
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false
  return [Object.prototype, null].includes(Object.getPrototypeOf(value))
}

/** The orchestrator's JSON has no place for half of a character. */
export function isText(value: unknown): value is string {
  return typeof value === 'string' && value.isWellFormed()
}

/** As the orchestrator counts: an emoji is one. */
export function lengthOf(text: string): number {
  return Array.from(text).length
}

/** A name as a message has it. */
export function called(name: unknown): string {
  if (typeof name !== 'string') return 'without a name'
  return NAME.test(name) ? name : shown(name)
}

export function shown(value: unknown): string {
  if (typeof value === 'string') {
    const cut = value.length > LONGEST_QUOTE ? `${value.slice(0, LONGEST_QUOTE)}…` : value
    return JSON.stringify(cut).replace(
      /\p{C}/gu,
      (each) => `\\u{${each.codePointAt(0)!.toString(16)}}`,
    )
  }
  if (value instanceof Declaration) return `${value.kind}(…)`
  if (value instanceof Date) return 'a Date'
  if (Array.isArray(value)) return value.length > 0 ? 'a list' : 'an empty list'
  if (typeof value === 'function') return 'a function'
  if (typeof value === 'bigint') return 'a BigInt'
  if (typeof value === 'symbol') return 'a symbol'
  if (typeof value !== 'object' || value === null) return String(value)
  return isPlainObject(value) ? 'an object' : 'an instance of a class'
}
