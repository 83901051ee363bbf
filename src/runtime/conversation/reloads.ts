import { delayAfter } from '../../../machines/backoff.ts'
import type { ConversationKey } from '../../../machines/ids.ts'
import type { Clock } from '../../common/clock.ts'

const BACKOFF = { firstMs: 1000, longestMs: 600_000 }

interface Fault {
  /** The conversation's version at the fault. Another fault at the same version means that it has made no progress. */
  readonly version: number
  readonly repeats: number
  /** When the conversation may be loaded again, by `Clock.elapsed`. */
  readonly dueAt: number
}

/**
 * Schedules the next load of each conversation that a fault has unloaded. One that keeps failing is tried ever less
 * often.
 */
export class Reloads {
  readonly #clock: Clock
  readonly #onDue: () => void
  readonly #faults = new Map<ConversationKey, Fault>()
  #timer: { readonly dueAt: number; readonly cancel: () => void } | undefined

  constructor(clock: Clock, onDue: () => void) {
    this.#clock = clock
    this.#onDue = onDue
  }

  noteFault(key: ConversationKey, version: number): void {
    const last = this.#faults.get(key)
    const repeats = last?.version === version ? last.repeats + 1 : 0
    const dueAt = this.#clock.elapsed() + delayAfter(repeats, BACKOFF)
    this.#faults.set(key, { version, repeats, dueAt })
    this.#wakeAt(dueAt)
  }

  forget(key: ConversationKey): void {
    this.#faults.delete(key)
  }

  /** Takes all the conversations that have unfinished work, and returns those that are not waiting out a fault. */
  due(keys: readonly ConversationKey[]): ConversationKey[] {
    const now = this.#clock.elapsed()
    const open = new Set(keys)
    for (const [key, { dueAt }] of this.#faults) {
      if (dueAt > now) this.#wakeAt(dueAt)
      else if (!open.has(key)) this.#faults.delete(key)
    }
    return keys.filter((key) => (this.#faults.get(key)?.dueAt ?? now) <= now)
  }

  stop(): void {
    this.#timer?.cancel()
  }

  /** One timer serves all the conversations, so that an outage ends in one search of the journal, not one for each. */
  #wakeAt(dueAt: number): void {
    if (this.#timer && this.#timer.dueAt <= dueAt) return
    this.#timer?.cancel()
    const cancel = this.#clock.after(dueAt - this.#clock.elapsed(), () => {
      this.#timer = undefined
      this.#onDue()
    })
    this.#timer = { dueAt, cancel }
  }
}
