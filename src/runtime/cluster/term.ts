import { nanoid } from 'nanoid'
import { Refusal } from '../../../machines/refusal.ts'
import type { Clock } from '../../common/clock.ts'
import type { ClusterStore } from '../../journal/cluster.ts'

/** The rest of the lease is the time that agents have to stop, before another replica may take over. */
const TRUSTED_SHARE = 0.8

export const cutOff = () =>
  new Refusal('unavailable', 'the node cannot take work: it could not renew its leases in PostgreSQL')

/** One unbroken membership of the cluster. All the leases that were claimed in it end with it. */
export class Term {
  readonly id = nanoid()
  readonly cluster: ClusterStore
  readonly #clock: Clock
  readonly #leaseMs: number
  readonly #listeners = new Set<() => void>()
  #cancelDeadline: (() => void) | undefined
  #isOver = false

  static async begin(cluster: ClusterStore, clock: Clock, leaseMs: number): Promise<Term> {
    const term = new Term(cluster, clock, leaseMs)
    const askedAt = clock.elapsed()
    await cluster.join(term.id, leaseMs)
    term.#trustFrom(askedAt)
    return term
  }

  private constructor(cluster: ClusterStore, clock: Clock, leaseMs: number) {
    this.cluster = cluster
    this.#clock = clock
    this.#leaseMs = leaseMs
  }

  get isOver(): boolean {
    return this.#isOver
  }

  async renew(): Promise<void> {
    const askedAt = this.#clock.elapsed()
    if (await this.cluster.renew(this.id, this.#leaseMs)) this.#trustFrom(askedAt)
    else this.end()
  }

  /** Returns the function that withdraws the listener, which is never called before that is returned. */
  onEnd(listener: () => void): () => void {
    const entry = () => this.#listeners.delete(entry) && listener()
    this.#listeners.add(entry)
    if (this.#isOver) queueMicrotask(entry)
    return () => this.#listeners.delete(entry)
  }

  /** Stops waiting when the term ends, so that a database that hangs cannot keep an agent running. */
  within<Result>(work: Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const withdraw = this.onEnd(() => reject(cutOff()))
      void work.then(resolve, reject).finally(withdraw)
    })
  }

  end(): void {
    this.#isOver = true
    this.#cancelDeadline?.()
    for (const listener of this.#listeners) listener()
  }

  /** Counted from before the database was asked, so the two clocks need not agree on the time. */
  #trustFrom(askedAt: number): void {
    if (this.#isOver) return
    this.#cancelDeadline?.()
    const leftMs = askedAt + this.#leaseMs * TRUSTED_SHARE - this.#clock.elapsed()
    this.#cancelDeadline = this.#clock.after(Math.max(leftMs, 0), () => this.end())
  }
}
