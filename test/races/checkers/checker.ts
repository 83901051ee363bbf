import type { Event } from '../simulation/events.ts'

/** Watches one run for breaches of one rule. */
export interface Checker {
  on?(event: Event): void
  /** After each move, once nothing more happens by itself. */
  whenQuiet?(): unknown
  /** Faults have stopped, and agents and callers have done all that was asked of them. */
  whenSettled?(): unknown
  /** After that, the idle time has passed. */
  whenIdle?(): void
  /** After that, the node was unloaded. */
  whenStopped?(): void
}

export function must(holds: unknown, rule: string, subject = ''): asserts holds {
  if (!holds) throw new Error(subject ? `${subject}: ${rule}` : rule)
}
