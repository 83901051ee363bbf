/** The runtime's peer port: who may be asked, for how long, and what an agent is told when it goes wrong. */
import { addAbortListener } from 'node:events'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { PeerConversationKey, PeerConversationStore } from '../journal/peer-conversations.ts'
import { hopsMetadata } from '../common/a2a-wire.ts'
import type { Secrets } from '../common/secrets.ts'
import type { HubRelay, PeerListing, PeerPort, PeerReply, PeerRequest } from '../runtime/ports/peers.ts'
import { a2aTransport } from './a2a-transport.ts'
import { hubTransport } from './hub-transport.ts'
import { RemoteConversation, type Request } from './remote-conversation.ts'
import { TaskGone, Unreachable, type Transport } from './transport.ts'

const CANCEL_TIMEOUT_MS = 10_000
const MAX_ERROR_LENGTH = 1000
const TIMING = { beforeAcceptanceMs: 5000, afterAcceptanceMs: 60_000, quietMs: 5000 }
const SAME_AGAIN = 'Sending the very same message again picks it up where it is.'

export interface PeerSettings {
  readonly name: string
  readonly url: string | null
  readonly token: string | null
  readonly nodeId: string | null
  readonly timeoutMs: number
}

export interface PeersOptions {
  readonly peers: readonly PeerSettings[]
  readonly maxHops: number
  readonly store: () => PeerConversationStore
  readonly hub?: HubRelay
  readonly secrets: Secrets
  readonly log: Log
  readonly timing?: typeof TIMING
}

interface Peer extends PeerSettings {
  readonly transport: Transport
}

export class Peers implements PeerPort {
  readonly #options: Required<Omit<PeersOptions, 'hub'>>
  readonly #peers: readonly Peer[]
  readonly #closing = new AbortController()
  /** Each busy conversation's last call. It resolves to whether a call in its line brought a question. */
  readonly #lines = new Map<string, Promise<boolean>>()

  constructor({ hub, timing = TIMING, ...options }: PeersOptions) {
    this.#options = { ...options, timing }
    this.#peers = options.peers.map((peer) => ({
      ...peer,
      transport: peer.url
        ? a2aTransport(peer.url, peer.token, this.#closing.signal)
        : hubTransport({ hub, nodeId: peer.nodeId!, quietMs: timing.quietMs }),
    }))
  }

  get names(): string[] {
    return this.#peers.map(({ name }) => name)
  }

  async list(): Promise<PeerListing[]> {
    const listings = this.#peers.map(async ({ name, transport }) => {
      const card = await transport.describe?.(this.#closing.signal).catch((error: unknown) => ({
        problem: `its card cannot be read: ${this.#describe(error)}`,
      }))
      return { name, ...card }
    })
    return this.#options.secrets.maskAll(await Promise.all(listings))
  }

  async ask(
    { sessionId, peer: name, text, taskId, cause }: PeerRequest,
    signal: AbortSignal,
  ): Promise<PeerReply> {
    const { secrets, maxHops } = this.#options
    const peer = this.#peers.find((candidate) => candidate.name === name)
    if (!peer) throw new Error(`there is no such peer. The peers are: ${this.names.join(', ')}`)
    if (text.trim() === '') throw new Error('the message is empty')
    const hops = (hopsMetadata.safeParse(cause?.metadata).data?.delegationHops ?? 0) + 1
    if (hops > maxHops) {
      throw new Error(
        `this work has reached the limit of ${maxHops} hops between agents. Do it without a peer`,
      )
    }
    const request = { text: secrets.mask(text), hops, localTaskId: taskId }
    try {
      const reply = await this.#inLine({ sessionId, peer: name }, peer, (conversation, hasAsked) => {
        if (hasAsked) throw new Error('it has just asked you a question, so this message was not sent')
        return this.#await(conversation, peer, request, signal)
      })
      return secrets.maskAll({ ...reply, parts: reply.parts.map((part) => secrets.maskFile(part)) })
    } catch (error) {
      throw new Error(`No answer from ${name}: ${explain(error, this.#describe(error))}`)
    }
  }

  /** Cancels what a task of this node has left open at its peers, such as a task whose question it passed on. */
  async cancelFor(sessionId: string, taskId: string): Promise<void> {
    const cancellations = this.#peers.map((peer) =>
      this.#inLine({ sessionId, peer: peer.name }, peer, async (conversation) => {
        if (conversation.localTaskId === taskId) await this.#cancel(conversation, peer)
      }),
    )
    await Promise.all(cancellations)
  }

  /** Like a crash, it leaves the peers' tasks running. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('this node is stopping'))
    await Promise.all(this.#lines.values())
  }

  #inLine<Result extends PeerReply | void>(
    key: PeerConversationKey,
    { transport }: Peer,
    act: (conversation: RemoteConversation, hasAsked: boolean) => Promise<Result>,
  ): Promise<Result> {
    const { store, timing } = this.#options
    const id = JSON.stringify(key)
    const ahead = this.#lines.get(id) ?? Promise.resolve(false)
    const result = ahead.then(async (hasAsked) =>
      act(await RemoteConversation.load({ store: store(), key, transport, patience: timing }), hasAsked),
    )
    const line: Promise<boolean> = result
      .then(
        (reply) => (reply ? reply.kind !== 'answer' : ahead),
        () => ahead,
      )
      .finally(() => this.#lines.get(id) === line && this.#lines.delete(id))
    this.#lines.set(id, line)
    return result.finally(() => line)
  }

  async #await(conversation: RemoteConversation, peer: Peer, request: Request, caller: AbortSignal) {
    caller.throwIfAborted()
    // `fetch` writes on the reason for which it is aborted, so it never gets the caller's.
    const givingUp = new AbortController()
    using _timer = setTimeout(() => givingUp.abort(), peer.timeoutMs)
    using _listener = addAbortListener(caller, () => givingUp.abort())
    try {
      return await conversation.ask(request, AbortSignal.any([givingUp.signal, this.#closing.signal]))
    } catch (error) {
      this.#closing.signal.throwIfAborted()
      if (!givingUp.signal.aborted) throw error
      const fate = (await this.#cancel(conversation, peer))
        ? 'Its task was canceled.'
        : `It may still be working. ${SAME_AGAIN}`
      throw new Error(
        `${caller.aborted ? 'the call was stopped' : `timed out after ${peer.timeoutMs} ms`}. ${fate}`,
      )
    }
  }

  async #cancel(conversation: RemoteConversation, { name }: Peer): Promise<boolean> {
    try {
      return await conversation.cancel(AbortSignal.timeout(CANCEL_TIMEOUT_MS))
    } catch (error) {
      this.#options.log.warn("could not cancel a peer's task", { peer: name, error: this.#describe(error) })
      return false
    }
  }

  /** An error can quote a whole page. It is masked before it is cut, which could leave half a secret. */
  #describe(error: unknown): string {
    return this.#options.secrets.mask(describeError(error)).slice(0, MAX_ERROR_LENGTH).toWellFormed()
  }
}

function explain(error: unknown, text: string): string {
  if (error instanceof Unreachable) return `it cannot be reached (${text}). ${SAME_AGAIN}`
  if (error instanceof TaskGone)
    return `its task no longer waits for you (${text}). Your next message starts a new one.`
  return text
}
