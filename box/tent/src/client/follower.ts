/** Asks a query, and asks again whenever its answer may no longer hold. */
import { BackOff } from './back-off.ts'
import { type Answer, send } from './calls.ts'
import { onChanges } from './changes.ts'
import { TentError } from './error.ts'
import type { Change } from './stream.ts'

/** It has one request under way at most, so no answer can overtake another. */
export class Follower {
  readonly #ask: () => Promise<Answer>
  readonly #name: string
  readonly #onAnswer: (answer: Answer) => void
  readonly #stopped = new AbortController()
  readonly #stopHearing = onChanges((change) => this.#hear(change))
  readonly #backOff = new BackOff()
  /** The latest state of the data for which the last answer is known to hold. */
  #stamp: string | undefined
  #read: string[] = []
  /** While a request is under way: only its answer tells which of these matter. */
  #meanwhile: Change[] | undefined

  constructor(name: string, body: string, onAnswer: (answer: Answer) => void) {
    this.#ask = () => send(name, body, this.#stopped.signal)
    this.#name = name
    this.#onAnswer = onAnswer
    void this.#refresh()
  }

  stop(): void {
    this.#stopped.abort()
    this.#stopHearing()
    this.#backOff.cancel()
  }

  async #refresh(): Promise<void> {
    const heard: Change[] = (this.#meanwhile = [])
    this.#backOff.cancel()
    const answer = await this.#ask()
    if (this.#stopped.signal.aborted) return
    if (!answer.error && answer.stamp === undefined) {
      this.stop()
      return this.#onAnswer(notAQuery(this.#name))
    }

    this.#meanwhile = undefined
    this.#stamp = answer.isPassing ? undefined : answer.stamp
    this.#read = answer.isPassing ? [] : answer.read
    if (answer.isPassing) {
      this.#backOff.later(() => void this.#refresh())
    } else {
      this.#backOff.reset()
      // The answer already has the change that bears its stamp, and all before it.
      const seen = heard.findLastIndex(({ stamp }) => stamp === answer.stamp)
      if (heard.slice(seen + 1).some((change) => this.#isOutdatedBy(change))) void this.#refresh()
    }
    this.#onAnswer(answer)
  }

  #hear(change: Change): void {
    if (this.#meanwhile) this.#meanwhile.push(change)
    else if (this.#isOutdatedBy(change)) void this.#refresh()
  }

  /** If it is not, the answer holds for the change's stamp too, and that is noted. */
  #isOutdatedBy({ stamp, tables }: Change): boolean {
    if (stamp === this.#stamp) return false
    if (tables === null || tables.some((table) => this.#read.includes(table))) return true
    if (this.#stamp !== undefined) this.#stamp = stamp
    return false
  }
}

/** To ask again would be to write again. */
function notAQuery(name: string): Answer {
  const message = `"${name}" is not a query, so it cannot be watched. It has run once.`
  const error = new TentError('T0002', message, `Use call('${name}') instead.`)
  return { error, isPassing: false, read: [] }
}
