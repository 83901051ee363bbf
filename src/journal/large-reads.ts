/**
 * Reading a large task blocks the event loop, and holds several copies of the task in memory. So each caller's large
 * reads run one at a time, with a turn of the loop before each. However many it asks for, others wait for only one.
 */
import { setImmediate } from 'node:timers/promises'
import { principalOfOwner } from '../../machines/vocabulary.ts'
import { KeyedQueue } from '../common/keyed-queue.ts'
import { LARGE_BYTES } from '../common/weigh.ts'

export class LargeReads {
  readonly #byPrincipal = new KeyedQueue()

  /** A small read never waits. */
  async pace<Result>(owner: string, storedBytes: number, read: () => Promise<Result>): Promise<Result> {
    if (storedBytes < LARGE_BYTES) return read()
    return this.#byPrincipal.run(principalOfOwner(owner), async () => {
      await setImmediate()
      return read()
    })
  }
}
