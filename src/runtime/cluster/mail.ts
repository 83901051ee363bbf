/** Requests between replicas, and their replies. They travel through the inbox table. */
import { Refusal, type RefusalReason } from '../../../machines/refusal.ts'
import type { TaskState } from '../../../machines/vocabulary.ts'
import type { Clock } from '../../common/clock.ts'
import { unavailable } from '../errors.ts'
import { announce } from './news.ts'
import type { Term } from './term.ts'

export interface Errand {
  /** The name that was given to `Ownership.route`. */
  readonly route: string
  readonly subject: string
  readonly request: unknown
}

/** `moved`: the replica that was asked does not own the subject, so the errand must be sent again. */
export type Outcome = { readonly result: unknown } | 'moved'

interface Refused {
  readonly reason: RefusalReason
  readonly message: string
  readonly state?: TaskState
}

type Letter =
  | { readonly id: number; readonly from: string; readonly errand: Errand }
  | { readonly id: number; readonly reply: Outcome | Refused }

interface Waiting extends PromiseWithResolvers<Outcome> {
  readonly holder: string
}

export const noAnswer = () =>
  new Refusal('unavailable', 'the replica that has the conversation did not answer in time: try again')

export class Mail {
  readonly #clock: Clock
  readonly #serve: (errand: Errand) => Promise<Outcome | undefined>
  readonly #waiting = new Map<number, Waiting>()
  #lastId = 0

  /** `serve` resolves to nothing if the errand is better left for this replica's successor. */
  constructor(clock: Clock, serve: (errand: Errand) => Promise<Outcome | undefined>) {
    this.#clock = clock
    this.#serve = serve
  }

  /** An errand that times out may still be served, like a write whose answer was lost. */
  async ask(term: Term, holder: string, errand: Errand, deadline: number): Promise<Outcome> {
    const id = ++this.#lastId
    const waiting = { holder, ...Promise.withResolvers<Outcome>() }
    this.#waiting.set(id, waiting)
    const leftMs = Math.max(deadline - this.#clock.elapsed(), 0)
    const cancelTimeout = this.#clock.after(leftMs, () => waiting.reject(noAnswer()))
    post(term, holder, { id, from: term.id, errand }).catch(waiting.reject)
    try {
      return await term.within(waiting.promise)
    } finally {
      cancelTimeout()
      this.#waiting.delete(id)
    }
  }

  async collect(term: Term): Promise<void> {
    for (const body of await term.cluster.collect(term.id)) {
      const letter = JSON.parse(body) as Letter
      if ('reply' in letter) this.#settle(letter.id, letter.reply)
      // If the reply cannot be sent, the sender's wait ends by itself.
      else this.#answer(term, letter).catch(() => {})
    }
  }

  /** Sends again the errands of holders that have gone. Only those sent before the look can be judged by it. */
  async redirect(lookUpReplicas: () => Promise<readonly string[]>): Promise<readonly string[]> {
    const sent = [...this.#waiting.values()]
    const replicas = await lookUpReplicas()
    for (const { holder, resolve } of sent) if (!replicas.includes(holder)) resolve('moved')
    return replicas
  }

  failAll(refusal: Refusal): void {
    for (const { reject } of this.#waiting.values()) reject(refusal)
  }

  async #answer(term: Term, { id, from, errand }: Extract<Letter, { errand: Errand }>): Promise<void> {
    const reply = await this.#serve(errand).catch((error: unknown): Refused => {
      const { reason, message, state } = unavailable(error)
      return { reason, message, state }
    })
    if (reply) await post(term, from, { id, reply })
  }

  #settle(id: number, reply: Outcome | Refused): void {
    const waiting = this.#waiting.get(id)
    if (reply === 'moved' || !('reason' in reply)) waiting?.resolve(reply)
    else waiting?.reject(new Refusal(reply.reason, reply.message, { state: reply.state }))
  }
}

async function post(term: Term, recipient: string, letter: Letter): Promise<void> {
  await term.cluster.post(recipient, JSON.stringify(letter))
  void announce(term, { mailFor: recipient })
}
