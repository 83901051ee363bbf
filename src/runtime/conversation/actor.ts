/** The commit loop: one event at a time, decide, store the facts, and only then act. */
import { emptyConversation } from '../../../machines/conversation.ts'
import {
  decide,
  isAtRest,
  load,
  type Decision,
  type Snapshot,
} from '../../../machines/conversation/decide.ts'
import type { Report, Request } from '../../../machines/conversation/events.ts'
import type { Recorded } from '../../../machines/facts.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { describeError } from '../../common/errors.ts'
import type { Append } from '../../journal/journal.ts'
import { unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { noteFault, noteLoaded, noteStep } from './bookkeeping.ts'
import { completeRequest, type Command } from './command.ts'
import { EffectRunner } from './effect-runner.ts'
import { Mailbox } from './mailbox.ts'

interface PendingCommand {
  readonly command: Command
  readonly resolve: (facts: readonly Recorded[]) => void
  readonly reject: (refusal: Refusal) => void
}

export class ConversationActor {
  readonly key: ConversationKey
  /** Resolves once the stored conversation has been recovered, or has failed to be. */
  readonly loaded: Promise<void>
  workSeq = 0
  readonly #services: Services
  readonly #effects: EffectRunner
  readonly #mailbox: Mailbox<PendingCommand | Report>
  #snapshot: Snapshot
  #fault: Refusal | undefined

  /** `isNew` promises that nothing is stored under the key, which saves looking. */
  constructor(services: Services, key: ConversationKey, isNew: boolean, onRest: (fault?: Refusal) => void) {
    this.key = key
    this.#services = services
    this.#effects = new EffectRunner(services, this)
    this.#snapshot = load(emptyConversation(key), services.rules)
    this.loaded = this.#load(isNew)
    this.#mailbox = new Mailbox(
      this.loaded,
      (item) =>
        'command' in item ? this.#serve(item.command).then(item.resolve, item.reject) : this.#hear(item),
      () => isAtRest(this.#snapshot) && onRest(this.#fault),
    )
  }

  get snapshot(): Snapshot {
    return this.#snapshot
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

  report(report: Report, effectId?: number): void {
    this.#mailbox.push({ effectId, ...report })
  }

  evict(): void {
    this.report({ type: 'evict' })
  }

  /** Jumps the queue, so that nothing is started only to be interrupted. */
  unload(): void {
    this.#mailbox.pushFirst({ type: 'unload' })
  }

  /** As `unload`, but those who follow its tasks must look elsewhere. */
  loseLease(): void {
    this.#fault ??= new Refusal('unavailable', 'the conversation is moving to another replica: try again')
    this.#mailbox.pushFirst({ type: 'leaseLost' })
  }

  async #load(isNew: boolean): Promise<void> {
    try {
      const stored = isNew ? undefined : await this.#services.journal().conversations.load(this.key)
      if (stored) {
        this.#snapshot = load(stored, this.#services.rules)
        noteLoaded(this.#services, stored)
      }
      await this.#step({ type: 'recover' })
    } catch (error) {
      this.#suspend(error)
    }
  }

  async #serve(command: Command): Promise<readonly Recorded[]> {
    if (this.#fault) throw this.#fault
    const request = await completeRequest(command, this.#snapshot.context.conversation, this.#services)
    try {
      return await this.#step(request, command)
    } catch (error) {
      throw error instanceof Refusal ? error : this.#suspend(error)
    }
  }

  async #hear(report: Report): Promise<void> {
    try {
      await this.#step(report)
    } catch (error) {
      this.#suspend(error)
      // The report is true all the same: it may bring the handle that now has to be disposed.
      this.#adopt(this.#decide(report))
    }
  }

  async #step(
    event: Request | Report,
    attached?: Pick<Append, 'receipt' | 'deliveries'>,
  ): Promise<readonly Recorded[]> {
    const decision = this.#decide(event)
    const { facts, snapshot, effects } = decision
    for (const effect of effects) if (effect.type === 'refuse') throw effect.refusal
    if (facts.length > 0) {
      const { conversation } = snapshot.context
      const append = { conversation, facts, receipt: attached?.receipt, deliveries: attached?.deliveries }
      const result = await this.#services.journal().conversations.append(append)
      if (result === 'repeated') throw new Refusal('messageIdReused', 'the message id has been used before')
      if (result === 'stale') throw new Error('someone else has written to the conversation, or owns it')
    }
    this.#adopt(decision)
    return facts
  }

  #decide(event: Request | Report): Decision {
    const { clock } = this.#services
    return decide(this.#snapshot, { at: clock.now(), elapsed: clock.elapsed(), ...event })
  }

  #adopt(decision: Decision): void {
    const before = this.#snapshot
    this.#snapshot = decision.snapshot
    this.workSeq = decision.facts.findLast(({ type }) => type === 'workStarted')?.seq ?? this.workSeq
    noteStep(this.#services, this, before, decision)
    for (const effect of decision.effects) this.#effects.run(effect)
  }

  /** What is on disk is now unknown, so the actor lets go of everything. A fresh one will read the truth. */
  #suspend(error: unknown): Refusal {
    this.#services.log.error('unloading a conversation after a fault', {
      conversation: this.key,
      error: describeError(error),
    })
    this.#fault = unavailable(error)
    noteFault(this.#services, this.#snapshot.context.conversation, this.#fault)
    this.#adopt(this.#decide({ type: 'unload' }))
    return this.#fault
  }
}
