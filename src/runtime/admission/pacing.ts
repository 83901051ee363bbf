/**
 * All callers share one event loop, which megabytes to parse or edit would block, and a flood of queries would fill. So
 * each caller's heavy use is spaced out, which leaves the others the time in between. A caller who is alone never waits.
 */
import { sleep, type Clock } from '../../common/clock.ts'
import { loopLoad } from '../../common/loop-load.ts'
import { LARGE_BYTES } from '../../common/weigh.ts'
import { Schedule } from './schedule.ts'

/** While other callers are active, one caller gets 8 MB every half second. */
const SHARED_BYTES_PER_MS = 16_000
/** A pass over 8 MB takes about a tenth of a second, and the rest after it is as long. */
const RESTED_BYTES_PER_MS = 80_000
/** On a busy node, one caller gets 500 queries a second, after a burst of 100. */
const QUERY_MS = 2
const QUERY_BURST_MS = 200
const BUSY_LOAD = 0.5
/** A caller counts as active for this long after its latest request. */
const ACTIVE_MS = 5000

export class Pacing {
  readonly #clock: Clock
  readonly #load: () => number
  readonly #bytes: Schedule
  readonly #queries: Schedule
  #latest = { principal: '', at: -Infinity }
  /** When the latest request came from any caller other than the one of `#latest`. */
  #otherAt = -Infinity

  constructor(clock: Clock, load = loopLoad) {
    this.#clock = clock
    this.#load = load
    this.#bytes = new Schedule(clock)
    this.#queries = new Schedule(clock, QUERY_BURST_MS)
  }

  noteRequest(principal: string): void {
    if (principal !== this.#latest.principal) this.#otherAt = this.#latest.at
    this.#latest = { principal, at: this.#clock.elapsed() }
  }

  /** Charges the caller for work on this many bytes, and resolves once its earlier work has been paid for. */
  async pace(principal: string, bytes: number): Promise<void> {
    if (bytes < LARGE_BYTES || !this.#hasCompany(principal)) return
    await this.#bytes.book(principal, bytes / SHARED_BYTES_PER_MS)
  }

  /** Resolves when the caller's next query may run. New messages need no such pacing, since their tasks wait for slots. */
  async paceQuery(principal: string): Promise<void> {
    if (this.#hasCompany(principal) && this.#load() > BUSY_LOAD) await this.#queries.book(principal, QUERY_MS)
  }

  /** Pauses between two passes over one message, so that a task which the first held up can finish before the second. */
  async rest(principal: string, bytes: number): Promise<void> {
    if (bytes < LARGE_BYTES || !this.#hasCompany(principal)) return
    await sleep(this.#clock, bytes / RESTED_BYTES_PER_MS)
  }

  #hasCompany(principal: string): boolean {
    const otherAt = principal === this.#latest.principal ? this.#otherAt : this.#latest.at
    return this.#clock.elapsed() - otherAt <= ACTIVE_MS
  }
}
