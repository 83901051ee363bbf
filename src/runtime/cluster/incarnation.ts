import { cutOff } from '../../../machines/membership.ts'
import type { ClusterStore } from '../../journal/cluster.ts'

/**
 * One period of a replica's membership, from joining until its lease lapses or it leaves. Work refers to the
 * incarnation in which it began, so it cannot go on by mistake under the leases of a later one.
 */
export class Incarnation {
  readonly id: string
  readonly cluster: ClusterStore
  /** Each loaded conversation has a listener here. An `AbortSignal` would search all of them to add one more. */
  #listeners: Set<() => void> | undefined = new Set()

  constructor(id: string, cluster: ClusterStore) {
    this.id = id
    this.cluster = cluster
  }

  get isOver(): boolean {
    return !this.#listeners
  }

  /** Calls `listener` when the incarnation ends, and never synchronously. Returns the function that removes it. */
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
