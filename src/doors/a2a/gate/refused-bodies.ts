/**
 * Parsing or encoding megabytes blocks the event loop that all callers share. So each caller's large transfers are
 * spaced out, which leaves the other callers the time between them.
 */
import type { Clock } from '../../../common/clock.ts'

/** Copying less than this takes about a millisecond. */
const LARGE_BYTES = 256 * 1024
/** While other callers are active, one caller gets 8 MB every half second. */
const SHARED_BYTES_PER_MS = 16_000
/** A caller counts as active for this long after its latest request. */
const ACTIVE_MS = 5000
/** A refused body counts against no limit, so each 8 MB of them costs the sender a second, even on a quiet node. */
const REFUSED_BYTES_PER_MS = 8000
/** This much of that cost is forgiven, so that a mistake is refused at once. */
const FORGIVEN_MS = 5000
const LONGEST_DELAY_MS = 5000

export class LargeTransfers {
  readonly #clock: Clock
  readonly #transfers: Schedule
  readonly #refusals: Schedule
  #latest = { principal: '', at: -Infinity }
  /** When the latest request came from any caller other than the one of `#latest`. */
  #otherAt = -Infinity

  constructor(clock: Clock) {
    this.#clock = clock
    this.#transfers = new Schedule(clock, 0)
    this.#refusals = new Schedule(clock, FORGIVEN_MS)
  }

  noteRequest(principal: string): void {
    if (principal !== this.#latest.principal) this.#otherAt = this.#latest.at
    this.#latest = { principal, at: this.#clock.elapsed() }
  }

  /** Resolves when the caller may have this many bytes parsed or encoded. A caller who is alone never waits. */
  async pace(principal: string, bytes: number): Promise<void> {
    if (bytes < LARGE_BYTES) return
    const otherAt = principal === this.#latest.principal ? this.#otherAt : this.#latest.at
    if (this.#clock.elapsed() - otherAt > ACTIVE_MS) return
    const turn = this.#transfers.turnOf(principal)
    this.#transfers.postpone(principal, bytes / SHARED_BYTES_PER_MS)
    await turn
  }

  /** `bytes` is the most that the body can have. `read` rejects if the body is refused. */
  async readBody<Body>(principal: string, bytes: number, read: () => Promise<Body>): Promise<Body> {
    if (bytes < LARGE_BYTES) return read()
    await this.#refusals.turnOf(principal)
    try {
      return await read()
    } catch (error) {
      this.#refusals.postpone(principal, bytes / REFUSED_BYTES_PER_MS)
      throw error
    }
  }
}

/** When each principal's next turn comes. */
class Schedule {
  readonly #clock: Clock
  readonly #forgivenMs: number
  readonly #nextAt = new Map<string, number>()

  constructor(clock: Clock, forgivenMs: number) {
    this.#clock = clock
    this.#forgivenMs = forgivenMs
  }

  async turnOf(principal: string): Promise<void> {
    const delayMs = (this.#nextAt.get(principal) ?? -Infinity) - this.#clock.elapsed()
    if (delayMs > 0) await new Promise<void>((resume) => this.#clock.after(delayMs, resume))
  }

  postpone(principal: string, byMs: number): void {
    const now = this.#clock.elapsed()
    const earliest = now - this.#forgivenMs
    for (const [other, at] of this.#nextAt) if (at < earliest) this.#nextAt.delete(other)
    const from = this.#nextAt.get(principal) ?? earliest
    this.#nextAt.set(principal, Math.min(from + byMs, now + LONGEST_DELAY_MS))
  }
}
