import type { Residency } from '../../../machines/conversation/decide.ts'

export interface AgentHolder {
  evict(): void
}

/** Keeps the number of live agents to its limit, by asking those that have been idle longest to go. */
export class LiveAgents {
  #limit: number
  readonly #needed = new Set<AgentHolder>()
  readonly #evictable = new Set<AgentHolder>()

  constructor(limit: number) {
    this.#limit = limit
  }

  get count(): number {
    return this.#needed.size + this.#evictable.size
  }

  update(holder: AgentHolder, residency: Residency): void {
    this.#needed.delete(holder)
    this.#evictable.delete(holder)
    if (residency === 'none') return
    if (residency === 'needed') this.#needed.add(holder)
    else this.#evictable.add(holder)
    this.#evictExcess()
  }

  resize(limit: number): void {
    this.#limit = limit
    this.#evictExcess()
  }

  #evictExcess(): void {
    for (const oldest of this.#evictable) {
      if (this.count <= this.#limit) return
      this.#evictable.delete(oldest)
      oldest.evict()
    }
  }
}
