/** Requests that have no token, or that the gate turns away, are cheap. A flood of them still fills the event loop. */
import type { Pacing } from '../../../runtime/admission/pacing.ts'

/** Such a request counts against nobody's share of memory, so only this many are kept waiting. */
const MAX_WAITING = 1024

export class Unadmitted {
  readonly #pacing: Pacing
  #waiting = 0

  constructor(pacing: Pacing) {
    this.#pacing = pacing
  }

  /** Resolves when the request may be answered. Requests with the same `source` share one pace. */
  async pace(source: string): Promise<void> {
    if (this.#waiting >= MAX_WAITING) return
    this.#waiting++
    await this.#pacing.paceQuery(source)
    this.#waiting--
  }
}
