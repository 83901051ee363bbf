/** One session's conversation with one peer. Whatever a later call must know is stored before it is relied on. */
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { delayAfter } from '../../machines/backoff.ts'
import type {
  PeerConversation,
  PeerConversationKey,
  PeerConversationStore,
  SentMessage,
} from '../journal/peer-conversations.ts'
import type { PeerReply } from '../runtime/ports/peers.ts'
import { TaskGone, Unreachable, type Outcome, type RemoteTask, type Transport } from './transport.ts'

const RETRY = { firstMs: 50, longestMs: 2000 }

/** How long a peer may stay out of reach. */
interface Patience {
  readonly beforeAcceptanceMs: number
  /** Long enough for a restart. */
  readonly afterAcceptanceMs: number
}

export interface Surroundings {
  readonly store: PeerConversationStore
  readonly key: PeerConversationKey
  readonly transport: Transport
  readonly patience: Patience
}

export interface Request {
  readonly text: string
  readonly hops: number
  readonly localTaskId?: string
}

export class RemoteConversation {
  readonly #outside: Surroundings
  #stored: PeerConversation

  static async load(outside: Surroundings): Promise<RemoteConversation> {
    return new RemoteConversation(outside, await outside.store.get(outside.key))
  }

  private constructor(outside: Surroundings, stored: PeerConversation) {
    this.#outside = outside
    this.#stored = stored
  }

  get localTaskId(): string | undefined {
    return this.#stored.localTaskId
  }

  /** The same words as a message whose outcome never came are that message again, under the same id. */
  async ask({ text, hops, localTaskId }: Request, signal: AbortSignal): Promise<PeerReply> {
    const earlier = this.#stored.sent
    const isRepeat = earlier?.text === text
    if (earlier?.taskId && !isRepeat) {
      // The peer would queue this message behind that task, for good if the task asks something.
      const outcome = await this.#settle(earlier, localTaskId, signal).catch(unlessGone)
      if (outcome?.kind === 'question') return { kind: 'earlierQuestion', parts: outcome.parts }
    }
    const sent = isRepeat ? earlier : { messageId: randomUUID(), text, hops }
    const outcome = await this.#settle(sent, localTaskId, signal)
    if (outcome.kind === 'failure') throw new Error(outcome.text)
    return { kind: outcome.kind, parts: outcome.parts }
  }

  /** Cancels the peer's open task. `false`: none is known, or the transport cannot. */
  async cancel(signal: AbortSignal): Promise<boolean> {
    const { transport } = this.#outside
    const taskId = this.#stored.sent?.taskId ?? this.#stored.question?.taskId
    if (!taskId || !transport.cancel) return false
    await transport.cancel(taskId, signal)
    await this.#save({ sent: undefined, question: undefined })
    return true
  }

  async #settle(sent: SentMessage, localTaskId: string | undefined, signal: AbortSignal): Promise<Outcome> {
    signal.throwIfAborted()
    await this.#save({ sent, localTaskId })
    try {
      const outcome = await this.#pursue(sent, signal)
      const contextId = this.#stored.contextId ?? (outcome.kind === 'answer' ? outcome.contextId : undefined)
      const question = outcome.kind === 'question' ? outcome.question : undefined
      await this.#save({ sent: undefined, contextId, question })
      return outcome
    } catch (error) {
      if (error instanceof TaskGone) await this.#save({ sent: undefined, question: undefined })
      throw error
    }
  }

  async #pursue(sent: SentMessage, signal: AbortSignal): Promise<Outcome> {
    const { contextId, question } = this.#stored
    const letter = { ...sent, contextId, question }
    using exchange = this.#outside.transport.open(letter, (task) => this.#noteAccepted(sent, task))
    let lostAt: number | undefined
    for (let tries = 0; ; tries++) {
      try {
        const outcome = await exchange.advance(signal)
        if (outcome) return outcome
        lostAt = undefined
      } catch (error) {
        lostAt ??= performance.now()
        if (!(error instanceof Unreachable) || performance.now() - lostAt >= this.#patienceMs) throw error
      }
      await sleep(delayAfter(tries, RETRY), undefined, { signal })
    }
  }

  get #patienceMs(): number {
    const { beforeAcceptanceMs, afterAcceptanceMs } = this.#outside.patience
    return this.#stored.sent?.taskId ? afterAcceptanceMs : beforeAcceptanceMs
  }

  async #noteAccepted(sent: SentMessage, { taskId, contextId }: RemoteTask): Promise<void> {
    if (this.#stored.sent?.taskId) return
    await this.#save({ sent: { ...sent, taskId }, contextId: this.#stored.contextId ?? contextId })
  }

  async #save(changes: PeerConversation): Promise<void> {
    const changed = { ...this.#stored, ...changes }
    await this.#outside.store.put(this.#outside.key, changed)
    this.#stored = changed
  }
}

function unlessGone(error: unknown): undefined {
  if (!(error instanceof TaskGone)) throw error
}
