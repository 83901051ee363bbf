/** The runtime's peer port: who may be asked, in what order, and for how long. */
import type { TaskId } from '../../machines/ids.ts'
import type { TraceContext } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import { KeyedQueue } from '../common/keyed-queue.ts'
import type { Log } from '../common/log.ts'
import type { Secrets } from '../common/secrets.ts'
import type {
  HubRelay,
  PeerConversationKey,
  PeerConversationStore,
  PeerListing,
  PeerPort,
  PeerReply,
  PeerRequest,
} from '../runtime/ports/peers.ts'
import type { SpanStart, Tracer } from '../runtime/ports/tracer.ts'
import { a2aTransport } from './a2a-transport.ts'
import { hubTransport } from './hub-transport.ts'
import { originFetch } from './origin-fetch.ts'
import { RemoteConversation } from './remote-conversation.ts'
import { replyOf } from './reply.ts'
import { timeoutOn } from './timeout.ts'
import type { Transport } from './transport.ts'

const MAX_ERROR_LENGTH = 1000

export interface PeerSettings {
  readonly name: string
  readonly url: string | null
  readonly token: string | null
  readonly nodeId: string | null
  readonly timeoutMs: number
}

export interface PeersOptions {
  /** Read at each use, so that a change applies to the next call. */
  readonly settings: {
    readonly peers: readonly PeerSettings[]
    readonly limits: { readonly maxPeerHops: number }
  }
  readonly store: PeerConversationStore
  readonly hub?: HubRelay
  /** Replaces the real network in tests. */
  readonly fetch?: typeof fetch
  readonly clock: Clock
  readonly secrets: Secrets
  readonly tracer?: Tracer
  readonly log: Log
}

export class Peers implements PeerPort {
  readonly #options: PeersOptions
  readonly #closing = new AbortController()
  /** One session's calls to one peer run one at a time. */
  readonly #calls = new KeyedQueue()

  constructor(options: PeersOptions) {
    this.#options = options
  }

  get #peers(): readonly PeerSettings[] {
    return this.#options.settings.peers
  }

  get names(): string[] {
    return this.#peers.map(({ name }) => name)
  }

  async list(): Promise<PeerListing[]> {
    const listings = this.#peers.map(async (peer) => {
      const card = await this.#transportOf(peer)
        .describe?.(this.#closing.signal)
        .catch((error: unknown) => ({
          problem: `its card cannot be read: ${this.#describe(error)}`,
        }))
      return { name: peer.name, ...card }
    })
    return this.#options.secrets.maskAll(await Promise.all(listings))
  }

  async ask(request: PeerRequest, signal: AbortSignal): Promise<PeerReply> {
    const { secrets, settings, tracer } = this.#options
    const maxHops = settings.limits.maxPeerHops
    const { sessionId, peer: name, text, delegationHops = 0 } = request
    const peer = this.#peers.find((candidate) => candidate.name === name)
    if (!peer) throw new Error(`there is no such peer. The peers are: ${this.names.join(', ')}`)
    if (text.trim() === '') throw new Error('the message is empty')
    const hops = delegationHops + 1
    if (hops > maxHops) {
      throw new Error(
        `this work has reached the limit of ${maxHops} hops between agents. Do it without a peer`,
      )
    }
    const span = request.trace && tracer?.start(request.trace, peerCall(name))
    try {
      const reply = await this.#enqueue(
        { sessionId, peer: name },
        peer,
        (conversation) =>
          this.#ask(conversation, peer, { ...request, text: secrets.mask(text), hops }, signal),
        span?.context,
      )
      span?.end({ errorType: reply.kind === 'failure' ? 'no_answer' : undefined })
      const mask = (parts: PeerReply['parts']) => parts.map((part) => secrets.maskFile(part))
      return secrets.maskAll({ ...reply, earlier: reply.earlier.map(mask), parts: mask(reply.parts) })
    } catch (error) {
      span?.end({ errorType: 'no_answer' })
      throw new Error(`No answer from ${name}: ${this.#describe(error)}`)
    }
  }

  /** Cancels what a task of this node has left open at its peers, such as a task whose question it passed on. */
  async cancelFor(sessionId: string, taskId: TaskId): Promise<void> {
    const cancellations = this.#peers.map((peer) =>
      this.#enqueue({ sessionId, peer: peer.name }, peer, async (conversation) => {
        if (conversation.localTaskId === taskId) await conversation.cancel()
      }),
    )
    await Promise.all(cancellations)
  }

  /** Stops waiting for all calls. The peers' tasks keep running, just as they would after a crash. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('this node is stopping'))
    await this.#calls.settled()
  }

  #transportOf({ url, token, nodeId }: PeerSettings, trace?: TraceContext): Transport {
    const { hub, fetch, clock } = this.#options
    return url
      ? a2aTransport(url, originFetch({ url, token, trace, clock, fetch }), clock)
      : hubTransport(hub, nodeId!, trace)
  }

  #enqueue<Result>(
    key: PeerConversationKey,
    peer: PeerSettings,
    act: (conversation: RemoteConversation) => Promise<Result>,
    trace?: TraceContext,
  ): Promise<Result> {
    const { store, clock, log } = this.#options
    const warn = (message: string, error: unknown) =>
      log.warn(message, { peer: key.peer, error: this.#describe(error) })
    const options = {
      store,
      key,
      transport: this.#transportOf(peer, trace),
      clock,
      closing: this.#closing.signal,
      warn,
    }
    return this.#calls.run(JSON.stringify(key), async () => act(await RemoteConversation.load(options)))
  }

  async #ask(
    conversation: RemoteConversation,
    { name, timeoutMs }: PeerSettings,
    request: PeerRequest & { readonly hops: number },
    caller: AbortSignal,
  ): Promise<PeerReply> {
    const { clock } = this.#options
    using timeout = timeoutOn(clock, timeoutMs)
    const givingUp = AbortSignal.any([caller, timeout.signal])
    const result = await conversation.ask({ ...request, givingUp, deadline: clock.elapsed() + timeoutMs })
    const stopped = this.#closing.signal.aborted ? 'this node is stopping' : 'the call was stopped'
    const whyGivenUp = timeout.signal.aborted ? `timed out after ${timeoutMs} ms` : stopped
    return replyOf(result, { peer: name, whyGivenUp, describe: (error) => this.#describe(error) })
  }

  /**
   * An error can quote a whole page, so it is shortened. Masking comes first, or the cut could leave half a
   * secret.
   */
  #describe(error: unknown): string {
    return this.#options.secrets.mask(describeError(error)).slice(0, MAX_ERROR_LENGTH).toWellFormed()
  }
}

function peerCall(name: string): SpanStart {
  const attributes = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': name }
  return { name: `invoke_agent ${name}`, kind: 'client', attributes }
}
