/** Each caller's webhooks have a lane of their own, so those that hang or are down cost nobody else. */
import { addAbortListener } from 'node:events'
import { Slots } from '../../../runtime/admission/slots.ts'

export const MAX_POSTS_PER_CALLER = 64

class Lane {
  readonly #posts = new Slots(MAX_POSTS_PER_CALLER)
  #unfinished = 0

  /** The webhooks that are being registered, or still have something to send. */
  get unfinished(): number {
    return this.#unfinished
  }

  async counting<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#unfinished++
    try {
      return await work()
    } finally {
      this.#unfinished--
    }
  }

  /** First come, first served. Aborting gives up the place in the line. */
  async posting<Result>(signal: AbortSignal, post: () => Promise<Result>): Promise<Result> {
    const turn = Promise.withResolvers<void>()
    const request = { principal: '', hasRun: false, grant: turn.resolve }
    using _ = addAbortListener(signal, () => turn.resolve())
    this.#posts.request(request)
    try {
      await turn.promise
      signal.throwIfAborted()
      return await post()
    } finally {
      this.#posts.release(request)
    }
  }
}

export class Lanes {
  /** One for each caller that the settings name or once named. */
  readonly #lanes = new Map<string, Lane>()

  of(callerId: string): Lane {
    const lane = this.#lanes.get(callerId) ?? new Lane()
    this.#lanes.set(callerId, lane)
    return lane
  }
}
