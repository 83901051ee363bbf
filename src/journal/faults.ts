/** Tells those who watch the store's health when the store itself fails. */
import { JournalDamaged, JournalUnusable } from './errors.ts'

export type FaultListener = (error: JournalUnusable) => void

export class Faults {
  readonly #listeners = new Set<FaultListener>()

  /** Returns the function that removes the listener. */
  listen(listener: FaultListener): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  /** Any error but `JournalUnusable` concerns one value or one record, and the store still works. */
  readonly report = (error: unknown): void => {
    if (error instanceof JournalUnusable) for (const listener of this.#listeners) listener(error)
  }

  readonly rethrow = (error: unknown): never => {
    this.report(error)
    throw error
  }

  /** As `rethrow`, but damage is not reported: no repair would mend it, and the rest of the store still works. */
  readonly rethrowFromRead = (error: unknown): never => {
    if (error instanceof JournalDamaged) throw error
    return this.rethrow(error)
  }

  clear(): void {
    this.#listeners.clear()
  }
}
