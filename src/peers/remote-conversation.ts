/**
 * One session's conversation with one peer. It decides which messages a tool call resumes or sends, and stores
 * them.
 */
import { randomUUID } from 'node:crypto'
import pLimit from 'p-limit'
import type { PeerCallEnding } from '../../machines/peer-call.ts'
import {
  fateOfQuestion,
  openMessages,
  openTaskOf,
  repeatedMessage,
  withMessage,
  withOutcome,
  withoutSeen,
  withSuperseded,
  withTaskCanceled,
} from '../../machines/peer-conversation.ts'
import type { PeerConversation, PeerMessage, PeerOutcome } from '../../machines/peer-conversation.ts'
import type { Clock } from '../common/clock.ts'
import type { PeerConversationKey, PeerConversationStore, PeerRequest } from '../runtime/ports/peers.ts'
import { runCall } from './call.ts'
import { timeoutOn } from './timeout.ts'
import type { Transport } from './transport.ts'

const CANCEL_TIMEOUT_MS = 10_000

export interface RemoteConversationOptions {
  readonly store: PeerConversationStore
  readonly key: PeerConversationKey
  readonly transport: Transport
  readonly clock: Clock
  readonly closing: AbortSignal
  readonly warn: (message: string, error: unknown) => void
}

export interface AskOptions extends Pick<
  PeerRequest,
  'text' | 'taskId' | 'call' | 'fateOf' | 'wasInterrupted'
> {
  readonly hops: number
  readonly deadline: number
  readonly givingUp: AbortSignal
}

export interface AskResult {
  /** The outcomes of earlier messages that the agent has not been told yet. */
  readonly earlier: readonly PeerOutcome[]
  readonly ending: PeerCallEnding
  /** The new message was not sent, and `ending` belongs to an earlier one. */
  readonly isUnsent?: boolean
}

export class RemoteConversation {
  readonly #options: RemoteConversationOptions
  readonly #writes = pLimit(1)
  #stored: PeerConversation

  static async load(options: RemoteConversationOptions): Promise<RemoteConversation> {
    return new RemoteConversation(options, await options.store.get(options.key))
  }

  private constructor(options: RemoteConversationOptions, stored: PeerConversation) {
    this.#options = options
    this.#stored = stored
  }

  get localTaskId(): string | undefined {
    return this.#stored.localTaskId
  }

  async ask(options: AskOptions): Promise<AskResult> {
    const { text, hops, taskId: localTaskId, call, fateOf } = options
    const questionFate = fateOfQuestion(this.#stored, fateOf)
    if (questionFate === 'pending')
      throw new Error('it has just asked you a question, so this message was not sent')
    const wasToldOf = questionFate === 'seen' ? this.#stored.question?.taskId : undefined
    this.#stored = { ...withoutSeen(this.#stored, fateOf), localTaskId }
    const same = repeatedMessage(this.#stored, text, call, fateOf)
    if (same) return { earlier: [], ending: await this.#call(same, options) }

    const earlier: PeerOutcome[] = []
    for (const message of openMessages(this.#stored, fateOf)) {
      // Finish earlier tasks first. The peer would queue the new message behind them, for ever if one asks a question.
      const taskId = message.taskId ?? this.#taskInDoubt(message)
      if (taskId) {
        const ending = await this.#call({ ...message, taskId }, options)
        if (ending.kind !== 'outcome' || isNewQuestion(ending.outcome, wasToldOf))
          return { earlier, ending, isUnsent: true }
        if (ending.outcome.kind !== 'authorization') earlier.push(ending.outcome)
      } else this.#stored = withSuperseded(this.#stored, message, call, fateOf)
    }
    const { contextId, question } = this.#stored
    const message = { messageId: randomUUID(), text, hops, contextId, question }
    return { earlier, ending: await this.#call(message, options) }
  }

  /** Cancels the peer's open task. `false`: none is known, or it could not be canceled. */
  async cancel(): Promise<boolean> {
    const { transport, clock, closing, warn } = this.#options
    const taskId = openTaskOf(this.#stored)
    if (!taskId || !transport.cancel) return false
    try {
      using timeout = timeoutOn(clock, CANCEL_TIMEOUT_MS)
      await transport.cancel(taskId, AbortSignal.any([timeout.signal, closing]))
      await this.#save(withTaskCanceled(this.#stored, taskId))
      return true
    } catch (error) {
      warn("could not cancel a peer's task", error)
      return false
    }
  }

  /**
   * The task to check before sending anything new. An answer that was never acknowledged may have arrived, and the task
   * may be asking something else by now. A peer whose questions have ids would refuse a stale answer, so it needs no
   * check, and the hub offers no way to make one.
   */
  #taskInDoubt({ question }: PeerMessage): string | undefined {
    return question?.id || this.#options.transport.isOverHub ? undefined : question?.taskId
  }

  async #call(
    open: PeerMessage,
    { call, deadline, givingUp, wasInterrupted }: AskOptions,
  ): Promise<PeerCallEnding> {
    const { transport, clock, closing, warn } = this.#options
    if (givingUp.aborted || closing.aborted) return { kind: 'givenUp', isCanceled: false }
    const first = { ...open, call }
    await this.#save(withMessage(this.#stored, first))
    const { message, ending } = await runCall(first, {
      transport,
      clock,
      deadline,
      givingUp,
      wasInterrupted,
      closing,
      // If this write fails, the message is just sent again under the same id.
      onTask: (accepted) =>
        void this.#save(withMessage(this.#stored, accepted)).catch((error: unknown) =>
          warn("could not store a peer's task id", error),
        ),
      cancel: () => this.cancel(),
    })
    if (ending.kind === 'outcome') await this.#save(withOutcome(this.#stored, message, ending.outcome))
    // The next call loads the stored state, so the write that `onTask` began must have ended.
    await this.#writes(() => {})
    return ending
  }

  /** Changes the state at once, and stores the changes in the order of these calls. */
  #save(changed: PeerConversation): Promise<void> {
    const { store, key } = this.#options
    this.#stored = changed
    return this.#writes(() => store.put(key, changed))
  }
}

/** A request for authorization that the agent has already read is not new: the agent's message is its answer. */
function isNewQuestion(outcome: PeerOutcome, wasToldOf: string | undefined): boolean {
  return (
    outcome.kind === 'question' || (outcome.kind === 'authorization' && outcome.question.taskId !== wasToldOf)
  )
}
