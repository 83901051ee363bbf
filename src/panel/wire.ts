/** What the two halves of the panel agree on. */
import type { Operator, UsageByCaller } from '../operator/api.ts'
import type { Inspection, PartAddress } from '../operator/inspection/api.ts'

export const CHANNEL = '/a2a-node'

/** dsh's web port has no login, so the page gets these and no more of what an operator can do. */
export const METHODS = [
  'status',
  'tasks',
  'task',
  'cancel',
  'answer',
  'taskRow',
  'taskFacts',
  'conversation',
  'supervisor',
  'downloadLink',
  'usageByCaller',
  'logs',
  'reconnect',
  'firstCommand',
  'showSession',
  'waitingRequest',
] as const

type Offered = Operator &
  Inspection & {
    /** A path on dsh's web port that serves the part as a file, for the next minute. */
    downloadLink(address: PartAddress): Promise<string>
    /** What each caller has used in the last `days`, of which today is one. */
    usageByCaller(period: { days: number }): Promise<UsageByCaller>
    /** A shell command that sends a task, while the A2A door is open. It holds no token. */
    firstCommand(): Promise<string | null>
    /** Has dsh list a session that is old or archived, because its page opens no other. */
    showSession(request: { sessionId: string }): Promise<null>
  }

export type PanelApi = Pick<Offered, (typeof METHODS)[number]>
