/** A room's `engine` connection. See docs/protocols.md. */
import type net from 'node:net'
import { TentError } from '../api/errors.ts'
import { dial } from '../link.ts'

const MAX_ASK = 1024 ** 2
const MAX_VALUE = 4 * 1024 ** 2

type Reply = { word: 'value'; said: unknown } | { word: 'error'; said: TentError }

interface Waiting {
  onReply(reply: Reply): void
  onBegun?(scope: number): void
}

export class EngineLink {
  private readonly socket: net.Socket
  readonly #waiting = new Map<number, Waiting>()
  #asks = 0
  #arrived: Buffer[] = []
  #size = 0
  #needed = 1

  constructor(
    link: string,
    private readonly onCall: (scope: number, call: unknown) => void,
  ) {
    this.socket = dial(link, 'engine').unref()
    this.socket.on('data', (data: Buffer) => this.#receive(data))
    this.socket.on('error', () => {}) // `control` has broken too, and ends the room.
  }

  async ask(word: string, scope: number, body: string, onBegun?: Waiting['onBegun']) {
    const number = ++this.#asks
    this.#send(word, scope, number, body, MAX_ASK, 'What was to be sent to the engine')
    this.socket.ref() // A server that awaits this before it listens has not run to its end.
    const reply = await new Promise<Reply>((onReply) =>
      this.#waiting.set(number, { onReply, onBegun })
    )
    if (reply.word === 'error') {
      throw new TentError(reply.said.code, reply.said.message, reply.said.fix)
    }
    return reply.said
  }

  end(word: 'return' | 'throw', scope: number, body: string): void {
    this.#send(word, scope, 0, body, MAX_VALUE, "The function's value")
  }

  #send(word: string, scope: number, ask: number, body: string, limit: number, what: string): void {
    const size = Buffer.byteLength(body)
    if (size > limit) {
      throw new TentError('T0003', `${what} is over ${limit / 1024 ** 2} MB.`, 'Send less at once.')
    }
    // All that one turn of the event loop has to say goes in one write.
    if (!this.socket.writableCorked) {
      this.socket.cork()
      setImmediate(() => this.socket.uncork())
    }
    this.socket.write(`${word} ${scope} ${ask} ${size}\n${body}`)
  }

  #receive(data: Buffer): void {
    this.#arrived.push(data)
    if ((this.#size += data.length) < this.#needed) return
    let rest = this.#arrived.length > 1 ? Buffer.concat(this.#arrived) : data
    for (;;) {
      const start = rest.indexOf(10) + 1
      const [word, scope, ask, size] = rest.toString('latin1', 0, start).split(' ')
      this.#needed = start ? start + Number(size) : rest.length + 1
      if (rest.length < this.#needed) break
      this.#take(word!, Number(scope), Number(ask), rest.toString('utf8', start, this.#needed))
      rest = rest.subarray(this.#needed)
    }
    this.#arrived = rest.length > 0 ? [rest] : []
    this.#size = rest.length
  }

  #take(word: string, scope: number, ask: number, body: string): void {
    if (word === 'call') return this.onCall(scope, JSON.parse(body))
    const waiting = this.#waiting.get(ask)
    if (word === 'begun') return waiting?.onBegun?.(scope)
    this.#waiting.delete(ask)
    if (this.#waiting.size === 0) this.socket.unref()
    waiting?.onReply({ word, said: JSON.parse(body) } as Reply)
  }
}
