import type { Move, Note, Trouble } from './events.ts'

const TROUBLE_OF = {
  connect: 'store',
  repair: 'store',
  append: 'store',
  write: 'store',
  read: 'store',
  place: 'agent',
  open: 'agent',
  flush: 'agent',
  dispose: 'agent',
  remove: 'agent',
  invoke: 'link',
} satisfies Record<string, Trouble>

export type Kind = keyof typeof TROUBLE_OF
export const KINDS = Object.keys(TROUBLE_OF) as Kind[]

interface Call<Result> {
  node: string
  kind: Kind
  subject: string
  perform(): Result | Promise<Result>
  /** Called when a move fails the call. It may return the error, which is otherwise `SIMULATED`. */
  fail?(tookEffect: boolean): Error | void
  /** If given, a move can also fail the call with this temporary error. */
  failForNow?(): Error
  /** The call can take effect and still lose its reply, as over a network. */
  isRemote?: boolean
}

interface Waiting extends Call<any>, PromiseWithResolvers<any> {
  name: string
  effect?: Promise<unknown>
}

export const SIMULATED = 'a simulated fault'

/** The calls that nodes make to the store, dsh and the network. A call of a slow kind waits until a move ends it. */
export class Operations {
  slow: Set<Kind>
  readonly #note: Note
  #waiting: Waiting[] = []
  #running = 0

  constructor(slow: Iterable<Kind>, note: Note) {
    this.slow = new Set(slow)
    this.#note = note
  }

  call<Result>(call: Call<Result>): Promise<Result> {
    if (!this.slow.has(call.kind)) return this.#perform(call)
    let name = `${call.kind} ${call.subject}`
    while (this.#waiting.some((other) => other.name === name)) name += "'"
    const waiting = { ...call, ...Promise.withResolvers<Result>(), name }
    this.#waiting.push(waiting)
    return waiting.promise
  }

  waitingOf(node: string) {
    return this.#waiting.filter((waiting) => waiting.node === node)
  }

  /** Resolves once nothing more happens without a move. */
  async quiet() {
    do await new Promise(setImmediate)
    while (this.#running > 0)
  }

  forget(node: string) {
    for (const { name, effect } of this.waitingOf(node)) {
      if (effect) this.#note({ type: 'outcomeLost', operation: name })
    }
    this.#waiting = this.#waiting.filter((waiting) => waiting.node !== node)
  }

  moves(): Move[] {
    const moves: Move[] = []
    for (const waiting of this.#waiting) {
      const { name, kind, effect, isRemote } = waiting
      moves.push(
        { name: `finish ${name}`, weight: 24, make: () => this.#finish(waiting) },
        {
          name: `fail ${name}`,
          weight: effect ? 8 : 3,
          trouble: TROUBLE_OF[kind],
          make: () => this.#fail(waiting),
        },
      )
      if (waiting.failForNow) {
        const make = () => this.#fail(Object.assign(waiting, { fail: () => waiting.failForNow!() }))
        moves.push({ name: `fail ${name} for now`, weight: 5, trouble: TROUBLE_OF[kind], make })
      }
      if (isRemote && !effect) {
        moves.push({
          name: `apply ${name}`,
          weight: 8,
          // A failure here reaches the node later, when a move delivers the reply.
          make: () => void (waiting.effect = this.#perform(waiting)).catch(() => {}),
        })
      }
    }
    return moves
  }

  #finish(waiting: Waiting) {
    this.#waiting.splice(this.#waiting.indexOf(waiting), 1)
    waiting.resolve(waiting.effect ?? this.#perform(waiting))
  }

  async #fail(waiting: Waiting) {
    this.#waiting.splice(this.#waiting.indexOf(waiting), 1)
    if (waiting.effect) await Promise.allSettled([waiting.effect])
    waiting.reject(waiting.fail?.(waiting.effect !== undefined) ?? new Error(SIMULATED))
  }

  async #perform<Result>(call: Call<Result>) {
    this.#running++
    try {
      return await call.perform()
    } finally {
      this.#running--
    }
  }
}
