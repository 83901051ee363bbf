import { cutOff } from '../../../machines/membership.ts'
import type { ClusterStore } from '../../journal/cluster.ts'

/**
 * A replica under one id, from its joining until the membership machine ends it. Work that began in an
 * incarnation refers to it, and so cannot slip into the next, whose leases are other ones.
 */
export class Incarnation {
  readonly id: string
  readonly cluster: ClusterStore
  /** Not an `AbortSignal`, which searches all its listeners to add one: each loaded conversation has one here. */
  #listeners: Set<() => void> | undefined = new Set()

  constructor(id: string, cluster: ClusterStore) {
    this.id = id
    this.cluster = cluster
  }

  get isOver(): boolean {
    return !this.#listeners
  }

  /** Returns the function that withdraws the listener, which is never called before that is returned. */
  onEnd(listener: () => void): () => void {
    const listeners = this.#listeners ?? new Set()
    const entry = () => listeners.delete(entry) && listener()
    listeners.add(entry)
    if (this.isOver) queueMicrotask(entry)
    return () => listeners.delete(entry)
  }

  /** Stops waiting when the incarnation ends, so that a database that hangs cannot keep an agent running. */
  within<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const withdraw = this.onEnd(() => reject(cutOff()))
      void work.then(resolve, reject).finally(withdraw)
    })
  }

  end(): void {
    const listeners = this.#listeners ?? []
    this.#listeners = undefined
    for (const listener of listeners) listener()
  }
}
