/** What a column, or a part of a function's input, may hold. */
import { declaration } from './declared.ts'

export interface Shape<
  Kind extends string = string,
  Read = unknown,
  Given = unknown,
  Omissible extends boolean = boolean,
> {
  readonly kind: Kind
  /** Only the type checker has it. */
  readonly '~types': { read: Read; given: Given; omissible: Omissible }
}

export type Shapes = Record<string, Shape>

/** Has an editor show an object's properties, in place of how its type was made. */
export type Flat<Parts> = { [Name in keyof Parts]: Parts[Name] } & {}

/** Values as they are read: defaults are filled in, an unset optional is null, a time is a text. */
export type ReadValues<Of extends Shapes> = {
  -readonly [Name in keyof Of]: Of[Name]['~types']['read']
}

type OmissibleIn<Of extends Shapes> = {
  [Name in keyof Of]: Of[Name]['~types']['omissible'] extends true ? Name : never
}[keyof Of]

/** Values as they are given: what is optional or has a default may be left out. */
export type GivenValues<Of extends Shapes> = Flat<
  { [Name in Exclude<keyof Of, OmissibleIn<Of>>]: Of[Name]['~types']['given'] } & {
    [Name in OmissibleIn<Of>]?: Of[Name]['~types']['given'] | undefined
  }
>

interface Options<Value> {
  /** It may be left out or null, and is then read as null. */
  optional?: boolean
  /** Stands in where it is left out. */
  default?: Value
  /** Of a column: its name before it was renamed. */
  was?: string
}

interface ComparableOptions<Value> extends Options<Value> {
  /** Of a column: no two rows have the same value. */
  unique?: boolean
  /** Of a column: `where` and `order` stay quick with many rows. */
  indexed?: boolean
}

export interface TextOptions extends ComparableOptions<string> {
  /** The fewest characters. */
  min?: number
  /** The most characters. */
  max?: number
  oneOf?: readonly string[]
}

export interface NumberOptions extends ComparableOptions<number> {
  min?: number
  max?: number
  integer?: boolean
}

type NullUnder<Chosen> = 'optional' extends keyof Chosen
  ? Chosen['optional' & keyof Chosen] extends false
    ? never
    : null
  : never

type ShapeBy<Chosen, Kind extends string, Read, Given = Read> = Shape<
  Kind,
  Read | NullUnder<Chosen>,
  Given | NullUnder<Chosen>,
  Chosen extends { optional: true } | { default: {} } ? true : false
>

type Choice<Chosen> = Chosen extends { oneOf: readonly (infer One)[] } ? One : string

export function text<const Chosen extends TextOptions = {}>(
  options?: Chosen,
): ShapeBy<Chosen, 'text', Choice<Chosen>> {
  return declaration('text', undefined, options)
}

export function number<const Chosen extends NumberOptions = {}>(
  options?: Chosen,
): ShapeBy<Chosen, 'number', number> {
  return declaration('number', undefined, options)
}

export function boolean<const Chosen extends ComparableOptions<boolean> = {}>(
  options?: Chosen,
): ShapeBy<Chosen, 'boolean', boolean> {
  return declaration('boolean', undefined, options)
}

/** Given as a Date or an ISO text, and read as an ISO text in UTC. */
export function time<const Chosen extends ComparableOptions<Date | string> = {}>(
  options?: Chosen,
): ShapeBy<Chosen, 'time', string, Date | string> {
  return declaration('time', undefined, options)
}

// Overloads, since TypeScript infers no type argument once one is written out.
/** Any JSON. `Value` is for the type checker: nothing holds the data to it. */
export function json<Value = unknown>(
  options: Options<Value> & { optional: true },
): Shape<'json', Value | null, Value | null, true>
export function json<Value = unknown>(
  options: Options<Value> & { default: Value },
): Shape<'json', Value, Value, true>
export function json<Value = unknown>(options?: Options<Value>): Shape<'json', Value, Value, false>
export function json(options?: unknown): Shape {
  return declaration('json', undefined, options)
}
