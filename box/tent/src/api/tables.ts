/** Tables, and the types of `db`. */
import type { Access } from './access.ts'
import { declaration } from './declared.ts'
import type { Tables } from './names.ts'
import type { Flat, GivenValues, ReadValues, Shape, Shapes } from './shapes.ts'

/** Who gets at a row besides its owner: nobody, unless it is stated. */
export interface Owned {
  othersRead?: Access
  othersWrite?: Access
}

export interface Table<Columns extends Shapes = Shapes, IsOwned extends boolean = boolean> {
  readonly kind: 'table'
  readonly name: string
  /** Only the type checker has it. */
  readonly '~types': { columns: Columns; owned: IsOwned }
}

export function table<Columns extends Shapes, const Ownership extends boolean | Owned = false>(
  name: string,
  options: {
    columns: Columns
    /** Keeps each row to the caller who added it. */
    owned?: Ownership
    /** Its name before it was renamed. */
    was?: string
  },
): Table<Columns, Ownership extends false ? false : true> {
  return declaration('table', name, options)
}

type Id = Shape<'text', string, string>
type Time = Shape<'time', string, Date | string>
type ColumnsOf<Of extends Table> = Of['~types']['columns']
type AllColumnsOf<Of extends Table> = { id: Id; createdAt: Time; updatedAt: Time } & ColumnsOf<Of> &
  (Of['~types']['owned'] extends true ? { owner: Id } : {})

/** As in `Row<typeof notes>`. */
export type Row<Of extends Table> = Flat<ReadValues<AllColumnsOf<Of>>>
/** What `add` takes. */
export type NewRow<Of extends Table> = GivenValues<ColumnsOf<Of>>

type Comparable<Columns extends Shapes> = {
  [Name in keyof Columns & string]: Columns[Name]['kind'] extends 'json' ? never : Name
}[keyof Columns & string]

interface Comparison<Value> {
  eq?: Value | null
  ne?: Value | null
  gt?: Value
  gte?: Value
  lt?: Value
  lte?: Value
  in?: readonly Value[]
}

interface TextComparison<Value> extends Comparison<Value> {
  contains?: string
  startsWith?: string
}

type Condition<Column extends Shape, Value = NonNullable<Column['~types']['given']>> =
  Value | null | (Column['kind'] extends 'text' ? TextComparison<Value> : Comparison<Value>)

/** A row must meet all of it. */
export type Where<Of extends Table> = {
  [Name in Comparable<AllColumnsOf<Of>>]?: Condition<AllColumnsOf<Of>[Name]>
}

/** With `-`, the largest comes first. */
export type Order<Of extends Table> = `${'' | '-'}${Comparable<AllColumnsOf<Of>>}`

export interface Listing<Of extends Table> {
  where?: Where<Of> | undefined
  /** Up to 4. The default is `createdAt`. */
  order?: Order<Of> | readonly Order<Of>[] | undefined
  /** 100 unless it is given, and at most 1,000. */
  limit?: number | undefined
  offset?: number | undefined
  /** The id of the last row of the page before. */
  after?: string | null | undefined
}

export interface TableReader<Of extends Table> {
  get(id: string): Promise<Row<Of> | null>
  list(options?: Listing<Of>): Promise<Row<Of>[]>
  count(options?: Pick<Listing<Of>, 'where'>): Promise<number>
}

export interface TableWriter<Of extends Table> extends TableReader<Of> {
  add(values: NewRow<Of>): Promise<Row<Of>>
  /** Fails with T0001 if there is no such row. */
  update(id: string, values: Partial<NewRow<Of>>): Promise<Row<Of>>
  /** Gives whether there was such a row. */
  remove(id: string): Promise<boolean>
}

/** A query's `db`. */
export type ReadOnlyDb = { readonly [Name in keyof Tables]: TableReader<Tables[Name]> }
export type Db = { readonly [Name in keyof Tables]: TableWriter<Tables[Name]> }
