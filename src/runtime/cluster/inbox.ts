/** Requests between replicas, and their replies. They travel through the inbox table. */
import { Refusal, type RefusalReason } from '../../../machines/refusal.ts'
import type { TaskState } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import { isMapping } from '../../common/json.ts'
import { weigh } from '../../common/weigh.ts'
import { memoryBudget } from '../admission/budget.ts'
import { unavailable } from '../errors.ts'
import type { Incarnation } from './incarnation.ts'
import { announce } from './notices.ts'

export interface RoutedRequest {
  /** The name that was given to `Ownership.route`. */
  readonly route: string
  readonly subject: string
  readonly request: unknown
}

/**
 * After `moved` or `draining` the request must be sent again: the replica that was asked does not own the
 * subject. One that is draining will not claim it either.
 */
export type InboxReply = { readonly result: unknown } | 'moved' | 'draining'

interface Refused {
  readonly reason: RefusalReason
  readonly message: string
  readonly state?: TaskState
  readonly retryAfterMs?: number
}

type Envelope =
  | { readonly id: number; readonly from: string; readonly request: RoutedRequest }
  | { readonly id: number; readonly reply: InboxReply | Refused }

interface Waiting extends PromiseWithResolvers<InboxReply> {
  readonly recipient: string
}

/** A request is parsed, stored, and often encoded again as its own reply. */
const COPIES_OF_REQUEST = 3

export const noAnswer = () =>
  new Refusal('unavailable', 'the replica that has the conversation did not answer in time: try again')

export class Inbox {
  readonly #clock: Clock
  readonly #serve: (request: RoutedRequest) => Promise<InboxReply | undefined>
  readonly #waiting = new Map<number, Waiting>()
  #lastId = 0

  /**
   * `serve` resolves to `undefined` if this replica is stopping. No reply is then sent, and the next owner is asked.
   */
  constructor(clock: Clock, serve: (request: RoutedRequest) => Promise<InboxReply | undefined>) {
    this.#clock = clock
    this.#serve = serve
  }

  /** A request that times out may still be served, like a write whose answer was lost. */
  async ask(
    sender: Incarnation,
    recipient: string,
    request: RoutedRequest,
    deadline: number,
  ): Promise<InboxReply> {
    const id = ++this.#lastId
    const waiting = { recipient, ...Promise.withResolvers<InboxReply>() }
    this.#waiting.set(id, waiting)
    const leftMs = Math.max(deadline - this.#clock.elapsed(), 0)
    const cancelTimeout = this.#clock.after(leftMs, () => waiting.reject(noAnswer()))
    post(sender, recipient, { id, from: sender.id, request }).catch(waiting.reject)
    try {
      return await sender.within(waiting.promise)
    } finally {
      cancelTimeout()
      this.#waiting.delete(id)
    }
  }

  async collect(incarnation: Incarnation): Promise<void> {
    for (const body of await incarnation.cluster.collect(incarnation.id)) {
      const envelope = JSON.parse(body) as Envelope
      if ('reply' in envelope) this.#settle(envelope.id, envelope.reply)
      // If the reply cannot be sent, the sender's wait ends by itself.
      else this.#answer(incarnation, envelope).catch(() => {})
    }
  }

  /**
   * Answers `moved` to each request whose recipient has left the cluster, so that it is sent again. A request that is
   * sent during the look-up is left alone, since its recipient may have joined after the list was read.
   */
  async redirect(lookUpReplicas: () => Promise<readonly string[]>): Promise<readonly string[]> {
    const sent = [...this.#waiting.values()]
    const replicas = await lookUpReplicas()
    for (const { recipient, resolve } of sent) if (!replicas.includes(recipient)) resolve('moved')
    return replicas
  }

  failAll(refusal: Refusal): void {
    for (const { reject } of this.#waiting.values()) reject(refusal)
  }

  async #answer(incarnation: Incarnation, { id, from, request }: Extract<Envelope, { from: string }>) {
    const reply = await this.#serveCharged(request).catch((error: unknown): Refused => {
      const { reason, message, state, retryAfterMs } = unavailable(error)
      return { reason, message, state, retryAfterMs }
    })
    if (reply) await post(incarnation, from, { id, reply })
  }

  /**
   * Charges the request to its caller's memory here too, since any number of replicas can pass requests to this one.
   */
  async #serveCharged(routed: RoutedRequest): Promise<InboxReply | undefined> {
    const { request } = routed
    const principal = isMapping(request) ? request.principal : undefined
    if (typeof principal !== 'string') return this.#serve(routed)
    const reservation = memoryBudget.reserve(principal, weigh(request) * COPIES_OF_REQUEST)
    try {
      return await this.#serve(routed)
    } finally {
      reservation.release()
    }
  }

  #settle(id: number, reply: InboxReply | Refused): void {
    const waiting = this.#waiting.get(id)
    if (typeof reply === 'string' || !('reason' in reply)) waiting?.resolve(reply)
    else waiting?.reject(new Refusal(reply.reason, reply.message, reply))
  }
}

async function post(sender: Incarnation, recipient: string, envelope: Envelope): Promise<void> {
  await sender.cluster.post(recipient, JSON.stringify(envelope))
  void announce(sender, { mailFor: recipient })
}
