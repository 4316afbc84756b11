/** The module `tent/client`, by which a page calls its project's functions. */
import type { Functions, InputOf, KindOf, ValueOf } from '../api/tent.ts'
import { send } from './calls.ts'
import { type Store, storeFor } from './store.ts'

export { TentError } from './error.ts'
export type { State, Store } from './store.ts'

type Name = keyof Functions & string
type Query = { [N in Name]: KindOf<Functions[N]> extends 'query' ? N : never }[Name]
/** An input of which no part is required may be left out. */
type Given<N extends Name> =
  {} extends InputOf<Functions[N]>
    ? [input?: InputOf<Functions[N]>]
    : [input: InputOf<Functions[N]>]

/** The function's value, or a `TentError`. A call is sent once, since it may write. */
export async function call<N extends Name>(
  name: N,
  ...[input]: Given<N>
): Promise<ValueOf<Functions[N]>> {
  const { error, value } = await send(name, JSON.stringify(input ?? {}))
  if (error) throw error
  return value as ValueOf<Functions[N]>
}

/**
 * A query's value, kept fresh for as long as the store has a subscriber. The same name and input
 * give the same store, so a component may call this as it renders.
 */
export function watch<N extends Query>(
  name: N,
  ...[input]: Given<N>
): Store<ValueOf<Functions[N]>> {
  return storeFor(name, JSON.stringify(input ?? {})) as Store<ValueOf<Functions[N]>>
}
