/**
 * A refused body is charged to no limit, yet receiving it takes the event loop. So a caller who keeps sending large
 * bodies that are refused has its next ones read later, and cannot take the node's time from other callers.
 */
import type { Clock } from '../../../common/clock.ts'

/** Receiving less than this takes about a millisecond. */
const LARGE_BYTES = 256 * 1024
/** Each refused 8 MB costs its sender a second. */
const REFUSED_BYTES_PER_MS = 8000
/** This much of that cost is forgiven, so that a mistake is refused at once. It is also the longest delay. */
const ALLOWANCE_MS = 5000

export class RefusedBodies {
  readonly #clock: Clock
  /** When each principal's large bodies are read again, on the clock that never jumps. */
  readonly #readableAt = new Map<string, number>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** `bytes` is the most that the body can have. `read` rejects if the body is refused. */
  async pace<Body>(principal: string, bytes: number, read: () => Promise<Body>): Promise<Body> {
    if (bytes < LARGE_BYTES) return read()
    const delayMs = (this.#readableAt.get(principal) ?? -Infinity) - this.#clock.elapsed()
    if (delayMs > 0) await new Promise<void>((resume) => this.#clock.after(delayMs, resume))
    try {
      return await read()
    } catch (error) {
      this.#charge(principal, bytes)
      throw error
    }
  }

  #charge(principal: string, bytes: number): void {
    const now = this.#clock.elapsed()
    const forgiven = now - ALLOWANCE_MS
    for (const [other, at] of this.#readableAt) if (at < forgiven) this.#readableAt.delete(other)
    const from = this.#readableAt.get(principal) ?? forgiven
    this.#readableAt.set(principal, Math.min(from + bytes / REFUSED_BYTES_PER_MS, now + ALLOWANCE_MS))
  }
}
