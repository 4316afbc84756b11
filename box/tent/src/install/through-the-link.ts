/**
 * Loaded into npm. Every connection that it makes goes to the orchestrator, whatever host it names.
 * That also holds on the host, where there is a network, and it opens no port for others to use.
 */
import net from 'node:net'
import tls from 'node:tls'
import { connectToLink } from '../link.ts'

net.Socket.prototype.connect = function (this: net.Socket, ...given: unknown[]) {
  if (this instanceof tls.TLSSocket) {
    throw Object.assign(new Error('Only the registry can be reached.'), { code: 'EALLOWREMOTE' })
  }
  const onConnect = given.flat().findLast((each) => typeof each === 'function')
  if (onConnect) this.once('connect', onConnect as () => void)
  return connectToLink(this, process.env.TENT_LINK!, 'visit')
}
