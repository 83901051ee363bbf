import type { Lease } from '../../journal/cluster.ts'
import { cutOff, type Term } from './term.ts'

/** One subject, for as long as anything on this replica has a use for it. */
export class Holding {
  readonly term: Term
  users = 0
  readonly #subject: string
  readonly #nextEpoch: () => number
  #lease: Lease | undefined
  #claiming: Promise<string> | undefined

  constructor(subject: string, term: Term, nextEpoch: () => number) {
    this.#subject = subject
    this.term = term
    this.#nextEpoch = nextEpoch
  }

  get lease(): Lease | undefined {
    return this.term.isOver ? undefined : this.#lease
  }

  /** Resolves to the replica that has the lease: this one, unless another had it already. */
  async claim(): Promise<string> {
    if (this.term.isOver) throw cutOff()
    if (this.#lease) return this.term.id
    this.#claiming ??= this.term.within(this.#claim()).finally(() => (this.#claiming = undefined))
    return this.#claiming
  }

  /** A lease that stays behind does no harm: requests for it come here, and it is claimed again. */
  release(): void {
    if (this.lease) this.term.cluster.release(this.lease).catch(() => {})
  }

  async #claim(): Promise<string> {
    const lease = { subject: this.#subject, holder: this.term.id, epoch: this.#nextEpoch() }
    const holder = await this.term.cluster.claim(lease)
    if (holder === lease.holder) this.#lease = lease
    return holder
  }
}

/**
 * Releases each lease when its last user has gone. A holding stays with the term that it began in, so a
 * subject that was lost is not claimed again until all that worked under the old lease has stopped.
 */
export class Holdings {
  readonly #bySubject = new Map<string, Holding>()
  #epoch = 0

  find(subject: string): Holding | undefined {
    return this.#bySubject.get(subject)
  }

  /** Each call must be matched by one of `leave`. */
  enter(subject: string, term: Term): Holding {
    const holding = this.#bySubject.get(subject) ?? new Holding(subject, term, () => ++this.#epoch)
    this.#bySubject.set(subject, holding)
    holding.users++
    return holding
  }

  leave(subject: string): void {
    const holding = this.#bySubject.get(subject)
    if (!holding || --holding.users > 0) return
    this.#bySubject.delete(subject)
    holding.release()
  }

  /** Calls `work` under the subject's lease, or `otherwise` with the replica that has it. */
  async under<Result>(
    subject: string,
    term: Term,
    work: () => Result | Promise<Result>,
    otherwise: (holder: string) => Result | Promise<Result>,
  ): Promise<Result> {
    const holding = this.enter(subject, term)
    try {
      const holder = await holding.claim()
      return await (holding.lease ? work() : otherwise(holder))
    } finally {
      this.leave(subject)
    }
  }
}
