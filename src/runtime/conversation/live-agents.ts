import type { Residency } from '../../../machines/conversation/decide.ts'
import { HEAP_SHARES } from '../admission/heap.ts'

export interface AgentHolder {
  /** The bytes of heap that the holder's agent and session take. */
  readonly sessionBytes: number
  evict(): void
}

/**
 * Keeps live agents to their limit by evicting those that have been idle longest, and idle ones to their share of the
 * heap.
 */
export class LiveAgents {
  #limit: number
  readonly #maxIdleBytes: number
  readonly #needed = new Set<AgentHolder>()
  /** The idle agents, longest idle first, each with its size in bytes when it became idle. */
  readonly #evictable = new Map<AgentHolder, number>()
  #idleBytes = 0

  constructor(limit: number, maxIdleBytes: number = HEAP_SHARES.idleSessions) {
    this.#limit = limit
    this.#maxIdleBytes = maxIdleBytes
  }

  get count(): number {
    return this.#needed.size + this.#evictable.size
  }

  update(holder: AgentHolder, residency: Residency): void {
    this.#forget(holder)
    if (residency === 'none') return
    if (residency === 'needed') this.#needed.add(holder)
    else {
      const bytes = holder.sessionBytes
      this.#evictable.set(holder, bytes)
      this.#idleBytes += bytes
    }
    this.#evictExcess()
  }

  resize(limit: number): void {
    this.#limit = limit
    this.#evictExcess()
  }

  #evictExcess(): void {
    // The heaviest go first, so that one caller's huge sessions push out each other before anyone's small ones.
    while (this.#idleBytes > this.#maxIdleBytes) {
      const [heaviest] = this.#evictable.entries().reduce((a, b) => (b[1] > a[1] ? b : a))
      this.#evict(heaviest)
    }
    for (const oldest of this.#evictable.keys()) {
      if (this.count <= this.#limit) return
      this.#evict(oldest)
    }
  }

  #evict(holder: AgentHolder): void {
    this.#forget(holder)
    holder.evict()
  }

  #forget(holder: AgentHolder): void {
    this.#needed.delete(holder)
    this.#idleBytes -= this.#evictable.get(holder) ?? 0
    this.#evictable.delete(holder)
  }
}
