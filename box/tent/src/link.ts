/** A box's end of its link. See docs/protocols.md. */
import net from 'node:net'
import { createInterface } from 'node:readline'

export type Purpose = 'control' | 'serve' | 'engine' | 'visit' | `reach ${string}`

export function dial(socketPath: string, purpose: Purpose): net.Socket {
  // Node's HTTP server closes its own half of a connection, and so does whoever calls a host.
  const allowHalfOpen = purpose === 'serve' || purpose.startsWith('reach')
  const socket = net.connect({ path: socketPath, allowHalfOpen })
  socket.write(`${purpose}\n`)
  return socket
}

/** Answers the orchestrator until it hangs up, and then ends this process. */
export function answerControl<Request>(
  socketPath: string,
  answer: (request: Request) => unknown,
): net.Socket {
  const control = dial(socketPath, 'control')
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
