import { Refusal } from '../../../machines/refusal.ts'
import type { Journal } from '../../journal/journal.ts'
import { unavailable } from '../errors.ts'

/** Holds the journal while it is open. The supervisor opens and closes it; everything else only uses it. */
export class Store {
  /** The journal, or else why there is none. */
  #held: Journal | Refusal
  #opening: Promise<unknown> = Promise.resolve()

  constructor(opened?: Journal) {
    this.#held = opened ?? new Refusal('unavailable', 'the node is starting')
  }

  /** Throws a `Refusal` while the journal is not open. */
  readonly journal = (): Journal => {
    if (this.#held instanceof Refusal) throw this.#held
    return this.#held
  }

  get isOpen(): boolean {
    return !(this.#held instanceof Refusal)
  }

  /** Settles when the latest attempt to open the journal does. */
  get opening(): Promise<unknown> {
    return this.#opening
  }

  /** Does nothing if the journal is open already. */
  async open(openJournal: () => Promise<Journal>): Promise<void> {
    if (this.isOpen) return
    await (this.#opening = openJournal().then(
      (journal) => (this.#held = journal),
      (error: unknown) => {
        this.#held = unavailable(error)
        throw error
      },
    ))
  }

  async close(reason: Refusal): Promise<void> {
    // A journal that is still being opened is closed when it arrives. If it cannot be opened, the supervisor logs why.
    if (!this.isOpen) this.#opening.then(() => this.#release(reason)).catch(() => {})
    await this.#release(reason)
  }

  async #release(reason: Refusal): Promise<void> {
    const held = this.#held
    this.#held = reason
    if (!(held instanceof Refusal)) await held.close()
  }
}
