import { cutOff } from '../../../machines/membership.ts'
import type { Lease } from '../../journal/cluster.ts'
import type { Incarnation } from './incarnation.ts'

/** This replica's hold on the lease of one conversation or delivery, which lasts while anything here uses it. */
export class Claim {
  readonly incarnation: Incarnation
  users = 0
  readonly #subject: string
  readonly #nextEpoch: () => number
  #lease: Lease | undefined
  #acquiring: Promise<string> | undefined

  constructor(subject: string, incarnation: Incarnation, nextEpoch: () => number) {
    this.#subject = subject
    this.incarnation = incarnation
    this.#nextEpoch = nextEpoch
  }

  get lease(): Lease | undefined {
    return this.incarnation.isOver ? undefined : this.#lease
  }

  get isHeldOrAsked(): boolean {
    return (this.lease ?? this.#acquiring) !== undefined
  }

  /** Resolves to the replica that has the lease: this one, unless another had it already. */
  async acquire(): Promise<string> {
    const { incarnation } = this
    if (incarnation.isOver) throw cutOff()
    if (this.#lease) return incarnation.id
    this.#acquiring ??= incarnation.within(this.#acquire()).finally(() => (this.#acquiring = undefined))
    return this.#acquiring
  }

  async #acquire(): Promise<string> {
    const lease = { subject: this.#subject, holder: this.incarnation.id, epoch: this.#nextEpoch() }
    const holder = await this.incarnation.cluster.claim(lease)
    if (holder === lease.holder) this.#lease = lease
    return holder
  }
}

/**
 * This replica's claims. Each lease is released when its last user has gone. A claim belongs to the incarnation that
 * made it, so a lost subject is not claimed again until all work under the old lease has stopped.
 */
export class Claims {
  readonly #bySubject = new Map<string, Claim>()
  readonly #onReleased: () => void
  #epoch = 0

  constructor(onReleased: () => void) {
    this.#onReleased = onReleased
  }

  find(subject: string): Claim | undefined {
    return this.#bySubject.get(subject)
  }

  /** Each call must be matched by one of `leave`. */
  enter(subject: string, incarnation: Incarnation): Claim {
    const claim = this.find(subject) ?? new Claim(subject, incarnation, () => ++this.#epoch)
    this.#bySubject.set(subject, claim)
    claim.users++
    return claim
  }

  leave(subject: string): void {
    const claim = this.find(subject)
    if (!claim || --claim.users > 0) return
    this.#bySubject.delete(subject)
    // If the release fails, the lease is claimed again by the next request, or found by `releaseUnused`.
    if (claim.lease) claim.incarnation.cluster.release(claim.lease).then(this.#onReleased, () => {})
  }

  /** Calls `work` under the subject's lease, or `otherwise` with the replica that has it. */
  async under<Result>(
    subject: string,
    incarnation: Incarnation,
    work: () => Result | Promise<Result>,
    otherwise: (holder: string) => Result | Promise<Result>,
  ): Promise<Result> {
    const claim = this.enter(subject, incarnation)
    try {
      const holder = await claim.acquire()
      return await (claim.lease ? work() : otherwise(holder))
    } finally {
      this.leave(subject)
    }
  }

  /**
   * Releases the stored leases that name this replica but that nothing here uses. A draining replica would otherwise
   * keep them from the others. A claim that is made meanwhile has a new epoch, so it is not released by mistake.
   */
  async releaseUnused(stored: readonly Lease[], { id, cluster }: Incarnation): Promise<void> {
    const unused = stored.filter(({ subject, holder }) => holder === id && !this.find(subject)?.isHeldOrAsked)
    await Promise.all(unused.map((lease) => cluster.release(lease)))
  }
}
