import { Refusal } from '../../../machines/refusal.ts'
import { shuttingDown } from '../errors.ts'
import type { Claims } from './claims.ts'
import { noAnswer, type Inbox, type InboxReply, type RoutedRequest } from './inbox.ts'
import type { Incarnation } from './incarnation.ts'
import type { Membership, ReplicaOptions } from './membership.ts'
import type { Serve } from './ownership.ts'

/** A request waits for the length of a lease, which a takeover can take, and for this much more. */
const PATIENCE_MS = 5000
/** The subject of a question for a replica itself, which needs no lease. */
const NO_SUBJECT = ''

export interface RouterParts extends Pick<ReplicaOptions, 'clock' | 'leaseMs'> {
  readonly membership: Membership
  readonly claims: Claims
  readonly inbox: Inbox
}

/** One request on its way to the owner. */
interface Sending {
  readonly request: RoutedRequest
  readonly deadline: number
  /** The replicas that have said that they are draining. */
  readonly declinedBy: Set<string>
  /** Called once this replica serves the request, which lets the next one for its subject go ahead. */
  readonly onPlaced: () => void
}

/** Brings each request to the replica that owns its subject. */
export class Router {
  readonly #parts: RouterParts
  readonly #routes = new Map<string, Serve<never, never, unknown>>()
  /**
   * For each subject, a promise that settles once the owner has taken its latest request. The next request waits for
   * it.
   */
  readonly #lines = new Map<string, Promise<void>>()
  #handovers = 0

  constructor(parts: RouterParts) {
    this.#parts = parts
  }

  route<Subject extends string, Request, Result>(
    route: string,
    serve: Serve<Subject, Request, Result>,
  ): Serve<Subject, Request, Result> {
    this.#routes.set(route, serve)
    return (subject, request) => this.#send({ route, subject, request }) as Promise<Result>
  }

  /** Returns the function that asks one replica. It resolves to nothing if that replica has left, and rejects if it is silent. */
  direct<Question, Answer>(route: string, answer: (question: Question) => Promise<Answer>) {
    this.#routes.set(route, (_subject, question) => answer(question))
    return async (replica: string, question: Question): Promise<Answer | undefined> => {
      const reply = await this.#askReplica(replica, route, question)
      return typeof reply === 'string' ? undefined : (reply.result as Answer)
    }
  }

  survey<Question, Answer>(
    route: string,
    answer: (question: Question) => Promise<Answer>,
    timeoutMs?: number,
  ) {
    this.#routes.set(route, (_subject, question) => answer(question))
    return async (question: Question): Promise<(Answer | undefined)[]> => {
      const { incarnation } = this.#parts.membership
      const others = (await incarnation.cluster.replicas()).filter((id) => id !== incarnation.id)
      const replies = await Promise.allSettled(
        others.map((id) => this.#askReplica(id, route, question, timeoutMs)),
      )
      return replies.flatMap((reply) => {
        if (reply.status === 'rejected') return [undefined]
        return typeof reply.value === 'string' ? [] : [reply.value.result as Answer]
      })
    }
  }

  /**
   * Serves a request from another replica. A stopping replica does not reply, and the sender tries again
   * once it has left.
   */
  async serveForAnother(request: RoutedRequest): Promise<InboxReply | undefined> {
    const { membership, claims } = this.#parts
    const here = () => this.#serve(request)
    try {
      if (request.subject === NO_SUBJECT) return await here()
      const { incarnation } = membership
      if (this.#mayOwn(request)) return await claims.under(request.subject, incarnation, here, () => 'moved')
      await this.#otherHolder(request, incarnation)
      return 'draining'
    } catch (error) {
      if (membership.claims === 'stopped') return undefined
      throw error
    }
  }

  async #askReplica(
    replica: string,
    route: string,
    question: unknown,
    timeoutMs = PATIENCE_MS,
  ): Promise<InboxReply> {
    const { clock, inbox, membership } = this.#parts
    const request = { route, subject: NO_SUBJECT, request: question }
    return inbox.ask(membership.incarnation, replica, request, clock.elapsed() + timeoutMs)
  }

  /** A subject's requests travel one at a time, so none can overtake another, even when the owner changes. */
  async #send(request: RoutedRequest): Promise<unknown> {
    const { clock, leaseMs } = this.#parts
    const deadline = clock.elapsed() + leaseMs + PATIENCE_MS
    const ahead = this.#lines.get(request.subject)
    const placed = Promise.withResolvers<void>()
    const sending = { request, deadline, declinedBy: new Set<string>(), onPlaced: placed.resolve }
    this.#lines.set(request.subject, placed.promise)
    try {
      await ahead
      while (clock.elapsed() < deadline) {
        const reply = await this.#attempt(sending)
        if (typeof reply !== 'string') return reply.result
      }
      throw noAnswer()
    } finally {
      placed.resolve()
      if (this.#lines.get(request.subject) === placed.promise) this.#lines.delete(request.subject)
    }
  }

  #attempt(sending: Sending): Promise<InboxReply> {
    const { request, deadline, onPlaced } = sending
    const { membership, claims, inbox } = this.#parts
    if (membership.claims === 'stopped') throw shuttingDown()
    const { incarnation } = membership
    if (!this.#mayOwn(request)) return this.#handOver(sending, incarnation)
    const here = () => {
      onPlaced()
      return this.#serve(request)
    }
    const there = (holder: string) => inbox.ask(incarnation, holder, request, deadline)
    return claims.under(request.subject, incarnation, here, there)
  }

  /** Asks the subject's owner, or else a replica that may claim it. */
  async #handOver({ request, deadline, declinedBy }: Sending, incarnation: Incarnation): Promise<InboxReply> {
    const recipient =
      (await this.#otherHolder(request, incarnation)) ?? (await this.#nextReplica(incarnation, declinedBy))
    const reply = await this.#parts.inbox.ask(incarnation, recipient, request, deadline)
    if (reply === 'draining') declinedBy.add(recipient)
    return reply
  }

  async #otherHolder({ subject }: RoutedRequest, incarnation: Incarnation): Promise<string | undefined> {
    const stored = await incarnation.within(incarnation.cluster.leasesOn([subject]))
    await incarnation.within(this.#parts.claims.releaseUnused(stored, incarnation))
    return stored.find(({ holder }) => holder !== incarnation.id)?.holder
  }

  /** Picks a replica to hand a request to. Those that have not declined it take turns. */
  async #nextReplica(incarnation: Incarnation, declinedBy: ReadonlySet<string>): Promise<string> {
    const replicas = await incarnation.within(incarnation.cluster.replicas())
    const willing = replicas.filter((id) => id !== incarnation.id && !declinedBy.has(id))
    const next = willing[this.#handovers++ % willing.length]
    if (!next) throw new Refusal('unavailable', 'the node is draining, and no other replica takes work')
    return next
  }

  #mayOwn({ subject }: RoutedRequest): boolean {
    const { membership, claims } = this.#parts
    return membership.claims === 'claiming' || claims.find(subject)?.isHeldOrAsked === true
  }

  async #serve({ route, subject, request }: RoutedRequest): Promise<InboxReply> {
    if (this.#parts.membership.claims === 'stopped') throw shuttingDown()
    const serve = this.#routes.get(route)
    if (!serve) throw new Refusal('unavailable', 'the replicas run different versions of the node')
    return { result: await serve(subject as never, request as never) }
  }
}
