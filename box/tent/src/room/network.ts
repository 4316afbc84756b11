/**
 * A room's way to its allowed hosts. Every client in Node ends in `net.Socket.connect`, whatever its
 * agent or protocol, so that is where a connection is turned towards the link.
 *
 * A TLS socket has its TCP handle by then, and cannot take a Unix socket. So the connection is made
 * to a port of our own, and a `lookup` holds it back until its other end is there, or fails it.
 */
import { once } from 'node:events'
import { syncBuiltinESMExports } from 'node:module'
import net from 'node:net'
import { domainToASCII, fileURLToPath } from 'node:url'
import threads from 'node:worker_threads'
import { dial } from '../link.ts'

export const LINK_KEY = 'tent link'
const OWN_HOST = /^(?:localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|::1?)$/i
const LONGEST_HOST = 255
/** For a caller that gave up between our answer and its own connecting. */
const UNCLAIMED_MILLISECONDS = 10_000

const { connect } = net.Socket.prototype
const { listen } = net.Server.prototype
let isTurned = false

export function reachThrough(link: string): void {
  if (isTurned) return
  isTurned = true
  turnConnections(link)
  handDown(link)
}

/** A worker thread or a forked process has a `net` of its own. */
function handDown(link: string): void {
  const preload = new URL('./network-preload.js', import.meta.url)
  process.execArgv.push(`--import=${preload}?${new URLSearchParams({ link })}`) // for `fork`
  // A worker that is given its source as text ignores --import.
  const flag = `--require=${fileURLToPath(preload)}`
  threads.setEnvironmentData(LINK_KEY, link)
  threads.Worker = class Worker extends threads.Worker {
    constructor(file: string | URL, options?: threads.WorkerOptions) {
      super(file, { ...options, execArgv: [...(options?.execArgv ?? []), flag] })
    }
  }
  syncBuiltinESMExports()
}

function turnConnections(link: string): void {
  let junction: Junction | undefined

  net.Socket.prototype.connect = function (this: net.Socket, ...given: unknown[]) {
    const args = given.flat() // net.connect passes its own as one array.
    const wanted = tcpOptionsIn(args)
    if (!wanted) return Reflect.apply(connect, this, given)
    const through = (junction ??= new Junction())
    const [host, port] = [wanted.host || 'localhost', Number(wanted.port)]

    const lookup: net.LookupFunction = async (_name, _options, done) => {
      let farEnd: net.Socket
      try {
        const mayBeOwn = OWN_HOST.test(host) && port !== through.port
        farEnd = (mayBeOwn && (await callOwn(host, port))) || (await callOut(link, host, port))
      } catch (error) {
        return done(Object.assign(error as Error, { address: host, port }), '')
      }
      if (this.connecting) done(null, through.expect(farEnd), 4)
      else farEnd.destroy()
    }

    const options = {
      ...wanted,
      host: net.isIP(host) ? 'localhost' : host, // Node looks up no address.
      port: through.port,
      family: 4,
      autoSelectFamily: false,
      localAddress: undefined,
      lookup,
    }
    return Reflect.apply(connect, this, [options, args.findLast((one) => typeof one === 'function')])
  }
}

/** Joins callers to their far ends. Each is known by the loopback address that it was told to call. */
class Junction {
  readonly port: number
  readonly #expected = new Map<string, net.Socket>()
  #count = 0

  constructor() {
    const server = net.createServer({ allowHalfOpen: true, noDelay: true })
    server.on('connection', (nearEnd) => {
      const farEnd = this.#claim(nearEnd.localAddress?.replace('::ffff:', '') ?? '')
      if (farEnd) join(nearEnd, farEnd)
      else nearEnd.destroy()
    })
    // With no host it listens at once, and on every address. Nothing outside a box reaches one.
    Reflect.apply(listen, server, [{ port: 0, exclusive: true }])
    this.port = (server.unref().address() as net.AddressInfo).port
  }

  expect(farEnd: net.Socket): string {
    const count = this.#count++ % 2 ** 22
    const address = `127.${128 + (count >> 16)}.${(count >> 8) & 255}.${count & 255}`
    this.#expected.set(address, farEnd.unref())
    // After a long pause, timers run before the connections that came meanwhile are accepted.
    const giveUp = () => setImmediate(() => this.#claim(address)?.destroy())
    setTimeout(giveUp, UNCLAIMED_MILLISECONDS).unref()
    return address
  }

  #claim(address: string): net.Socket | undefined {
    const farEnd = this.#expected.get(address)
    this.#expected.delete(address)
    return farEnd
  }
}

/** Only the caller's own socket decides whether Node keeps running. */
function join(nearEnd: net.Socket, farEnd: net.Socket): void {
  const abort = () => nearEnd.destroyed || nearEnd.resetAndDestroy()
  nearEnd.unref().on('error', () => farEnd.destroy())
  if (farEnd.destroyed) return void abort()
  farEnd.on('error', abort)
  nearEnd.pipe(farEnd).pipe(nearEnd)
}

/** A port that something in this room listens on stands before the same one outside. */
async function callOwn(host: string, port: number): Promise<net.Socket | undefined> {
  const socket = new net.Socket({ allowHalfOpen: true }).on('error', () => {})
  Reflect.apply(connect, socket, [{ host: host.replace(/\.$/, ''), port }])
  return once(socket, 'connect').then(
    () => socket.setNoDelay(),
    () => undefined,
  )
}

function callOut(link: string, host: string, port: number): Promise<net.Socket> {
  const name = /\P{ASCII}/u.test(host) ? domainToASCII(host) : host
  const socket = dial(link, `reach ${name.slice(0, LONGEST_HOST).replaceAll('\n', ' ')}:${port}`)
  return new Promise((resolve, reject) => {
    let heard = Buffer.alloc(0)
    const fail = (error: Error) => {
      socket.destroy()
      reject(error)
    }
    const onEnd = () => fail(new Error(`The link closed before ${host}:${port} was reached.`))
    socket.on('error', fail).on('end', onEnd)
    socket.on('data', function onData(chunk: Buffer) {
      heard = Buffer.concat([heard, chunk])
      const end = heard.indexOf('\n')
      if (end < 0) return
      const { errno, message } = JSON.parse(heard.toString('utf8', 0, end))
      if (errno) return fail(Object.assign(new Error(message), { code: errno, syscall: 'connect' }))
      socket.pause().off('data', onData).off('end', onEnd).off('error', fail)
      socket.on('error', () => {}).unshift(heard.subarray(end + 1))
      resolve(socket)
    })
  })
}

/** From the arguments of `connect`, unless they name a path, or are for Node to refuse. */
function tcpOptionsIn([first, second]: unknown[]): net.TcpSocketConnectOpts | undefined {
  const options: { port?: unknown; host?: unknown; path?: unknown } =
    first && typeof first === 'object'
      ? first
      : { port: first, host: typeof second === 'string' ? second : undefined }
  const port = Number(options.port)
  const isTcp = !options.path && Number.isInteger(port) && port > 0 && port < 2 ** 16
  return isTcp && typeof (options.host ?? '') === 'string'
    ? (options as net.TcpSocketConnectOpts)
    : undefined
}
