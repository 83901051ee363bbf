/** Shares something scarce among callers, so that no one of them, and no few of them, can take it all. */
import { Refusal } from '../../../machines/refusal.ts'
import { HEAP_SHARES } from './heap.ts'

/** What one request or task holds. */
export interface Reservation {
  /** Throws a `Refusal`, and adds nothing, if the caller would then be over its limit. */
  add(amount: number): void
  /** Gives back part of what was added. */
  subtract(amount: number): void
  /** Gives everything back. It may be repeated. */
  release(): void
}

/** A caller may hold half of what the others leave free. So the total is never reached, and a newcomer always has room. */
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

  /** The most that the caller may hold now, what it holds included. */
  limitOf(principal: string): number {
    return Math.floor((this.total - this.#used + (this.#heldBy.get(principal) ?? 0)) / 2)
  }

  hasRoom(principal: string, amount: number): boolean {
    return (this.#heldBy.get(principal) ?? 0) + amount <= this.limitOf(principal)
  }

  /** Counts what has been accepted already, and so cannot be refused. The result gives it back, and is to be called once. */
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
        // Work that outlives its request would otherwise take what nobody gives back.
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

/** The bytes of requests and replies in flight. There is one, as there is one heap, and it follows the heap's size. */
export const memoryBudget = new Budget(HEAP_SHARES.requests, 'bytes of memory')
