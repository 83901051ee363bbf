import type { Recorded } from '../../../machines/facts.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import { ConversationActor, type ActorOptions } from './actor.ts'
import type { Serve } from '../cluster/ownership.ts'
import type { Command } from './command.ts'
import { Reloads } from './reloads.ts'
import type { Services } from '../services.ts'

interface Asked {
  readonly command: Command
  readonly isNew: boolean
}

/** The conversations that are in memory. Each is loaded when it is needed, and leaves once at rest. */
export class Conversations {
  readonly #services: Services
  readonly #reloads: Reloads
  readonly #actors = new Map<string, ConversationActor>()
  readonly #askOwner: Serve<ConversationKey, Asked, readonly Recorded[]>
  #stopped: PromiseWithResolvers<void> | undefined

  /** `onVacancy` asks for a call of `recover`. */
  constructor(services: Services, onVacancy: () => void) {
    this.#services = services
    this.#reloads = new Reloads(services.clock, onVacancy)
    this.#askOwner = services.ownership.route('conversation', (key: ConversationKey, asked: Asked) =>
      this.#serve(key, asked),
    )
  }

  get count(): number {
    return this.#actors.size
  }

  find(key: ConversationKey): ConversationActor | undefined {
    return this.#actors.get(key)
  }

  /** Commands for one conversation are served in the order of these calls. */
  ask(key: ConversationKey, command: Command, { isNew = false } = {}): Promise<readonly Recorded[]> {
    return this.#askOwner(key, { command, isNew })
  }

  /** Loads every conversation that has an open task and no owner. The same after a restart, fault or takeover. */
  async recover(): Promise<void> {
    const keys = await this.#services.journal().conversations.withOpenTasks()
    if (this.#stopped) return
    await this.#services.ownership.adopt(this.#reloads.due(keys), (key) => this.#activate(key, false).loaded)
  }

  /** Resolves once every agent has been disposed. */
  stop(): Promise<void> {
    this.#stopped ??= Promise.withResolvers()
    this.#reloads.stop()
    for (const actor of this.#actors.values()) actor.unload()
    if (this.#actors.size === 0) this.#stopped.resolve()
    return this.#stopped.promise
  }

  async #serve(key: ConversationKey, { command, isNew }: Asked): Promise<readonly Recorded[]> {
    const { openTasks, slots } = this.#services
    // A task is counted already if the replica that sent it has lost the first reply.
    const task = command.type === 'submit' && !openTasks.has(command.task.taskId) ? command.task : undefined
    if (task) openTasks.reserve(task.taskId, task.caller)
    try {
      return await this.#activate(key, isNew).ask(command)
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
    const onRest: ActorOptions['onRest'] = (fault) => {
      // A late report can wake an actor that has already left, and whose successor must stay.
      if (this.#actors.get(key) !== actor) return
      this.#actors.delete(key)
      release()
      // Only a suspended actor leaves with open tasks. Those who began to follow one since then must hear of it too.
      for (const { id } of actor.snapshot.context.conversation.tasks) {
        this.#services.openTasks.remove(id)
        if (fault) this.#services.feed.interrupt(id, fault)
      }
      if (fault && !this.#stopped) this.#reloads.noteFault(key, actor.version)
      else this.#reloads.forget(key)
      if (this.#actors.size === 0) this.#stopped?.resolve()
    }
    const actor: ConversationActor = new ConversationActor(this.#services, key, { isNew, onRest })
    this.#actors.set(key, actor)
    return actor
  }
}
