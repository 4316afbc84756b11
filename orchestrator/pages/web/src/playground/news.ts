import { isRefusal, NOT_ALLOWED } from '../shared/calls.ts'
import type { Entry, LogLine } from '../shared/shapes.ts'
import { Signal } from '../shared/signal.ts'
import { type Api, NO_WORKSPACE, type State } from './api.ts'
import type { Turn } from './chat/shapes.ts'

export type Connection = 'live' | 'lost' | 'gone' | 'expired'

export interface EvalNews {
  channel: 'io' | 'o'
  state: 'taken' | 'answered' | 'failed'
  text: string
}

/** The first batch of a connection replaces what came before. */
export interface Batch<Item> {
  items: Item[]
  replaces: boolean
}

export interface TurnNews extends Batch<Turn> {
  agents: string[]
}

type Message =
  | ({ type: 'state' } & State)
  | ({ type: 'eval' } & EvalNews)
  | { type: 'console'; entries: Entry[] }
  | { type: 'log'; lines: LogLine[] }
  | { type: 'turns'; agents: string[]; turns: Turn[] }

const FIRST_PAUSE = 250
const LONGEST_PAUSE = 5000

/** The workspace's news, over a stream that is made again whenever it ends. */
export class News {
  readonly connection = new Signal<Connection>()
  readonly state = new Signal<State>()
  readonly console = new Signal<Batch<Entry>>()
  readonly log = new Signal<Batch<LogLine>>()
  readonly evals = new Signal<EvalNews>()
  readonly turns = new Signal<TurnNews>()
  readonly #api: Api
  #following: AbortController | null = null
  #failures = 0

  constructor(api: Api) {
    this.#api = api
  }

  /** A browser keeps six connections to a host, so only the tabs in sight may hold one. */
  followWhileVisible(): void {
    const decide = () => (document.hidden ? this.#following?.abort() : this.follow())
    document.addEventListener('visibilitychange', decide)
    decide()
  }

  follow(): void {
    this.#following?.abort()
    this.#following = new AbortController()
    void this.#keepReading(this.#following.signal)
  }

  async #keepReading(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const error = await this.#read(signal).catch((thrown: unknown) => thrown)
      if (signal.aborted) return
      if (isRefusal(error, NOT_ALLOWED)) return this.connection.emit('expired')
      // A stream that ends and is made again at once is not worth a word.
      if (this.#failures > 0) this.connection.emit(isRefusal(error, NO_WORKSPACE) ? 'gone' : 'lost')
      const pause = Math.min(FIRST_PAUSE * 2 ** this.#failures++, LONGEST_PAUSE)
      await new Promise((resolve) => setTimeout(resolve, pause))
    }
  }

  async #read(signal: AbortSignal): Promise<void> {
    const stream = await this.#api.stream('news', signal)
    const reader = stream.pipeThrough(new TextDecoderStream()).getReader()
    const seen = new Set<string>()
    let unfinished = ''
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (unfinished + chunk.value).split('\n')
      unfinished = lines.pop() ?? ''
      for (const line of lines) {
        if (!line.trim()) continue
        const message: Message = JSON.parse(line)
        if (seen.size === 0) {
          this.#failures = 0
          this.connection.emit('live')
        }
        this.#deliver(message, !seen.has(message.type))
        seen.add(message.type)
      }
    }
  }

  #deliver(message: Message, replaces: boolean): void {
    if (message.type === 'state') this.state.emit(message)
    else if (message.type === 'eval') this.evals.emit(message)
    else if (message.type === 'console') this.console.emit({ items: message.entries, replaces })
    else if (message.type === 'log') this.log.emit({ items: message.lines, replaces })
    else if (message.type === 'turns') {
      this.turns.emit({ agents: message.agents, items: message.turns, replaces })
    }
  }
}
