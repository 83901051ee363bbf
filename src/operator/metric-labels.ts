/** The labels of the task metrics. The settings bound their values, whoever calls. */
import type { Caller } from '../../machines/vocabulary.ts'
import { nameOfAgent } from '../common/agents.ts'
import { JWT_PREFIX } from '../common/roster.ts'

export interface LabelSettings {
  readonly auth: { readonly clients: readonly { readonly id: string }[]; readonly jwt: object | null }
  readonly agents: readonly { readonly id: string }[]
}

type Addressed = Pick<Caller, 'door' | 'id' | 'agent'>

/** Those that the node gives. A model's provider has codes of its own. */
export const FAILURE_CODES = [
  'A2A_HISTORY_UNAVAILABLE',
  'ACCESS_DENIED',
  'AGENT_UNAVAILABLE',
  'BLOCKED',
  'BUDGET_EXCEEDED',
  'CONVERSATION_TOO_LARGE',
  'INPUT_TIMEOUT',
  'INVALID_OUTPUT',
  'MAX_TOKENS',
  'NODE_RESTARTED',
  'PATCH_UNAVAILABLE',
  'QUEUE_TIMEOUT',
  'QUOTA_EXCEEDED',
  'REPOSITORY_UNAVAILABLE',
  'SANDBOX_UNAVAILABLE',
  'STREAM_ERROR',
  'TURN_TIMEOUT',
  'UNKNOWN',
  'WORKSPACE_UNAVAILABLE',
]

export function labelsOf(caller: Addressed) {
  return { agent: nameOfAgent(caller.agent), caller: callerLabel(caller) }
}

/** Every caller that the settings let in, once for each agent. */
export function expectedCallers({ auth, agents }: LabelSettings): Addressed[] {
  const ids = [...auth.clients.map(({ id }) => id), ...(auth.jwt ? [JWT_PREFIX] : [])]
  const callers: Addressed[] = [
    ...(ids.length > 0 ? ids : ['']).map((id) => ({ door: 'a2a' as const, id })),
    { door: 'hub', id: '' },
    { door: 'operator', id: '' },
  ]
  return [...callers, ...agents.flatMap(({ id: agent }) => callers.map((caller) => ({ ...caller, agent })))]
}

/** The hub and an identity provider have any number of callers, so each counts as one. */
function callerLabel({ door, id }: Addressed): string {
  if (door !== 'a2a') return door
  return id.startsWith(JWT_PREFIX) ? 'jwt' : `a2a:${id || 'anonymous'}`
}
