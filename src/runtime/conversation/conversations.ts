import { isBeingErased } from '../../../machines/conversation.ts'
import { onlyAwaitsSlot } from '../../../machines/conversation/decide.ts'
import type { Recorded } from '../../../machines/facts.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { Refusal } from '../../../machines/refusal.ts'
import { describeError } from '../../common/errors.ts'
import { ConversationActor } from './actor.ts'
import type { Serve } from '../cluster/ownership.ts'
import type { Command } from './command.ts'
import { shuttingDown } from '../errors.ts'
import { blockerOf, type DrainBlocker } from './drain-grace.ts'
import { Reloads } from './reloads.ts'
import type { Services } from '../services.ts'

interface Asked {
  readonly command: Command
  /** Nothing is stored under the key yet. */
  readonly isNew?: boolean
  /** The caller whose message the command carries. */
  readonly principal?: string
}

/** A drain under way, and the actors that it still waits for. */
interface Pause extends PromiseWithResolvers<void> {
  readonly awaited: Set<ConversationActor>
}

/** The conversations that are in memory. Each is loaded when it is needed, and leaves once at rest. */
export class Conversations {
  readonly #services: Services
  readonly #reloads: Reloads
  readonly #actors = new Map<string, ConversationActor>()
  readonly #askOwner: Serve<ConversationKey, Asked, readonly Recorded[]>
  /** Conversations that are being handed over to another replica. Each promise resolves once its actor has left. */
  readonly #leaving = new Map<ConversationKey, PromiseWithResolvers<void>>()
  readonly #announceBacklog: () => void
  #pause: Pause | undefined
  #stopped: PromiseWithResolvers<void> | undefined

  /** `onVacancy` is called when a conversation is due to be loaded again after a fault. It must lead to `recover`. */
  constructor(services: Services, onVacancy: () => void) {
    this.#services = services
    this.#reloads = new Reloads(services.clock, onVacancy)
    this.#askOwner = services.ownership.route('conversation', (key: ConversationKey, asked: Asked) =>
      this.#serve(key, asked),
    )
    this.#announceBacklog = services.ownership.balance({
      spareSlots: () => services.slots.spare,
      onSpareSlot: (listener) => services.slots.onSpare(listener),
      hasBacklog: () => services.slots.hasBacklog,
      release: (count) => this.#handOverWaiting(count),
      start: (key) => this.#activate(key, false).loaded,
    })
  }

  get count(): number {
    return this.#actors.size
  }

  find(key: ConversationKey): ConversationActor | undefined {
    return this.#actors.get(key)
  }

  /** The key of the conversation in memory that runs in this session. */
  keyBoundTo(sessionId: string): ConversationKey | undefined {
    for (const { snapshot } of this.#actors.values()) {
      const { key, binding } = snapshot.context.conversation
      if (binding?.sessionId === sessionId) return key
    }
    return undefined
  }

  /** Commands for one conversation are served in the order of these calls. */
  ask(
    key: ConversationKey,
    command: Command,
    options?: Omit<Asked, 'command'>,
  ): Promise<readonly Recorded[]> {
    return this.#askOwner(key, { command, ...options })
  }

  /**
   * Loads every conversation that has an open task or erasure, and no owner. It follows a restart, a fault or a
   * takeover.
   */
  async recover(): Promise<void> {
    const keys = await this.#services.journal().conversations.unfinished()
    if (this.#stopped) return
    await this.#services.ownership.adopt(this.#reloads.due(keys), (key) => this.#activate(key, false).loaded)
    this.#announceBacklog()
  }

  /**
   * Resolves once every turn has paused or ended. A replica then hands its conversations over. Any loaded later start
   * paused.
   */
  pause(): Promise<void> {
    const pause = (this.#pause = {
      ...Promise.withResolvers<void>(),
      awaited: new Set(this.#actors.values()),
    })
    this.#services.drainGrace.start(() => {
      for (const blocker of this.drainBlockers)
        this.#services.log.info('the drain waits for a task', { ...blocker })
    })
    for (const actor of pause.awaited) actor.pause()
    if (pause.awaited.size === 0) this.#finish(pause)
    return pause.promise
  }

  get drainBlockers(): DrainBlocker[] {
    const tasks = [...(this.#pause?.awaited ?? [])].map(
      ({ snapshot }) => snapshot.context.conversation.tasks[0],
    )
    return tasks.flatMap((task) => (task?.isActing ? blockerOf(task) : []))
  }

  unpause(): void {
    this.#services.drainGrace.reset()
    this.#pause = undefined
    for (const actor of this.#actors.values()) actor.unpause()
  }

  /** Resolves once every agent has been disposed. */
  stop(): Promise<void> {
    this.#stopped ??= Promise.withResolvers()
    this.#reloads.stop()
    this.#services.drainGrace.reset()
    for (const actor of this.#actors.values()) actor.stop()
    if (this.#actors.size === 0) this.#stopped.resolve()
    return this.#stopped.promise
  }

  async #serve(key: ConversationKey, { command, isNew = false }: Asked): Promise<readonly Recorded[]> {
    const { openTasks, slots } = this.#services
    // The task is counted already if another replica, having lost our first reply, sends the command again.
    const task = command.type === 'submit' && !openTasks.has(command.task.taskId) ? command.task : undefined
    if (task) openTasks.reserve(task.taskId, task.caller)
    try {
      // An actor that is being handed over would refuse the command, so the command waits for its successor.
      const leaving = this.#leaving.get(key)
      if (leaving) await leaving.promise
      if (leaving && this.#stopped) throw shuttingDown()
      const actor = this.#activate(key, isNew)
      const facts = await actor.ask(command)
      this.#announceBacklog()
      if (command.type === 'erase') await untilErased(actor)
      return facts
    } catch (error) {
      if (task) openTasks.remove(task.taskId)
      throw error
    } finally {
      if (command.type === 'submit') slots.unreserve(command.task.taskId)
    }
  }

  #activate(key: ConversationKey, isNew: boolean): ConversationActor {
    const found = this.#actors.get(key)
    if (found) return found
    const release = this.#services.ownership.keep(key, () => actor.loseLease())
    const actor: ConversationActor = new ConversationActor(this.#services, key, {
      isNew,
      isPaused: this.#pause !== undefined,
      onQuiescent: () => this.#noteQuiescent(actor),
      onRest: (fault) => {
        // A late report can wake an actor that has already left, and whose successor must stay.
        if (this.#actors.get(key) !== actor) return
        release()
        this.#remove(actor, fault)
      },
    })
    this.#actors.set(key, actor)
    return actor
  }

  #noteQuiescent(actor: ConversationActor): void {
    const { key } = actor
    if (!this.#pause || this.#actors.get(key) !== actor || this.#leaving.has(key)) return
    this.#stopAwaiting(actor)
    if (this.#services.ownership.isShared) void this.#handOver(actor)
  }

  #handOverWaiting(count: number): Promise<ConversationKey[]> {
    const waiting = this.#actors
      .values()
      .filter((actor) => onlyAwaitsSlot(actor.snapshot) && actor.isQuiescent && !this.#leaving.has(actor.key))
      .take(count)
    return Promise.all(waiting.toArray().map((actor) => this.#handOver(actor).then(() => actor.key)))
  }

  /** Resolves once the actor has left memory, and its lease is free unless a command has come meanwhile. */
  #handOver(actor: ConversationActor): Promise<void> {
    const left = Promise.withResolvers<void>()
    this.#leaving.set(actor.key, left)
    actor.unload()
    return left.promise
  }

  #remove(actor: ConversationActor, fault: Refusal | undefined): void {
    const { key } = actor
    this.#actors.delete(key)
    // dsh may still deliver a late agent to the departed actor, which must dispose of it without setting timers.
    if (actor.snapshot.value.task === 'suspended') actor.stop()
    // An actor leaves with open tasks only if it was unloaded. Followers that came after the fault must hear of it too.
    for (const { id } of actor.snapshot.context.conversation.tasks) {
      this.#services.openTasks.remove(id)
      if (fault) this.#services.feed.interrupt(id, fault)
    }
    if (fault && !this.#stopped && !this.#services.isOffline) this.#reloads.noteFault(key, actor.version)
    else this.#reloads.forget(key)
    this.#leaving.get(key)?.resolve()
    this.#leaving.delete(key)
    this.#stopAwaiting(actor)
    if (this.#actors.size === 0) this.#stopped?.resolve()
  }

  #stopAwaiting(actor: ConversationActor): void {
    if (this.#pause?.awaited.delete(actor) && this.#pause.awaited.size === 0) this.#finish(this.#pause)
  }

  #finish(pause: Pause): void {
    this.#services.drainGrace.reset()
    pause.resolve()
  }
}

/** Only the operator erases, so the refusal may name the cause. */
async function untilErased(actor: ConversationActor): Promise<void> {
  const fault = await actor.rested
  if (!isBeingErased(actor.snapshot.context.conversation)) return
  const cause = fault ? describeError(fault.cause ?? fault) : 'the node is stopping or draining'
  throw new Refusal('unavailable', `the erasure has begun but is not finished: ${cause}`)
}
