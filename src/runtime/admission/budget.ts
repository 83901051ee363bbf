/** Shares something scarce among callers, so that neither one caller nor a few together can take it all. */
import { Refusal } from '../../../machines/refusal.ts'
import { HEAP_SHARES } from './heap.ts'

/** The part of a budget that one request or task holds. */
export interface Reservation {
  /** Throws a `Refusal`, and adds nothing, if the caller would then be over its limit. */
  add(amount: number): void
  /** Gives back part of what was added. */
  subtract(amount: number): void
  /** Gives everything back. Calling it again does nothing. */
  release(): void
}

/**
 * A caller may hold half of what the others leave free. So the total is never reached, and a newcomer always has room.
 */
export class Budget {
  readonly total: number
  readonly #unit: string
  readonly #heldBy = new Map<string, number>()
  #used = 0

  constructor(total: number, unit: string) {
    this.total = total
    this.#unit = unit
  }

  get used(): number {
    return this.#used
  }

  /** The most that the caller may hold now, including what it holds already. */
  limitOf(principal: string): number {
    return Math.floor((this.total - this.#used + (this.#heldBy.get(principal) ?? 0)) / 2)
  }

  hasRoom(principal: string, amount: number): boolean {
    return (this.#heldBy.get(principal) ?? 0) + amount <= this.limitOf(principal)
  }

  /** Counts an amount that can no longer be refused. Returns the function that gives it back, to be called once. */
  charge(principal: string, amount: number): () => void {
    this.#change(principal, amount)
    return () => this.#change(principal, -amount)
  }

  reserve(principal: string, amount: number): Reservation {
    this.#take(principal, amount)
    let held = amount
    let isReleased = false
    return {
      add: (more) => {
        // Work can outlive its request, and nobody would give back what it added after the release.
        if (isReleased) throw new Refusal('overBudget', 'the request has ended')
        this.#take(principal, more)
        held += more
      },
      subtract: (less) => {
        const given = Math.min(less, held)
        this.#change(principal, -given)
        held -= given
      },
      release: () => {
        this.#change(principal, -held)
        held = 0
        isReleased = true
      },
    }
  }

  #take(principal: string, amount: number): void {
    if (!this.hasRoom(principal, amount)) {
      const limit = this.limitOf(principal)
      throw new Refusal('overBudget', `a caller's requests may together hold ${limit} ${this.#unit}`)
    }
    this.#change(principal, amount)
  }

  #change(principal: string, by: number): void {
    const held = (this.#heldBy.get(principal) ?? 0) + by
    if (held > 0) this.#heldBy.set(principal, held)
    else this.#heldBy.delete(principal)
    this.#used += by
  }
}

/** The budget for the bytes of requests and replies in flight. All doors share it, as they share one heap. */
export const memoryBudget = new Budget(HEAP_SHARES.requests, 'bytes of memory')
