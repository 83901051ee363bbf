/** A peer at an A2A URL, through the SDK's client. */
import { AgentCard, CancelTaskRequest } from '@a2a-js/sdk'
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from '@a2a-js/sdk/client'
import type { Clock } from '../common/clock.ts'
import { A2aExchange, type PeerConnection } from './a2a-exchange.ts'
import { timeoutOn } from './timeout.ts'
import type { Transport } from './transport.ts'

const CARD_TIMEOUT_MS = 10_000

const legacyCompat = { enabled: true }

export function a2aTransport(address: string, fetchImpl: typeof fetch, clock: Clock): Transport {
  const url = new URL(address)
  if (!url.pathname.endsWith('.json'))
    url.pathname = url.pathname.replace(/\/?$/, '/.well-known/agent-card.json')

  async function readCard(caller: AbortSignal): Promise<AgentCard> {
    using timeout = timeoutOn(clock, CARD_TIMEOUT_MS)
    const signal = AbortSignal.any([caller, timeout.signal])
    const resolver = new DefaultAgentCardResolver({
      legacyCompat,
      fetchImpl: (input, init) => fetchImpl(input, { ...init, signal }),
    })
    return await resolver.resolve(url.href, url.href)
  }

  async function connect(signal: AbortSignal): Promise<PeerConnection> {
    const card = await readCard(signal)
    const options = { fetchImpl, legacyCompat }
    const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)]
    const client = await new ClientFactory({ transports }).createFromAgentCard(card)
    return { client, canStream: card.capabilities?.streaming === true }
  }

  return {
    isOverHub: false,
    async describe(signal) {
      const { description, skills } = AgentCard.fromJSON(await readCard(signal))
      return { description, skills: skills.map(({ name, description }) => ({ name, description })) }
    },
    open: (_messageId, report) => new A2aExchange(connect, report),
    async cancel(id, signal) {
      const { client } = await connect(signal)
      await client.cancelTask(CancelTaskRequest.fromJSON({ id }), { signal })
    },
  }
}
