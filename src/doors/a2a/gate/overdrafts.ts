/**
 * A message that has been stored must get its reply, even if its caller's share of memory has no room for it.
 * Such replies go out one at a time for each caller, so a caller is never more than one reply over its share.
 */
import pLimit, { type LimitFunction } from 'p-limit'

export interface Overdraft {
  /** Resolves once the caller's earlier overdrafts have ended. */
  readonly granted: Promise<void>
  end(): void
}

export class Overdrafts {
  readonly #queues = new Map<string, LimitFunction>()

  request(principal: string): Overdraft {
    const queue = this.#queues.get(principal) ?? pLimit(1)
    this.#queues.set(principal, queue)
    const granted = Promise.withResolvers<void>()
    const ended = Promise.withResolvers<void>()
    void queue(async () => {
      granted.resolve()
      await ended.promise
      if (queue.pendingCount === 0) this.#queues.delete(principal)
    })
    return { granted: granted.promise, end: ended.resolve }
  }
}
