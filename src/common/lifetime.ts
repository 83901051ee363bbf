/** Starts the node's parts one after another, and stops them in the opposite order. */
import { setTimeout as sleep } from 'node:timers/promises'
import { describeError } from './errors.ts'
import type { Log } from './log.ts'

/** dsh allows 5 s in total for all its plugins to stop. */
const STOP_WITHIN_MS = 4000
/** Time reserved for each part that has yet to stop, so that one which hangs cannot keep the journal open. */
const RESERVE_PER_PART_MS = 150

interface Part {
  readonly name: string
  readonly close: () => unknown
}

export class Lifetime {
  /** Why each part that was attempted did not start. */
  readonly failures: string[] = []
  readonly #log: Log
  readonly #stopWithinMs: number
  readonly #parts: Part[] = []

  constructor(log: Log, stopWithinMs = STOP_WITHIN_MS) {
    this.#log = log
    this.#stopWithinMs = stopWithinMs
  }

  /** Registers a started part to be stopped, and returns it. If `early` aborts, the part begins to stop at once. */
  own<Closable extends { close(): unknown }>(name: string, part: Closable, early?: AbortSignal): Closable {
    let closing: Promise<unknown> | undefined
    const close = () => (closing ??= Promise.try(() => part.close()))
    // A failure here is logged by `close`, when it reaches this part.
    early?.addEventListener('abort', () => void close().catch(() => {}))
    this.#parts.push({ name, close })
    return part
  }

  /** Starts a part that the others can do without. If it fails, that is logged and the result is `undefined`. */
  async attempt<Result>(name: string, start: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await start()
    } catch (error) {
      this.#log.error(`could not start the ${name}`, { error: describeError(error) })
      this.failures.push(`could not start the ${name}: ${describeError(error)}`)
      return undefined
    }
  }

  /** Never rejects. */
  async close(): Promise<void> {
    const deadline = performance.now() + this.#stopWithinMs
    for (let part = this.#parts.pop(); part; part = this.#parts.pop()) {
      const leftMs = deadline - performance.now() - this.#parts.length * RESERVE_PER_PART_MS
      await within(leftMs, part.close).catch((error: unknown) => {
        this.#log.error(`could not stop the ${part.name}`, { error: describeError(error) })
      })
    }
  }
}

async function within(ms: number, work: () => unknown): Promise<void> {
  const finished = new AbortController()
  const overdue = async () => {
    await sleep(Math.max(ms, 0), undefined, { signal: finished.signal })
    throw new Error('it ran out of time')
  }
  try {
    await Promise.race([work(), overdue()])
  } finally {
    finished.abort()
  }
}
