/**
 * Counts, logs and slows requests that fail to authenticate. Only a refusal ever waits, so good callers who share an
 * address with a guesser notice nothing. The count is for the whole door, so changing address gains a guesser nothing.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '../../../../machines/vocabulary.ts'
import type { Log } from '../../../common/log.ts'

const PERIOD_MS = 60_000
/** This many failures in a period are refused without delay, and each is logged. */
const FREE_FAILURES = 10
const FIRST_DELAY_MS = 100
const MAX_DELAY_MS = 2000
/** A refusal that waits holds its request in memory. */
const MAX_WAITING = 256

export class AuthFailures {
  readonly #log: Log
  #total = 0
  #periodStart = -Infinity
  #inPeriod = 0
  #waiting = 0

  constructor(log: Log) {
    this.#log = log
  }

  get total(): number {
    return this.#total
  }

  /** Resolves when the refusal may be sent. `fields` say who failed and why, and never hold the token. */
  async note(fields: JsonObject): Promise<void> {
    const now = performance.now()
    if (now - this.#periodStart >= PERIOD_MS) {
      this.#periodStart = now
      this.#inPeriod = 0
    }
    this.#total++
    const inLastMinute = ++this.#inPeriod
    const excess = inLastMinute - FREE_FAILURES
    // A flood must not fill the log, so the entries thin out as it goes on.
    if (excess <= 0 || Number.isInteger(Math.log2(inLastMinute))) {
      this.#log.warn('a request failed to authenticate', { ...fields, inLastMinute })
    }
    if (excess <= 0 || this.#waiting >= MAX_WAITING) return
    this.#waiting++
    await sleep(Math.min(FIRST_DELAY_MS * 2 ** (excess - 1), MAX_DELAY_MS), undefined, { ref: false })
    this.#waiting--
  }
}
