import type { Clock } from '../../common/clock.ts'

const NAP_MS = 10

/** The charges of a turn that its caller's pace has not caught up with. */
export class PaceDebt {
  readonly #clock: Clock
  readonly #nappers = new Set<() => void>()
  #unpaid = 0

  constructor(clock: Clock) {
    this.#clock = clock
  }

  get isPaid(): boolean {
    return this.#unpaid === 0
  }

  add(payment: Promise<void>): void {
    this.#unpaid++
    void payment.then(() => {
      if (--this.#unpaid === 0) for (const wake of this.#nappers) wake()
    })
  }

  /** Resolves when the debt is paid, or when it is time to see whether the turn has a reason to stop waiting. */
  nap(): Promise<void> {
    return new Promise((resume) => {
      const wake = () => {
        cancelTimer()
        this.#nappers.delete(wake)
        resume()
      }
      const cancelTimer = this.#clock.after(NAP_MS, wake)
      this.#nappers.add(wake)
    })
  }
}
