import { nanoid } from 'nanoid'
import { createActor, fromPromise, waitFor, type Actor } from 'xstate'
import { cutOff, membershipMachine } from '../../../machines/membership.ts'
import { asXStateClock } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import type { ClusterStore } from '../../journal/cluster.ts'
import { unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { coalesce } from './coalesce.ts'
import type { Inbox } from './inbox.ts'
import { Incarnation } from './incarnation.ts'
import { announce, announceFacts, parseNotice } from './notices.ts'
import type { OwnershipListener } from './ownership.ts'

export interface ReplicaOptions extends Pick<Services, 'clock' | 'log' | 'feed' | 'openTasks'> {
  readonly leaseMs: number
}

/** Runs the membership machine against the database, and turns the other replicas' notices into its events. */
export class Membership {
  readonly #options: ReplicaOptions
  readonly #inbox: Inbox
  readonly #onBacklog: (replica: string) => void
  readonly #actor: Actor<typeof membershipMachine>
  readonly #collectSoon = coalesce(
    () => this.#inbox.collect(this.incarnation),
    (error) => this.#actor.send({ type: 'inboxFailed', error }),
  )
  readonly #announceSoon = coalesce(
    () => announce(this.#latest, { hasReleased: true }),
    () => {},
  )
  // The machine does nothing that uses these before `join` has set them.
  #cluster!: ClusterStore
  #listener!: OwnershipListener
  #latest!: Incarnation

  constructor(options: ReplicaOptions, inbox: Inbox, onBacklog: (replica: string) => void) {
    this.#onBacklog = onBacklog
    this.#options = options
    this.#inbox = inbox
    const { clock, leaseMs } = options
    this.#actor = createActor(this.#machine(), {
      clock: asXStateClock(clock),
      input: { leaseMs, elapsed: () => clock.elapsed() },
    }).start()
  }

  /** Throws a `Refusal` unless the replica is a member. */
  get incarnation(): Incarnation {
    const snapshot = this.#actor.getSnapshot()
    if (snapshot.matches({ lease: 'member' })) return this.#latest
    throw unavailable(snapshot.context.problem ?? cutOff())
  }

  get claims(): 'claiming' | 'draining' | 'stopped' {
    return this.#actor.getSnapshot().value.claims
  }

  async join(cluster: ClusterStore, listener: OwnershipListener): Promise<void> {
    this.#cluster = cluster
    this.#listener = listener
    this.#actor.send({ type: 'join' })
    const { value, context } = await waitFor(this.#actor, ({ value }) => value.lease !== 'joining')
    if (value.lease === 'outside') throw context.joinError
  }

  async leave(): Promise<void> {
    this.#actor.send({ type: 'leave' })
    await waitFor(this.#actor, ({ value }) => value.lease === 'outside')
  }

  send(type: 'stopClaiming' | 'resumeClaiming' | 'stop'): void {
    this.#actor.send({ type })
  }

  /** Tells the others that a draining replica has released work, so that they adopt it before their next poll. */
  announceVacancy(): void {
    if (this.claims === 'draining') this.#announceSoon()
  }

  #machine() {
    const { leaseMs, feed, log } = this.#options
    return membershipMachine.provide({
      actors: {
        join: fromPromise(({ signal }) => this.#addRow(signal)),
        renew: fromPromise(() => this.#cluster.renew(this.#latest.id, leaseMs)),
        sweep: fromPromise(() => this.#sweep()),
        leave: fromPromise(() => this.#removeRow()),
      },
      actions: {
        beginIncarnation: ({ context }) => {
          this.#latest = new Incarnation(context.replicaId, this.#cluster)
          this.#latest.onEnd(announceFacts(feed, this.#latest))
        },
        endIncarnation: () => this.#latest.end(),
        interruptFollowers: () => {
          log.error('could not renew the leases, so every conversation is given up')
          feed.interruptAll(cutOff())
        },
        failRequests: ({ context }) => this.#inbox.failAll(unavailable(context.problem)),
        collectInbox: this.#collectSoon,
        // These wait for a microtask, by when this machine and the supervisor have finished their transitions.
        poll: () => queueMicrotask(() => this.#poll()),
        reportVacancy: () => queueMicrotask(() => this.#listener.vacancy()),
        reportLapse: ({ context }) => this.#listener.lapsed(unavailable(context.problem)),
        reportRejoin: () => this.#listener.rejoined(),
      },
    })
  }

  async #addRow(abandoned: AbortSignal): Promise<string> {
    const [cluster, id] = [this.#cluster, nanoid()]
    await cluster.join(id, this.#options.leaseMs)
    if (abandoned.aborted) await cluster.leave(id)
    return id
  }

  async #removeRow(): Promise<void> {
    try {
      await this.#cluster.leave(this.#latest.id)
      await announce(this.#latest, { hasLeft: true })
    } catch (error) {
      this.#options.log.warn('could not hand over', { error: describeError(error) })
    }
  }

  async #sweep(): Promise<readonly string[]> {
    const cluster = this.#cluster
    await cluster.notices.listen((text) => this.#hear(text))
    return this.#inbox.redirect(() => cluster.sweep())
  }

  /**
   * Makes up for lost notices: followers of tasks that run elsewhere read the journal, and unowned work is looked for.
   */
  #poll(): void {
    const { feed, openTasks } = this.#options
    for (const taskId of feed.followedTasks) if (!openTasks.has(taskId)) feed.catchUp(taskId)
    if (this.claims !== 'stopped') this.#listener.vacancy()
  }

  #hear(text: string): void {
    const notice = parseNotice(text)
    if (!notice || notice.from === this.#latest.id) return
    if (notice.mailFor === this.#latest.id) this.#collectSoon()
    for (const taskId of notice.tasks ?? []) this.#options.feed.catchUp(taskId)
    if (notice.hasReleased) this.#actor.send({ type: 'leasesReleased' })
    if (notice.hasBacklog) this.#onBacklog(notice.from)
    if (notice.hasLeft) this.#actor.send({ type: 'replicaLeft', replicaId: notice.from })
  }
}
