/** A refused body counts against no limit, yet takes time to read. So a caller who keeps sending large ones is slowed. */
import type { Clock } from '../../../common/clock.ts'
import { LARGE_BYTES } from '../../../common/weigh.ts'
import { Schedule } from '../../../runtime/admission/schedule.ts'

/** Each 8 MB of refused bodies costs the sender a second, even on a quiet node. */
const REFUSED_BYTES_PER_MS = 8000
/** This much of that cost is forgiven, so that a mistake is refused at once. */
const FORGIVEN_MS = 5000

export class RefusedBodies {
  readonly #schedule: Schedule

  constructor(clock: Clock) {
    this.#schedule = new Schedule(clock, FORGIVEN_MS)
  }

  /** `bytes` is the most that the body can have. `read` rejects if the body is refused. */
  async readBody<Body>(principal: string, bytes: number, read: () => Promise<Body>): Promise<Body> {
    if (bytes < LARGE_BYTES) return read()
    await this.#schedule.wait(principal)
    try {
      return await read()
    } catch (error) {
      this.#schedule.postpone(principal, bytes / REFUSED_BYTES_PER_MS)
      throw error
    }
  }
}
