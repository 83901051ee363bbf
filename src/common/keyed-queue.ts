import pLimit, { type LimitFunction } from 'p-limit'

/** Runs jobs one at a time for each key, in arrival order. A key with no job takes no memory. */
export class KeyedQueue {
  readonly #queues = new Map<string, { readonly limit: LimitFunction; jobs: number }>()

  async run<Result>(key: string, job: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(key) ?? { limit: pLimit(1), jobs: 0 }
    this.#queues.set(key, queue)
    queue.jobs++
    try {
      return await queue.limit(job)
    } finally {
      if (--queue.jobs === 0) this.#queues.delete(key)
    }
  }

  /** Resolves once every job that is queued now has ended, whether or not it failed. */
  async settled(): Promise<void> {
    await Promise.all([...this.#queues.values()].map(({ limit }) => limit(() => {})))
  }
}
