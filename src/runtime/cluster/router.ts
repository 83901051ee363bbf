import { Refusal } from '../../../machines/refusal.ts'
import type { Clock } from '../../common/clock.ts'
import type { Serve } from './ownership.ts'
import type { Holdings } from './holdings.ts'
import { Mail, noAnswer, type Errand, type Outcome } from './mail.ts'
import type { Term } from './term.ts'

/** How long an errand waits beyond the lease, which is how long a takeover can take. */
const PATIENCE_MS = 5000

export interface Surroundings {
  readonly clock: Clock
  readonly leaseMs: number
  readonly holdings: Holdings
  /** Throws a `Refusal` if there is none. */
  term(): Term
}

/** Brings each request to the replica that owns its subject. */
export class Router {
  readonly mail: Mail
  readonly #outside: Surroundings
  readonly #routes = new Map<string, Serve<never, never, unknown>>()
  /** For each subject, settles once its latest errand has its place in the owner's order. */
  readonly #lines = new Map<string, Promise<void>>()
  #isStopped = false

  constructor(outside: Surroundings) {
    this.#outside = outside
    this.mail = new Mail(outside.clock, (errand) => this.#serveForAnother(errand))
  }

  get isStopped(): boolean {
    return this.#isStopped
  }

  route<Subject extends string, Request, Result>(
    route: string,
    serve: Serve<Subject, Request, Result>,
  ): Serve<Subject, Request, Result> {
    this.#routes.set(route, serve)
    return (subject, request) => this.#send({ route, subject, request }) as Promise<Result>
  }

  stop(): void {
    this.#isStopped = true
  }

  /** One errand at a time is on its way, so none can overtake another, even when the owner changes. */
  async #send(errand: Errand): Promise<unknown> {
    const { clock, leaseMs } = this.#outside
    const deadline = clock.elapsed() + leaseMs + PATIENCE_MS
    const ahead = this.#lines.get(errand.subject)
    const placed = Promise.withResolvers<void>()
    this.#lines.set(errand.subject, placed.promise)
    try {
      await ahead
      while (clock.elapsed() < deadline) {
        const outcome = await this.#attempt(errand, deadline, placed.resolve)
        if (outcome !== 'moved') return outcome.result
      }
      throw noAnswer()
    } finally {
      placed.resolve()
      if (this.#lines.get(errand.subject) === placed.promise) this.#lines.delete(errand.subject)
    }
  }

  #attempt(errand: Errand, deadline: number, onPlaced: () => void): Promise<Outcome> {
    const term = this.#outside.term()
    const here = () => {
      onPlaced()
      return this.#serve(errand)
    }
    const there = (holder: string) => this.mail.ask(term, holder, errand, deadline)
    return this.#outside.holdings.under(errand.subject, term, here, there)
  }

  /** A replica that is stopping keeps quiet: the sender tries again when it has left. */
  async #serveForAnother(errand: Errand): Promise<Outcome | undefined> {
    const here = () => this.#serve(errand)
    try {
      return await this.#outside.holdings.under(errand.subject, this.#outside.term(), here, () => 'moved')
    } catch (error) {
      if (this.#isStopped) return undefined
      throw error
    }
  }

  async #serve({ route, subject, request }: Errand): Promise<Outcome> {
    if (this.#isStopped) throw new Refusal('unavailable', 'the node is shutting down')
    const serve = this.#routes.get(route)
    if (!serve) throw new Refusal('unavailable', 'the replicas run different versions of the node')
    return { result: await serve(subject as never, request as never) }
  }
}
