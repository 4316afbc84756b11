/** Queries, changes and actions, and the types by which a page calls them. */
import type { Access, Caller, CallerUnder } from './access.ts'
import { declaration } from './declared.ts'
import type { Mail, ServiceClients } from './outside.ts'
import type { Flat, GivenValues, ReadValues, Shapes } from './shapes.ts'
import type { Db, ReadOnlyDb } from './tables.ts'

export interface QueryContext<Input = {}, Who = Caller | null> {
  db: ReadOnlyDb
  input: Input
  caller: Who
}

export interface ChangeContext<Input = {}, Who = Caller | null> {
  db: Db
  input: Input
  caller: Who
}

/** What an action and a server have alike. */
export interface Powers {
  db: Db
  mail: Mail
  services: ServiceClients
  /** The writes of `work` are kept together, or not at all. */
  transaction<Value>(work: () => Value | Promise<Value>): Promise<Value>
}

export interface ActionContext<Input = {}, Who = Caller | null> extends Powers {
  input: Input
  caller: Who
}

export interface TentFunction<
  Kind extends 'query' | 'change' | 'action' = 'query' | 'change' | 'action',
  Input = unknown,
  Value = unknown,
> {
  readonly kind: Kind
  readonly name: string
  /** Only the type checker has it. */
  readonly '~types': { input: Input; value: Value }
}

interface Options<Who, Input, Context, Value> {
  /** Without it, nobody can call the function. */
  access?: Who
  input?: Input
  run: (context: Context) => Value
}

/** Reads. */
export function query<Value, Input extends Shapes = {}, Who extends Access = Access>(
  name: string,
  options: Options<Who, Input, QueryContext<Flat<ReadValues<Input>>, CallerUnder<Who>>, Value>,
): TentFunction<'query', GivenValues<Input>, Awaited<Value>> {
  return declaration('query', name, options)
}

/** Reads and writes, in one transaction. */
export function change<Value, Input extends Shapes = {}, Who extends Access = Access>(
  name: string,
  options: Options<Who, Input, ChangeContext<Flat<ReadValues<Input>>, CallerUnder<Who>>, Value>,
): TentFunction<'change', GivenValues<Input>, Awaited<Value>> {
  return declaration('change', name, options)
}

/** May also send mail and call services. Each write commits by itself, outside `transaction`. */
export function action<Value, Input extends Shapes = {}, Who extends Access = Access>(
  name: string,
  options: Options<Who, Input, ActionContext<Flat<ReadValues<Input>>, CallerUnder<Who>>, Value>,
): TentFunction<'action', GivenValues<Input>, Awaited<Value>> {
  return declaration('action', name, options)
}

type Unwritten = undefined | void | symbol | ((...args: never) => unknown)

/** What comes back of a value that went through JSON. `Lost` stands for what JSON cannot write. */
export type AsJson<Value, Lost = null> = unknown extends Value
  ? Value
  : Value extends string | number | boolean | null
    ? Value
    : Value extends { toJSON(): infer Written }
      ? Written
      : Value extends Unwritten
        ? Lost
        : Value extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
          ? Record<string, never>
          : Value extends readonly unknown[]
            ? { -readonly [Index in keyof Value]: AsJson<Value[Index]> }
            : { -readonly [Name in keyof Value]: AsJson<Value[Name], undefined> }

export type KindOf<Of> = Of extends TentFunction ? Of['kind'] : never
export type InputOf<Of> = Of extends TentFunction ? Of['~types']['input'] : never
export type ValueOf<Of> = Of extends TentFunction ? AsJson<Of['~types']['value']> : never
