/** Describes a table's columns, and a function's input. */
import { Declaration, SHAPE_KINDS, type ShapeKind } from '../api/declared.ts'
import * as builders from '../api/shapes.ts'
import { codes } from '../codes.ts'
import { type Bounds, describeDefault } from './defaults.ts'
import { called, isText, type Part } from './part.ts'

const MAX_SHAPES = 100
const MAX_CHOICES = 500
const OPTIONS: Record<ShapeKind, string[]> = {
  text: ['min', 'max', 'oneOf'],
  number: ['min', 'max', 'integer'],
  boolean: [],
  time: [],
  json: [],
}
const COLUMN_OPTIONS = ['unique', 'indexed', 'was']

export interface Field {
  name: string
  /** Its entry among the others. */
  entry: Part
  /** The part that names what it was called before. */
  was?: Part
  description?: object
}

/** `owner` is what they belong to, as in `the table notes`. */
export function describeFields(part: Part, use: 'column' | 'input', owner: string): Field[] {
  const names = part.keys('Give each a name and a type, as in { body: text() }.') ?? []
  part.atMost(MAX_SHAPES, names.length, 'entries', 'Keep some of them together in a json().')
  return names.map((name) => {
    part.at(name, `the name of ${use === 'input' ? 'an' : 'a'} ${use} of ${owner}`).name(name)
    const entry = part.at(name, `the ${use} ${called(name)} of ${owner}`)
    return { name, entry, ...describeShape(entry, use) }
  })
}

export function byName(fields: Field[]): object {
  return Object.fromEntries(fields.map(({ name, description }) => [name, description]))
}

function describeShape(entry: Part, use: 'column' | 'input'): Partial<Field> | undefined {
  const made = entry.value
  const type = SHAPE_KINDS.find((kind) => made instanceof Declaration && made.kind === kind)
  if (!type || !(made instanceof Declaration)) return reportNoShape(entry)

  const part = entry.review.argument(made, 0, made.options ?? {}, entry.subject)
  const known = [...OPTIONS[type], 'optional', 'default']
  const forColumn = type === 'json' ? ['was'] : COLUMN_OPTIONS
  if (use === 'column') known.push(...forColumn)
  if (!part.hasOptions(known, `${type}({ optional: true })`, COLUMN_OPTIONS)) return undefined
  for (const option of COLUMN_OPTIONS) {
    if (known.includes(option) || !part.at(option).isGiven) continue
    const cause = use === 'input' ? 'is only for columns' : 'is not for json, which is not compared'
    part.at(option).report(codes.unknownOption, cause, 'Take it out.')
  }

  const has = (option: string) => (known.includes(option) ? part.at(option) : undefined)
  const bounds: Bounds = {
    type,
    optional: part.at('optional').flag(),
    ...(has('min') && describeRange(part, type)),
    integer: has('integer')?.flag(),
    oneOf: has('oneOf') && describeChoices(part.at('oneOf')),
  }
  const was = has('was')?.isGiven ? has('was') : undefined
  const description = {
    ...bounds,
    default: describeDefault(part.at('default', `the default of ${entry.subject}`), bounds),
    unique: has('unique')?.flag(),
    indexed: has('indexed')?.flag(),
    was: was?.name(),
    where: part.spot.call,
  }
  return { was, description }
}

function reportNoShape(entry: Part): undefined {
  const uncalled = SHAPE_KINDS.find((kind) => builders[kind] === entry.value)
  if (uncalled)
    return entry.report(codes.badOption, `is ${uncalled}, uncalled`, `Write ${uncalled}().`)
  const fix = 'Use text(), number(), boolean(), time() or json(), from "tent".'
  return entry.shouldBe('a type', fix)
}

function describeRange(part: Part, type: ShapeKind): Pick<Bounds, 'min' | 'max'> {
  const [min, max] = [part.at('min'), part.at('max')].map((bound) => {
    const { value } = bound
    const isNumber = typeof value === 'number' && Number.isFinite(value)
    if (value === undefined) return undefined
    if (isNumber && (type === 'number' || (Number.isSafeInteger(value) && value >= 0))) return value
    const wanted = type === 'number' ? 'a finite number' : 'a whole number from 0'
    return bound.shouldBe(wanted, 'Correct it, or take it out to have no such limit.')
  })
  if (min === undefined || max === undefined || min <= max) return { min, max }
  part.at('min').report(codes.badOption, `is ${min}, above its "max" of ${max}`, 'Swap them.')
  return {}
}

function describeChoices(part: Part): string[] | undefined {
  if (!part.isGiven) return undefined
  const choices = Array.isArray(part.value) ? [...part.value] : []
  const fix = "List the texts that it may hold, as in ['open', 'done']."
  if (choices.length === 0) return part.shouldBe('a list of texts', fix)
  part.atMost(MAX_CHOICES, choices.length, 'choices', 'Keep them in a table.')
  const odd = choices.findIndex((choice) => !isText(choice))
  return odd < 0 ? choices : part.at(odd, `a choice in ${part.subject}`).shouldBe('a text', fix)
}
