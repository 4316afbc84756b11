/**
 * On the host, rooms share one network. So each port that a server listens on becomes a Unix socket
 * of the room's own: no two rooms collide, nobody gets in past the door, and it can still call itself.
 */
import fs from 'node:fs'
import net from 'node:net'

export const LOOPBACK = '127.0.0.1'
const OWN_HOSTS = new Set([LOOPBACK, 'localhost', '::1', '0.0.0.0', '::'])
/** Above those that the kernel hands out, so that it hides none that the host is using. */
const FIRST_SPARE_PORT = 61000

export function makePortsPrivate(folder: string): void {
  // An address that is short however deep the folder is.
  const sockets = `/proc/self/fd/${fs.openSync(folder, 'r')}`
  const socketOf = (port: number) => `${sockets}/${port}.sock`
  const ports = new WeakMap<net.Server, number>()
  let sparePort = FIRST_SPARE_PORT
  const { listen, address } = net.Server.prototype
  const { connect } = net.Socket.prototype

  net.Server.prototype.listen = function (this: net.Server, ...args: unknown[]) {
    const wanted = tcpAddressIn(args)
    if (!wanted) return Reflect.apply(listen, this, args)
    const port = wanted.port || sparePort++
    if (!ports.has(this)) this.prependListener('connection', comeFromLoopback)
    ports.set(this, port)
    return Reflect.apply(listen, this, [{ path: socketOf(port) }, args.findLast(isFunction)])
  }

  net.Server.prototype.address = function (this: net.Server) {
    const port = ports.get(this)
    return port && this.listening ? { address: LOOPBACK, family: 'IPv4', port } : address.call(this)
  }

  net.Socket.prototype.connect = function (this: net.Socket, ...given: unknown[]) {
    const args = given.flat() // net.connect passes its own as one array.
    const wanted = tcpAddressIn(args)
    const path = wanted && OWN_HOSTS.has(wanted.host) && socketOf(wanted.port)
    const isOwn = path && fs.existsSync(path)
    return Reflect.apply(connect, this, isOwn ? [{ path }, args.findLast(isFunction)] : given)
  }
}

/** Loggers and rate limiters expect a peer's address, which a Unix socket lacks. */
export function comeFromLoopback(socket: net.Socket): void {
  Object.defineProperty(socket, 'remoteAddress', { value: LOOPBACK, configurable: true })
}

/** From the arguments of `listen` or `connect`, unless they name a path or a handle. */
function tcpAddressIn([first, second]: unknown[]): { port: number; host: string } | undefined {
  const options: { port?: unknown; host?: unknown; path?: unknown } =
    first && typeof first === 'object' ? first : { port: isFunction(first) ? 0 : first, host: second }
  const port = Number(options.port ?? 0)
  if (options.path || !('port' in options) || !Number.isInteger(port)) return undefined
  return { port, host: (typeof options.host === 'string' && options.host) || 'localhost' }
}

function isFunction(value: unknown): boolean {
  return typeof value === 'function'
}
