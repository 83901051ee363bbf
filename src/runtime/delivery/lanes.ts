/**
 * Shares memory and the main thread between deliveries. Reading a task is what costs, so a few read at a time, and
 * lanes take turns. A lane whose receivers hang stops reading once it holds its share of bytes, and delays no other.
 */
import { addAbortListener } from 'node:events'
import type { Clock } from '../../common/clock.ts'

const READS_IN_ALL = 8
const READS_PER_LANE = 2
const BYTES_PER_LANE = 8 * 2 ** 20
/** A read that took this long keeps its place for as long again, so that one lane cannot fill the event loop. */
const SLOW_READ_MS = 5
const LONGEST_REST_MS = 100

export class Lane {
  /** How many deliveries are under way in the lane. */
  size = 0
  heldBytes = 0
  reads = 0
  readonly waiting = new Set<() => void>()
}

export class Lanes {
  readonly #clock: Clock
  /** One for the hub, and one for each caller that the settings name or once named. */
  readonly #byName = new Map<string, Lane>()
  /** Those with a reader waiting, in the order in which they are served. */
  readonly #turns = new Set<Lane>()
  readonly #rests = new Set<() => void>()
  #reads = 0
  #isClosed = false

  constructor(clock: Clock) {
    this.#clock = clock
  }

  of(name: string): Lane {
    const lane = this.#byName.get(name) ?? new Lane()
    this.#byName.set(name, lane)
    return lane
  }

  /** Counts bytes that a delivery has begun to hold or, if negative, has let go. */
  hold(lane: Lane, bytes: number): void {
    lane.heldBytes += bytes
    if (bytes < 0) this.#grant()
  }

  /** Runs `read` in the lane's turn. Aborting gives up the place in the line. */
  async inTurn<Result>(lane: Lane, signal: AbortSignal, read: () => Promise<Result>): Promise<Result> {
    await this.#enter(lane, signal)
    const startedAt = this.#clock.elapsed()
    try {
      signal.throwIfAborted()
      return await read()
    } finally {
      this.#leave(lane, this.#clock.elapsed() - startedAt)
    }
  }

  close(): void {
    this.#isClosed = true
    for (const cancel of this.#rests) cancel()
  }

  async #enter(lane: Lane, signal: AbortSignal): Promise<void> {
    const turn = Promise.withResolvers<void>()
    using _ = addAbortListener(signal, () => lane.waiting.delete(turn.resolve) && turn.reject(signal.reason))
    lane.waiting.add(turn.resolve)
    this.#turns.add(lane)
    this.#grant()
    await turn.promise
  }

  #leave(lane: Lane, tookMs: number): void {
    const free = () => {
      lane.reads--
      this.#reads--
      this.#grant()
    }
    if (tookMs < SLOW_READ_MS || this.#isClosed) return free()
    const cancel = this.#clock.after(Math.min(tookMs, LONGEST_REST_MS), () => {
      this.#rests.delete(cancel)
      free()
    })
    this.#rests.add(cancel)
  }

  #grant(): void {
    for (const lane of this.#turns) {
      if (this.#reads >= READS_IN_ALL) return
      if (lane.reads >= READS_PER_LANE || lane.heldBytes >= BYTES_PER_LANE) continue
      const [start] = lane.waiting
      this.#turns.delete(lane)
      if (!start) continue
      lane.waiting.delete(start)
      lane.reads++
      this.#reads++
      if (lane.waiting.size > 0) this.#turns.add(lane)
      start()
    }
  }
}
