import { sleep, type Clock } from '../../common/clock.ts'

const LONGEST_DELAY_MS = 5000

/** When each principal may next go ahead. */
export class Schedule {
  readonly #clock: Clock
  readonly #forgivenMs: number
  readonly #nextAt = new Map<string, number>()

  /** A principal that has been quiet may be postponed by `forgivenMs` before it has to wait. */
  constructor(clock: Clock, forgivenMs = 0) {
    this.#clock = clock
    this.#forgivenMs = forgivenMs
  }

  /** Waits behind the principal's earlier bookings, and keeps its later ones back by `ms`. */
  book(principal: string, ms: number): Promise<void> {
    const turn = this.wait(principal)
    this.postpone(principal, ms)
    return turn
  }

  async wait(principal: string): Promise<void> {
    const delayMs = (this.#nextAt.get(principal) ?? -Infinity) - this.#clock.elapsed()
    if (delayMs > 0) await sleep(this.#clock, delayMs)
  }

  postpone(principal: string, byMs: number): void {
    const now = this.#clock.elapsed()
    const earliest = now - this.#forgivenMs
    for (const [other, at] of this.#nextAt) if (at < earliest) this.#nextAt.delete(other)
    const from = this.#nextAt.get(principal) ?? earliest
    this.#nextAt.set(principal, Math.min(from + byMs, now + LONGEST_DELAY_MS))
  }
}
