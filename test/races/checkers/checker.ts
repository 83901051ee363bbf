import type { Event } from '../simulation/events.ts'

/** Watches one run for breaches of one rule. */
export interface Checker {
  on?(event: Event): void
  /** Called after each move, once nothing more happens by itself. */
  whenQuiet?(): unknown
  /**
   * Called at the end of a run, once faults have stopped and agents and callers have done all that was asked of them.
   */
  whenSettled?(): unknown
  /** Called after `whenSettled`, once the time for which idle agents are kept has passed. */
  whenIdle?(): void
  /** Called last, once the node has been unloaded. */
  whenStopped?(): void
}

export function must(holds: unknown, rule: string, subject = ''): asserts holds {
  if (!holds) throw new Error(subject ? `${subject}: ${rule}` : rule)
}
