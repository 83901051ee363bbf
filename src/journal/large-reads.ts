/**
 * Reading a large task takes the event loop and several copies of it. Each caller's large reads go one at a time, with
 * a turn of the loop before each, so that any number of them delays other callers by one and holds the memory of one.
 */
import { setImmediate } from 'node:timers/promises'
import { principalOfOwner } from '../../machines/vocabulary.ts'

/** Reading this much takes a few milliseconds. */
const LARGE_BYTES = 256 * 1024

export class LargeReads {
  /** For each principal that has any, the read that was asked for last. */
  readonly #last = new Map<string, Promise<unknown>>()

  /** A small read never waits. */
  async pace<Result>(owner: string, storedBytes: number, read: () => Promise<Result>): Promise<Result> {
    if (storedBytes < LARGE_BYTES) return read()
    const principal = principalOfOwner(owner)
    const done = Promise.withResolvers<void>()
    const ahead = this.#last.get(principal)
    this.#last.set(principal, done.promise)
    try {
      await ahead
      await setImmediate()
      return await read()
    } finally {
      if (this.#last.get(principal) === done.promise) this.#last.delete(principal)
      done.resolve()
    }
  }
}
