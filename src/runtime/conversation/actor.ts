/** The commit loop: one event at a time, decide, store the facts, and only then act. */
import { emptyConversation } from '../../../machines/conversation.ts'
import {
  decide,
  isAtRest,
  isQuiescent,
  load,
  type Decision,
  type Snapshot,
} from '../../../machines/conversation/decide.ts'
import type { Report, Request } from '../../../machines/conversation/events.ts'
import type { Recorded } from '../../../machines/facts.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { principalOfOwner } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Append } from '../../journal/journal.ts'
import { unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { noteFault, noteLoaded, noteDecision } from './bookkeeping.ts'
import { completeRequest, type Command } from './command.ts'
import { EffectRunner } from './effect-runner.ts'
import { Mailbox } from './mailbox.ts'

interface PendingCommand {
  readonly command: Command
  readonly resolve: (facts: readonly Recorded[]) => void
  readonly reject: (refusal: Refusal) => void
}

interface PendingReport {
  readonly report: Report
  readonly effectId?: number
  readonly onHandled?: () => void
}

export interface ActorOptions {
  /** The key has just been made up, so the journal is not searched for it. */
  readonly isNew?: boolean
  /** The node is draining, so the actor pauses before it recovers the stored tasks. */
  readonly isPaused?: boolean
  /** The conversation can leave memory. `fault` is set if an error made the actor give up its open tasks. */
  readonly onRest: (fault?: Refusal) => void
  /** The conversation is paused, and has nothing more to do before it can be unloaded. May be called many times. */
  readonly onQuiescent?: () => void
}

export class ConversationActor {
  readonly key: ConversationKey
  /** Resolves once the stored conversation has been recovered, or has failed to be. */
  readonly loaded: Promise<void>
  /** Resolves when the actor can first leave memory, with the fault that unloaded it, if there was one. */
  readonly rested: Promise<Refusal | undefined>
  workSeq = 0
  readonly #services: Services
  readonly #effects: EffectRunner
  readonly #mailbox: Mailbox<PendingCommand | PendingReport>
  #snapshot: Snapshot
  #fault: Refusal | undefined

  constructor(services: Services, key: ConversationKey, options: ActorOptions) {
    this.key = key
    this.#services = services
    this.#effects = new EffectRunner(services, this)
    this.#snapshot = load(emptyConversation(key), services.rules)
    this.loaded = this.#load(options)
    const rest = Promise.withResolvers<Refusal | undefined>()
    this.rested = rest.promise
    this.#mailbox = new Mailbox(
      this.loaded,
      (item) =>
        'command' in item
          ? this.#handleCommand(item.command).then(item.resolve, item.reject)
          : this.#handleReport(item),
      () => {
        if (isAtRest(this.#snapshot)) {
          options.onRest(this.#fault)
          rest.resolve(this.#fault)
        }
        if (this.#snapshot.value.mode === 'paused' && this.isQuiescent) options.onQuiescent?.()
      },
    )
  }

  /** Whether the node could stop without interrupting a task. An event that is being handled might yet start one. */
  get isQuiescent(): boolean {
    return !this.#mailbox.isBusy && isQuiescent(this.#snapshot)
  }

  get snapshot(): Snapshot {
    return this.#snapshot
  }

  get sessionBytes(): number {
    return this.#effects.sessionBytes
  }

  get version(): number {
    return this.#snapshot.context.conversation.version
  }

  /** Whether the fact with this `seq` is known to be the last one stored. */
  isAt(seq: number): boolean {
    return this.version === seq && !this.#fault
  }

  /** Resolves to the facts that the command led to, once they are on disk. Rejects with a `Refusal`. */
  ask(command: Command): Promise<readonly Recorded[]> {
    return new Promise((resolve, reject) => this.#mailbox.push({ command, resolve, reject }))
  }

  report(report: Report, effectId?: number, onHandled?: () => void): void {
    this.#mailbox.push({ report, effectId, onHandled })
  }

  evict(): void {
    this.report({ type: 'evict' })
  }

  /** From now on no task starts. Running tools finish, and the turn is held at its next checkpoint. */
  pause(): void {
    this.report({ type: 'pause' })
  }

  unpause(): void {
    this.report({ type: 'unpause' })
  }

  /**
   * Gives up the agent and the open tasks. It goes first in the mailbox, so that nothing starts only to be
   * interrupted.
   */
  unload(): void {
    this.#mailbox.pushFirst({ report: { type: 'unload' } })
  }

  /** Unloads an actor that nobody will wait for. It sets no more timers, and only disposes of its agent. */
  stop(): void {
    this.#effects.stopTimers()
    this.unload()
  }

  /** Unloads the actor because another replica may take over. The followers of its tasks are told to try again. */
  loseLease(): void {
    this.#fault ??= new Refusal('unavailable', 'the conversation is moving to another replica: try again')
    this.#mailbox.pushFirst({ report: { type: 'leaseLost' } })
  }

  fail(error: unknown): void {
    if (this.#snapshot.value.task === 'suspended') return
    this.#noteFault(error)
    this.unload()
  }

  async #load({ isNew, isPaused }: ActorOptions): Promise<void> {
    try {
      const stored = isNew ? undefined : await this.#services.journal().conversations.load(this.key)
      if (stored) {
        this.#snapshot = load(stored, this.#services.rules)
        noteLoaded(this.#services, stored)
      }
      if (this.#services.isOffline) return
      if (isPaused) await this.#commit(this.#decide({ type: 'pause' }))
      await this.#commit(this.#decide({ type: 'recover' }))
    } catch (error) {
      this.#suspend(error)
    }
  }

  async #handleCommand(command: Command): Promise<readonly Recorded[]> {
    if (this.#fault) throw this.#fault
    const request = await completeRequest(command, this.#snapshot.context.conversation, this.#services)
    try {
      const decision = this.#decide(request)
      for (const effect of decision.effects) if (effect.type === 'refuse') throw effect.refusal
      return await this.#commit(decision, command)
    } catch (error) {
      throw error instanceof Refusal ? error : this.#suspend(error)
    }
  }

  async #handleReport({ report, effectId, onHandled }: PendingReport): Promise<void> {
    try {
      const decision = this.#decide(report, effectId)
      if (decision.facts.length > 0) await this.#commit(decision)
      else this.#adopt(decision)
    } catch (error) {
      this.#suspend(error)
      // The suspended machine still needs the report: it may announce an agent, which must now be disposed.
      this.#adopt(this.#decide(report, effectId))
    }
    onHandled?.()
  }

  /** Stores the decision's facts, and only then adopts it. */
  async #commit(
    { facts, snapshot, effects }: Decision,
    { receipt, deliveries }: Pick<Append, 'receipt' | 'deliveries'> = {},
  ): Promise<readonly Recorded[]> {
    const { conversation } = snapshot.context
    const beforeBulk = (bytes: number) =>
      this.#services.pacing.rest(principalOfOwner(conversation.owner!), bytes)
    const append = { conversation, facts, receipt, deliveries, beforeBulk }
    const stored = facts.length > 0 ? await this.#services.journal().conversations.append(append) : facts
    if (stored === 'repeated') throw new Refusal('messageIdReused', 'the message id has been used before')
    if (stored === 'stale') throw new Error('someone else has written to the conversation, or owns it')
    // Followers keep the facts that they are given, so they get the stored ones, which only refer to a large message.
    this.#adopt({ facts: stored, snapshot, effects })
    return stored
  }

  #decide(event: Request | Report, effectId?: number): Decision {
    const { clock } = this.#services
    return decide(this.#snapshot, { at: clock.now(), elapsed: clock.elapsed(), effectId, ...event })
  }

  #adopt(decision: Decision): void {
    const before = this.#snapshot
    this.#snapshot = decision.snapshot
    this.workSeq = decision.facts.findLast(({ type }) => type === 'workStarted')?.seq ?? this.workSeq
    noteDecision(this.#services, this, before, decision)
    for (const effect of decision.effects) this.#effects.run(effect)
  }

  /**
   * After a failed append, the snapshot may not match the journal. So the actor unloads, and a new one reads the
   * journal.
   */
  #suspend(error: unknown): Refusal {
    const fault = this.#noteFault(error)
    this.#adopt(this.#decide({ type: 'unload' }))
    return fault
  }

  #noteFault(error: unknown): Refusal {
    this.#services.log.error('unloading a conversation after a fault', {
      conversation: this.key,
      error: describeError(error),
    })
    this.#fault = unavailable(error)
    noteFault(this.#services, this.#snapshot.context.conversation, this.#fault)
    return this.#fault
  }
}
