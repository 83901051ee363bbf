import type { Delivery, DeliveryKey } from '../journal/journal.ts'
import { describeError } from './errors.ts'
import type { Services } from './services.ts'

const RETRY_MS = 1000

/**
 * Sends a task's facts from `delivery.sentSeq` on, stores its progress with `deliveries.update`, and
 * resolves when it is done or `signal` aborts. If it throws, it is called again from what was stored.
 */
export type Carrier = (delivery: Delivery, signal: AbortSignal) => Promise<void>

/** Keeps exactly one carrier at work on each delivery that is not done, across faults and restarts. */
export class Courier {
  readonly #services: Services
  readonly #carriers = new Map<Delivery['channel'], Carrier>()
  readonly #underWay = new Map<string, AbortController>()
  #cancelRetry: (() => void) | undefined

  constructor(services: Services) {
    this.#services = services
  }

  /** To be called before the runtime starts. */
  serve(channel: Delivery['channel'], carrier: Carrier): void {
    this.#carriers.set(channel, carrier)
  }

  /** Stores a delivery for a task that exists, in place of any with the same key. */
  async order(delivery: Delivery): Promise<void> {
    await this.#replace(delivery, () => this.#services.journal().deliveries.put(delivery))
  }

  async withdraw(key: DeliveryKey): Promise<void> {
    await this.#replace(key, () => this.#services.journal().deliveries.remove(key))
  }

  /** Starts on a stored delivery, unless it is under way. */
  dispatch(key: DeliveryKey): void {
    const carrier = this.#carriers.get(key.channel)
    if (carrier && !this.#underWay.has(nameOf(key))) void this.#carry(key, carrier)
  }

  /** Starts on every stored delivery that is not done. */
  resume(): void {
    for (const channel of this.#carriers.keys()) {
      this.#dispatchPending(channel).catch((error: unknown) => this.#retryLater(error))
    }
  }

  stop(): void {
    this.#carriers.clear()
    this.#cancelRetry?.()
    for (const work of this.#underWay.values()) work.abort()
  }

  async #dispatchPending(channel: Delivery['channel']): Promise<void> {
    for (const delivery of await this.#services.journal().deliveries.pending(channel)) this.dispatch(delivery)
  }

  /** The old carrier is stopped first, so that its progress cannot overwrite the change. */
  async #replace(key: DeliveryKey, change: () => Promise<void>): Promise<void> {
    const abort = () => {
      this.#underWay.get(nameOf(key))?.abort()
      this.#underWay.delete(nameOf(key))
    }
    abort()
    try {
      await change()
    } finally {
      abort()
      this.dispatch(key)
    }
  }

  async #carry(key: DeliveryKey, carrier: Carrier): Promise<void> {
    const work = new AbortController()
    this.#underWay.set(nameOf(key), work)
    try {
      // Read afresh: an earlier carrier may have got further since the caller looked.
      const stored = await this.#services.journal().deliveries.ofTask(key.channel, key.taskId)
      const delivery = stored.find(({ id, done }) => id === key.id && !done)
      if (delivery && !work.signal.aborted) await carrier(delivery, work.signal)
    } catch (error) {
      if (!work.signal.aborted) this.#retryLater(error)
    } finally {
      if (this.#underWay.get(nameOf(key)) === work) this.#underWay.delete(nameOf(key))
    }
  }

  #retryLater(error: unknown): void {
    if (this.#carriers.size === 0 || this.#cancelRetry) return
    this.#services.log.warn('a delivery was interrupted and will be retried', { error: describeError(error) })
    this.#cancelRetry = this.#services.clock.after(RETRY_MS, () => {
      this.#cancelRetry = undefined
      this.resume()
    })
  }
}

function nameOf({ channel, taskId, id }: DeliveryKey): string {
  return `${channel} ${taskId} ${id}`
}
