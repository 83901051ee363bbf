/** The commit loop: one event at a time, decide, store the facts, and only then act. */
import { emptyConversation } from '../../../machines/conversation.ts'
import {
  agentResidency,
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
import { EffectRunner } from './effect-runner.ts'
import { unavailable } from '../errors.ts'
import { completeRequest, type Command } from './command.ts'
import type { Services } from '../services.ts'

type Letter =
  | {
      readonly command: Command
      readonly resolve: (facts: readonly Recorded[]) => void
      readonly reject: (refusal: Refusal) => void
    }
  | { readonly report: Report; readonly isWanted?: () => boolean }

export class ConversationActor {
  readonly key: ConversationKey
  /** Resolves once the stored conversation has been recovered, or has failed to be. */
  readonly loaded: Promise<void>
  workSeq = 0
  readonly #services: Services
  readonly #effects: EffectRunner
  readonly #onRest: (fault?: Refusal) => void
  readonly #mailbox: Letter[] = []
  #snapshot: Snapshot
  #isWorking = true
  #fault: Refusal | undefined

  /** `isNew` promises that nothing is stored under the key, which saves looking. */
  constructor(services: Services, key: ConversationKey, isNew: boolean, onRest: (fault?: Refusal) => void) {
    this.key = key
    this.#services = services
    this.#onRest = onRest
    this.#effects = new EffectRunner(services, this)
    this.#snapshot = load(emptyConversation(key), services.rules)
    this.loaded = isNew ? Promise.resolve() : this.#load()
    void this.loaded.then(() => this.#work())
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
    return new Promise((resolve, reject) => {
      this.#mailbox.push({ command, resolve, reject })
      this.#wake()
    })
  }

  report(report: Report, isWanted?: () => boolean): void {
    this.#mailbox.push({ report, isWanted })
    this.#wake()
  }

  evict(): void {
    this.report({ type: 'evict' })
  }

  /** Jumps the queue, so that nothing is started only to be interrupted. */
  unload(): void {
    this.#mailbox.unshift({ report: { type: 'unload' } })
    this.#wake()
  }

  /** As `unload`, but those who follow its tasks must look elsewhere. */
  loseLease(): void {
    this.#fault ??= new Refusal('unavailable', 'the conversation is moving to another replica: try again')
    this.#mailbox.unshift({ report: { type: 'leaseLost' } })
    this.#wake()
  }

  #wake(): void {
    if (this.#isWorking) return
    this.#isWorking = true
    queueMicrotask(() => void this.#work())
  }

  async #work(): Promise<void> {
    for (let letter = this.#mailbox.shift(); letter; letter = this.#mailbox.shift()) {
      if ('command' in letter) await this.#serve(letter.command).then(letter.resolve, letter.reject)
      else if (letter.isWanted?.() ?? true) await this.#hear(letter.report)
    }
    this.#isWorking = false
    if (isAtRest(this.#snapshot)) this.#onRest(this.#fault)
  }

  async #load(): Promise<void> {
    const { journal, openTasks, rules, feed } = this.#services
    try {
      const conversation = await journal().conversations.load(this.key)
      if (!conversation) return
      this.#snapshot = load(conversation, rules)
      for (const task of conversation.tasks) {
        openTasks.add(task.id, task.caller)
        // Its last owner's last facts must reach followers before any of ours.
        feed.catchUp(task.id)
      }
      if (conversation.tasks.length > 0) await this.#step({ type: 'recover' })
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

  #adopt({ facts, snapshot, effects }: Decision): void {
    const { feed, liveAgents, openTasks } = this.#services
    const residency = agentResidency(snapshot)
    if (residency !== agentResidency(this.#snapshot)) liveAgents.update(this, residency)
    this.#snapshot = snapshot
    for (const fact of facts) if (fact.type === 'taskEnded') openTasks.remove(fact.taskId)
    this.workSeq = facts.findLast(({ type }) => type === 'workStarted')?.seq ?? this.workSeq
    feed.publish(facts)
    for (const effect of effects) this.#effects.run(effect)
    const received = facts.find((fact) => fact.type === 'messageReceived')
    if (received && received.taskId === snapshot.context.conversation.tasks[0]?.id)
      this.#effects.offer(received)
  }

  /** What is on disk is now unknown, so the actor lets go of everything. A fresh one will read the truth. */
  #suspend(error: unknown): Refusal {
    this.#services.log.error('unloading a conversation after a fault', {
      conversation: this.key,
      error: describeError(error),
    })
    this.#fault = unavailable(error)
    for (const { id } of this.#snapshot.context.conversation.tasks)
      this.#services.feed.interrupt(id, this.#fault)
    this.#adopt(this.#decide({ type: 'unload' }))
    return this.#fault
  }
}
