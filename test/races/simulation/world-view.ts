import type { RuntimeSettings } from '../../../src/runtime/runtime.ts'
import type { Note } from './events.ts'
import type { Operations } from './operations.ts'
import type { Store } from './store.ts'
import type { Time } from './time.ts'

/** What the simulated nodes, callers, dsh and hub may use of the `World` that holds them. */
export interface WorldView {
  readonly settings: RuntimeSettings
  readonly hasHub: boolean
  readonly time: Time
  readonly operations: Operations
  readonly store: Store
  readonly keyOf: ReadonlyMap<string, string>
  readonly conversationOfSession: ReadonlyMap<string, string>
  readonly openTasks: ReadonlyMap<string, { request?: string }>
  readonly lastEnded: string | undefined
  readonly note: Note
  readonly nextName: (prefix: string) => string
}
