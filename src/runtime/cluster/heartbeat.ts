import type { Refusal } from '../../../machines/refusal.ts'
import { describeError } from '../../common/errors.ts'
import type { ClusterStore } from '../../journal/cluster.ts'
import { unavailable } from '../errors.ts'
import type { Services } from '../services.ts'
import { chore } from './chore.ts'
import type { Mail } from './mail.ts'
import { announce, announceFacts, type Notice } from './news.ts'
import type { OwnershipListener } from './ownership.ts'
import { cutOff, Term } from './term.ts'

/** The most that a takeover comes after the end of a lease, or a letter after a lost notice. */
const MAX_BEAT_MS = 1000
const MIN_BEATS_PER_LEASE = 5
/** Every so many beats, whatever a lost notice or a failed claim has left undone is looked for. */
const BEATS_PER_POLL = 5

export interface Surroundings extends Pick<Services, 'clock' | 'log' | 'feed' | 'openTasks'> {
  readonly cluster: ClusterStore
  readonly leaseMs: number
  readonly mail: Mail
  readonly listener: OwnershipListener
}

/** Keeps this replica in the cluster, removes those that have fallen silent, and hears the others' news. */
export class Heartbeat {
  readonly #outside: Surroundings
  readonly #beatSoon = chore(() => this.#beat(), this.#fail.bind(this))
  readonly #collectSoon = chore(() => this.#outside.mail.collect(this.term), this.#fail.bind(this))
  #term: Term | undefined
  #replicas: readonly string[] = []
  #beats = 0
  #problem: Refusal | undefined
  #cancelNext: (() => void) | undefined
  #isStopped = false

  constructor(outside: Surroundings) {
    this.#outside = outside
  }

  get refusal(): Refusal | undefined {
    return this.#problem ?? (this.#term?.isOver === false ? undefined : cutOff())
  }

  get term(): Term {
    if (this.#term?.isOver === false) return this.#term
    throw this.refusal
  }

  async start(): Promise<void> {
    await this.#beginTerm()
    this.#beatSoon()
  }

  /** Hands everything over at once. If the database cannot be told, the leases run out instead. */
  async stop(): Promise<void> {
    this.#isStopped = true
    this.#cancelNext?.()
    const term = this.#term
    if (!term) return
    term.end()
    await term.cluster.leave(term.id).then(
      () => announce(term, { hasLeft: true }),
      (error: unknown) => this.#outside.log.warn('could not hand over', { error: describeError(error) }),
    )
  }

  async #beat(): Promise<void> {
    if (this.#isStopped) return
    const { clock, cluster, leaseMs, mail, log } = this.#outside
    this.#cancelNext?.()
    this.#cancelNext = clock.after(Math.min(MAX_BEAT_MS, leaseMs / MIN_BEATS_PER_LEASE), this.#beatSoon)

    const wasAway = this.refusal !== undefined
    await (this.#term?.isOver === false ? this.#term.renew() : this.#beginTerm())
    await cluster.notices.listen((text) => this.#hear(text))
    const before = this.#replicas
    this.#replicas = await mail.redirect(() => cluster.sweep())
    this.#collectSoon()

    if (wasAway) log.info('the node takes work again')
    this.#problem = undefined
    if (wasAway) this.#outside.listener.rejoined()
    const hasLostOne = before.some((id) => !this.#replicas.includes(id))
    if (wasAway || hasLostOne || ++this.#beats % BEATS_PER_POLL === 0) this.#poll()
  }

  async #beginTerm(): Promise<void> {
    const { clock, cluster, leaseMs, feed, log } = this.#outside
    const term = (this.#term = await Term.begin(cluster, clock, leaseMs))
    if (this.#isStopped) return this.stop()
    term.onEnd(announceFacts(feed, term))
    term.onEnd(() => {
      if (this.#isStopped) return
      log.error('could not renew the leases, so every conversation is given up')
      feed.interruptAll(cutOff())
      if (!this.#problem) this.#outside.listener.lapsed(cutOff())
    })
  }

  /** The facts of a task that is open here come through the feed. */
  #poll(): void {
    if (this.#isStopped) return
    const { feed, openTasks, listener } = this.#outside
    for (const taskId of feed.followedTasks) if (!openTasks.has(taskId)) feed.catchUp(taskId)
    listener.vacancy()
  }

  #hear(text: string): void {
    try {
      const { from, mailFor, tasks = [], hasLeft } = JSON.parse(text) as Notice
      if (from === this.#term?.id) return
      if (mailFor === this.#term?.id) this.#collectSoon()
      for (const taskId of tasks) this.#outside.feed.catchUp(taskId)
      if (!hasLeft) return
      // It may have come and gone between two beats.
      this.#replicas = [...this.#replicas, from]
      this.#beatSoon()
    } catch {
      // Any user of the database can send a notice, and this one is no replica's.
    }
  }

  #fail(error: unknown): void {
    if (this.#isStopped) return
    if (!this.#problem) this.#outside.log.error('the node cannot take work', { error: describeError(error) })
    if (!this.refusal) this.#outside.listener.lapsed(unavailable(error))
    this.#problem = unavailable(error)
    this.#outside.mail.failAll(this.#problem)
  }
}
