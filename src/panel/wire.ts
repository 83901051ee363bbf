/** What the two halves of the panel agree on. */
import type { Operator } from '../operator/api.ts'

export const CHANNEL = '/a2a-node'

/** dsh's web port has no login, so the page gets these and no more of what an operator can do. */
export const METHODS = [
  'status',
  'tasks',
  'task',
  'cancel',
  'answer',
  'timeline',
  'logs',
  'reconnect',
  'firstCommand',
] as const

type Offered = Operator & {
  /** A shell command that sends a task, while the A2A door is open. It holds no token. */
  firstCommand(): Promise<string | null>
}

export type PanelApi = Pick<Offered, (typeof METHODS)[number]>
