/** For the trial of a cluster's NetworkPolicy: takes connections, and tries to make one. */
import net from 'node:net'

const [host, port] = process.argv.slice(2)
const server = net.createServer((socket) => socket.destroy())
server.listen(0, () => {
  // The orchestrator sees for itself what arrives, and ends the box.
  net.connect({ host, port: Number(port) }).on('error', () => {})
  console.log((server.address() as net.AddressInfo).port)
})
