/** Starts the node's parts one after another, and stops them in the opposite order. */
import { setTimeout as sleep } from 'node:timers/promises'
import { describeError } from './errors.ts'
import type { Log } from './log.ts'

/** dsh gives all its plugins 5 s together. */
const STOP_WITHIN_MS = 4000
/** What is kept back for each part that has yet to stop, so that one that hangs cannot keep the store open. */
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

  /** Takes a part that has started, and hands it back. With `early`, it begins to stop as soon as that aborts. */
  own<Closable extends { close(): unknown }>(name: string, part: Closable, early?: AbortSignal): Closable {
    let closing: Promise<unknown> | undefined
    const close = () => (closing ??= Promise.try(() => part.close()))
    // A failure is reported when the part's turn comes.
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
