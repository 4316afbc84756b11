/** A query's state, in the form that React's useSyncExternalStore and Svelte take. */
import { browser } from './browser.ts'
import type { Answer } from './calls.ts'
import type { TentError } from './error.ts'
import { Follower } from './follower.ts'

export interface State<Value> {
  /** The latest value. It outlasts a passing failure, but not a refusal. */
  readonly value: Value | undefined
  readonly error: TentError | undefined
  /** True until the first answer. A refresh does not set it again. */
  readonly loading: boolean
}

export interface Store<Value> {
  /** Calls `listener` now and with each new state. Returns the way to unsubscribe. */
  readonly subscribe: (listener: (state: State<Value>) => void) => () => void
  /** The same object until the state changes. */
  readonly get: () => State<Value>
}

type Listener = (state: State<unknown>) => void

const stores = new Map<string, WeakRef<QueryStore>>()
const forgotten = new FinalizationRegistry<string>((key) => {
  if (!stores.get(key)?.deref()) stores.delete(key)
})

export function storeFor(name: string, body: string): Store<unknown> {
  const key = `${name} ${body}`
  let store = stores.get(key)?.deref()
  if (!store) {
    store = new QueryStore(name, body)
    stores.set(key, new WeakRef(store))
    forgotten.register(store, key)
  }
  return store
}

class QueryStore implements Store<unknown> {
  readonly #follow: () => Follower
  readonly #listeners = new Set<Listener>()
  #follower: Follower | undefined
  #state: State<unknown> = { value: undefined, error: undefined, loading: true }
  /** The value as JSON, since a page may have changed the value itself, as `sort` does. */
  #json: string | undefined

  constructor(name: string, body: string) {
    this.#follow = () => new Follower(name, body, (answer) => this.#take(answer))
  }

  readonly get = (): State<unknown> => this.#state

  readonly subscribe = (listener: Listener): (() => void) => {
    const own: Listener = (state) => listener(state) // One function may subscribe twice.
    this.#listeners.add(own)
    // A server that renders a page shows it as loading.
    if (browser.location) this.#follower ??= this.#follow()
    this.#tell(own)
    return () => {
      this.#listeners.delete(own)
      // React often subscribes again in the same breath.
      queueMicrotask(() => this.#stopIfUnheard())
    }
  }

  #stopIfUnheard(): void {
    if (this.#listeners.size > 0) return
    this.#follower?.stop()
    this.#follower = undefined
  }

  #take({ value, error, isPassing }: Answer): void {
    const before = this.#state
    const json = isPassing ? this.#json : JSON.stringify(value)
    const isSameValue = json === this.#json
    const isSameError =
      error?.code === before.error?.code && error?.message === before.error?.message
    if (isSameValue && isSameError && !before.loading) return
    this.#json = json
    this.#state = { value: isSameValue ? before.value : value, error, loading: false }
    // One that subscribes meanwhile has been told already.
    for (const listener of Array.from(this.#listeners)) {
      if (this.#listeners.has(listener)) this.#tell(listener)
    }
  }

  #tell(listener: Listener): void {
    try {
      listener(this.#state)
    } catch (error) {
      browser.reportError?.(error)
    }
  }
}
