import { describeError } from '../../common/errors.ts'
import { nameOf } from '../../journal/deliveries.ts'
import type { Delivery, DeliveryKey } from '../../journal/journal.ts'
import type { Serve } from '../cluster/ownership.ts'
import type { Services } from '../services.ts'

const RETRY_MS = 1000

/**
 * Sends a task's facts from `delivery.sentSeq` on, stores its progress with `deliveries.update`, and
 * resolves when it is done or `signal` aborts. If it throws, it is called again from what was stored.
 */
export type Carrier = (delivery: Delivery, signal: AbortSignal) => Promise<void>

interface Channel {
  readonly carrier: Carrier
  readonly isOurs: (key: DeliveryKey) => boolean
}

/** Without a `delivery`, the one with this key is removed. */
interface Change {
  readonly key: DeliveryKey
  readonly delivery?: Delivery
}

/** Keeps exactly one carrier at work on each delivery that is not done, across faults, restarts and replicas. */
export class Courier {
  readonly #services: Services
  readonly #channels = new Map<Delivery['channel'], Channel>()
  readonly #underWay = new Map<string, AbortController>()
  readonly #askSender: Serve<string, Change, void>
  #cancelRetry: (() => void) | undefined

  constructor(services: Services) {
    this.#services = services
    this.#askSender = services.ownership.route('delivery', (name, change: Change) =>
      this.#change(name, change),
    )
  }

  /** To be called before the runtime starts. `isOurs` picks the deliveries that this node can send. */
  serve(channel: Delivery['channel'], carrier: Carrier, isOurs: Channel['isOurs'] = () => true): void {
    this.#channels.set(channel, { carrier, isOurs })
  }

  /** Stores a delivery for a task that exists, in place of any with the same key. */
  order(delivery: Delivery): Promise<void> {
    return this.#askSender(nameOf(delivery), { key: delivery, delivery })
  }

  withdraw(key: DeliveryKey): Promise<void> {
    return this.#askSender(nameOf(key), { key })
  }

  /** Starts on a stored delivery, unless it is under way here or on another replica. */
  dispatch(key: DeliveryKey): void {
    this.#adopt([key]).catch((error: unknown) => this.#retryLater(error))
  }

  /** Starts on every stored delivery that is not done. */
  resume(): void {
    for (const channel of this.#channels.keys()) {
      this.#dispatchPending(channel).catch((error: unknown) => this.#retryLater(error))
    }
  }

  stop(): void {
    this.#channels.clear()
    this.#cancelRetry?.()
    for (const work of this.#underWay.values()) work.abort()
  }

  async #dispatchPending(channel: Delivery['channel']): Promise<void> {
    await this.#adopt(await this.#services.journal().deliveries.pending(channel))
  }

  async #adopt(keys: readonly DeliveryKey[]): Promise<void> {
    const ours = keys.filter((key) => this.#channels.get(key.channel)?.isOurs(key))
    const byName = new Map(ours.map((key) => [nameOf(key), key]))
    await this.#services.ownership.adopt([...byName.keys()], (name) => {
      const key = byName.get(name)
      const channel = key && this.#channels.get(key.channel)
      if (channel && !this.#underWay.has(name)) void this.#carry(key, channel.carrier)
    })
  }

  /** The old carrier is stopped first, so that its progress cannot overwrite the change. */
  async #change(name: string, { key, delivery }: Change): Promise<void> {
    const { deliveries } = this.#services.journal()
    const abort = () => {
      this.#underWay.get(name)?.abort()
      this.#underWay.delete(name)
    }
    abort()
    try {
      await (delivery ? deliveries.put(delivery) : deliveries.remove(key))
    } finally {
      abort()
      this.dispatch(key)
    }
  }

  async #carry(key: DeliveryKey, carrier: Carrier): Promise<void> {
    const work = new AbortController()
    let release: (() => void) | undefined
    this.#underWay.set(nameOf(key), work)
    try {
      release = this.#services.ownership.keep(nameOf(key), () => work.abort())
      // Read afresh: an earlier carrier may have got further since the caller looked.
      const stored = await this.#services.journal().deliveries.ofTask(key.channel, key.taskId)
      const delivery = stored.find(({ id, done }) => id === key.id && !done)
      if (delivery && !work.signal.aborted) await carrier(delivery, work.signal)
    } catch (error) {
      if (!work.signal.aborted) this.#retryLater(error)
    } finally {
      release?.()
      if (this.#underWay.get(nameOf(key)) === work) this.#underWay.delete(nameOf(key))
    }
  }

  #retryLater(error: unknown): void {
    if (this.#channels.size === 0 || this.#cancelRetry) return
    this.#services.log.warn('a delivery was interrupted and will be retried', { error: describeError(error) })
    this.#cancelRetry = this.#services.clock.after(RETRY_MS, () => {
      this.#cancelRetry = undefined
      this.resume()
    })
  }
}
