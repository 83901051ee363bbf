/** Limits each caller's concurrent posts, so that its hanging receivers cannot use up the other callers' sockets. */
import { addAbortListener } from 'node:events'

export const MAX_POSTS_PER_CALLER = 64

export class PostLimit {
  /** Each caller's posts, oldest first. The first `MAX_POSTS_PER_CALLER` have been told to start. */
  readonly #lines = new Map<string, Set<() => void>>()

  /** Runs `post` when its turn comes, in arrival order. Aborting `signal` removes it from the queue. */
  async inTurn<Result>(callerId: string, signal: AbortSignal, post: () => Promise<Result>): Promise<Result> {
    const { promise: turn, resolve: start } = Promise.withResolvers<void>()
    const line = (this.#lines.get(callerId) ?? new Set()).add(start)
    this.#lines.set(callerId, line)
    using _ = addAbortListener(signal, () => start())
    try {
      if (line.size > MAX_POSTS_PER_CALLER) await turn
      signal.throwIfAborted()
      return await post()
    } finally {
      line.delete(start)
      const [next] = line.values().drop(MAX_POSTS_PER_CALLER - 1)
      next?.()
      if (line.size === 0) this.#lines.delete(callerId)
    }
  }
}
