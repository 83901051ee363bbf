/**
 * Ownership among replicas that share a journal.
 *
 * 1. A subject is worked on only under its lease, which the first replica to need it claims.
 * 2. Every write shows that lease, so a replica that has lost it changes nothing.
 * 3. A request for a subject that another replica has goes there by mail, and its reply comes back.
 * 4. A replica that cannot renew gives everything up before its leases end. The others then recover
 *    its work, exactly as it would have itself after a restart.
 */
import type { Refusal } from '../../../machines/refusal.ts'
import type { Lease } from '../../journal/cluster.ts'
import { nameOf } from '../../journal/deliveries.ts'
import type { Journal } from '../../journal/journal.ts'
import type { Ownership, OwnershipListener, Serve } from './ownership.ts'
import { Heartbeat, type Surroundings } from './heartbeat.ts'
import { Holdings } from './holdings.ts'
import { Router } from './router.ts'
import { cutOff, type Term } from './term.ts'

/** Replicas that take over together each claim a few at a time, and so share the work. */
const CLAIMS_AT_ONCE = 32

export type ReplicaOptions = Omit<Surroundings, 'cluster' | 'mail' | 'listener'>

export class Replica implements Ownership {
  readonly #options: ReplicaOptions
  readonly #holdings = new Holdings()
  readonly #router: Router
  #heartbeat: Heartbeat | undefined

  constructor(options: ReplicaOptions) {
    this.#options = options
    this.#router = new Router({ ...options, holdings: this.#holdings, term: () => this.#term })
  }

  get refusal(): Refusal | undefined {
    return this.#heartbeat?.refusal
  }

  get #term(): Term {
    if (!this.#heartbeat) throw cutOff()
    return this.#heartbeat.term
  }

  async join(journal: Journal, listener: OwnershipListener): Promise<Journal> {
    try {
      const { cluster } = journal
      if (!cluster) throw new Error('a replica needs a journal that can be shared')
      const heartbeat = new Heartbeat({ ...this.#options, cluster, mail: this.#router.mail, listener })
      await heartbeat.start()
      this.#heartbeat = heartbeat
      return { ...this.#fenced(journal), close: () => heartbeat.stop().then(() => journal.close()) }
    } catch (error) {
      await journal.close()
      throw error
    }
  }

  route<Subject extends string, Request, Result>(
    name: string,
    serve: Serve<Subject, Request, Result>,
  ): Serve<Subject, Request, Result> {
    return this.#router.route(name, serve)
  }

  async adopt<Subject extends string>(
    subjects: readonly Subject[],
    start: (subject: Subject) => unknown,
  ): Promise<void> {
    const term = this.#term
    const take = async (subject: Subject) => {
      const here = () => this.#router.isStopped || start(subject)
      await this.#holdings.under(subject, term, here, () => undefined)
    }
    const { own = [], unknown = [] } = Object.groupBy(subjects, (subject) => {
      const holding = this.#holdings.find(subject)
      return holding?.lease ? 'own' : holding?.term.isOver ? 'stillStopping' : 'unknown'
    })
    await Promise.all(own.map(take))
    while (unknown.length > 0 && !this.#router.isStopped) {
      const free = await term.cluster.freeFor(term.id, unknown.splice(0, CLAIMS_AT_ONCE))
      await Promise.all(free.map(take))
    }
  }

  keep(subject: string, onLost: () => void): () => void {
    const { term } = this.#held(subject)
    this.#holdings.enter(subject, term)
    const withdraw = term.onEnd(onLost)
    return () => {
      withdraw()
      this.#holdings.leave(subject)
    }
  }

  leaseOf(subject: string): Lease {
    return this.#held(subject).lease
  }

  stop(): void {
    this.#router.stop()
  }

  #held(subject: string): { term: Term; lease: Lease } {
    const holding = this.#holdings.find(subject)
    if (!holding?.lease) throw cutOff()
    return { term: holding.term, lease: holding.lease }
  }

  #fenced(journal: Journal): Journal {
    const { conversations, deliveries } = journal
    const under = async <Result>(subject: string, write: (lease: Lease) => Promise<Result>) => {
      const { term, lease } = this.#held(subject)
      return term.within(write(lease))
    }
    return {
      ...journal,
      conversations: {
        ...conversations,
        append: (append) =>
          under(append.conversation.key, (lease) => conversations.append({ ...append, lease })),
      },
      deliveries: {
        ...deliveries,
        update: (delivery) => under(nameOf(delivery), (lease) => deliveries.update(delivery, lease)),
      },
    }
  }
}
