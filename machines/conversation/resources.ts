/**
 * The resources that a conversation holds. Each can send it reports, which `awaited.ts` sorts into current and stale.
 */

/** The `task` and `agent` regions each have one timer. Setting a timer cancels its earlier setting. */
export type Timer = 'task' | 'agent'

/** A conversation holds at most one resource of each kind at a time. */
export type Resource = `${Timer}Timer` | 'slot' | 'agent' | 'turn'

export interface Awaited {
  readonly lastId: number
  /** For each resource, the id of the effect whose reports count. */
  readonly ids: Readonly<Partial<Record<Resource, number>>>
}
