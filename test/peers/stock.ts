/** The A2A SDK's own server as a peer, and the peer port on a real journal, without dsh. */
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore, type AgentExecutor } from '@a2a-js/sdk/server'
import { jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express'
import express, { type RequestHandler } from 'express'
import type { CallFate } from '../../machines/peer-conversation.ts'
import { textOf as textOfParts } from '../../machines/vocabulary.ts'
import { systemClock, type Clock } from '../../src/common/clock.ts'
import { openJournal } from '../../src/journal/open.ts'
import { Peers, type PeersOptions, type PeerSettings } from '../../src/peers/peers.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { textOf } from '../support/client.ts'

export const TOKEN = 'token-for-the-stock-peer'

export interface StockOptions {
  binding?: 'JSONRPC' | 'HTTP+JSON'
  streaming?: boolean
  /** The origin that the card names, instead of the server's own. */
  advertised?: string
}

/** Its agent obeys `ask`, `hold`, `recall` and `just reply`, and echoes anything else in two chunks. */
export async function startStock({ binding = 'JSONRPC', streaming = true, advertised }: StockOptions = {}) {
  const app = express()
  const server = app.listen(0, '127.0.0.1')
  await once(server, 'listening')
  cleanUp(() => server.close().closeAllConnections())
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const held = Promise.withResolvers<void>()
  const stock = {
    url: `${origin}/agent`,
    heard: [] as { text: string; contextId: string; taskId: string }[],
    canceled: [] as string[],
    requests: [] as express.Request[],
    release: held.resolve,
    dropConnections: () => server.closeAllConnections(),
    /** Sees every request first. */
    screen: ((_request, _response, next) => next()) as RequestHandler,
  }
  const card = {
    name: 'Stock',
    description: 'A stock server.',
    version: '1',
    capabilities: { streaming },
    skills: [{ id: 'echo', name: 'Echo', description: 'Says it back.' }],
    supportedInterfaces: [
      { url: `${advertised ?? origin}/rpc`, protocolBinding: binding, protocolVersion: '1.0' },
    ],
  }
  const agent = executor(stock.heard, stock.canceled, held.promise)
  const requestHandler = new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), agent)
  const serve = binding === 'JSONRPC' ? jsonRpcHandler : restHandler
  app.use(express.json(), (request, response, next) => {
    stock.requests.push(request)
    return stock.screen(request, response, next)
  })
  app.get('/agent/.well-known/agent-card.json', (_request, response) => response.json(card))
  app.use('/rpc', serve({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  return stock
}

function executor(heard, canceled, released): AgentExecutor {
  const said = (text) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] })
  const status = (ids, state, text?) =>
    AgentEvent.statusUpdate(
      TaskStatusUpdateEvent.fromJSON({ ...ids, status: { state, message: text && said(text) } }),
    )
  return {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      const [ids, text] = [{ taskId, contextId }, textOf(userMessage.parts)]
      heard.push({ text, ...ids })
      if (text === 'just reply')
        return bus.publish(AgentEvent.message(Message.fromJSON({ ...said('ok'), contextId })))
      const submitted = Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } })
      bus.publish(AgentEvent.task(task ?? submitted))
      bus.publish(status(ids, 'TASK_STATE_WORKING'))
      if (text === 'ask') return bus.publish(status(ids, 'TASK_STATE_INPUT_REQUIRED', 'Which?'))
      if (text === 'hold') await released
      const history = heard.filter((each) => each.contextId === contextId).map((each) => each.text)
      for (const [index, piece] of (text === 'recall' ? [history.join()] : ['echo: ', text]).entries()) {
        const artifact = { artifactId: 'result', parts: [{ text: piece }] }
        bus.publish(
          AgentEvent.artifactUpdate(
            TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact, append: index > 0 }),
          ),
        )
      }
      bus.publish(status(ids, 'TASK_STATE_COMPLETED'))
    },
    async cancelTask(taskId, bus) {
      canceled.push(taskId)
      const { contextId } = heard.find((each) => each.taskId === taskId)
      bus.publish(status({ taskId, contextId }, 'TASK_STATE_CANCELED'))
    },
  }
}

/** Time passes a thousand times as fast in each wait of up to `longestMs`, and `skipped` lists those waits. */
export function hurriedClock(longestMs: number) {
  const skipped: number[] = []
  const clock: Clock = {
    now: () => Date.UTC(2030, 0, 1),
    elapsed: () => skipped.reduce((sum, ms) => sum + ms, 0),
    after: (ms, fire) =>
      ms > longestMs
        ? systemClock.after(ms, fire)
        : systemClock.after(ms / 1000, () => {
            skipped.push(ms)
            fire()
          }),
  }
  return { ...clock, skipped }
}

/**
 * The port with one peer. `say` resolves to the reply's text, with its kind in front unless it is an answer,
 * and rejects with a failure's. Calls that overlap count as one step of the agent.
 */
export async function openPort(peer: Partial<PeerSettings>, options: Partial<PeersOptions> = {}) {
  const journal = await openJournal({ dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() })
  const ignore = () => {}
  const peers = new Peers({
    settings: {
      peers: [{ name: 'peer', url: null, nodeId: null, token: TOKEN, timeoutMs: 50_000, ...peer }],
      limits: { maxPeerHops: 4 },
    },
    store: journal.peerConversations,
    clock: systemClock,
    secrets: new Secrets([TOKEN]),
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    ...options,
  })
  cleanUp(() => peers.close().then(() => journal.close()))
  const fates: CallFate[] = []
  async function say(text: string, signal = new AbortController().signal) {
    const known = [...fates]
    const call = fates.push('pending') - 1
    const fateOf = (earlier) => known[earlier] ?? 'seen'
    const reply = await peers
      .ask({ sessionId: 'session', peer: 'peer', text, call, fateOf }, signal)
      .finally(() => (fates[call] = 'seen'))
    const words = [
      ...reply.earlier.map((parts) => `earlier: ${textOfParts({ parts })} | `),
      reply.isUnsent ? 'unsent, ' : '',
      reply.kind === 'answer' || reply.kind === 'failure' ? '' : `${reply.kind}: `,
      textOfParts(reply),
    ].join('')
    if (reply.kind === 'failure') throw new Error(words)
    return words
  }
  /** As if the node had crashed before the session held the last call's result. */
  const loseResult = () => fates.splice(-1, 1, 'lost')
  return { peers, say, loseResult }
}
