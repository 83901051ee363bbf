/** The deliveries of one channel that are under way on this node, and the progress that waits for them. */
import type { Encoded } from '../../../machines/delivery.ts'
import type { TaskId } from '../../../machines/ids.ts'
import { weigh } from '../../common/weigh.ts'
import type { Budget } from '../admission/budget.ts'
import { HEAP_SHARES } from '../admission/heap.ts'
import type { Delivery, DeliveryKey } from '../../journal/journal.ts'
import { nameOf } from '../../journal/deliveries.ts'
import type { Channel, ProgressChannel } from '../ports/channel.ts'
import type { Services } from '../services.ts'
import { DeliveryActor, type DeliveryActorOptions } from './actor.ts'
import type { Lanes } from './lanes.ts'
import { ProgressBuffer } from './progress-buffer.ts'
import { announcement, TaskSource } from './source.ts'
import type { TaskCache } from './task-cache.ts'

/** The heap that a delivery's actor takes, apart from its messages. */
const ACTOR_BYTES = 8192

export const weighDelivery = ({ target }: Pick<Delivery, 'target'>): number => ACTOR_BYTES + weigh(target)

/** What all channels share. */
export interface Shared {
  readonly services: Services
  readonly lanes: Lanes
  readonly cache: TaskCache
  /** Counts the memory that each lane's stored deliveries take while they are under way. */
  readonly memory: Budget
  readonly random: () => number
  readonly onJournalFault: (error: unknown) => void
}

export interface Backlog {
  /** Messages and steps that the receiver has yet to take. */
  readonly buffered: number
  /** Messages and steps that overflowed a buffer, or were given up. */
  readonly dropped: number
}

export class ChannelSender {
  readonly #name: Delivery['channel']
  readonly #channel: Channel
  readonly #shared: Shared
  readonly #progress: ProgressBuffer | undefined
  /** By task, then by the delivery's id. */
  readonly #actors = new Map<TaskId, Map<string, DeliveryActor>>()
  readonly #announcers = new Set<DeliveryActor>()
  #announcedBytes = 0
  #dropped = 0
  #isClosed = false

  constructor(name: Delivery['channel'], channel: Channel, shared: Shared) {
    this.#name = name
    this.#channel = channel
    this.#shared = shared
    this.#progress = channel.progress && this.#bufferProgress(channel.progress)
  }

  get backlog(): Backlog {
    const { size = 0, dropped = 0 } = this.#progress ?? {}
    const actors = [...this.#actors.keys()].flatMap((taskId) => this.actorsOf(taskId))
    return {
      buffered: [...actors, ...this.#announcers].reduce((sum, { backlog }) => sum + backlog, size),
      dropped: this.#dropped + dropped,
    }
  }

  isOurs(key: DeliveryKey): boolean {
    return this.#channel.isOurs?.(key) ?? true
  }

  actorsOf(taskId: TaskId): DeliveryActor[] {
    return [...(this.#actors.get(taskId)?.values() ?? [])]
  }

  /** Starts a delivery that this node owns, unless it is under way already. */
  start(delivery: Delivery): void {
    const channel = this.#channel
    const { services, cache, memory } = this.#shared
    const { taskId, id } = delivery
    const ofTask = this.#actors.get(taskId) ?? new Map<string, DeliveryActor>()
    if (ofTask.has(id)) return
    const release = services.ownership.keep(nameOf(delivery), () => actor.stop())
    const laneName = channel.laneOf?.(delivery) ?? this.#name
    const freeMemory = memory.charge(laneName, weighDelivery(delivery))
    const reader = cache.open(taskId, (fact) => {
      if (fact?.type === 'inputRequested') this.#progress?.park(taskId)
      actor.send({ type: 'news' })
    })
    const actor: DeliveryActor = this.#actorOf({
      source: new TaskSource(delivery, {
        channel,
        reader,
        journal: services.journal,
        progress: this.#progress,
      }),
      laneName,
      onEnd: (hasFinished) => {
        ofTask.delete(id)
        if (ofTask.size === 0) this.#actors.delete(taskId)
        if (hasFinished) this.#progress?.forget(taskId)
        reader.close()
        freeMemory()
        release()
      },
    })
    this.#actors.set(taskId, ofTask.set(id, actor))
    actor.start()
  }

  stop({ taskId, id }: DeliveryKey): void {
    this.#actors.get(taskId)?.get(id)?.stop()
  }

  announce(messages: readonly Encoded[]): void {
    this.#announce(weigh(messages), { source: announcement(async () => messages) })
  }

  /** Sends the last messages of a task again. The task is read only when they can go out. */
  repeatEnding(taskId: TaskId): void {
    const { services } = this.#shared
    const source = announcement(async () => {
      const task = await services.journal().tasks.get(taskId)
      return (task && this.#channel.encodeRepeat?.(task)) ?? []
    })
    this.#announce(0, { source, laneName: this.#name })
  }

  /** Leaves the announcements running, since a node that is stopping must still tell the hub what it refuses. */
  stopDeliveries(): void {
    for (const taskId of this.#actors.keys()) for (const actor of this.actorsOf(taskId)) actor.stop()
  }

  close(): void {
    this.#isClosed = true
    for (const actor of this.#announcers) actor.stop()
    this.#progress?.close()
  }

  #announce(messageBytes: number, options: Pick<DeliveryActorOptions, 'source' | 'laneName'>): void {
    const bytes = ACTOR_BYTES + messageBytes
    if (this.#isClosed || this.#announcedBytes + bytes > HEAP_SHARES.announcements)
      return this.#countDropped()
    const onEnd = () => {
      this.#announcedBytes -= bytes
      this.#announcers.delete(actor)
    }
    const actor: DeliveryActor = this.#actorOf({ ...options, onEnd })
    this.#announcedBytes += bytes
    this.#announcers.add(actor)
    actor.start()
  }

  #actorOf(options: Pick<DeliveryActorOptions, 'source' | 'laneName' | 'onEnd'>): DeliveryActor {
    const { services, lanes, random, onJournalFault } = this.#shared
    const { clock, log, tracer } = services
    return new DeliveryActor({
      ...options,
      channel: this.#channel,
      lanes,
      clock,
      log,
      tracer,
      random,
      onGivenUp: () => this.#countDropped(),
      onJournalFault,
    })
  }

  #countDropped(): void {
    this.#dropped++
  }

  #bufferProgress({ door, settings }: ProgressChannel<unknown>): ProgressBuffer {
    const { clock, feed } = this.#shared.services
    const buffer = new ProgressBuffer(settings, clock, (taskId, type) => {
      for (const actor of this.actorsOf(taskId)) actor.send({ type })
    })
    feed.onProgress((notice) => {
      if (notice.caller.door === door && !this.#isClosed) buffer.add(notice)
    })
    // Replicas do not pass progress to each other. If another replica reports the task, its steps are dropped here.
    if (settings.isReplica) {
      feed.onFact((fact) => {
        if (fact.type === 'taskEnded' && !this.#actors.has(fact.taskId)) buffer.forget(fact.taskId)
      })
    }
    return buffer
  }
}
