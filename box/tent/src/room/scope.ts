/** One call, transaction or request, as the engine knows it. */
import { AsyncLocalStorage } from 'node:async_hooks'
import { TentError } from '../api/errors.ts'
import type { EngineLink } from './engine.ts'

const ENGINE_FILE = '/room/engine.'

const transactions = new AsyncLocalStorage<{ of: Scope; scope: Scope }>()

/** Knows whether the project's code has looked at it. */
class Watched<Value> extends Promise<Value> {
  static override readonly [Symbol.species] = Promise
  isSeen = false

  // oxlint-disable-next-line no-thenable
  override then: Promise<Value>['then'] = (onValue, onError) => {
    this.isSeen = true
    return super.then(onValue, onError)
  }
}

export class Scope {
  #last: Promise<unknown> | undefined
  #isRunning = false
  readonly #unfinished = new Set<Promise<unknown>>()
  readonly #failures: { error: unknown; of?: Watched<unknown> }[] = []

  /** The server's is number 0, and says for which visitor it acts. */
  constructor(
    private readonly engine: EngineLink,
    private readonly number: number,
    private readonly visitor?: string,
  ) {}

  async ask(word: string, fields: object): Promise<unknown> {
    return this.engine.ask(word, this.number, this.#spelled(fields))
  }

  /** These happen in the order in which they were asked for, awaited or not. */
  askForRows(word: string, fields: () => object): Promise<unknown> {
    const open = transactions.getStore()
    if (open?.of === this) return open.scope.askForRows(word, fields)
    return this.watch(async () => {
      const body = this.#spelled(fields())
      return this.#inTurn(() => this.engine.ask(word, this.number, body))
    })
  }

  transaction<Value>(work: () => Value): Promise<Awaited<Value>> {
    const open = transactions.getStore()
    if (open?.of === this) return open.scope.#joined(work)
    return this.watch(() => this.#inTurn(() => this.#transact(work)))
  }

  /** For a promise that the project gets. If it is left to fail, the room lives on. */
  watch<Value>(start: () => Promise<Value>): Promise<Value> {
    const site = new Error()
    const started = start()
    started.catch((error: unknown) => pointAt(site, error))
    const handedOut = new Watched<Value>((resolve, reject) => started.then(resolve, reject))
    const over: Promise<unknown> = Promise.prototype.then
      .call(handedOut, undefined, (error: unknown) => this.#noteFailure(error, handedOut))
      .then(() => this.#unfinished.delete(over))
    this.#unfinished.add(over)
    return handedOut
  }

  /** Runs `work` and what it left unawaited. A failure that it never looked at is its own. */
  async finish<Value>(work: () => Value): Promise<Awaited<Value>> {
    this.#isRunning = true
    const value = await work()
    // oxlint-disable-next-line no-await-in-loop
    while (this.#unfinished.size > 0) await Promise.all(this.#unfinished)
    this.#isRunning = false
    const unseen = this.#failures.find(({ of }) => !of?.isSeen)
    if (unseen) throw unseen.error
    return value
  }

  #noteFailure(error: unknown, of: Watched<unknown>): void {
    if (this.#isRunning) this.#failures.push({ error, of })
    else setImmediate(() => of.isSeen || console.error(error))
  }

  /** Its writes cannot be taken out of the outer transaction, so that fails with it. */
  #joined<Value>(work: () => Value): Promise<Awaited<Value>> {
    return this.watch(async () => {
      try {
        return await work()
      } catch (error) {
        this.#failures.push({ error })
        throw error
      }
    }) as Promise<Awaited<Value>>
  }

  async #transact<Value>(work: () => Value): Promise<Awaited<Value>> {
    const begun = Promise.withResolvers<number>()
    const ended = this.engine.ask('begin', this.number, this.#spelled({}), begun.resolve)
    ended.catch(begun.reject)
    const number = await begun.promise
    const scope = new Scope(this.engine, number)
    const finished = transactions.run({ of: this, scope }, () => scope.finish(work))
    finished.then(
      () => this.engine.end('return', number, ''),
      () => this.engine.end('throw', number, ''),
    )
    await ended // It fails first if the transaction passes its time.
    return await finished
  }

  #inTurn<Value>(start: () => Promise<Value>): Promise<Value> {
    const running = this.#last ? this.#last.then(start, start) : start()
    this.#last = running
    return running
  }

  #spelled(fields: object): string {
    return JSON.stringify({ ...fields, as: this.visitor }, refuseWhatWouldBeNull)
  }
}

/** The engine's refusal arrives with none of the project's code on the stack. */
function pointAt(site: Error, error: unknown): void {
  if (!(error instanceof TentError) || !error.stack?.includes(ENGINE_FILE)) return
  error.stack = `${error.name}: ${error.message}${site.stack?.replace(/^.*/, '')}`
}

function refuseWhatWouldBeNull(this: Record<string, unknown>, key: string, value: unknown) {
  const isNoNumber = typeof value === 'number' && !Number.isFinite(value)
  if (!isNoNumber && !(value === null && this[key] instanceof Date)) return value
  throw new TentError('T0002', `${key} is ${this[key]}.`, 'Check the value before it is used.')
}
