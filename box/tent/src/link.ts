/** A box's end of its link. See docs/protocols.md. */
import fs from 'node:fs'
import net from 'node:net'
import { createInterface } from 'node:readline'

export type Purpose = 'control' | 'serve' | 'engine' | 'visit' | `reach ${string}`

interface Way {
  to: net.SocketConnectOpts
  opening: string
}

/** From before a room or npm has its connections turned towards the link. */
const { connect } = net.Socket.prototype
let way: Way | undefined

export function dial(link: string, purpose: Purpose): net.Socket {
  // Node's HTTP server closes its own half of a connection, and so does whoever calls a host.
  const allowHalfOpen = purpose === 'serve' || purpose.startsWith('reach')
  return connectToLink(new net.Socket({ allowHalfOpen }), link, purpose)
}

export function connectToLink(socket: net.Socket, link: string, purpose: Purpose): net.Socket {
  way ??= readWay(link)
  Reflect.apply(connect, socket, [way.to])
  socket.setNoDelay().write(`${way.opening}${purpose}\n`)
  return socket
}

function readWay(link: string): Way {
  if (!link.endsWith('.tcp')) return { to: { path: link }, opening: '' }
  const [host, port, token] = fs.readFileSync(link, 'utf8').trim().split(' ')
  return { to: { host, port: Number(port) }, opening: `${token}\n` }
}

/** Answers the orchestrator until it hangs up, and then ends this process. */
export function answerControl<Request>(
  link: string,
  answer: (request: Request) => unknown,
): net.Socket {
  const control = dial(link, 'control')
  control.on('close', () => process.exit(0))
  const lines = createInterface({ input: control })
  lines.on('error', (error) => {
    console.error(`The link broke: ${error.message}`)
    process.exit(1)
  })
  lines.on('line', async (line) => {
    const request: Request & { id?: number } = JSON.parse(line)
    const value = (await answer(request)) ?? null
    if (request.id !== undefined) control.write(`${JSON.stringify({ id: request.id, value })}\n`)
  })
  return control
}
