/** One call, transaction or request, as the engine knows it. */
import { AsyncLocalStorage } from 'node:async_hooks'
import { TentError } from '../api/errors.ts'
import type { EngineLink } from './engine.ts'

const transactions = new AsyncLocalStorage<{ of: Scope; scope: Scope }>()

export class Scope {
  #last: Promise<unknown> | undefined
  readonly #unfinished = new Set<Promise<unknown>>()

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
  askForRows(word: string, fields: object): Promise<unknown> {
    const open = transactions.getStore()
    if (open?.of === this) return open.scope.askForRows(word, fields)
    let body: string
    try {
      body = this.#spelled(fields)
    } catch (error) {
      return Promise.reject(error)
    }
    return this.#inTurn(() => this.engine.ask(word, this.number, body))
  }

  /** Runs `work`, and what it left unawaited, whose failure is then its own. */
  async finish<Value>(work: () => Value): Promise<Awaited<Value>> {
    try {
      const value = await work()
      // oxlint-disable-next-line no-await-in-loop
      while (this.#unfinished.size > 0) await Promise.all(this.#unfinished)
      return value
    } catch (error) {
      for (const left of this.#unfinished) left.catch(() => {})
      throw error
    }
  }

  async transaction<Value>(work: () => Value): Promise<Awaited<Value>> {
    if (transactions.getStore()?.of === this) return await work()
    return await this.#inTurn(async () => {
      const begun = Promise.withResolvers<number>()
      const ended = this.engine.ask('begin', this.number, this.#spelled({}), begun.resolve)
      ended.catch(begun.reject)
      const number = await begun.promise
      const scope = new Scope(this.engine, number)
      let value: Awaited<Value>
      try {
        value = await transactions.run({ of: this, scope }, () => scope.finish(work))
      } catch (error) {
        this.engine.end('throw', number, '')
        await ended // If it passed its time, that is the cause.
        throw error
      }
      this.engine.end('return', number, '')
      await ended
      return value
    })
  }

  #inTurn<Value>(start: () => Promise<Value>): Promise<Value> {
    const before = this.#last
    const { promise: over, resolve } = Promise.withResolvers<void>()
    const run = async () => {
      try {
        await before
        return await start()
      } finally {
        this.#unfinished.delete(running)
        resolve()
      }
    }
    const running = run()
    this.#last = over
    this.#unfinished.add(running)
    return running
  }

  #spelled(fields: object): string {
    return JSON.stringify({ ...fields, as: this.visitor }, refuseWhatWouldBeNull)
  }
}

function refuseWhatWouldBeNull(this: Record<string, unknown>, key: string, value: unknown) {
  const isNoNumber = typeof value === 'number' && !Number.isFinite(value)
  if (!isNoNumber && !(value === null && this[key] instanceof Date)) return value
  throw new TentError('T0002', `${key} is ${this[key]}.`, 'Check the value before it is used.')
}
