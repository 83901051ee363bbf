/**
 * A message that has been stored must get its reply, even if its caller's share of memory has no room for it.
 * Such replies go out one at a time for each caller, so a caller is never more than one reply over its share.
 */
import { KeyedQueue } from '../../../common/keyed-queue.ts'

export interface Overdraft {
  /** Resolves once the caller's earlier overdrafts have ended. */
  readonly granted: Promise<void>
  end(): void
}

export class Overdrafts {
  readonly #queue = new KeyedQueue()

  request(principal: string): Overdraft {
    const granted = Promise.withResolvers<void>()
    const ended = Promise.withResolvers<void>()
    void this.#queue.run(principal, () => {
      granted.resolve()
      return ended.promise
    })
    return { granted: granted.promise, end: ended.resolve }
  }
}
