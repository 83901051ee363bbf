/**
 * Ownership among replicas that share a journal.
 *
 * 1. A subject is worked on only under its lease, which the first replica to need it claims.
 * 2. Every write shows that lease, so a replica that has lost it changes nothing.
 * 3. A request for a subject that another replica has goes to its inbox, and its reply comes back.
 * 4. A replica that cannot renew gives everything up before its leases end. The others then recover
 *    its work, exactly as it would have itself after a restart.
 * 5. A replica that is draining claims nothing, so whatever it lets go of passes to another.
 * 6. A replica with free slots takes over conversations that wait for a slot on a full one.
 */
import { cutOff } from '../../../machines/membership.ts'
import type { Lease } from '../../journal/cluster.ts'
import { nameOf } from '../../journal/deliveries.ts'
import type { Journal } from '../../journal/journal.ts'
import { Claims } from './claims.ts'
import { Inbox } from './inbox.ts'
import type { Incarnation } from './incarnation.ts'
import { Membership, type ReplicaOptions } from './membership.ts'
import type { Ownership, OwnershipListener, Serve, Workload } from './ownership.ts'
import { Router } from './router.ts'
import { WorkStealing } from './work-stealing.ts'

/** Replicas that take over together each claim a few at a time, and so share the work. */
const CLAIMS_AT_ONCE = 32

export class Replica implements Ownership {
  readonly isShared = true
  readonly #claims = new Claims(() => this.#membership.announceVacancy())
  readonly #membership: Membership
  readonly #router: Router
  #stealing: Pick<WorkStealing<string>, 'hearOfBacklog'> | undefined

  constructor(options: ReplicaOptions) {
    const inbox = new Inbox(options.clock, (request) => this.#router.serveForAnother(request))
    this.#membership = new Membership(options, inbox, (replica) => this.#stealing?.hearOfBacklog(replica))
    this.#router = new Router({ ...options, inbox, membership: this.#membership, claims: this.#claims })
  }

  async join(journal: Journal, listener: OwnershipListener): Promise<Journal> {
    try {
      if (!journal.cluster) throw new Error('a replica needs a journal that can be shared')
      await this.#membership.join(journal.cluster, listener)
      return { ...this.#fenced(journal), close: () => this.#membership.leave().then(() => journal.close()) }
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

  survey<Question, Answer>(
    name: string,
    answer: (question: Question) => Promise<Answer>,
    timeoutMs?: number,
  ) {
    return this.#router.survey(name, answer, timeoutMs)
  }

  async adopt<Subject extends string>(
    subjects: readonly Subject[],
    start: (subject: Subject) => unknown,
  ): Promise<void> {
    const membership = this.#membership
    const { incarnation } = membership
    const take = async (subject: Subject) => {
      const here = () => membership.claims === 'stopped' || start(subject)
      await this.#claims.under(subject, incarnation, here, () => undefined)
    }
    const { own = [], unknown = [] } = Object.groupBy(subjects, (subject) => {
      const claim = this.#claims.find(subject)
      return claim?.lease ? 'own' : claim?.incarnation.isOver ? 'stillStopping' : 'unknown'
    })
    await Promise.all(own.map(take))
    while (unknown.length > 0 && membership.claims !== 'stopped') {
      const batch = unknown.splice(0, CLAIMS_AT_ONCE)
      const stored = await incarnation.cluster.leasesOn(batch)
      const taken = stored.filter(({ holder }) => holder !== incarnation.id).map(({ subject }) => subject)
      const free = batch.filter((subject) => !taken.includes(subject))
      if (membership.claims === 'claiming') await Promise.all(free.map(take))
      else if (free.length > 0) {
        await this.#claims.releaseUnused(stored, incarnation)
        membership.announceVacancy()
      }
    }
  }

  balance<Subject extends string>(workload: Workload<Subject>): () => void {
    const parts = { membership: this.#membership, claims: this.#claims, router: this.#router }
    const stealing = new WorkStealing({ ...parts, adopt: this.adopt.bind(this) }, workload)
    this.#stealing = stealing
    return () => stealing.announceBacklog()
  }

  keep(subject: string, onLost: () => void): () => void {
    const { incarnation } = this.#held(subject)
    this.#claims.enter(subject, incarnation)
    const withdraw = incarnation.onEnd(onLost)
    return () => {
      withdraw()
      this.#claims.leave(subject)
    }
  }

  leaseOf(subject: string): Lease {
    return this.#held(subject).lease
  }

  stopClaiming(): void {
    this.#membership.send('stopClaiming')
  }

  resumeClaiming(): void {
    this.#membership.send('resumeClaiming')
  }

  stop(): void {
    this.#membership.send('stop')
  }

  #held(subject: string): { incarnation: Incarnation; lease: Lease } {
    const claim = this.#claims.find(subject)
    if (!claim?.lease) throw cutOff()
    return { incarnation: claim.incarnation, lease: claim.lease }
  }

  #fenced(journal: Journal): Journal {
    const { conversations, deliveries } = journal
    const under = async <Result>(subject: string, write: (lease: Lease) => Promise<Result>) => {
      const { incarnation, lease } = this.#held(subject)
      return incarnation.within(write(lease))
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
