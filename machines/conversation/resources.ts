/** What a conversation holds, and so can await reports of. */

/** Each region has one timer. Setting it replaces the one before. */
export type Timer = 'task' | 'agent'

/** The conversation has at most one of each at a time. */
export type Resource = `${Timer}Timer` | 'slot' | 'agent' | 'turn'

export interface Awaited {
  readonly lastId: number
  /** The effect whose reports count, for each resource. */
  readonly ids: Readonly<Partial<Record<Resource, number>>>
}
