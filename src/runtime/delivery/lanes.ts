/**
 * Shares memory and the main thread between deliveries. A lane is a group of deliveries: one caller's webhooks, or the
 * hub's reports. Reading a task is the costly part, so a few deliveries read at a time, and lanes take turns. A lane
 * whose receivers hang stops reading once it holds its share of bytes, and delays no other.
 */
import { addAbortListener } from 'node:events'
import type { Clock } from '../../common/clock.ts'
import { HEAP_SHARES } from '../admission/heap.ts'

const READS_IN_ALL = 8
const READS_PER_LANE = 2
const BYTES_IN_ALL = HEAP_SHARES.deliveryMessages
const BYTES_PER_LANE = BYTES_IN_ALL / 12
/** Once all lanes together hold this much, only lanes that hold nothing may read. */
const CROWDED_BYTES = BYTES_IN_ALL / 3
/** After a read that took this long, its lane rests for as long again, so that one lane cannot fill the event loop. */
const SLOW_READ_MS = 5
const LONGEST_REST_MS = 100

export interface Lane {
  readonly name: string
  /** How many deliveries are under way in the lane. */
  size: number
  heldBytes: number
  reads: number
  readonly waiting: Set<() => void>
}

export class Lanes {
  readonly #clock: Clock
  readonly #byName = new Map<string, Lane>()
  /** The lanes that have a reader waiting, in the order in which they are served. */
  readonly #turns = new Set<Lane>()
  readonly #rests = new Set<() => void>()
  #reads = 0
  #heldBytes = 0
  #isClosed = false

  constructor(clock: Clock) {
    this.#clock = clock
  }

  sizeOf(name: string): number {
    return this.#byName.get(name)?.size ?? 0
  }

  /** Each call must be matched by one of `leave`. */
  join(name: string): Lane {
    const lane = this.#byName.get(name) ?? { name, size: 0, heldBytes: 0, reads: 0, waiting: new Set() }
    this.#byName.set(name, lane)
    lane.size++
    return lane
  }

  leave(lane: Lane): void {
    if (--lane.size > 0) return
    this.#byName.delete(lane.name)
    this.#turns.delete(lane)
  }

  /** Counts bytes that a delivery has begun to hold or, if negative, has let go. */
  hold(lane: Lane, bytes: number): void {
    lane.heldBytes += bytes
    this.#heldBytes += bytes
    if (bytes < 0) this.#grant()
  }

  /** Runs `read` in the lane's turn. Aborting gives up the place in the line. */
  async inTurn<Result>(lane: Lane, signal: AbortSignal, read: () => Promise<Result>): Promise<Result> {
    await this.#startRead(lane, signal)
    const startedAt = this.#clock.elapsed()
    try {
      signal.throwIfAborted()
      return await read()
    } finally {
      this.#endRead(lane, this.#clock.elapsed() - startedAt)
    }
  }

  close(): void {
    this.#isClosed = true
    for (const cancel of this.#rests) cancel()
  }

  async #startRead(lane: Lane, signal: AbortSignal): Promise<void> {
    const turn = Promise.withResolvers<void>()
    using _ = addAbortListener(signal, () => lane.waiting.delete(turn.resolve) && turn.reject(signal.reason))
    lane.waiting.add(turn.resolve)
    this.#turns.add(lane)
    this.#grant()
    await turn.promise
  }

  #endRead(lane: Lane, tookMs: number): void {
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
    if (this.#heldBytes >= BYTES_IN_ALL) return
    const bytesPerLane = this.#heldBytes < CROWDED_BYTES ? BYTES_PER_LANE : 1
    for (const lane of this.#turns) {
      if (this.#reads >= READS_IN_ALL) return
      if (lane.reads >= READS_PER_LANE || lane.heldBytes >= bytesPerLane) continue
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
