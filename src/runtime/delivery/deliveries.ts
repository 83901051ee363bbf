/** Keeps exactly one actor at work on each delivery that is not done, across faults, restarts and replicas. */
import type { Encoded } from '../../../machines/delivery.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import { nameOf } from '../../journal/deliveries.ts'
import type { Delivery, DeliveryKey } from '../../journal/journal.ts'
import { Budget } from '../admission/budget.ts'
import { HEAP_SHARES } from '../admission/heap.ts'
import type { Serve } from '../cluster/ownership.ts'
import { unavailable } from '../errors.ts'
import type { Channel } from '../ports/channel.ts'
import type { Services } from '../services.ts'
import { Lanes } from './lanes.ts'
import { ChannelSender, weighDelivery, type Backlog, type Shared } from './sender.ts'
import { TaskCache } from './task-cache.ts'

const RETRY_MS = 1000

type ChannelName = Delivery['channel']

/** Stores a delivery or, without `delivery`, removes the one with this key. */
interface Change {
  readonly key: DeliveryKey
  readonly delivery?: Delivery
}

export class Deliveries {
  readonly #services: Services
  readonly #shared: Shared
  readonly #senders = new Map<ChannelName, ChannelSender>()
  readonly #askOwner: Serve<string, Change, void>
  #isStopped = false
  #cancelRetry: (() => void) | undefined
  #quietUntil = -Infinity

  constructor(services: Services, random: () => number) {
    this.#services = services
    this.#shared = {
      services,
      random,
      lanes: new Lanes(services.clock),
      memory: new Budget(HEAP_SHARES.deliveries, 'bytes'),
      cache: new TaskCache(services),
      onJournalFault: (error) => this.#logFault(error),
    }
    this.#askOwner = services.ownership.route('delivery', (_name, change: Change) => this.#change(change))
  }

  /** Registers the channel that encodes and sends these deliveries. To be called before the runtime starts. */
  serve<Body>(name: ChannelName, channel: Channel<Body>): void {
    this.#senders.set(name, new ChannelSender(name, channel, this.#shared))
  }

  /** Stores a delivery for an existing task, replacing any with the same key. */
  order(delivery: Delivery): Promise<void> {
    return this.#askOwner(nameOf(delivery), { key: delivery, delivery })
  }

  withdraw(key: DeliveryKey): Promise<void> {
    return this.#askOwner(nameOf(key), { key })
  }

  async ofTask(name: ChannelName, taskId: TaskId): Promise<Delivery[]> {
    try {
      return await this.#services.journal().deliveries.ofTask(name, taskId)
    } catch (error) {
      throw unavailable(error)
    }
  }

  /** How many of the lane's deliveries are under way on this node. */
  countIn(lane: string): number {
    return this.#shared.lanes.sizeOf(lane)
  }

  /** Whether the lane's share of memory holds `count` more deliveries like this one. */
  hasRoom(lane: string, delivery: Pick<Delivery, 'target'>, count: number): boolean {
    return this.#shared.memory.hasRoom(lane, count * weighDelivery(delivery))
  }

  backlogOf(name: ChannelName): Backlog {
    return this.#senders.get(name)?.backlog ?? { buffered: 0, dropped: 0 }
  }

  /** Sends messages that belong to no task. They outlast an outage, but not a restart. */
  announce(name: ChannelName, messages: readonly Encoded[]): void {
    this.#senders.get(name)?.announce(messages)
  }

  /** Sends a task's open question or its ending again, unless that has yet to go out for the first time. */
  async repeat(name: ChannelName, { id, state }: Pick<Task, 'id' | 'state'>): Promise<void> {
    const sender = this.#senders.get(name)
    if (!sender) return
    const actors = sender.actorsOf(id)
    if (!isTerminal(state)) return actors.forEach((actor) => actor.send({ type: 'repeat' }))
    const stored = await this.ofTask(name, id)
    const isStillToCome = stored.some((delivery) => sender.isOurs(delivery) && !delivery.done)
    if (!isStillToCome || actors.some(({ isEnding }) => isEnding)) sender.repeatEnding(id)
  }

  /** Starts sending a stored delivery, unless it is under way here or on another replica. */
  dispatch(delivery: Delivery): void {
    this.#adopt([delivery]).catch((error: unknown) => this.#resumeLater(error))
  }

  /** Starts sending every stored delivery that is not done. */
  resume(): void {
    if (this.#isStopped) return
    for (const name of this.#senders.keys()) {
      this.#adoptPending(name).catch((error: unknown) => this.#resumeLater(error))
    }
  }

  /** Stops the stored deliveries, which the next start resumes. */
  stop(): void {
    this.#isStopped = true
    this.#cancelRetry?.()
    for (const sender of this.#senders.values()) sender.stopDeliveries()
  }

  /** Drops what `stop` leaves running: the announcements and the buffered progress. */
  close(): void {
    for (const sender of this.#senders.values()) sender.close()
    this.#shared.lanes.close()
  }

  async #adoptPending(name: ChannelName): Promise<void> {
    await this.#adopt(await this.#services.journal().deliveries.pending(name))
  }

  async #adopt(deliveries: readonly Delivery[]): Promise<void> {
    if (this.#isStopped) return
    const ours = deliveries.filter((delivery) => this.#senders.get(delivery.channel)?.isOurs(delivery))
    const byName = new Map(ours.map((delivery) => [nameOf(delivery), delivery]))
    await this.#services.ownership.adopt([...byName.keys()], (name) => {
      const delivery = byName.get(name)
      if (delivery && !this.#isStopped) this.#senders.get(delivery.channel)?.start(delivery)
    })
  }

  /** The old actor is stopped first, so that its cursor cannot overwrite the change. */
  async #change({ key, delivery }: Change): Promise<void> {
    const { deliveries } = this.#services.journal()
    const sender = this.#senders.get(key.channel)
    sender?.stop(key)
    try {
      await (delivery ? deliveries.put(delivery) : deliveries.remove(key))
    } catch (error) {
      this.#resumeLater(error)
      throw error
    } finally {
      // A recovery may have restarted the delivery during the write, from its old row.
      sender?.stop(key)
    }
    if (delivery) this.dispatch(delivery)
  }

  #resumeLater(error: unknown): void {
    if (this.#isStopped) return
    this.#logFault(error)
    this.#cancelRetry ??= this.#services.clock.after(RETRY_MS, () => {
      this.#cancelRetry = undefined
      this.resume()
    })
  }

  /** A fault of the journal hits every delivery, so it is logged only once for each round of retries. */
  #logFault(error: unknown): void {
    const { clock, log } = this.#services
    if (clock.elapsed() < this.#quietUntil) return
    this.#quietUntil = clock.elapsed() + RETRY_MS
    log.warn('a delivery was interrupted and will be retried', { error: describeError(error) })
  }
}
