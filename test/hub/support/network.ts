/** The network between a node and its hub: a relay on loopback that can be slow, silent or down. */
import { connect, createServer, type Socket } from 'node:net'
import { listenOnLoopback } from '../../../src/demo/loopback.ts'
import { cleanUp } from '../../support/cleanup.ts'

export async function startNetwork(hubUrl: string) {
  const target = new URL(hubUrl)
  const nodeSockets = new Set<Socket>()
  const network = {
    url: '',
    /** `down` resets connections. `silent` swallows all that is sent, and `deaf` only what the hub sends. */
    state: 'up' as 'up' | 'down' | 'silent' | 'deaf',
    roundTripMs: 0,
    /** How many connections the node has ever opened, and holds now. */
    attempts: 0,
    open: () => nodeSockets.size,
    cut() {
      network.state = 'down'
      for (const socket of nodeSockets) socket.destroy()
    },
    /** The connections that lost bytes are reset, since a real network loses none from the middle of a stream. */
    mend() {
      network.cut()
      network.state = 'up'
    },
  }

  function relay(from: Socket, to: Socket, losesIn: string[]) {
    const later = (act: () => unknown) =>
      network.roundTripMs ? setTimeout(act, network.roundTripMs / 2) : act()
    from.on('data', (bytes) => losesIn.includes(network.state) || later(() => to.write(bytes)))
    from.on('close', () => later(() => to.end())).on('error', () => from.destroy())
  }

  const server = createServer({ noDelay: true }, (node) => {
    network.attempts++
    if (network.state === 'down') return node.destroy()
    const hub = connect({ host: target.hostname, port: Number(target.port), noDelay: true })
    nodeSockets.add(node.on('close', () => nodeSockets.delete(node)))
    relay(node, hub, ['silent'])
    relay(hub, node, ['silent', 'deaf'])
  })
  const port = await listenOnLoopback(server)
  network.url = `http://127.0.0.1:${port}${target.pathname}`
  cleanUp(() => {
    network.cut()
    server.close()
  })
  return network
}
