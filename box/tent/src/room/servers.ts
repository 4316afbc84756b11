/** Finds the project's HTTP server, in either of its forms, and hands it connections. */
import http from 'node:http'
import net from 'node:net'
import { comeFromLoopback, LOOPBACK } from './private-ports.ts'

const FIRST_UNPRIVILEGED_PORT = 1024

/** The third argument on Workers. A room runs on after it has answered, so nothing need wait. */
const CONTEXT = {
  waitUntil: (work: Promise<unknown>) => void Promise.resolve(work).catch(console.error),
  passThroughOnException: () => {},
}

interface FetchHandler {
  fetch(request: Request, env: unknown, context: typeof CONTEXT): Response | Promise<Response>
}

export class Servers {
  readonly #found: { server: http.Server; port?: number }[] = []
  readonly #first = Promise.withResolvers<void>()
  readonly ready = this.#first.promise

  constructor() {
    const note = (server: http.Server, port: number) => this.#add(server, port)
    // It does listen, so that it can call itself, but only where that is sure to be allowed.
    http.Server.prototype.listen = function (this: http.Server, ...args: unknown[]) {
      const port = portOf(args[0])
      const callback = args.findLast((each) => typeof each === 'function') as
        (() => void) | undefined
      this.once('listening', () => note(this, port))
      const options = { host: LOOPBACK, port: port >= FIRST_UNPRIVILEGED_PORT ? port : 0 }
      Reflect.apply(net.Server.prototype.listen, this, [options, callback])
      return this
    }
  }

  /** Serves the entry's default export, if that is `{ fetch }`. */
  async adopt(
    exported: Partial<FetchHandler> | undefined,
    envOf?: (request: Request) => unknown,
  ): Promise<void> {
    if (typeof exported?.fetch !== 'function') return
    const handler = exported as FetchHandler
    const { getRequestListener } = await import('@hono/node-server')
    const env = { ...process.env }
    const listener = getRequestListener(async (request) => {
      try {
        const response = await handler.fetch(request, envOf?.(request) ?? env, CONTEXT)
        if (typeof response?.status !== 'number')
          throw new TypeError('fetch() must return a Response.')
        return response
      } catch (error) {
        if (!request.signal.aborted) console.error(error)
        return new Response('Internal Server Error', { status: 500 })
      }
    })
    this.#add(http.createServer(listener))
  }

  accept(socket: net.Socket): void {
    const chosen =
      this.#found.find(({ port }) => port === Number(process.env.PORT)) ?? this.#found[0]
    if (!chosen) return void socket.destroy()
    // Only the orchestrator closes an idle connection. If both could, a request might be lost.
    Object.assign(chosen.server, { keepAliveTimeout: 0, headersTimeout: 0, requestTimeout: 0 })
    comeFromLoopback(socket)
    chosen.server.emit('connection', socket)
  }

  #add(server: http.Server, port?: number): void {
    this.#found.push({ server, port })
    this.#first.resolve()
  }
}

function portOf(address: unknown): number {
  return (
    Number(typeof address === 'object' && address && 'port' in address ? address.port : address) ||
    0
  )
}
