/** Two real dsh nodes with one slot each, unless told. Each has the other as the peer `http`, and again as the peer `hub`. */
import { KEYS, startLocalHub } from '../hub/support/hubs.ts'
import { startNetwork } from '../hub/support/network.ts'
import { answerOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { call } from '../support/model.ts'
import { until } from '../support/wait.ts'

export type Pair = Awaited<ReturnType<typeof startPair>>

export const TOKEN = 'token-of-both-nodes-71c3'
export const GUEST_TOKEN = 'token-of-a-guest-90ae'

export const ask = (peer: string, message: string) => call('ask_peer', { peer, message })

export async function startPair({ slots = 1 } = {}) {
  const hub = await startLocalHub()
  const ports = { 7: await freePort(), 8: await freePort() }
  /** Between the first node and the hub. */
  const network = await startNetwork(hub.url)

  const start = (own: 7 | 8, other: 7 | 8, hubUrl: string) =>
    startDsh({
      env: { PEER_TOKEN: TOKEN },
      config: {
        server: { port: ports[own] },
        auth: {
          clients: [
            { id: 'peer', token: TOKEN, access: 'full' },
            { id: 'guest', token: GUEST_TOKEN },
          ],
        },
        card: { skills: [{ id: 'own', name: `Skill ${own}`, description: 'What only this node can do.' }] },
        agent: { maxConcurrentTasks: slots },
        hub: { hubUrl, nodeId: own, nodeToken: KEYS[own] },
        peers: [
          { name: 'http', url: `http://127.0.0.1:${ports[other]}`, tokenEnv: 'PEER_TOKEN' },
          { name: 'hub', nodeId: other },
        ],
      },
    })
  const [a, b] = await Promise.all([start(7, 8, network.url), start(8, 7, hub.url)])
  await Promise.all([joined(a), joined(b)])
  const client = await a.client({ token: TOKEN })

  return {
    a,
    b,
    hub,
    network,
    client,
    /** A new conversation on the first node. Each call resolves to what `ask_peer` returned to its model. */
    talkTo(peer: string) {
      const contextId = crypto.randomUUID()
      const say = async (message: string) => answerOf(await client.send(ask(peer, message), { contextId }))
      return Object.assign(say, { contextId })
    },
  }
}

/** Resolves once the node's latest run has joined the hub. */
export const joined = (dsh: Dsh) => until(() => dsh.process.output.includes('joined the hub'))
